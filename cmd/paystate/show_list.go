package main

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

// showFilters are the flags with which show lists objects instead of finding one by name.
type showFilters struct {
	kind, status, hold, customer, user string
	minAmount, maxAmount, currency     string
	from, to                           string
	declined                           bool
}

func (f *showFilters) addFlags(c *cobra.Command) {
	c.Flags().StringVar(&f.kind, "kind", "", fmt.Sprintf("list this `KIND`, one of %s (default charge, or with --hold order)", domain.Kinds()))
	c.Flags().StringVar(&f.hold, "hold", "", "list those held for this `REASON`, or for any")
	c.Flags().StringVar(&f.user, "user", "", "list those of your user with this `REF`")
	c.Flags().StringVar(&f.status, "status", "", "list those with this `STATUS`; failed includes declined cards")
	c.Flags().StringVar(&f.customer, "customer", "", "list those of the provider's customer with this `ID`")
	c.Flags().StringVar(&f.minAmount, "min-amount", "", "list those of at least this `AMOUNT`")
	c.Flags().StringVar(&f.maxAmount, "max-amount", "", "list those of at most this `AMOUNT`")
	c.Flags().StringVar(&f.currency, "currency", "", "list those in the currency with this `CODE`")
	c.Flags().StringVar(&f.from, "from", "", "list those that the provider dates from this UTC date or `TIME` on")
	c.Flags().StringVar(&f.to, "to", "", "list those that the provider dates before this UTC date or `TIME`")
	c.Flags().BoolVar(&f.declined, "declined", false, "list the charges with a declined attempt")
}

func (f *showFilters) given() bool { return *f != showFilters{} }

// request leaves the check of statuses and amounts to the node.
func (f *showFilters) request(source string) (path string, filter url.Values, err error) {
	kind, status := domain.Kind(strings.ToLower(f.kind)), strings.ToLower(f.status)
	switch {
	case kind == "" && f.hold != "":
		kind = domain.Order
	case kind == "":
		kind = domain.Charge
	case kind.Plural() == "":
		return "", nil, fmt.Errorf("--kind is %.40q, and must be one of %s", f.kind, domain.Kinds())
	}
	switch {
	case kind == domain.Order && (f.customer != "" || f.declined):
		return "", nil, errors.New("an order has no provider's customer and no declines: filter its charges by those")
	case kind == domain.Customer && *f != showFilters{kind: f.kind, status: f.status, customer: f.customer}:
		return "", nil, errors.New("customers can be filtered only by --status and --customer")
	}
	filter = url.Values{
		"source": {source}, "status": {status}, "hold": {strings.ToLower(f.hold)}, "customer_id": {f.customer}, "customer_ref": {f.user},
		"min_amount": {f.minAmount}, "max_amount": {f.maxAmount}, "currency": {f.currency},
		"newest_first": {"true"}, "limit": {strconv.Itoa(maxShown)},
	}
	if f.declined {
		filter.Set("declined", "true")
	}
	if kind == domain.Charge && status == string(domain.Failed) {
		filter.Set("or_declined", "true")
	}
	return client.Path("v1", kind.Plural()), filter, setPeriod(filter, f.from, f.to)
}

// setPeriod puts the flags --from and --to into a list's filter.
func setPeriod(filter url.Values, from, to string) error {
	for name, text := range map[string]string{"from": from, "to": to} {
		at, err := finance.Instant(text, time.UTC)
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		if !at.IsZero() {
			filter.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return nil
}

func (f *showFilters) list(c *cobra.Command, node *client.Client, source string, asJSON bool) error {
	path, filter, err := f.request(source)
	if err != nil {
		return err
	}
	page, err := client.Get[api.List[domain.Object]](c.Context(), node, path, filter)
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
		rows = append(rows, []string{o.ID, o.Source, describeStatus(o), describeMoney(o)})
	}
	terminal.Table(out, rows)
	if page.NextCursor != nil {
		terminal.Line(out, "Only the newest %d are shown. The API and the console list them all.", maxShown)
	}
	return nil
}
