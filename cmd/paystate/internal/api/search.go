package api

import (
	"context"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// AmountBounds narrow a list by money. It is exported because huma reads only exported embedded fields.
type AmountBounds struct {
	MinAmount string `query:"min_amount" doc:"A decimal in major units, included. Amounts are compared without their sign."`
	MaxAmount string `query:"max_amount" doc:"Included."`
	Currency  string `query:"currency"`
}

// ProviderPeriod narrows a list by the provider's time.
type ProviderPeriod struct {
	From time.Time `query:"from" doc:"Included. The time is when it was paid, arrives or occurred, or else the provider's newest report."`
	To   time.Time `query:"to" doc:"Not included."`
}

// listObjects checks the filter, with the bounds added.
func listObjects(
	ctx context.Context, v *view.View, f view.ObjectFilter, b AmountBounds, w view.Window,
) (none view.Page[domain.Object], err error) {
	if err := checkChoice("status", f.Status, f.Kind.Statuses()); err != nil {
		return none, err
	}
	if f.MinAmount, err = optionalAmount("min_amount", b.MinAmount); err != nil {
		return none, err
	}
	if f.MaxAmount, err = optionalAmount("max_amount", b.MaxAmount); err != nil {
		return none, err
	}
	f.Currency = strings.ToUpper(b.Currency)
	if err := f.Check(); err != nil {
		return none, node.Refuse(node.Invalid, "%s", err)
	}
	return v.Objects(ctx, f, w)
}

func optionalAmount(name, text string) (*domain.Amount, error) {
	if text == "" {
		return nil, nil
	}
	amount, err := domain.ParseAmount(text)
	if err != nil {
		return nil, node.Refuse(node.Invalid, "%s: %s", name, err)
	}
	return &amount, nil
}

type searchQuery struct {
	Text string `query:"q" required:"true" doc:"An order reference, or the id of an object, a customer or an event."`
}

type disputesQuery struct {
	Paging
	Source string `query:"source"`
}

func (a *api) searchRoutes() {
	read(a, get("search", "/v1/search", "What goes by a name, or else near matches"),
		func(ctx context.Context, v *view.View, in *searchQuery) (view.Matches, error) {
			return v.Search(ctx, in.Text)
		})
	list(a, get("list-disputes", "/v1/disputes", "Open disputes, the nearest deadline first"),
		func(ctx context.Context, v *view.View, in *disputesQuery, w view.Window) (view.Page[view.OpenDispute], error) {
			return v.OpenDisputes(ctx, in.Source, w)
		})
}
