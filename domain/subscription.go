package domain

import "cmp"

// subscriptionOrder breaks ties. Its last status is final.
var subscriptionOrder = []Status{Incomplete, Trialing, Active, PastDue, Unpaid, Paused, Canceled}

func (k *knowledge) observeSubscription(snapshots []Snapshot, at instant) (news news) {
	for _, s := range snapshots {
		k.describe(s, 0, at)
		k.Status = latest(k.Status, s.Status, at, subscriptionOrder)
		news.behind = news.behind || s.Status != "" && s.Status != k.Status.Value
		if s.Renewal != "" {
			k.Renewals = withMember(k.Renewals, markOf(s.Renewal))
		}
	}
	return news
}

func (k *knowledge) subscriptionStanding(key Key) standing {
	// A subscription known only from a renewal has just been paid for.
	object := k.described(key, cmp.Or(k.Status.value(), Active))
	object.Renewals = len(k.Renewals)
	return standing{object: object}
}
