package operator

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Refresh has the provider asked about a charge, which need not be known yet. The request outlasts restarts.
func (c *Commands) Refresh(ctx context.Context, by, source, id string) (Receipt, error) {
	s, err := c.Source(source)
	if err != nil {
		return Receipt{}, err
	}
	if s.API == nil {
		return Receipt{}, refusal.New(refusal.Conflict, "the source %s has no api.key, so its provider cannot be asked", source)
	}
	return c.Append(ctx, source, input.Command{Kind: domain.Charge, ObjectID: id, By: by, Refresh: true})
}
