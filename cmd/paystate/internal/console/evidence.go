package console

import (
	"errors"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

func (v *visit) canAsk(source string) bool { return v.config.Sources[source].API != nil }

// orderOf gives the order of which a charge is a member, or the zero State. An order that is full stands for the
// charges that it has no room for as well.
func (v *visit) orderOf(c domain.Object) (fold.State, error) {
	if c.Kind != domain.Charge || c.OrderRef == nil {
		return fold.State{}, nil
	}
	order, err := v.view.State(v.ctx, domain.OrderKey(*c.OrderRef, c.Test))
	members := order.Object().Members
	if len(members) < limits.Members && !slices.Contains(members, domain.Member{Source: c.Source, ID: c.ID}) {
		return fold.State{}, ignoreNotFound(err)
	}
	return order, nil
}

func ignoreNotFound(err error) error {
	if errors.Is(err, view.ErrNotFound) {
		return nil
	}
	return err
}

// judgeCharge takes the zero State as the order of a charge that has none.
func (v *visit) judgeCharge(state, order fold.State) (verdict, error) {
	c := state.Object()
	e := evidence{powers: powers{v.Session.CanWrite, v.canAsk(c.Source)}, charge: c, reviews: state.Reviews()}
	if order.Exists() {
		e.order = new(order.Object())
	} else if c.HoldsPayment() {
		e.release = v.release(state, []domain.Object{c})
	}
	unreadable, eventsErr := v.view.Events(v.ctx,
		view.EventFilter{Source: c.Source, ObjectID: c.ID, Outcome: input.Unreadable}, view.Window{Limit: 1})
	declines, factsErr := v.view.Facts(v.ctx,
		view.FactFilter{Source: c.Source, ObjectID: c.ID, Type: domain.ChargeDeclined}, view.Window{Limit: limits.Items})
	e.unreadable, e.declines = len(unreadable.Items) > 0, len(declines.Items)
	return e.verdict(), errors.Join(eventsErr, factsErr)
}

// judgedOrder is an order's verdict, and what it points to.
type judgedOrder struct {
	Verdict verdict
	Shares  []share
	// open are the reviews of the order and of its members.
	open []domain.Review
	// Nearest is the attempt whose verdict stands for the order's, while the order is pending.
	Nearest *domain.Object
}

// judgeOrder reads no more than the members, of which an order keeps limits.Members.
func (v *visit) judgeOrder(state fold.State) (judgedOrder, error) {
	e := orderEvidence{powers: powers{canWrite: v.Session.CanWrite}, order: state.Object(), reviews: state.Reviews()}
	states := map[domain.Key]fold.State{}
	for _, m := range e.order.Members {
		member, err := v.view.State(v.ctx, domain.Key{Source: m.Source, Kind: domain.Charge, ID: m.ID})
		if errors.Is(err, view.ErrNotFound) {
			continue // it was merged into another charge since the order was read
		} else if err != nil {
			return judgedOrder{}, err
		}
		e.members, states[member.Object().Key()] = append(e.members, member.Object()), member
		e.memberReviews = append(e.memberReviews, member.Reviews()...)
	}
	open := slices.Concat(e.reviews, e.memberReviews)
	if e.order.Status != domain.Pending {
		e.release = v.release(state, slices.DeleteFunc(slices.Clone(e.members), func(c domain.Object) bool {
			return !counts(c) || len(e.order.Members) > 1 && surplusOf(e.order, c).Equal(orZero(c.AmountReceived))
		}))
		return judgedOrder{Verdict: e.verdict(), Shares: e.shares(), open: open}, nil
	}
	found := judgedOrder{open: open, Verdict: verdict{waiting, "Not paid yet", "No provider has reported an attempt to pay this order.",
		"If the payer has a receipt, search for the charge’s id on it."}}
	for i, attempt := range nearestFirst(e.members) {
		judged, err := v.judgeCharge(states[attempt.Key()], state)
		if err != nil {
			return found, err
		}
		// A later failure must not hide an attempt that may have been paid after all.
		if i == 0 || judged.Tone == warning {
			found.Verdict, found.Nearest = judged, &attempt
		}
		if judged.Tone == warning {
			break
		}
	}
	return found, nil
}

// release is that of an order or a lone charge, which the payments pay for.
func (v *visit) release(state fold.State, payments []domain.Object) release {
	r := release{fulfilled: state.Shipped()}
	r.awaitsSettling = slices.ContainsFunc(payments, func(c domain.Object) bool {
		settled := c.Settlement != nil && *c.Settlement == domain.SettlementCompleted
		return !settled && v.config.Sources[c.Source].Settings().FulfillOnSettled
	})
	// A destination is judged by the first of these that it takes.
	var telling []view.FactFilter
	about := func(o domain.Object, types ...domain.FactType) {
		for _, t := range types {
			telling = append(telling, view.FactFilter{Source: o.Source, ObjectID: o.ID, Type: t})
		}
	}
	if o := state.Object(); o.Kind == domain.Order {
		about(o, domain.OrderFulfill, "order.paid")
	}
	if len(payments) > 0 {
		about(payments[0], domain.ChargeFulfill, "charge.paid", domain.EntryOrderPaid.Fact())
	}
	for _, facts := range telling {
		if !r.fulfilled || r.newsUnavailable || len(r.news) == len(v.config.Destinations) {
			break
		}
		page, err := v.deliveries(facts, view.Window{Limit: 1})
		untold := slices.DeleteFunc(page.Items, func(d outbox.Delivery) bool {
			return slices.ContainsFunc(r.news, func(have outbox.Delivery) bool { return have.Destination == d.Destination })
		})
		r.news, r.newsUnavailable = append(r.news, untold...), err != nil
	}
	return r
}
