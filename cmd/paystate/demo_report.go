package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// order gives the zero value for one that the node has not heard of.
func (d *demo) order(ctx context.Context, ref string) (query.Order, error) {
	if err := d.node.Projector.CatchUp(ctx); err != nil {
		return query.Order{}, err
	}
	order, err := d.node.Query.Order(ctx, query.Viewer{CanWrite: true}, "", ref, time.Time{})
	if err != nil && refusal.HTTPStatus(err) == http.StatusNotFound {
		return query.Order{}, nil
	}
	return order, err
}

func (d *demo) reportOrder(ctx context.Context, ref string) error {
	order, err := d.order(ctx, ref)
	if err != nil {
		return err
	}
	if !order.Formed {
		terminal.Line(d.out, "  result   nothing is stored")
		return nil
	}
	var told []string
	for _, charge := range order.Charges {
		events, eventsErr := client.All[view.Event](ctx, d.api, "/v1/events", url.Values{"source": {charge.Source}, "object_id": {charge.ID}})
		err = errors.Join(err, eventsErr)
		for _, e := range events {
			told = append(told, fmt.Sprintf("%s (%s)", e.Type, e.Outcome))
		}
	}
	shipped, factsErr := d.shipments(ctx, ref)
	terminal.Line(d.out, "  events   %s", strings.Join(told, ", "))
	terminal.Line(d.out, "  order    %s, with %s; order.fulfill x%d", order.Status, query.Money(order.AmountPaid, order.Currency), len(shipped))
	for _, r := range order.Reviews {
		if r.Resolution == nil {
			terminal.Line(d.out, "  review   %s", r.Text)
		}
	}
	return errors.Join(err, factsErr)
}

func (d *demo) shipments(ctx context.Context, ref string) ([]domain.Fact, error) {
	return client.All[domain.Fact](ctx, d.api, "/v1/facts", url.Values{"object_id": {ref}, "type": {string(domain.OrderFulfill)}})
}

func (d *demo) reportBooks(ctx context.Context) error {
	balances, err := client.All[finance.Balance](ctx, d.api, "/v1/balances", nil)
	if err != nil {
		return err
	}
	accounts := []domain.Account{domain.AccountSales, domain.AccountOwedToPayers, domain.AccountRefunds, domain.AccountProvider}
	rows := [][]string{{"Ledger", "sales", "owed to payers", "refunds", "at the provider"}}
	for _, b := range balances {
		if name := "  " + b.Source + " " + b.Currency; rows[len(rows)-1][0] != name {
			rows = append(rows, []string{name, "0", "0", "0", "0"})
		}
		if i := slices.Index(accounts, b.Account); i >= 0 {
			rows[len(rows)-1][i+1] = b.Usual().Closing.String()
		}
	}
	fmt.Fprintln(d.out)
	terminal.Table(d.out, rows)
	return nil
}
