package operator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Link says which of the merchant's users a provider's customer is. A later link replaces it.
func (c *Commands) Link(ctx context.Context, by, ref, source, providerID string) (Receipt, error) {
	if _, err := c.Source(source); err != nil {
		return Receipt{}, err
	}
	return c.Append(ctx, source, input.Command{Kind: domain.ProviderCustomer, ObjectID: providerID, By: by, Link: &input.Link{CustomerRef: ref}})
}

// Grant gives a customer access by hand, or withdraws that. An empty source is read as by OrderSource.
func (c *Commands) Grant(ctx context.Context, by, source, ref string, g input.Grant) (Receipt, error) {
	if !g.Withdraw && !g.Until.IsZero() && g.Until.Before(time.Now()) {
		return Receipt{}, refusal.New(refusal.Invalid, "until is in the past, so the grant would give no access")
	}
	g.Until = g.Until.UTC()
	receipt, err := c.Append(ctx, c.OrderSource(source), input.Command{Kind: domain.Customer, ObjectID: ref, By: by, Grant: &g})
	if plans := c.Config().Plans; err == nil && !g.Withdraw && len(plans) > 0 && len(plans.Of(g.Product)) == 0 {
		receipt.Reason = strings.TrimSpace(fmt.Sprintf("%s There is no plan %.80q, so it was taken as a product's id. The plans are: %s.",
			receipt.Reason, g.Product, strings.Join(slices.Sorted(maps.Keys(plans)), ", ")))
	}
	return receipt, err
}
