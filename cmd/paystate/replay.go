package main

import (
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func replayCommand(g *globals) *cobra.Command {
	var repair, currentSettings, noFulfill bool
	c := &cobra.Command{
		Use:   "replay",
		Short: "Rebuild the view from the journal",
		Long: `Rebuild this node's view from the journal. The old view answers reads until the new one is whole, and nothing is sent again.

With --repair, each object that verify finds different is also read again from its own events. Only the difference is booked.`,
		Example: `  paystate replay
  paystate replay --repair                      # book and ship what a mended adapter now reads
  paystate replay --repair --no-fulfill         # after an upgrade: book it, and ship nothing
  paystate replay --repair --current-settings   # after correcting a source's currency or environment`,
		Args: takes(),
	}
	c.Flags().BoolVar(&repair, "repair", false, "also mend the journal")
	c.Flags().BoolVar(&currentSettings, "current-settings", false, "with --repair, read events under the sources' present settings")
	c.Flags().BoolVar(&noFulfill, "no-fulfill", false, "with --repair, keep whatever it finds ready to ship from ever shipping")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		query := url.Values{"repair": {strconv.FormatBool(repair)}, "current_settings": {strconv.FormatBool(currentSettings)}}
		if noFulfill { // a released node knows no such parameter
			query.Set("no_fulfill", "true")
		}
		last, err := runJob(c, node, "/v1/replay", query, *asJSON)
		if err != nil {
			return err
		}
		s := last.Summary
		if !*asJSON {
			terminal.Line(c.OutOrStdout(), "The view is rebuilt: %s, %s.", terminal.Count(s.Events, "event"), terminal.Count(s.Objects, "object"))
			if repair {
				terminal.Line(c.OutOrStdout(), "Objects read again: %d. Differences left: %d.", s.Rereads, s.Differences)
			}
		}
		return failIf(s.Differences > 0)
	})
	return c
}
