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

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/newfile"
)

func ledgerCommand(g *globals) *cobra.Command {
	entries := tableCommand(g, "export", "booking", "Write a period's ledger entries, with their references")
	entries.Long = entries.Short + ". A period of booking time that has ended always gives the same bytes."
	entries.Example = `  paystate ledger export --month 2026-11 --output november.csv
  paystate ledger export --from 2026-11-01 --to 2026-11-08 --by provider --source shop --format jsonl`
	daily := tableCommand(g, "daily", "booking", "Write a period's totals by day, source and currency")
	daily.Example = "  paystate ledger daily --month 2026-11 --zone Europe/Lisbon"
	transactions := tableCommand(g, "transactions", "provider", "Write a provider's own transactions, with its running balance")
	transactions.Example = "  paystate ledger transactions --source stripe --month 2026-11"
	tieOut := tieOutCommand(g)
	for _, c := range []*cobra.Command{transactions, tieOut} { // these go by the provider's time alone
		cobra.CheckErr(c.Flags().MarkHidden("by"))
	}
	owed := tableCommand(g, "owed", "booking", "Write all that payers are owed now, by charge")
	owed.Example = "  paystate ledger owed"
	for _, flag := range []string{"month", "from", "to", "zone", "by"} {
		cobra.CheckErr(owed.Flags().MarkHidden(flag))
	}
	return parent("ledger", "Close a month: entries, balances, the tie-out and journals",
		entries, daily, balancesCommand(g), owed, tieOut, transactions, journalCommand(g), enterCommand(g), openCommand(g))
}

// period is the flags that every report takes.
type period struct{ finance.Choice }

func periodFlags(g *globals, c *cobra.Command, by string) *period {
	p := &period{}
	g.sourceFlag(c, &p.Source, "only this source's `NAME`")
	c.Flags().StringVar(&p.Environment, "environment", "", "live, test or all (default live, unless there is only test money)")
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

// openReport asks for one of the ledger's reports, and passes its notice on to standard error.
func openReport(c *cobra.Command, node *client.Client, name string, query url.Values) (*http.Response, error) {
	answer, err := node.Do(c.Context(), http.MethodGet, "/v1/ledger/"+name, query, nil)
	if err == nil && answer.Header.Get(api.NoticeHeader) != "" {
		terminal.Line(c.ErrOrStderr(), "%s", answer.Header.Get(api.NoticeHeader))
	}
	return answer, err
}

// download writes one of the ledger's reports to a new file, or to standard output.
func download(c *cobra.Command, node *client.Client, query url.Values, output string) error {
	write := func(file *os.File) error {
		answer, err := openReport(c, node, c.Name(), query)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if answer.Header.Get("Content-Type") == finance.Zip && !strings.HasSuffix(strings.ToLower(output), ".zip") {
			return errors.New("the period has several currencies, and a file holds one: choose a --currency, or give an --output that ends in .zip")
		}
		if _, err := io.Copy(terminal.Guard(file), answer.Body); err != nil {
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
		Long: "Write a period's journal for hledger, Xero or QuickBooks. The configuration's accounting.accounts names your own accounts. " +
			"Without --by, entries go by booking time, and history from before paystate began goes in its own months.",
		Example: `  paystate ledger journal --month 2026-11 | hledger -f - balance
  paystate ledger journal --month 2026-11 --format xero --per payout --currency USD --output november.csv`,
		Args: takes(),
	}
	p, output := periodFlags(g, c, ""), outputFlag(c)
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
