package api

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Filters narrow a list of objects. It is exported because huma reads only exported embedded fields.
type Filters struct {
	Status      domain.Status `query:"status"`
	Hold        string        `query:"hold" doc:"Those held for this reason, among others. Empty or any gives all that are held."`
	CustomerRef string        `query:"customer_ref" doc:"Those of this user, including what they inherit from a link or a subscription."`
	MinAmount   string        `query:"min_amount" doc:"A decimal in major units, included. Amounts are compared without their sign, unless a bound is negative."`
	MaxAmount   string        `query:"max_amount" doc:"Included."`
	Currency    string        `query:"currency"`
	From        time.Time     `query:"from" doc:"Included. The time is when it was paid, arrives or occurred, or else the provider's newest report."`
	To          time.Time     `query:"to" doc:"Not included."`
}

// Resolve is called by huma. It keeps ?hold= from listing every order as if it were held.
func (in *Filters) Resolve(call huma.Context) []error {
	if address := call.URL(); in.Hold == "" && address.Query().Has("hold") {
		in.Hold = string(view.AnyHold)
	}
	return nil
}

// list adds the filters to those of the route, and checks them.
func (in *Filters) list(ctx context.Context, v *view.View, f view.ObjectFilter, w view.Window) (none view.Page[domain.Object], err error) {
	f.Status, f.Hold, f.CustomerRef = in.Status, domain.Hold(in.Hold), in.CustomerRef
	f.Currency, f.From, f.To = strings.ToUpper(in.Currency), in.From, in.To
	if err := cmp.Or(checkChoice("status", f.Status, f.Kind.Statuses()), checkChoice("hold", f.Hold, append(domain.Holds(), view.AnyHold))); err != nil {
		return none, err
	}
	if f.MinAmount, err = query.SignedAmount(in.MinAmount); err != nil {
		return none, refusal.New(refusal.Invalid, "min_amount: %s", err)
	}
	if f.MaxAmount, err = query.SignedAmount(in.MaxAmount); err != nil {
		return none, refusal.New(refusal.Invalid, "max_amount: %s", err)
	}
	if err := f.Check(); err != nil {
		return none, refusal.New(refusal.Invalid, "%s", err)
	}
	return v.Objects(ctx, f, w)
}
