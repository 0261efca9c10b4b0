package main

import (
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func verifyCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "verify",
		Short: "Fold every event again, and compare with the journal and the view",
		Long: `Fold every event again, and compare with the journal and with this node's view. It changes nothing.
The exit status is 0 if all three agree, and 1 if they do not or could not be compared.`,
		Example: "  paystate verify --config paystate.yaml",
		Args:    takes(),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		last, err := runJob(c, node, "/v1/verify", nil, *asJSON)
		if err != nil {
			return err
		}
		s := last.Summary
		switch {
		case *asJSON:
		case s.Differences == 0:
			terminal.Line(c.OutOrStdout(), "The events, the journal and the view agree: %s, %s.",
				terminal.Count(s.Events, "event"), terminal.Count(s.Objects, "object"))
		default:
			terminal.Line(c.OutOrStdout(), "Differences: %d. paystate replay rebuilds the view, and replay --repair repairs the books. "+
				"After an upgrade, add --no-fulfill so that no old order ships. A damaged stream needs a sound replica or a backup.", s.Differences)
		}
		return failIf(s.Differences > 0)
	})
	return c
}
