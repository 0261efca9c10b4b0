package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

func (d *demo) report(ctx context.Context, order string) error {
	if err := d.server.Node.Projector.CatchUp(ctx); err != nil {
		return err
	}
	found, err := find(ctx, d.node, "", order)
	if err != nil {
		return err
	}
	if found.Order == nil {
		terminal.Line(d.out, "  result   nothing is stored")
		return nil
	}
	var events []string
	reviews := found.OrderReviews
	for _, s := range found.Objects {
		reviews = append(reviews, s.Reviews...)
		for _, e := range s.Events {
			events = append(events, fmt.Sprintf("%s (%s)", e.Type, e.Outcome))
		}
	}
	shipped, err := client.All[domain.Fact](ctx, d.node, "/v1/facts", url.Values{"object_id": {order}, "type": {string(domain.OrderFulfill)}})
	terminal.Line(d.out, "  events   %s", strings.Join(events, ", "))
	o := found.Order
	terminal.Line(d.out, "  order    %s, with %s %s; order.fulfill x%d", o.Status, o.AmountPaid, terminal.Known(o.Currency), len(shipped))
	for _, r := range reviews {
		terminal.Line(d.out, "  review   %s", r.Detail)
	}
	return err
}

func (d *demo) reportBooks(ctx context.Context) error {
	balances, err := client.All[view.Balance](ctx, d.node, "/v1/balances", nil)
	if err != nil {
		return err
	}
	accounts := []domain.Account{
		domain.AccountProvider, domain.AccountSales, domain.AccountOwedToPayers, domain.AccountRefunds, domain.AccountFees,
	}
	rows := [][]string{{"Ledger", "provider", "sales", "owed_to_payers", "refunds", "fees"}}
	for _, b := range balances {
		if name := "  " + b.Source + " " + b.Currency; rows[len(rows)-1][0] != name {
			rows = append(rows, []string{name, "0", "0", "0", "0", "0"})
		}
		if i := slices.Index(accounts, b.Account); i >= 0 {
			rows[len(rows)-1][i+1] = b.Balance.String()
		}
	}
	fmt.Fprintln(d.out)
	terminal.Table(d.out, rows)
	return nil
}
