package domain

import (
	"cmp"
	"slices"
)

// payoutOrder never goes back. Canceled and Failed both end a payout; Failed, which needs a person, wins over the other.
var payoutOrder = []Status{Requested, Paid, Canceled, Failed}

func (k *knowledge) observePayout(snapshots []Snapshot, at instant) (news news) {
	for _, s := range snapshots {
		rank := slices.Index(payoutOrder, s.Status) + 1
		k.describe(s, rank, at)
		k.Status = stronger(k.Status, claim[Status]{s.Status, rank, at})
		news.behind = news.behind || s.Status != "" && s.Status != k.Status.Value
	}
	return news
}

func (k *knowledge) payoutStanding(key Key) standing {
	st := standing{object: k.described(key, cmp.Or(k.Status.value(), Requested))}
	switch status, amount := st.object.Status, k.amount(); {
	case status == Paid && amount == nil:
		st.causes = []cause{{ReviewAmountMissing, "payout", "Paid out, but no event gives the amount, so nothing is booked.", false}}
	case status == Paid:
		st.bookings = nonZero(booking{EntryPayout, k.currency(), *amount})
	case status == Failed:
		st.causes = []cause{{ReviewPayoutFailed, "failed", "The payout failed: the money is still with the provider.", false}}
	}
	return st
}
