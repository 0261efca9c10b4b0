package fold

import (
	"slices"
	"strconv"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Past is an earlier event of an object, read by today's adapters.
type Past struct {
	Event   input.Event
	Reading input.Reading
	// BeforeFormat3 says that an earlier release stored the event, whatever settings it is now read under.
	BeforeFormat3 bool
}

// Rework folds a reread. It works an object out again from its history, in log order, and announces only the difference
// from what has been announced. The history may hold events about other objects, and must hold those of its aliases.
func Rework(states States, e input.Event, r input.Reading, history []Past) (Result, error) {
	return new(step).begin(states, e, r).rework(r, history)
}

func (s *step) rework(r input.Reading, history []Past) (Result, error) {
	key, scratch := domain.Key{Source: s.event.Source, Kind: r.Kind, ID: r.ObjectID}, Objects{}
	for _, p := range history {
		if p.Reading.Ignored == "" {
			scratch.Apply(p.Event, p.Reading)
		}
	}
	d, again := s.open(key), emptyKnowledge(key.Kind)
	if scratch[key].Exists() {
		again = scratch[key].held.known.clone()
		s.takeHold(d, scratch[key], history)
	} else if !d.before.Exists() {
		return d.untouched(input.Unchanged, because(noEvents)), s.err
	}
	again.keepNotes(key.ID, d.known)
	d.known, d.named, d.changed, d.reworked = again, true, true, true
	d.announced.Reasons, d.announced.Untaxed = d.announced.Reasons.with(holdRefiled, s.reread().Shipped), false
	if k := again.shared(); k.Loose != nil && k.Loose.Means == meantOrder && k.OrderRef == nil {
		s.noteLooseOrders(key.Source)
	}
	s.reportedAt = again.shared().Newest.time()
	s.passNotes()
	result, err := s.result(d)
	if result.Outcome != input.Unreadable {
		result.Reason = because(reworked, strconv.Itoa(len(history))) + result.Reason
	}
	return result, err
}

// takeHold adds what a charge's events say about shipping, as today's adapters read them.
func (s *step) takeHold(d *draft, again State, history []Past) {
	c, isCharge := d.known.(*charge)
	if !isCharge {
		return
	}
	a, shipped := &d.announced, d.announced.hasGiven(domain.ChargeFulfill)
	a.addFrom(&again.held.announced.hold, c.StaysPaid, shipped)
	a.MetadataKeys = again.held.announced.MetadataKeys
	now, _ := knownAs[*charge](again)
	// A shop with `orders: off` ships on charge.fulfill, so an order that the payment joins afterwards must not ship again.
	a.Reasons = a.Reasons.with(holdRefiled, shipped && c.Orders == input.OrdersOff && now.Orders != input.OrdersOff)
	// The upgrade ships nothing, so neither does a payment that only today's rules find in the events from before it.
	since := func(p Past) bool { return !p.BeforeFormat3 && p.Event.Origin != input.FromTimer }
	if !c.StaysPaid && now.StaysPaid && len(history) > 0 && !slices.ContainsFunc(history, since) {
		a.BeforeUpgrade, a.Reasons = true, a.Reasons.with(holdRepaired, true)
	}
}

// reread is the zero value unless the step folds one.
func (s *step) reread() input.Reread {
	if s.command == nil || s.command.Reread == nil {
		return input.Reread{}
	}
	return *s.command.Reread
}

// repairing reports whether the step brings up the past, whose passing moments are no news.
func (s *step) repairing() bool { return s.command != nil && s.command.Reread != nil }
