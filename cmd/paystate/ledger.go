package main

import (
	"cmp"
	"encoding/json"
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
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/newfile"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func ledgerCommand(g *globals) *cobra.Command {
	entries := tableCommand(g, "export", "booking", "Write a period's ledger entries, with order references")
	entries.Long = entries.Short + ". A period of booking time that has ended always gives the same bytes."
	entries.Example = `  paystate ledger export --month 2026-11 --output november.csv
  paystate ledger export --from 2026-11-01 --to 2026-11-08 --by provider --source shop --format jsonl`
	daily := tableCommand(g, "daily", "booking", "Write a period's totals by day, source and currency")
	daily.Example = "  paystate ledger daily --month 2026-11 --zone Europe/Lisbon"
	transactions := tableCommand(g, "transactions", "provider", "Write a provider's own transactions, with its running balance")
	transactions.Example = "  paystate ledger transactions --source stripe --month 2026-11"
	return parent("ledger", "Close a month: entries, balances, the tie-out and journals",
		entries, daily, balancesCommand(g), tieOutCommand(g), transactions, journalCommand(g), enterCommand(g), openCommand(g))
}

// period is the flags that every report takes.
type period struct{ finance.Choice }

func periodFlags(g *globals, c *cobra.Command, by string) *period {
	p := &period{}
	g.sourceFlag(c, &p.Source, "only this source's `NAME`")
	c.Flags().StringVar(&p.Environment, "environment", "", "live, test or all (default the source's own, or else live)")
	c.Flags().StringVar(&p.Month, "month", "", "a `MONTH` such as 2026-11")
	c.Flags().StringVar(&p.From, "from", "", "the first date or `TIME` to include")
	c.Flags().StringVar(&p.To, "to", "", "the first date or `TIME` to leave out")
	c.Flags().StringVar(&p.Zone, "zone", "UTC", "the time `ZONE` in which days and months begin")
	c.Flags().StringVar(&p.By, "by", by, "whose time counts: booking or provider")
	c.MarkFlagsMutuallyExclusive("month", "from")
	c.MarkFlagsMutuallyExclusive("month", "to")
	return p
}

func (p *period) query() url.Values {
	return url.Values{
		"source": {p.Source}, "environment": {p.Environment}, "month": {p.Month}, "from": {p.From}, "to": {p.To},
		"zone": {p.Zone}, "by": {p.By},
	}
}

func outputFlag(c *cobra.Command) *string {
	return c.Flags().StringP("output", "o", "", "a new `FILE` to write, instead of standard output")
}

// download writes one of the ledger's reports to a new file, or to standard output.
func download(c *cobra.Command, node *client.Client, query url.Values, output string) error {
	write := func(file *os.File) error {
		answer, err := node.Open(c.Context(), http.MethodGet, "/v1/ledger/"+c.Name(), query, nil)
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
		return write(os.Stdout)
	}
	return newfile.Write(output, write)
}

func tableCommand(g *globals, use, by, short string) *cobra.Command {
	c := &cobra.Command{Use: use, Short: short, Args: takes()}
	p, output := periodFlags(g, c, by), outputFlag(c)
	format := c.Flags().String("format", "csv", "csv or jsonl")
	asJSON := c.Flags().Bool("json", false, "the same as --format jsonl")
	c.MarkFlagsMutuallyExclusive("format", "json")
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		query := p.query()
		query.Set("format", strings.ToLower(*format))
		if *asJSON {
			query.Set("format", string(finance.JSONLines))
		}
		return download(c, node, query, *output)
	})
	return c
}

func journalCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "journal",
		Short: "Write a period's journal for hledger, Xero or QuickBooks",
		Long:  "Write a period's journal for hledger, Xero or QuickBooks. The configuration's accounting.accounts names your own accounts.",
		Example: `  paystate ledger journal --month 2026-11 | hledger -f - balance
  paystate ledger journal --month 2026-11 --format xero --per payout --currency USD --output november.csv`,
		Args: takes(),
	}
	p, output := periodFlags(g, c, "booking"), outputFlag(c)
	format := c.Flags().String("format", "hledger", "hledger, xero or quickbooks")
	per := c.Flags().String("per", "day", "one journal entry for each day, month or payout")
	currency := c.Flags().String("currency", "", "only this currency's `CODE`")
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		query := p.query()
		query["format"], query["per"], query["currency"] = []string{*format}, []string{*per}, []string{*currency}
		return download(c, node, query, *output)
	})
	return c
}

func balancesCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "balances",
		Short: "Show each account's debits less its credits",
		Long:  "Show each account's debits less its credits. The account provider is what the provider owes us.",
		Example: `  paystate ledger balances --as-of 2026-12-01
  paystate ledger balances --month 2026-11 --zone Europe/Lisbon --output november.csv`,
		Args: takes(),
	}
	p, output, asJSON := periodFlags(g, c, "booking"), outputFlag(c), jsonFlag(c)
	format := c.Flags().String("format", "", "csv or jsonl (default a table, or csv with --output)")
	asOf := c.Flags().String("as-of", "", "count up to and including this `TIME`, or the start of this date")
	for _, pair := range [][]string{{"as-of", "month"}, {"as-of", "to"}, {"json", "format"}, {"json", "output"}} {
		c.MarkFlagsMutuallyExclusive(pair...)
	}
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		query := p.query()
		if *asOf != "" {
			at, err := instantIn(*asOf, p.Zone)
			if err != nil {
				return err
			}
			query.Set("to", finance.JustAfter(at).UTC().Format(time.RFC3339Nano))
		}
		if *format != "" || *output != "" {
			query.Set("format", strings.ToLower(*format))
			return download(c, node, query, *output)
		}
		balances, err := fetchBalances(c, node, query)
		if err != nil {
			return err
		} else if *asJSON {
			return terminal.JSON(c.OutOrStdout(), balances)
		}
		printBalances(c.OutOrStdout(), balances, p.Month != "" || p.From != "")
		return nil
	})
	return c
}

func instantIn(text, zoneName string) (time.Time, error) {
	zone, err := finance.Zone(zoneName)
	if err != nil {
		return time.Time{}, err
	}
	return finance.Instant(text, zone)
}

func fetchBalances(c *cobra.Command, node *client.Client, query url.Values) ([]finance.Balance, error) {
	query.Set("format", string(finance.JSONLines))
	answer, err := node.Open(c.Context(), http.MethodGet, "/v1/ledger/balances", query, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	balances := []finance.Balance{}
	for lines := json.NewDecoder(answer); ; {
		var b finance.Balance
		if err := lines.Decode(&b); errors.Is(err, io.EOF) {
			return balances, nil
		} else if err != nil {
			return nil, fmt.Errorf("the balances were cut short: %w", err)
		}
		balances = append(balances, b)
	}
}

func printBalances(out io.Writer, balances []finance.Balance, withOpening bool) {
	rows := [][]string{{"SOURCE", "ACCOUNT", "BALANCE"}}
	if withOpening {
		rows[0] = []string{"SOURCE", "ACCOUNT", "OPENING", "DEBITS", "CREDITS", "CLOSING"}
	}
	for _, b := range balances {
		row := []string{b.Source, string(b.Account)}
		if b.Environment == finance.Test {
			row[0] += " (test)"
		}
		if withOpening {
			row = append(row, b.Opening.String(), b.Debits.String(), b.Credits.String())
		}
		rows = append(rows, append(row, b.Closing.String()+" "+b.Currency))
	}
	terminal.Table(out, rows)
}
