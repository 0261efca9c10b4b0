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
	presumed := Incomplete
	if len(k.Renewals) > 0 {
		presumed = Active // known only from a renewal, so it has just been paid for
	}
	object := k.described(key, cmp.Or(k.Status.value(), presumed))
	object.Renewals = len(k.Renewals)
	return standing{object: object}
}
