package operator

import (
	"context"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Expect records the merchant's price for a charge.
func (c *Commands) Expect(ctx context.Context, by, source, id string, e input.Expectation) (Receipt, error) {
	if _, err := c.Source(source); err != nil {
		return Receipt{}, err
	}
	e.Currency = strings.ToUpper(e.Currency)
	return c.Append(ctx, source, input.Command{Kind: domain.Charge, ObjectID: id, By: by, Expect: &e})
}

// ExpectOrder records the merchant's price for an order. An empty source is read as by OrderSource.
func (c *Commands) ExpectOrder(ctx context.Context, by, source, ref string, e input.Expectation) (Receipt, error) {
	e.Currency = strings.ToUpper(e.Currency)
	return c.Append(ctx, c.OrderSource(source), input.Command{Kind: domain.Order, ObjectID: ref, By: by, Expect: &e})
}
