package console

import (
	"cmp"
	"errors"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/projection/view"
)

type orderPage struct {
	judgedOrder
	history
	Ref string
	// Order is nil for a reference whose charges form no order.
	Order *domain.Object
	// Twin is the other environment's order with the same reference.
	Twin     *domain.Object
	Shipped  bool
	Reviews  []reviewCard
	Attempts view.Page[view.Listed]
	Count    int
	// Subscriptions are those that the order began.
	Subscriptions []view.Listed
}

func showOrder(v *visit) (err error) {
	if _, err := v.node.Orders(v.ctx); err != nil {
		return err
	}
	p := orderPage{Ref: v.query.Get("ref")}
	if p.Ref == "" {
		return node.Refuse(node.NotFound, "the address lacks the order’s reference")
	}
	live, liveErr := v.view.State(v.ctx, domain.OrderKey(p.Ref, false))
	test, testErr := v.view.State(v.ctx, domain.OrderKey(p.Ref, true))
	if err := errors.Join(ignoreNotFound(liveErr), ignoreNotFound(testErr)); err != nil {
		return err
	}
	state, twin, source := live, test, v.query.Get("source")
	if source == domain.TestOrders || source == "" && !live.Exists() {
		state, twin = test, live
	}
	if twin.Exists() {
		p.Twin = new(twin.Object())
	}
	if p.Twin == nil && source == "" {
		// Whatever else has the reference has no other page to be listed on.
		err = p.list(v, "")
	} else {
		err = p.list(v, cmp.Or(source, state.Object().Source))
	}
	switch {
	case err != nil:
	case state.Exists():
		err = p.describe(v, state)
	case p.Count+len(p.Subscriptions) == 0:
		err = node.Refuse(node.NotFound, "nothing has the order reference %.80q", p.Ref)
	default:
		p.Verdict = verdict{neutral, "This reference forms no order",
			"What has it is part of a subscription, or comes from a source with orders switched off.", "Each charge has its own verdict."}
	}
	if err != nil {
		return err
	}
	return render(v, "order", heading{Title: "Order " + p.Ref, Section: "/orders"}, &p)
}

// list reads what has the reference, in the money of the orders' source unless that is empty.
func (p *orderPage) list(v *visit, source string) error {
	filter := view.ObjectFilter{Kind: domain.Subscription, OrderRef: p.Ref, OrderSource: source}
	subscriptions, subscriptionsErr := v.view.List(v.ctx, filter, view.Window{Limit: pageSize})
	p.Subscriptions, filter.Kind = subscriptions.Items, domain.Charge
	var attemptsErr, countErr error
	p.Attempts, attemptsErr = v.view.List(v.ctx, filter, v.window("attempts_after", true))
	p.Count, countErr = v.view.Attempts(v.ctx, source, p.Ref, time.Time{})
	return errors.Join(subscriptionsErr, attemptsErr, countErr)
}

func (p *orderPage) describe(v *visit, state fold.State) error {
	p.Order, p.Shipped = new(state.Object()), state.Shipped()
	var verdictErr, reviewsErr, historyErr error
	p.judgedOrder, verdictErr = v.judgeOrder(state)
	p.history, historyErr = v.history(p.Order.Key(), true)
	p.Reviews, reviewsErr = v.cards(p.open)
	return errors.Join(verdictErr, reviewsErr, historyErr)
}
