package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/projection/audit"
)

type replayFlags struct{ repair, currentSettings, noFulfill, dryRun, yes, asJSON bool }

func replayCommand(g *globals) *cobra.Command {
	var flags replayFlags
	c := &cobra.Command{
		Use:   "replay",
		Short: "Rebuild the view, or repair the books",
		Long: `Rebuild this node's view from the journal. The old view answers reads until the new one is whole, and nothing is sent again.

With --repair, each object that verify finds different is also read again from its own events, and only the difference is
booked. The repair first says what it will book and ship. At a terminal it then asks before it goes on.`,
		Example: `  paystate replay
  paystate replay --repair                      # book and ship what a fixed adapter now reads
  paystate replay --repair --no-fulfill         # after an upgrade: book it, and ship nothing
  paystate replay --repair --current-settings   # after correcting a source's currency or order_key`,
		Args: takes(),
	}
	c.Flags().BoolVar(&flags.repair, "repair", false, "also repair the books")
	c.Flags().BoolVar(&flags.currentSettings, "current-settings", false, "with --repair, read events under the sources' present settings")
	c.Flags().BoolVar(&flags.noFulfill, "no-fulfill", false, "with --repair, hold whatever it finds ready to ship, as imported")
	c.Flags().BoolVar(&flags.dryRun, "dry-run", false, "with --repair, only say what it would book and ship")
	c.Flags().BoolVar(&flags.yes, "yes", false, "with --repair, go ahead without a dry run first")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		flags.asJSON = *asJSON
		// A program that reads JSON expects one summary, and can ask for the dry run itself.
		if flags.dryRun || flags.repair && !flags.yes && !flags.asJSON {
			if goOn, err := flags.preview(c, node); err != nil || !goOn {
				return err
			}
		}
		s, err := flags.run(c, node, false)
		if err != nil {
			return err
		}
		switch events, objects := terminal.Count(s.Events, "event"), terminal.Count(s.Objects, "object"); {
		case flags.asJSON:
		case flags.repair:
			terminal.Line(c.OutOrStdout(), "Compared %s and %s. Objects read again: %d. Differences left: %d.", events, objects, s.Rereads, s.Differences)
		default:
			terminal.Line(c.OutOrStdout(), "The view is rebuilt: %s, %s.", events, objects)
		}
		return failIf(s.Differences > 0)
	})
	return c
}

// preview does the dry run, and reports whether the repair should follow.
func (f replayFlags) preview(c *cobra.Command, node *client.Client) (goOn bool, err error) {
	s, err := f.run(c, node, true)
	if err != nil {
		return false, err
	}
	if !f.asJSON {
		terminal.Line(c.OutOrStdout(), "The repair would read %s again, and ship %s.",
			terminal.Count(int64(s.Rereads), "object"), terminal.Count(int64(s.WouldShip), "order"))
	}
	if f.dryRun || s.Rereads == 0 || !term.IsTerminal(int(os.Stdin.Fd())) {
		return !f.dryRun, nil
	}
	fmt.Fprint(c.ErrOrStderr(), "Go on? [y/N] ")
	answer, _ := bufio.NewReader(c.InOrStdin()).ReadString('\n') // no answer is a no
	if !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y") {
		return false, errors.New("nothing was changed")
	}
	return true, nil
}

func (f replayFlags) run(c *cobra.Command, node *client.Client, dryRun bool) (*audit.Summary, error) {
	query := url.Values{}
	for name, on := range map[string]bool{"repair": f.repair, "current_settings": f.currentSettings, "no_fulfill": f.noFulfill, "dry_run": dryRun} {
		if on {
			query.Set(name, "true")
		}
	}
	last, err := runJob(c, node, "/v1/replay", query, f.asJSON)
	return last.Summary, err
}
