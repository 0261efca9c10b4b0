package console

import (
	"cmp"
	"errors"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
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
	subscriptions, listErr := v.view.List(v.ctx, view.ObjectFilter{Kind: domain.Subscription, OrderRef: p.Ref}, view.Window{Limit: pageSize})
	if err := errors.Join(ignoreNotFound(liveErr), ignoreNotFound(testErr), listErr); err != nil {
		return err
	}
	p.Subscriptions = subscriptions.Items
	state, twin := live, test
	if source := v.query.Get("source"); source == domain.TestOrders || source == "" && !live.Exists() {
		state, twin = test, live
	}
	if twin.Exists() {
		p.Twin = new(twin.Object())
	}
	if p.Count, err = v.view.Attempts(v.ctx, p.Ref); err != nil {
		return err
	}
	p.Attempts, err = v.view.List(v.ctx, view.ObjectFilter{Kind: domain.Charge, OrderRef: p.Ref}, v.window("attempts_after", true))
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

func (p *orderPage) describe(v *visit, state domain.State) error {
	p.Order, p.Shipped = new(state.Object()), state.Shipped()
	var verdictErr, reviewsErr, historyErr error
	p.judgedOrder, verdictErr = v.judgeOrder(state)
	p.history, historyErr = v.history(p.Order.Key(), true)
	reviews := state.Reviews()
	if p.Nearest != nil {
		nearest, err := v.view.State(v.ctx, p.Nearest.Key())
		reviews, verdictErr = append(reviews, nearest.Reviews()...), cmp.Or(verdictErr, ignoreNotFound(err))
	}
	p.Reviews, reviewsErr = v.cards(reviews)
	return errors.Join(verdictErr, reviewsErr, historyErr)
}
