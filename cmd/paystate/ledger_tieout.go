package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

func tieOutCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "tie-out",
		Short: "Set the books beside the provider's transactions",
		Long: "Set the books beside the provider's transactions, and list each object that differs. " +
			"The exit status is 0 only if the whole period was compared with the provider's own figures, and they agree.",
		Example: "  paystate ledger tie-out --source stripe --month 2026-11",
		Args:    takes(),
	}
	p, asJSON := periodFlags(g, c, "provider"), jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		answer, err := node.Open(c.Context(), http.MethodGet, "/v1/tie-out", p.query(), nil)
		if err != nil {
			return err
		}
		defer answer.Close()
		var t finance.TieOut
		if err := json.NewDecoder(answer).Decode(&t); err != nil {
			return fmt.Errorf("the tie-out was cut short: %w", err)
		}
		if *asJSON {
			err = terminal.JSON(c.OutOrStdout(), t)
		} else {
			printTieOut(c.OutOrStdout(), t)
		}
		return cmp.Or(err, failIf(!t.Tied))
	})
	return c
}

func printTieOut(out io.Writer, t finance.TieOut) {
	terminal.Line(out, "%s", t.Scope)
	for _, row := range t.Rows {
		table := [][]string{{row.Currency, "OURS", "PROVIDER", "DIFFERENCE"}}
		for _, line := range row.Lines() {
			table = append(table, []string{string(line.Kind), line.Ours.String(), line.Provider.String(), line.Difference.String()})
		}
		fmt.Fprintln(out)
		terminal.Table(out, table)
	}
	table := [][]string{{"STATUS", "OBJECT", "DIFFERENCE", "REASON"}}
	for _, d := range append(t.Explained, t.Unexplained...) {
		table = append(table, []string{string(d.Status), d.ObjectID, d.Difference.String() + " " + d.Currency, d.Reason})
	}
	if len(table) > 1 {
		fmt.Fprintln(out)
		terminal.Table(out, table)
	}
	printPayouts(out, t)
	fmt.Fprintln(out)
	if unlisted := t.ExplainedCount + t.UnexplainedCount - (len(table) - 1); unlisted > 0 {
		terminal.Line(out, "%d more are not listed.", unlisted)
	}
	for _, caveat := range append(t.Caveats, t.NotCompared...) {
		terminal.Line(out, "%s", caveat)
	}
	verdict := "The books are not tied out."
	if t.Tied {
		verdict = "The books agree with the provider."
	}
	terminal.Line(out, "%d unexplained, %d explained. %s", t.UnexplainedCount, t.ExplainedCount, verdict)
}

func printPayouts(out io.Writer, t finance.TieOut) {
	inTransit, sides := map[string]domain.Amount{}, map[string]finance.BankSide{}
	for _, d := range t.InTransit {
		inTransit[d.Currency], sides[d.Currency] = inTransit[d.Currency].Add(d.Difference), finance.BankSide{}
	}
	for _, side := range t.Bank {
		sides[side.Currency] = side
	}
	table := [][]string{{"PAYOUTS", "IN TRANSIT", "PAID", "ON A STATEMENT", "NO STATEMENT YET", "IN DOUBT", "MISSING"}}
	for _, currency := range slices.Sorted(maps.Keys(sides)) {
		s := sides[currency]
		table = append(table, []string{
			currency, inTransit[currency].String(), s.PaidOut.String(), s.Received.String(), s.Awaited.String(), s.Doubtful.String(), s.Missing.String(),
		})
	}
	if len(table) > 1 {
		fmt.Fprintln(out)
		terminal.Table(out, table)
	}
}
