package fold

import (
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// fromFormat1 reads a state that was stored before there were orders. Its field names are those of format 2.
func fromFormat1(known []byte, a *announced) (State, error) {
	var k knowledge
	var err error
	switch a.Object.Kind {
	case domain.Charge:
		c := new(charge)
		k, err = c, decodeStrictly(known, c)
		c.carryOver(a)
	case domain.Subscription:
		s := new(subscription)
		k, err = s, decodeStrictly(known, s)
	case domain.Payout:
		p := new(payout)
		k, err = p, decodeStrictly(known, p)
	default:
		err = fmt.Errorf("format 1 has no kind %.40q", a.Object.Kind)
	}
	if err != nil {
		return State{}, fmt.Errorf("object state: %w", err)
	}
	for i, b := range a.Booked {
		a.Booked[i] = figure(b.Type, b.Currency, b.Amount)
	}
	a.FromFormat1 = true
	return State{&content{k, *a}}, nil
}

// carryOver keeps a charge's past from being announced as news.
func (c *charge) carryOver(a *announced) {
	a.Barred = a.hasGiven(domain.ChargeFulfill)
	if c.Status.value() == domain.Paid {
		c.PaidAt = paidTime(nil, &input.Snapshot{}, c.Status.At)
	}
	// It may be a checkout that was looked up before it had a payment, whose expectation must follow it there.
	c.Provisional = c.Expected != nil && c.Status.value() == domain.Pending && c.ReceivedIn == "" && len(c.Aliases) == 0
	if !c.hasOutcome() && c.Price != nil && c.Price.Amount.IsZero() {
		a.FreeAtUpgrade = max(c.Newest, 1)
	}
	a.Object.Disputes = c.disputeReports()
	for _, d := range a.Object.Disputes {
		if t := disputeFact(d.Status); t != "" {
			a.Marks = withMember(a.Marks, disputeMark(t, d.ID))
		}
	}
}

// Upgrade brings an object of format 1 up to date, and makes a charge a member of its order. It gives no facts, and
// opens no review. Test says whether the object's events came from a test source, which format 1 does not keep.
func Upgrade(states States, key domain.Key, test bool) (Result, error) {
	s := &step{states: states, upgrading: true}
	d := s.open(key)
	d.known.shared().Test, d.announced.Object.Test = test, test
	d.changed = test
	if c, is := d.known.(*charge); is && d.announced.Object.OrderRef != nil {
		st := c.standing(key, &d.announced)
		s.tellOrder(d, &st)
		s.event.StoredAt, d.changed = d.announced.Object.UpdatedAt, true
		s.announceAll(domain.Order)
	}
	return s.result(d)
}
