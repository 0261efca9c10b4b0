package fold

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

// This file has what the view and status ask of a state, beside its object.

// Doubt is how much a lookup could add to what is known of a charge.
type Doubt int

// The degrees of doubt.
const (
	// NoDoubt is a charge that is finished, or another kind of object.
	NoDoubt Doubt = iota
	// StillOpen is a charge that lacks its outcome, its settlement or an amount.
	StillOpen
	// Contested is a conflict about which the provider has not been asked.
	Contested
)

// Doubt also gives the time since which it has stood.
func (s State) Doubt() (Doubt, time.Time) {
	c, isCharge := knownAs[*charge](s)
	if !isCharge || !s.Shown() || c.unheardOf() {
		return NoDoubt, time.Time{}
	}
	if c.Conflict != nil && !c.Conflict.Answered {
		return Contested, c.Conflict.Since.time()
	}
	a, settlement := &s.held.announced, c.Settlement.value()
	holdsMoney := len(a.Booked) > 0 && a.Object.Status != domain.Refunded
	unsettled := holdsMoney && settlement != domain.SettlementCompleted && (c.NeedsSettling || c.Settles || settlement != "")
	lacksAmount := slices.ContainsFunc(a.Reviews, func(r domain.Review) bool { return r.Reason == domain.ReviewAmountMissing })
	if !c.hasOutcome() || unsettled || lacksAmount {
		return StillOpen, a.Object.UpdatedAt
	}
	return NoDoubt, time.Time{}
}

// ProviderTime is the provider's date for the object: when it was paid, arrives or occurred, and otherwise the time of
// the newest report about it. An order has that of its payment. It is zero for what no provider has spoken of.
func (s State) ProviderTime() time.Time {
	if !s.Exists() {
		return time.Time{}
	}
	if k, isOrder := knownAs[*order](s); isOrder && len(k.Members) > 0 && k.Members[0].wasPaid() {
		return cmp.Or(k.keptPayment(), &k.Members[0]).Payment.PaidAt.time()
	}
	o := &s.held.announced.Object
	for _, at := range [...]*time.Time{o.PaidAt, o.ArrivesAt, o.OccurredAt} {
		if at != nil {
			return *at
		}
	}
	return s.held.known.shared().Newest.time()
}

// Unreferenced reports a live payment that ships no order because it names none. It also gives the metadata keys that the
// payment does have, since one of them is probably the reference.
func (s State) Unreferenced() (metadataKeys []string, is bool) {
	c, isCharge := knownAs[*charge](s)
	o := s.Object()
	if !isCharge || !o.HoldsPayment() || o.Test || o.OrderRef != nil || o.SubscriptionID != "" || c.Grants != nil || !c.joinsOrders() {
		return nil, false
	}
	return s.held.announced.MetadataKeys, !s.HeldAsHistory() && !s.held.announced.BeforeUpgrade
}

// OwedBack is what a charge's payer was promised in refunds that failed, as far as later refunds have not made up for it.
// It is 0 once a person has dismissed the review, since the money may have gone back another way.
func (s State) OwedBack() domain.Amount {
	c, isCharge := knownAs[*charge](s)
	if !isCharge || !slices.ContainsFunc(s.held.announced.Reviews, func(r domain.Review) bool { return r.Reason == domain.ReviewRefundFailed }) {
		return domain.Amount{}
	}
	o := s.Object()
	return lesser(c.Refunds.stillPromised(), excess(orZero(o.AmountReceived), orZero(o.AmountRefunded).Add(orZero(o.AmountDisputed))))
}

// NamesCustomer reports whether a charge's or a subscription's customer comes from its own metadata or its app store.
// No later link overrules that.
func (s State) NamesCustomer() bool {
	if !s.Exists() {
		return false
	}
	c, isCharge := knownAs[*charge](s)
	return s.held.known.shared().buyer().user != "" || isCharge && c.Link.buyer().user != ""
}
