package operator

import (
	"context"
	"errors"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// Release lifts every hold of an order or a charge, which then ships. An order with no source is read as by OrderSource.
func (c *Commands) Release(ctx context.Context, by string, key domain.Key, note string) (Receipt, error) {
	if key.Kind == domain.Order {
		key.Source = c.OrderSource(key.Source)
	}
	if strings.TrimSpace(note) == "" {
		return Receipt{}, refusal.New(refusal.Invalid, "a release needs a note that says why")
	}
	v, err := c.currentView(ctx)
	if err != nil {
		return Receipt{}, err
	}
	state, err := v.State(ctx, key)
	o := state.Object()
	switch {
	case errors.Is(err, view.ErrNotFound):
		return Receipt{}, refusal.New(refusal.NotFound, "there is no %s %.80q at %.40s", key.Kind, key.ID, key.Source)
	case err != nil:
		return Receipt{}, err
	case len(state.Holds()) > 0:
		return c.Append(ctx, key.Source, input.Command{Kind: key.Kind, ObjectID: o.ID, By: by, Release: &input.Note{Note: note}})
	case state.Shipped():
		return Receipt{}, refusal.New(refusal.Conflict, "the %s %.80q has already been released to ship", key.Kind, o.ID)
	case o.Status != domain.Paid && !o.HoldsPayment():
		return Receipt{}, refusal.New(refusal.Conflict, "the %s %.80q is %s, and only a paid one can be released", key.Kind, o.ID, o.Status)
	}
	return Receipt{}, refusal.New(refusal.Conflict, "the %s %.80q has no hold to lift", key.Kind, o.ID)
}
