package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/paystate/paystate/cmd/paystate/internal/api"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// maxShown is the most objects of one kind whose timelines are fetched.
const maxShown = 100

// shown is all that goes by one name.
type shown struct {
	Order        *view.Order     `json:"order"`
	OrderReviews []domain.Review `json:"order_reviews,omitempty"`
	Objects      []story         `json:"objects"`
	// More says that further objects go by the name.
	More bool `json:"more,omitempty"`
	// Events are those that belong to no known object, such as unreadable ones.
	Events []view.Event `json:"events"`
}

func (s *shown) isEmpty() bool { return s.Order == nil && len(s.Objects)+len(s.Events) == 0 }

// story is an object and how it came to be so.
type story struct {
	Object  domain.Object   `json:"object"`
	Events  []view.Event    `json:"events"`
	Ledger  []domain.Entry  `json:"ledger"`
	Reviews []domain.Review `json:"reviews"`
}

func showCommand(g *globals) *cobra.Command {
	var source string
	var filters showFilters
	c := &cobra.Command{
		Use:   "show ID",
		Short: "Show the timeline of an order, charge, subscription, payout, transaction, customer or event",
		Long:  "Show the timeline of whatever goes by an id or an order's reference. With filters in place of the id, list what matches.",
		Example: `  paystate show ORDER-1042
  paystate show pi_3QxK --json
  paystate show --declined --min-amount 50 --from 2026-11-01`,
		Args: func(c *cobra.Command, args []string) error {
			switch {
			case !filters.given():
				return takes("ID")(c, args)
			case len(args) > 0:
				return fmt.Errorf("%s takes an ID or filters, not both", c.CommandPath())
			}
			return nil
		},
	}
	filters.addFlags(c)
	g.sourceFlag(c, &source, "look only at this source's `NAME`")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		if filters.given() {
			return filters.list(c, node, source, *asJSON)
		}
		found, err := find(c.Context(), node, source, args[0])
		// A pasted id often brings a space or a line end with it.
		if trimmed := view.Trim(args[0]); err == nil && found.isEmpty() && trimmed != args[0] && trimmed != "" {
			found, err = find(c.Context(), node, source, trimmed)
		}
		switch {
		case err != nil:
			return err
		case found.isEmpty():
			return nothingGoesBy(c.Context(), node, args[0])
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), found)
		}
		found.print(c.OutOrStdout())
		return nil
	})
	return c
}

func find(ctx context.Context, node *client.Client, source, name string) (shown, error) {
	found := shown{Objects: []story{}, Events: []view.Event{}}
	if err := found.addOrder(ctx, node, source, name); err != nil {
		return found, err
	}
	orderSource := ""
	if source == domain.LiveOrders || source == domain.TestOrders {
		orderSource, source = source, "" // its charges are at the configured sources
	}
	byID, idErr := client.All[view.Event](ctx, node, "/v1/events", url.Values{"source": {source}, "id": {name}})
	byObject, objectErr := client.All[view.Event](ctx, node, "/v1/events", url.Values{"source": {source}, "object_id": {name}})
	if err := errors.Join(idErr, objectErr); err != nil {
		return found, err
	}
	filters := []url.Values{
		{"source": {source}, "id": {name}}, {"source": {source}, "order_ref": {name}}, {"source": {source}, "customer_id": {name}},
	}
	for _, e := range byID {
		if e.ObjectID != nil {
			filters = append(filters, url.Values{"source": {e.Source}, "id": {*e.ObjectID}})
		}
	}
	for _, filter := range filters {
		if err := found.addObjects(ctx, node, orderSource, filter); err != nil {
			return found, err
		}
	}
	if len(found.Objects) == 0 {
		found.Events = append(append(found.Events, byID...), byObject...)
	}
	return found, nil
}

func (s *shown) addOrder(ctx context.Context, node *client.Client, source, ref string) error {
	query := url.Values{}
	if source == domain.LiveOrders || source == domain.TestOrders {
		query.Set("source", source)
	}
	order, err := client.Get[view.Order](ctx, node, client.Path("v1", "orders", ref), query)
	if client.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	s.Order = &order
	s.OrderReviews, err = client.All[domain.Review](ctx, node, "/v1/reviews", url.Values{"source": {order.Source}, "object_id": {ref}})
	return err
}

// addObjects leaves out the other environment's, if it is given the source of live or of test orders.
func (s *shown) addObjects(ctx context.Context, node *client.Client, orderSource string, filter url.Values) error {
	filter.Set("limit", strconv.Itoa(maxShown))
	for _, path := range []string{"/v1/charges", "/v1/subscriptions", "/v1/payouts", "/v1/transactions"} {
		page, err := client.Get[api.List[domain.Object]](ctx, node, path, filter)
		if err != nil {
			return err
		}
		s.More = s.More || page.NextCursor != nil
		for _, o := range page.Data {
			foreign := orderSource != "" && o.Test != (orderSource == domain.TestOrders)
			if foreign || slices.ContainsFunc(s.Objects, func(have story) bool { return have.Object.Key() == o.Key() }) {
				continue
			}
			of := url.Values{"source": {o.Source}, "object_id": {o.ID}}
			events, eventsErr := client.All[view.Event](ctx, node, "/v1/events", of)
			ledger, ledgerErr := client.All[domain.Entry](ctx, node, "/v1/ledger", of)
			reviews, reviewsErr := client.All[domain.Review](ctx, node, "/v1/reviews", of)
			if err := errors.Join(eventsErr, ledgerErr, reviewsErr); err != nil {
				return err
			}
			s.Objects = append(s.Objects, story{o, events, ledger, reviews})
		}
	}
	return nil
}
