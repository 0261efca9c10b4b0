package console

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type orderPage struct {
	Ref      string
	Verdict  verdict
	Decisive domain.Object
	Attempts view.Page[domain.Object]
}

func showOrder(v *visit) error {
	order, err := v.view.Order(v.ctx, v.query.Get("ref"))
	if err != nil {
		return missing(err, "no charge has the order reference %.80q", v.query.Get("ref"))
	}
	p := orderPage{Ref: order.Ref}
	if p.Decisive, p.Verdict, err = v.judgeOrder(order); err != nil {
		return err
	}
	if p.Attempts, err = v.view.Objects(v.ctx, view.ObjectFilter{Kind: domain.Charge, OrderRef: order.Ref}, v.window("after", true)); err != nil {
		return err
	}
	return render(v, "order", heading{Title: "Order " + order.Ref, Section: "/charges"}, p)
}

// judgeOrder gives the attempt that says most, and its verdict.
func (v *visit) judgeOrder(order view.Order) (domain.Object, verdict, error) {
	judge := func(attempt domain.Object) (verdict, error) {
		state, err := v.view.State(v.ctx, attempt.Key())
		if err != nil {
			return verdict{}, err
		}
		return v.judge(state)
	}
	best := decisive(order.Charges)
	if order.PaidTwice {
		return best, paidTwice, nil
	}
	found, err := judge(best)
	if err != nil || order.Paid || found.Tone == warning {
		return best, found, err
	}
	// A later failure must not hide an attempt that may have been paid after all.
	for _, attempt := range order.Charges[max(0, len(order.Charges)-pageSize):] {
		if doubt, err := judge(attempt); err != nil || doubt.Tone == warning {
			return attempt, doubt, err
		}
	}
	return best, found, nil
}
