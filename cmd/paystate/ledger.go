package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/export"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/projection/view"
)

func ledgerCommand(g *globals) *cobra.Command {
	entries := exportCommand(g, "export", "Write a period's ledger entries, with order references", `  paystate ledger export --month 2026-11 --output november.csv
  paystate ledger export --from 2026-11-01 --to 2026-11-08 --by provider --source shop --format jsonl`)
	entries.Long = "Write a period's ledger entries, with order references. A period of booking time that has ended always gives the same bytes."
	daily := exportCommand(g, "daily", "Write a period's totals by day, source and currency", "  paystate ledger daily --month 2026-11 --zone Europe/Lisbon")
	return parent("ledger", "Export entries, daily totals and balances", entries, daily, balancesCommand(g))
}

// period is the flags that pick ledger entries.
type period struct{ source, month, from, to, zone, by string }

func (p period) query() (url.Values, error) {
	zone, err := export.Zone(p.zone)
	if err != nil {
		return nil, err
	}
	from, fromErr := export.Instant(p.from, zone)
	to, toErr := export.Instant(p.to, zone)
	if p.month != "" {
		from, to, err = export.Month(p.month, zone)
	}
	return url.Values{"source": {p.source}, "from": {timeParameter(from)}, "to": {timeParameter(to)}, "by": {strings.ToLower(p.by)}}, errors.Join(fromErr, toErr, err)
}

func timeParameter(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func exportCommand(g *globals, use, short, example string) *cobra.Command {
	var p period
	var format, output string
	c := &cobra.Command{Use: use, Short: short, Example: example, Args: takes()}
	g.sourceFlag(c, &p.source, "only this source's `NAME`")
	c.Flags().StringVar(&p.month, "month", "", "a `MONTH` such as 2026-11")
	c.Flags().StringVar(&p.from, "from", "", "the first date or `TIME` to include")
	c.Flags().StringVar(&p.to, "to", "", "the first date or `TIME` to leave out")
	c.Flags().StringVar(&p.zone, "zone", "UTC", "the time `ZONE` in which days and months begin")
	c.Flags().StringVar(&p.by, "by", "booking", "whose time counts: booking or provider")
	c.Flags().StringVar(&format, "format", "csv", "csv or jsonl")
	c.Flags().StringVarP(&output, "output", "o", "", "a new `FILE` to write, instead of standard output")
	asJSON := c.Flags().Bool("json", false, "the same as --format jsonl")
	c.MarkFlagsMutuallyExclusive("month", "from")
	c.MarkFlagsMutuallyExclusive("month", "to")
	c.MarkFlagsMutuallyExclusive("format", "json")
	c.RunE = g.run(func(c *cobra.Command, api *client.Client, _ []string) error {
		query, err := p.query()
		if err != nil {
			return err
		}
		if query.Set("format", strings.ToLower(format)); *asJSON {
			query.Set("format", string(export.JSONLines))
		}
		if use == "daily" {
			query.Set("zone", p.zone)
		}
		download := func(file *os.File) error {
			answer, err := api.Open(c.Context(), http.MethodGet, "/v1/ledger/"+use, query, nil)
			if err != nil {
				return err
			}
			defer answer.Close()
			if _, err := io.Copy(terminal.Guard(file), answer); err != nil {
				return fmt.Errorf("the export was cut short: %w", err)
			}
			return nil
		}
		if cmp.Or(output, "-") == "-" {
			return download(os.Stdout)
		}
		return writeNewFile(output, download)
	})
	return c
}

func balancesCommand(g *globals) *cobra.Command {
	var source, asOf string
	c := &cobra.Command{Use: "balances", Short: "Show each account's debits less its credits", Example: "  paystate ledger balances --as-of 2026-12-01", Args: takes()}
	g.sourceFlag(c, &source, "only this source's `NAME`")
	c.Flags().StringVar(&asOf, "as-of", "", "count what was booked by this `TIME`, or by the start of this date in UTC")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, api *client.Client, _ []string) error {
		at, err := export.Instant(asOf, time.UTC)
		if err != nil {
			return err
		}
		balances, err := client.All[view.Balance](c.Context(), api, "/v1/balances", url.Values{"source": {source}, "as_of": {timeParameter(at)}})
		if err != nil {
			return err
		} else if *asJSON {
			return terminal.JSON(c.OutOrStdout(), balances)
		}
		printBalances(c.OutOrStdout(), balances)
		return nil
	})
	return c
}

func printBalances(out io.Writer, balances []view.Balance) {
	rows := [][]string{{"SOURCE", "ACCOUNT", "BALANCE"}}
	for _, b := range balances {
		rows = append(rows, []string{b.Source, string(b.Account), b.Balance.String() + " " + b.Currency})
	}
	terminal.Table(out, rows)
}
