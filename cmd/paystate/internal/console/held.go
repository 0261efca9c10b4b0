package console

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type heldPage struct {
	view.Page[view.Listed]
	Reasons []tab
}

// heldOrders counts the live and the test orders with a hold, which may be view.AnyHold.
func heldOrders(counts view.Counts, hold domain.Hold) int64 {
	return counts.HeldOrders[hold] + counts.HeldTestOrders[hold]
}

// listHeld shows the newest first, since imported history can be long and needs nobody.
func listHeld(v *visit) error {
	counts, err := v.view.Counts(v.ctx, v.now())
	if err != nil {
		return err
	}
	chosen := domain.Hold(v.params.Get("hold"))
	p := heldPage{Reasons: []tab{{"All", "/held", chosen == "", count(heldOrders(counts, view.AnyHold))}}}
	for _, hold := range domain.Holds() {
		if n := heldOrders(counts, hold); n > 0 || hold == chosen {
			p.Reasons = append(p.Reasons, tab{label(hold), link("/held", "hold", string(hold)), hold == chosen, count(n)})
		}
	}
	filter := view.ObjectFilter{Kind: domain.Order, Hold: cmp.Or(chosen, view.AnyHold)}
	if p.Page, err = v.view.List(v.ctx, filter, v.window("after", true)); err != nil {
		return err
	}
	return render(v, "held", heading{Title: "Held orders", Section: "/held"}, p)
}

// ReleaseForm lifts the holds of an order, or of a charge that has no order.
func (v *visit) ReleaseForm(o domain.Object) *form {
	return v.Form("/release", "kind", string(o.Kind), "source", o.Source, "id", o.ID)
}

func release(v *visit) error {
	key := domain.Key{Source: v.params.Get("source"), Kind: domain.Kind(v.params.Get("kind")), ID: v.params.Get("id")}
	receipt, err := v.node.Commands.Release(v.ctx, v.Session.Name, key, v.note())
	if err == nil {
		err = v.finish(receipt, released)
	}
	if err != nil && v.hasShipped(key) {
		return v.done(alreadyReleased, v.back()) // as on the second half of a double click
	}
	return err
}

func (v *visit) hasShipped(key domain.Key) bool {
	books, err := v.node.Query.View(v.ctx)
	if err != nil {
		return false
	}
	state, err := books.State(v.ctx, key)
	return err == nil && state.Shipped()
}
