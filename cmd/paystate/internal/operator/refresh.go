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
	// Other text may be personal, such as an email address, and a command is stored where erasure cannot reach.
	if !c.CouldBeID(source, id) {
		v, err := c.View(ctx)
		if err != nil {
			return Receipt{}, err
		}
		if _, err := v.State(ctx, domain.Key{Source: source, Kind: domain.Charge, ID: id}); err != nil {
			return Receipt{}, refusal.New(refusal.Invalid,
				"that does not have the form of a payment's id at %s, so it was neither stored nor sent", source)
		}
	}
	return c.Append(ctx, source, input.Command{Kind: domain.Charge, ObjectID: id, By: by, Refresh: true})
}
