package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/finance/statement"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

func init() { register(groupLook, bankCommand) }

func bankCommand(g *globals) *cobra.Command {
	return parent("bank", "Find the payouts on your bank's statements",
		bankImportCommand(g), bankListCommand(g), bankMatchCommand(g), bankUnmatchCommand(g))
}

func bankImportCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "import FILE...",
		Short: "Match statements with the payouts",
		Long: "Match camt.053, MT940, OFX or CSV statements with the payouts. Only a file's dates, and its lines that have a payout's " +
			"amount, are kept. Importing a file again changes nothing. The exit status is 1 if a payout is missing.",
		Example: `  paystate bank import november.xml
  paystate bank import checking.csv --currency USD --date-order mdy --dry-run`,
		Args: cobra.MinimumNArgs(1),
	}
	var o bank.Options
	c.Flags().BoolVar(&o.DryRun, "dry-run", false, "show what would match, and keep nothing")
	c.Flags().StringVar(&o.Currency, "currency", "", "the currency's `CODE`, for a file that names none")
	c.Flags().StringVar(&o.DateOrder, "date-order", "", "dmy, mdy or ymd, for a CSV whose dates could be read in two ways")
	c.Flags().StringVar(&o.DecimalMark, "decimal-mark", "", "point or comma, for a CSV in which every amount is like 1.234")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, files []string) error {
		// Every file is read before any is kept, so that a bad one leaves nothing half done.
		results, err := importFiles(c, node, files, o, o.DryRun || len(files) > 1)
		if err == nil && !o.DryRun && len(files) > 1 {
			results, err = importFiles(c, node, files, o, false)
		}
		if err != nil {
			return err
		}
		settleAcrossFiles(results)
		for i, result := range results {
			if *asJSON {
				err = cmp.Or(err, terminal.JSON(c.OutOrStdout(), result))
			} else {
				printImport(c.OutOrStdout(), files[i], result)
			}
		}
		return cmp.Or(err, failIf(slices.ContainsFunc(results, func(r bank.Import) bool { return len(r.Missing) > 0 })))
	})
	return c
}

// optionFlags turn the route's parameters, as a refusal names them, into this command's flags.
var optionFlags = strings.NewReplacer(
	"date_order=", "--date-order ", "date_order", "--date-order", "decimal_mark", "--decimal-mark",
	"the option currency, such as currency=", "a currency, such as --currency ")

func importFiles(c *cobra.Command, node *client.Client, files []string, o bank.Options, dryRun bool) ([]bank.Import, error) {
	query := url.Values{
		"dry_run": {strconv.FormatBool(dryRun)}, "currency": {o.Currency}, "date_order": {o.DateOrder}, "decimal_mark": {o.DecimalMark},
	}
	results := make([]bank.Import, len(files))
	for i, name := range files {
		if info, err := os.Stat(name); err == nil && info.Size() > limits.StatementBytes {
			return nil, fmt.Errorf("%s: %w", name, statement.ErrTooLarge)
		}
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		answer, err := node.Open(c.Context(), http.MethodPost, "/v1/bank/statements", query, data)
		if err != nil {
			return nil, fmt.Errorf("%s: %s", name, optionFlags.Replace(err.Error()))
		}
		if err := cmp.Or(json.NewDecoder(answer).Decode(&results[i]), answer.Close()); err != nil {
			return nil, fmt.Errorf("%s: the answer was cut short: %w", name, err)
		}
	}
	return results, nil
}

// settleAcrossFiles drops a payout from one file's missing ones if another file has it, as when they are of two accounts.
func settleAcrossFiles(results []bank.Import) {
	found := map[[2]string]bool{}
	for _, r := range results {
		for _, p := range r.Matched {
			found[[2]string{p.Source, p.ID}] = true
		}
	}
	for i := range results {
		results[i].Missing = slices.DeleteFunc(results[i].Missing, func(p bank.Payout) bool { return found[[2]string{p.Source, p.ID}] })
	}
}

func printImport(out io.Writer, name string, r bank.Import) {
	summary := []string{terminal.Count(int64(r.Lines), "booked line")}
	for _, currency := range slices.Sorted(maps.Keys(r.Totals)) {
		summary = append(summary, fmt.Sprintf("%s %s", r.Totals[currency], currency))
	}
	terminal.Line(out, "%s: %s.", name, strings.Join(summary, ", "))
	for _, warning := range r.Warnings {
		terminal.Line(out, "%s", warning)
	}
	printBank(out, bank.Overview{Covered: r.Covered, Matched: r.Matched, MatchedCount: len(r.Matched), Missing: r.Missing, Ambiguous: r.Ambiguous})
	if r.DryRun {
		terminal.Line(out, "This was a dry run, so nothing was kept.")
	}
}

func printBank(out io.Writer, o bank.Overview) {
	for _, days := range o.Covered {
		terminal.Line(out, "Covered: %s to %s in %s.", days.First, days.Last, days.Currency)
	}
	rows := [][]string{{"STATUS", "SOURCE", "PAYOUT", "AMOUNT", "DUE", "LINE", "TEXT"}}
	add := func(status string, p bank.Payout, l *bank.Line) {
		l = cmp.Or(l, &bank.Line{ID: p.ReceivedOn})
		rows = append(rows, []string{status, p.Source, p.ID, p.Amount.String() + " " + p.Currency, p.ArrivesOn, l.ID, fmt.Sprintf("%.60s", l.Text)})
	}
	for _, p := range o.Matched {
		add("matched", p, p.Line)
	}
	for _, p := range o.Awaited {
		add("awaited", p, nil)
	}
	for _, d := range o.Dismissed {
		for _, p := range d.Payouts {
			add("ruled out", p, &d.Line)
		}
	}
	for _, d := range o.Ambiguous {
		for _, p := range d.Payouts {
			add("in doubt", p, &d.Line)
		}
	}
	for _, p := range o.Missing {
		add("missing", p, p.Nearest)
	}
	if len(rows) > 1 {
		terminal.Table(out, rows)
	}
	terminal.Line(out, "%d matched, %d missing, %d in doubt.", o.MatchedCount, len(o.Missing), len(o.Ambiguous))
	if len(o.Missing)+len(o.Ambiguous) > 0 {
		terminal.Line(out, "To say which line a payout is, run paystate bank match SOURCE PAYOUT LINE.")
	}
}

func bankListCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:     "list",
		Short:   "Show which payouts are matched, missing, awaited or in doubt",
		Example: "  paystate bank list",
		Args:    takes(),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		overview, err := client.Get[bank.Overview](c.Context(), node, "/v1/bank", nil)
		if err != nil {
			return err
		} else if *asJSON {
			return terminal.JSON(c.OutOrStdout(), overview)
		}
		printBank(c.OutOrStdout(), overview)
		return nil
	})
	return c
}

func bankMatchCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "match SOURCE PAYOUT LINE",
		Short: "Say which line a payout is",
		Long:  "Say which line a payout is. For a payout that arrived with another amount, give the date instead of a line.",
		Example: `  paystate bank match stripe po_123 2026-11-14_EUR_1234.56_1
  paystate bank match stripe po_456 2026-11-20`,
		Args: takes("SOURCE", "PAYOUT", "LINE"),
		RunE: g.run(func(c *cobra.Command, node *client.Client, args []string) error {
			path := client.Path("v1", "payouts", args[0], args[1], "match")
			payout, err := client.Send[domain.Object](c.Context(), node, http.MethodPut, path, api.BankChoice{Line: args[2]})
			return printReceived(c, payout, err)
		}),
	}
}

func bankUnmatchCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:     "unmatch SOURCE PAYOUT",
		Short:   "Undo a payout's match",
		Long:    "Undo a payout's match. No import pairs it with that line again.",
		Example: "  paystate bank unmatch stripe po_123",
		Args:    takes("SOURCE", "PAYOUT"),
	}
	line := c.Flags().String("line", "", "rule out this doubtful `LINE` instead")
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		path := client.Path("v1", "payouts", args[0], args[1], "match")
		payout, err := client.Call[domain.Object](c.Context(), node, http.MethodDelete, path, url.Values{"line": {*line}}, nil)
		return printReceived(c, payout, err)
	})
	return c
}

func printReceived(c *cobra.Command, payout domain.Object, err error) error {
	if err == nil && payout.ReceivedOn == "" {
		terminal.Line(c.OutOrStdout(), "%s is not matched.", payout.ID)
	} else if err == nil {
		terminal.Line(c.OutOrStdout(), "%s was received on %s.", payout.ID, payout.ReceivedOn)
	}
	return err
}
