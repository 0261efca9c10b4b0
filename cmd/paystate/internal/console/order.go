package console

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type orderPage struct {
	query.Order
	history
	Cards reviewCards
	// Listed is a page of the attempts to pay.
	Listed view.Page[view.Listed]
	// Subscriptions are those that the order began.
	Subscriptions []view.Listed
	// Questions are those about its open attempts that the provider has yet to answer.
	Questions []question
	// Ask is nil if there is nothing to ask, or the visitor may not.
	Ask *form
}

// order reads the order that the address names.
func (v *visit) order() (query.Order, error) {
	ref := v.params.Get("ref")
	if ref == "" {
		return query.Order{}, refusal.New(refusal.NotFound, "the address lacks the order’s reference")
	}
	order, err := v.node.Query.Order(v.ctx, v.viewer(), v.params.Get("source"), ref, time.Time{})
	return order, missing(err, "nothing has the order reference %.80q", ref)
}

func showOrder(v *visit) (err error) {
	var p orderPage
	// A subscription on trial has a reference and no charge yet, so an order that is not found may still have a page.
	if p.Order, err = v.order(); err != nil && (!isNotFound(err) || p.Ref == "") {
		return err
	}
	// With a twin, each page lists only its own money. Without one, whatever else has the reference has no other page.
	if p.Twin != nil && v.params.Get("source") == "" {
		v.params.Set("source", p.Source)
		return showOrder(v)
	}
	filter := view.ObjectFilter{Kind: domain.Subscription, OrderRef: p.Ref, OrderSource: v.params.Get("source")}
	subscriptions, subscriptionsErr := v.view.List(v.ctx, filter, view.Window{Limit: pageSize})
	p.Subscriptions, filter.Kind = subscriptions.Items, domain.Charge
	if err != nil && len(p.Subscriptions) == 0 {
		return cmp.Or(subscriptionsErr, err)
	}

	var attemptsErr, historyErr, questionsErr error
	p.Listed, attemptsErr = v.view.List(v.ctx, filter, v.window("attempts_after", true))
	if p.Formed {
		p.history, historyErr = v.history(p.Key(), true)
	}
	p.Cards = v.cards(p.Reviews)
	p.Questions, questionsErr = v.openQuestions(p.OpenAttempts)
	if slices.ContainsFunc(p.OpenAttempts, func(m domain.Member) bool { return v.canAsk(m.Source, m.ID) }) {
		p.Ask = v.Form("/refresh-order", "ref", p.Ref, "source", v.params.Get("source"))
	}
	if err := errors.Join(subscriptionsErr, attemptsErr, historyErr, questionsErr); err != nil {
		return err
	}
	return render(v, "order", heading{Title: "Order " + p.Ref, Section: listPath(domain.Order)}, &p)
}

// Shipment is what a release lets ship.
func (p *orderPage) Shipment() domain.Object { return p.Object }
