package fold

import (
	"fmt"
	"slices"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// This file reads the states that earlier releases stored. Their flags against shipping become today's hold.

// earlierState is a state of format 2, which sets one kind and Announced, or of format 1, which sets Known and Told.
type earlierState struct {
	Charge       *earlierCharge    `json:"charge"`
	Order        *earlierOrder     `json:"order"`
	Subscription *subscription     `json:"subscription"`
	Invoice      *invoice          `json:"invoice"`
	Payout       *payout           `json:"payout"`
	Transaction  *transaction      `json:"transaction"`
	Announced    *earlierAnnounced `json:"announced"`

	Known json.RawMessage   `json:"known"`
	Told  *earlierAnnounced `json:"told"`
}

type earlierAnnounced struct {
	announced
	Barred  bool `json:"barred"`
	Skipped bool `json:"skipped"`
	Refiled bool `json:"refiled"`
}

type earlierCharge struct {
	charge
	Imported    bool    `json:"imported"`
	FulfillFrom instant `json:"fulfill_from"`
}

type earlierOrder struct {
	common
	Members []struct {
		domain.Member
		Currency string          `json:"currency"`
		Waits    bool            `json:"waits"`
		Payment  *earlierPayment `json:"payment"`
	} `json:"members"`
	TooMany     bool               `json:"too_many"`
	Expected    *input.Expectation `json:"expected"`
	PaidAtPrice *paidAtPrice       `json:"honoured"`
	Used        []string           `json:"spent"`
}

type earlierPayment struct {
	payment
	Ready    bool `json:"ready"`
	Early    bool `json:"early"`
	Repaired bool `json:"repaired"`
}

func fromEarlierFormat(data []byte) (State, error) {
	var record *earlierState
	if err := decodeStrictly(data, &record); err != nil || record == nil {
		return State{}, err
	}
	if record.Told != nil {
		if err := record.fromFormat1(); err != nil {
			return State{}, err
		}
	}
	if record.Announced == nil {
		return State{}, errPartMissing
	}
	a := &record.Announced.announced
	a.FromFormat2 = true
	a.Reasons = a.Reasons.with(domain.HoldImported, record.Announced.Barred).
		with(holdRepaired, record.Announced.Skipped).with(holdRefiled, record.Announced.Refiled)
	var known knowledge
	switch {
	case record.Charge != nil:
		known = record.Charge.today(a)
	case record.Order != nil:
		known = record.Order.today(a)
	case record.Subscription != nil:
		known = record.Subscription
		if status := record.Subscription.Status; status != nil {
			status.Rank = slices.Index(subscriptionOrder, status.Value)
		}
	case record.Invoice != nil:
		known = record.Invoice
	case record.Payout != nil:
		known = record.Payout
	case record.Transaction != nil:
		known = record.Transaction
	default:
		return State{}, errPartMissing
	}
	return State{&content{known, *a}}, nil
}

func (e *earlierCharge) today(a *announced) *charge {
	c, shipped := &e.charge, a.hasGiven(domain.ChargeFulfill)
	a.Reasons, a.FulfillFrom = a.Reasons.with(domain.HoldImported, e.Imported && !shipped), e.FulfillFrom
	if !c.StaysPaid {
		return c
	}
	a.BeforeUpgrade, a.Untaxed = true, true
	t := c.takings(c.figures(), true)
	a.Reasons = c.holds(a, t.sale)
	if !shipped && !t.allGone && len(a.Reasons) > 0 {
		a.Object.Hold = a.Reasons.shown()[0]
	}
	return c
}

func (e *earlierOrder) today(a *announced) *order {
	o := &order{common: e.common, TooMany: e.TooMany, Expected: e.Expected, PaidAtPrice: e.PaidAtPrice, Used: e.Used}
	for _, m := range e.Members {
		kept := member{Member: m.Member, Currency: m.Currency, Waits: m.Waits}
		if p := m.Payment; p != nil {
			kept.Payment, p.BeforeUpgrade = &p.payment, true
			p.Holds = p.Holds.with(domain.HoldBeforeStart, p.Early).with(holdRepaired, p.Repaired).
				with(domain.HoldAwaitingSettlement, !p.Ready && !p.Returned)
		}
		o.Members = append(o.Members, kept)
	}
	shipped := a.hasGiven(domain.OrderFulfill)
	if a.Object.Status != "" {
		a.Object.Released = &shipped
	}
	o.markUsedForShipment(&a.Object)
	if !shipped && a.Object.Status == domain.Paid {
		a.Reasons = o.holds(&situation{announced: a, store: &store{}})
		a.Reasons = a.Reasons.with(domain.HoldImported, len(a.Reasons) == 0)
		a.Object.Hold = a.Reasons.shown()[0]
	}
	return o
}

// fromFormat1 turns a state from before there were orders into one of format 2, whose field names it shares.
func (r *earlierState) fromFormat1() (err error) {
	r.Announced = r.Told
	a := &r.Told.announced
	switch a.Object.Kind {
	case domain.Charge:
		if err = decodeStrictly(r.Known, &r.Charge); err == nil && r.Charge != nil {
			r.Told.Barred = a.hasGiven(domain.ChargeFulfill)
			r.Charge.carryOver(a)
		}
	case domain.Subscription:
		err = decodeStrictly(r.Known, &r.Subscription)
	case domain.Payout:
		err = decodeStrictly(r.Known, &r.Payout)
	default:
		err = fmt.Errorf("format 1 has no kind %.40q", a.Object.Kind)
	}
	for i, b := range a.Booked {
		a.Booked[i] = figure(b.Type, b.Currency, b.Amount)
	}
	a.FromFormat1 = true
	return err
}

// carryOver keeps the past of a charge of format 1 from being announced as news.
func (c *charge) carryOver(a *announced) {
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
