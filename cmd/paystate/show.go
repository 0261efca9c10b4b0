package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// shown is all that goes by one name.
type shown struct {
	Order   *view.Order `json:"order"`
	Objects []story     `json:"objects"`
	// Events are those that belong to no known object, such as unreadable ones.
	Events []view.Event `json:"events"`
}

func (s *shown) isEmpty() bool { return len(s.Objects)+len(s.Events) == 0 }

// story is an object and how it came to be so.
type story struct {
	Object  domain.Object   `json:"object"`
	Events  []view.Event    `json:"events"`
	Ledger  []domain.Entry  `json:"ledger"`
	Reviews []domain.Review `json:"reviews"`
}

func showCommand(g *globals) *cobra.Command {
	var source string
	c := &cobra.Command{
		Use:   "show ID",
		Short: "Show the timeline of an order, charge, subscription, payout or event",
		Example: `  paystate show ORDER-1042
  paystate show pi_3QxK --json`,
		Args: takes("ID"),
	}
	g.sourceFlag(c, &source, "look only at this source's `NAME`")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, api *client.Client, args []string) error {
		found, err := find(c.Context(), api, source, args[0])
		// A pasted id often brings a space or a line end with it.
		if trimmed := strings.TrimSpace(args[0]); err == nil && found.isEmpty() && trimmed != args[0] && trimmed != "" {
			found, err = find(c.Context(), api, source, trimmed)
		}
		switch {
		case err != nil:
			return err
		case found.isEmpty():
			return fmt.Errorf("no order, charge, subscription, payout or event goes by %.80q (letter case counts)", args[0])
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), found)
		}
		found.print(c.OutOrStdout())
		return nil
	})
	return c
}

func find(ctx context.Context, api *client.Client, source, name string) (shown, error) {
	found := shown{Objects: []story{}, Events: []view.Event{}}
	if order, err := client.Get[view.Order](ctx, api, client.Path("v1", "orders", name), nil); err == nil {
		found.Order = &order
	} else if !client.IsNotFound(err) {
		return found, err
	}
	byID, idErr := client.All[view.Event](ctx, api, "/v1/events", url.Values{"source": {source}, "id": {name}})
	byObject, objectErr := client.All[view.Event](ctx, api, "/v1/events", url.Values{"source": {source}, "object_id": {name}})
	if err := errors.Join(idErr, objectErr); err != nil {
		return found, err
	}
	filters := []url.Values{{"source": {source}, "id": {name}}, {"source": {source}, "order_ref": {name}}}
	for _, e := range byID {
		if e.ObjectID != nil {
			filters = append(filters, url.Values{"source": {e.Source}, "id": {*e.ObjectID}})
		}
	}
	for _, filter := range filters {
		if err := found.addObjects(ctx, api, filter); err != nil {
			return found, err
		}
	}
	if len(found.Objects) == 0 {
		found.Events = append(append(found.Events, byID...), byObject...)
	}
	return found, nil
}

func (s *shown) addObjects(ctx context.Context, api *client.Client, filter url.Values) error {
	for _, path := range []string{"/v1/charges", "/v1/subscriptions", "/v1/payouts"} {
		objects, err := client.All[domain.Object](ctx, api, path, filter)
		if err != nil {
			return err
		}
		for _, o := range objects {
			if slices.ContainsFunc(s.Objects, func(have story) bool { return have.Object.Key() == o.Key() }) {
				continue
			}
			of := url.Values{"source": {o.Source}, "object_id": {o.ID}}
			events, eventsErr := client.All[view.Event](ctx, api, "/v1/events", of)
			ledger, ledgerErr := client.All[domain.Entry](ctx, api, "/v1/ledger", of)
			reviews, reviewsErr := client.All[domain.Review](ctx, api, "/v1/reviews", of)
			if err := errors.Join(eventsErr, ledgerErr, reviewsErr); err != nil {
				return err
			}
			s.Objects = append(s.Objects, story{o, events, ledger, reviews})
		}
	}
	return nil
}

func (s *shown) print(out io.Writer) {
	if o := s.Order; o != nil {
		verdict := "not paid"
		if o.PaidTwice {
			verdict = "PAID TWICE"
		} else if o.Paid {
			verdict = "paid"
		}
		terminal.Line(out, "Order %s is %s. Attempts: %d.", o.Ref, verdict, len(o.Charges))
	}
	for i, story := range s.Objects {
		if i > 0 || s.Order != nil {
			fmt.Fprintln(out)
		}
		story.print(out)
	}
	if len(s.Events) > 0 {
		printTimeline(out, s.Events)
	}
}

func (s story) print(out io.Writer) {
	o := s.Object
	terminal.Line(out, "%s %s at %s: %s", o.Kind, o.ID, o.Source, o.Status)
	terminal.Line(out, "  %s", describeMoney(o))
	if len(o.Aliases) > 0 {
		terminal.Line(out, "  also known as %s", strings.Join(o.Aliases, ", "))
	}
	for _, r := range s.Reviews {
		terminal.Line(out, "  needs review (%s): %s", r.ID, r.Detail)
	}
	fmt.Fprintln(out)
	printTimeline(out, s.Events)
	if len(s.Ledger) > 0 {
		rows := [][]string{{"  BOOKED", "ENTRY", "AMOUNT", "DEBIT", "CREDIT"}}
		for _, e := range s.Ledger {
			rows = append(rows, []string{"  " + terminal.Time(e.BookedAt), string(e.Type), e.Amount.String() + " " + e.Currency, string(e.Debit), string(e.Credit)})
		}
		fmt.Fprintln(out)
		terminal.Table(out, rows)
	}
}

func describeMoney(o domain.Object) string {
	parts := []string{"amount " + terminal.Known(o.Amount) + " " + terminal.Known(o.Currency)}
	for _, figure := range []struct {
		name   string
		amount *domain.Amount
	}{{"received", o.AmountReceived}, {"refunded", o.AmountRefunded}, {"disputed", o.AmountDisputed}} {
		if figure.amount != nil && !figure.amount.IsZero() {
			parts = append(parts, figure.name+" "+figure.amount.String())
		}
	}
	if o.Settlement != nil {
		parts = append(parts, "settlement "+string(*o.Settlement))
	}
	if o.OrderRef != nil {
		parts = append(parts, "order "+*o.OrderRef)
	}
	return strings.Join(parts, ", ")
}

func printTimeline(out io.Writer, events []view.Event) {
	rows := [][]string{{"  RECEIVED", "EVENT", "TYPE", "OUTCOME", "WHY"}}
	for _, e := range events {
		rows = append(rows, []string{"  " + terminal.Time(e.ReceivedAt), e.ID, e.Type, string(e.Outcome), e.Reason})
	}
	terminal.Table(out, rows)
}
