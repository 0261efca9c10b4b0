package fold

import (
	"regexp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Origin is what an object's first event says that the states of earlier formats do not.
type Origin struct {
	// Test says that it came from a test source. Only format 1 needs this.
	Test bool
	// LooseRef is the value of its loose reference, if it has one.
	LooseRef string
}

// NeedsOrigin reports whether Upgrade cannot do without the object's Origin.
func (s State) NeedsOrigin() bool {
	return s.Exists() && s.held.announced.FromFormat1 && s.held.announced.Order == nil
}

// MayHaveLooseOrder reports a charge whose order may have come from a loose reference, which only its Origin can tell.
func (s State) MayHaveLooseOrder() bool {
	_, isCharge := knownAs[*charge](s)
	return isCharge && s.Object().OrderRef != nil
}

// Upgrade brings an object of an earlier format up to date. A charge of format 1 joins its order, a payment reaches its
// subscription, and a subscription gains its access and its customer. It gives no facts, and opens no review.
func Upgrade(states States, key domain.Key, origin Origin, now time.Time) (Result, error) {
	s := &step{states: states, upgrading: true}
	d := s.open(key)
	k, a := d.known.shared(), &d.announced
	s.event.StoredAt, s.event.Clock = a.Object.UpdatedAt, now
	if d.before.NeedsOrigin() && origin.Test {
		k.Test, a.Object.Test, d.changed = true, true, true
	}
	if _, priced := d.before.Expectation(); priced {
		s.notePrices()
	}
	switch known := d.known.(type) {
	case *charge:
		s.upgradeCharge(d, known, origin)
	case *subscription:
		d.changed = true
		if k.OrderRef == nil && k.FallbackRef != nil {
			s.noteLooseOrders(key.Source)
		}
	}
	// Announcing a charge or a payout could book what a new rule implies, and only an event or a repair may do that.
	stored := d.changed
	d.changed = d.changed && key.Kind == domain.Subscription
	s.announceAll()
	d.changed = stored
	return s.result(d)
}

func (s *step) upgradeCharge(d *draft, c *charge, origin Origin) {
	a := &d.announced
	joins := a.FromFormat1 && a.Order == nil && a.Object.OrderRef != nil
	if ref := a.Object.OrderRef; ref != nil && c.joinsOrders() && (*ref == origin.LooseRef || c.OrderRef == nil && c.FallbackRef != nil) {
		s.noteLooseOrders(d.key.Source)
	}
	if !joins && (a.Object.SubscriptionID == "" || !c.StaysPaid) {
		return
	}
	st := c.standing(&situation{key: d.key, announced: a, store: s.store()})
	if joins {
		s.tellOrder(d, c, &st)
	}
	s.tellSubscription(d, c, &st)
	d.changed = true
}

// keepDismissals stops a review of an order from opening again only because a rule or an adapter now works its figures out
// differently. A decision stands for as long as the same payments count.
func (s *step) keepDismissals(d *draft, causes []cause) {
	o, isOrder := d.known.(*order)
	if !isOrder || len(o.Dismissed) == 0 || !d.announced.FromFormat2 && !s.repairing() {
		return
	}
	if before, _ := knownAs[*order](d.before); before == nil || before.payers() != o.payers() || !before.Expected.Equal(o.Expected) {
		return
	}
	for _, c := range causes {
		decided := func(reason domain.Reason) bool {
			return o.Dismissed[reason] != "" && !slices.ContainsFunc(d.announced.Reviews, func(r domain.Review) bool { return r.Reason == reason })
		}
		if decided(c.reason) || c.reason == domain.ReviewPriceUnknown && decided(domain.ReviewPaidTwice) {
			o.dismiss(c)
		}
	}
}

// formerMark is the form of a mismatch review's mark in format 2, where it was a hash of the review's sentence.
var formerMark = regexp.MustCompile(`^[0-9a-f]{16}$`)

// answersFormerly reports whether a dismissal that format 2 stored is about the cause. That release called payments of
// different amounts a double payment.
func (c cause) answersFormerly(decision input.Decision) bool {
	return decision.Action == domain.Dismiss && formerMark.MatchString(decision.Cause) &&
		(decision.Reason == domain.ReviewMismatch && c.reason == domain.ReviewMismatch ||
			decision.Reason == domain.ReviewPaidTwice && c.reason == domain.ReviewPriceUnknown)
}
