package console

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

type customerPage struct {
	query.CustomerStory
	history
	Bought, Payments view.Page[view.Listed]
	// PlanNames are the configured plans, which the form for a grant suggests.
	PlanNames []string
}

func showCustomer(v *visit) (err error) {
	ref := v.params.Get("id")
	if ref == "" {
		return refusal.New(refusal.NotFound, "the address lacks the customer’s id")
	}
	p := customerPage{PlanNames: slices.Sorted(maps.Keys(v.config.Plans))}
	if p.CustomerStory, err = v.node.Query.CustomerStory(v.ctx, v.params.Get("source"), ref); err != nil {
		return err
	}
	// A grant would put the address into the journal, where erasure cannot reach it.
	if !p.Known() && strings.Contains(ref, "@") {
		return v.redirect(link("/search", "q", ref))
	}
	var ordersErr, chargesErr, historyErr error
	p.Bought, ordersErr = v.view.List(v.ctx, view.ObjectFilter{Kind: domain.Order, Source: p.Source, CustomerRef: ref},
		v.window("orders_after", true))
	p.Payments, chargesErr = v.view.List(v.ctx, view.ObjectFilter{Kind: domain.Charge, OrderSource: p.Source, CustomerRef: ref},
		v.window("payments_after", true))
	p.history, historyErr = v.history(p.Key(), p.Version > 0)
	if err := errors.Join(ordersErr, chargesErr, historyErr); err != nil {
		return err
	}
	return render(v, "customer", heading{Title: "Customer " + ref, Section: listPath(domain.Customer)}, &p)
}

// grant gives access to the end of the chosen day in UTC, or withdraws the product that the address names.
func grant(v *visit) error {
	withdrawn, done := v.params.Get("withdraw"), granted
	g := input.Grant{Product: cmp.Or(withdrawn, v.field("product")), Note: v.note(), Withdraw: withdrawn != ""}
	if g.Withdraw {
		done = grantWithdrawn
	}
	if day := v.field("until"); day != "" {
		last, err := parseDay(day)
		if err != nil {
			return err
		}
		if g.Until = last.Add(24 * time.Hour); !g.Until.After(v.now()) {
			return refusal.New(refusal.Invalid, "the last day, %s, has passed", date(day))
		}
	}
	receipt, err := v.node.Commands.Grant(v.ctx, v.Session.Name, v.params.Get("source"), v.params.Get("id"), g)
	if err != nil {
		return err
	}
	return v.finish(receipt, done)
}
