package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/query"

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
	Order        *query.Order          `json:"order"`
	OrderReviews []domain.Review       `json:"order_reviews,omitempty"`
	Customers    []query.CustomerStory `json:"customers,omitempty"`
	Objects      []story               `json:"objects"`
	// More says that further objects go by the name.
	More bool `json:"more,omitempty"`
	// Events are those that belong to no known object, such as unreadable ones.
	Events []view.Event `json:"events"`

	matches query.Matches
}

func (s *shown) isEmpty() bool {
	return s.Order == nil && len(s.Customers)+len(s.Objects)+len(s.Events) == 0
}

// story is an object and how it came to be so.
type story struct {
	query.Story
	Events []view.Event   `json:"events"`
	Ledger []domain.Entry `json:"ledger"`
	// Reviews are the open ones alone.
	Reviews []domain.Review `json:"reviews"`
}

func showCommand(g *globals) *cobra.Command {
	var source string
	var filters showFilters
	c := &cobra.Command{
		Use:   "show ID",
		Short: "Show how an order, customer, charge, subscription or payout stands, and why",
		Long: "Show whatever goes by an id, a reference, an email address or a card's last four digits, with its timeline. " +
			"With filters in place of the id, list what matches.",
		Example: `  paystate show ORDER-1042
  paystate show user_7
  paystate show ana@example.com
  paystate show pi_3QxK --json
  paystate show --kind order --hold before_start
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
			return nothingGoesBy(args[0], found.matches)
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), found)
		}
		found.print(c.OutOrStdout())
		return nil
	})
	return c
}

// find gives all that goes by a name. A source of live or test orders picks that money, and any other that source's objects.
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
	if err := found.addMatches(ctx, node, source, orderSource, name); err != nil {
		return found, err
	}
	if len(found.Objects) == 0 {
		found.Events = append(append(found.Events, byID...), byObject...)
	}
	return found, nil
}

func (s *shown) addOrder(ctx context.Context, node *client.Client, source, ref string) error {
	of := url.Values{}
	if source == domain.LiveOrders || source == domain.TestOrders {
		of.Set("source", source)
	}
	order, err := client.Get[query.Order](ctx, node, client.Path("v1", "orders", ref), of)
	if client.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	s.Order = &order
	s.OrderReviews, err = client.All[domain.Review](ctx, node, "/v1/reviews", url.Values{"source": {order.Source}, "object_id": {ref}})
	return err
}

// addObjects adds the objects of every kind that match a filter.
func (s *shown) addObjects(ctx context.Context, node *client.Client, orderSource string, filter url.Values) error {
	filter.Set("limit", strconv.Itoa(maxShown))
	for _, kind := range slices.DeleteFunc(domain.Kinds(), domain.Kind.SpansSources) {
		page, err := client.Get[api.List[domain.Object]](ctx, node, client.Path("v1", kind.Plural()), filter)
		for i := 0; i < len(page.Data) && err == nil; i++ {
			err = s.addStory(ctx, node, orderSource, page.Data[i])
		}
		if err != nil {
			return err
		}
		s.More = s.More || page.NextCursor != nil
	}
	return nil
}

// addStory leaves out the other environment's objects, if it is given the source of live or of test orders.
func (s *shown) addStory(ctx context.Context, node *client.Client, orderSource string, o domain.Object) error {
	foreign := orderSource != "" && o.Test != (orderSource == domain.TestOrders)
	if foreign || slices.ContainsFunc(s.Objects, func(have story) bool { return have.Object.Key() == o.Key() }) {
		return nil
	}
	of := url.Values{"source": {o.Source}, "object_id": {o.ID}}
	told, storyErr := client.Get[query.Story](ctx, node, client.Path("v1", o.Kind.Plural(), o.Source, o.ID, "story"), nil)
	events, eventsErr := client.All[view.Event](ctx, node, "/v1/events", of)
	ledger, ledgerErr := client.All[domain.Entry](ctx, node, "/v1/ledger", of)
	if s.Order != nil && told.Order != nil && told.Order.Key() == s.Order.Key() {
		told.Order = nil
	}
	open := []domain.Review{}
	for _, r := range told.Reviews {
		if r.Resolution == nil {
			open = append(open, r.Review)
		}
	}
	s.Objects = append(s.Objects, story{told, events, ledger, open})
	return errors.Join(storyErr, eventsErr, ledgerErr)
}

// addMatches adds what only a search finds: customers, and objects by a dispute, a bank reference, an email address or a card.
func (s *shown) addMatches(ctx context.Context, node *client.Client, source, orderSource, name string) error {
	matches, err := client.Get[query.Matches](ctx, node, "/v1/search", url.Values{"q": {name}})
	if err != nil {
		return err
	}
	s.matches = matches
	if !matches.Exact {
		return nil
	}
	for _, o := range matches.Objects {
		if source == "" || o.Source == source {
			err = errors.Join(err, s.addStory(ctx, node, orderSource, o.Object))
		}
	}
	for _, user := range matches.Users {
		if orderSource == "" || user.Source == orderSource {
			told, storyErr := client.Get[query.CustomerStory](ctx, node, client.Path("v1", "customers", user.ID, "story"), url.Values{"source": {user.Source}})
			s.Customers, err = append(s.Customers, told), errors.Join(err, storyErr)
		}
	}
	return err
}
