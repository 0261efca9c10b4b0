package main

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/api"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

var listedKinds = []domain.Kind{domain.Charge, domain.Order, domain.Subscription, domain.Payout, domain.Transaction}

// showFilters are the flags with which show lists objects instead of finding one by name.
type showFilters struct {
	kind, status, customer         string
	minAmount, maxAmount, currency string
	from, to                       string
	declined                       bool
}

func (f *showFilters) addFlags(c *cobra.Command) {
	c.Flags().StringVar(&f.kind, "kind", "", "list this `KIND`: charge (the default), order, subscription, payout or transaction")
	c.Flags().StringVar(&f.status, "status", "", "list those with this `STATUS`")
	c.Flags().StringVar(&f.customer, "customer", "", "list those of the customer with this `ID`")
	c.Flags().StringVar(&f.minAmount, "min-amount", "", "list those of at least this `AMOUNT`")
	c.Flags().StringVar(&f.maxAmount, "max-amount", "", "list those of at most this `AMOUNT`")
	c.Flags().StringVar(&f.currency, "currency", "", "list those in the currency with this `CODE`")
	c.Flags().StringVar(&f.from, "from", "", "list those that the provider dates from this UTC date or `TIME` on")
	c.Flags().StringVar(&f.to, "to", "", "list those that the provider dates before this UTC date or `TIME`")
	c.Flags().BoolVar(&f.declined, "declined", false, "list the charges with a declined attempt")
}

func (f *showFilters) given() bool { return *f != showFilters{} }

// request leaves the check of statuses and amounts to the node.
func (f *showFilters) request(source string) (path string, query url.Values, err error) {
	kind := domain.Kind(strings.ToLower(f.kind))
	switch {
	case kind == "":
		kind = domain.Charge
	case !slices.Contains(listedKinds, kind):
		return "", nil, fmt.Errorf("--kind is %.40q, and must be one of %s", f.kind, listedKinds)
	case kind == domain.Order && (f.customer+f.from+f.to != "" || f.declined):
		return "", nil, errors.New("an order has no customer, provider's date or declines: filter its charges by those")
	}
	query = url.Values{
		"source": {source}, "status": {strings.ToLower(f.status)}, "customer_id": {f.customer},
		"min_amount": {f.minAmount}, "max_amount": {f.maxAmount}, "currency": {f.currency},
		"newest_first": {"true"}, "limit": {strconv.Itoa(maxShown)},
	}
	if f.declined {
		query.Set("declined", "true")
	}
	for name, text := range map[string]string{"from": f.from, "to": f.to} {
		at, err := finance.Instant(text, time.UTC)
		if err != nil {
			return "", nil, fmt.Errorf("--%s: %w", name, err)
		}
		if !at.IsZero() {
			query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return "/v1/" + string(kind) + "s", query, nil
}

func (f *showFilters) list(c *cobra.Command, node *client.Client, source string, asJSON bool) error {
	path, query, err := f.request(source)
	if err != nil {
		return err
	}
	page, err := client.Get[api.List[domain.Object]](c.Context(), node, path, query)
	out := c.OutOrStdout()
	switch {
	case err != nil:
		return err
	case asJSON:
		return terminal.JSON(out, page)
	case len(page.Data) == 0:
		terminal.Line(out, "Nothing matches.")
		return nil
	}
	rows := [][]string{{"ID", "SOURCE", "STATUS", "MONEY"}}
	for _, o := range page.Data {
		rows = append(rows, []string{o.ID, o.Source, string(o.Status), describeMoney(o)})
	}
	terminal.Table(out, rows)
	if page.NextCursor != nil {
		terminal.Line(out, "Only the newest %d are shown. The API and the console list them all.", maxShown)
	}
	return nil
}
