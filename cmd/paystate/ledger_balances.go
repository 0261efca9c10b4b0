package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func balancesCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "balances",
		Short: "Show each account's debits less its credits",
		Long: "Show each account's debits less its credits, and then all that payers are owed now. " +
			"The account provider is what the provider owes you.",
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
		balances, err := fetchRows[finance.Balance](c, node, "balances", query)
		if err != nil {
			return err
		} else if *asJSON {
			return terminal.JSON(c.OutOrStdout(), balances)
		}
		printBalances(c.OutOrStdout(), balances, p.Month != "" || p.From != "")
		owed, err := fetchRows[finance.Debt](c, node, "owed", url.Values{"source": {p.Source}, "environment": {p.Environment}})
		printOwed(c.OutOrStdout(), owed)
		return err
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

func fetchRows[Row any](c *cobra.Command, node *client.Client, report string, query url.Values) ([]Row, error) {
	query.Set("format", string(finance.JSONLines))
	answer, err := openReport(c, node, report, query)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	rows := []Row{}
	for lines := json.NewDecoder(answer.Body); ; {
		var row Row
		if err := lines.Decode(&row); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("the report was cut short: %w", err)
		}
		rows = append(rows, row)
	}
}

func printOwed(out io.Writer, owed []finance.Debt) {
	rows := [][]string{{"OWED TO PAYERS NOW", "REASON", "SOURCE", "CHARGE", "ORDER"}}
	for _, d := range owed {
		reason := string(d.Reason)
		if d.InDispute {
			reason += " (in dispute)"
		}
		if d.Decision == nil {
			rows = append(rows, []string{d.Amount.String() + " " + d.Currency, reason, d.Source, d.ChargeID, d.OrderRef})
		}
	}
	if len(rows) > 1 {
		fmt.Fprintln(out)
		terminal.Table(out, rows)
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
		if b.Estimate {
			row[0] += " (estimate)"
		}
		if withOpening {
			row = append(row, b.Opening.String(), b.Debits.String(), b.Credits.String())
		}
		rows = append(rows, append(row, b.Closing.String()+" "+b.Currency))
	}
	terminal.Table(out, rows)
}
