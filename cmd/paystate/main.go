// Paystate turns payment providers' webhooks into state, a ledger and facts, each booked once.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

func failIf(failed bool) error {
	if failed {
		return errReported
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		if !errors.Is(err, errReported) {
			for line := range strings.SplitSeq("paystate: "+strings.TrimSpace(err.Error()), "\n") {
				terminal.Line(os.Stderr, "%s", strings.ReplaceAll(line, "\t", "  "))
			}
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "paystate",
		Short: "Turn payment webhooks into state, a ledger and facts, each booked once",
		Example: `  paystate demo
  STRIPE_WEBHOOK_SECRET=whsec_... paystate serve
  paystate show ORDER-1042`,
		SilenceUsage: true, SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return fmt.Errorf("%w (see %s --help)", err, c.CommandPath()) })
	g := &globals{}
	g.addFlags(root)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run", []*cobra.Command{serveCommand(g), demoCommand(), configCommand(g), jobsCommand(g)}},
		{"Look and act", []*cobra.Command{
			statusCommand(g), showCommand(g), tailCommand(g), reviewsCommand(g), outboxCommand(g), ledgerCommand(g),
		}},
		{"Check and repair", []*cobra.Command{
			reconcileCommand(g), verifyCommand(g), replayCommand(g), mendCommand(g), redateCommand(g),
			backupCommand(g), backupsCommand(g), restoreCommand(g),
		}},
		{"Forget", []*cobra.Command{eraseCommand(g), convertCommand(g)}},
		{"Test an integration", []*cobra.Command{sendCommand(g), readCommand(g), sandboxCommand(g)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, c := range group.commands {
			c.GroupID = group.title
			root.AddCommand(c)
		}
	}
	addVersion(root)
	return root
}

// takes accepts exactly the named arguments, and says which they are otherwise.
func takes(names ...string) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s (see %[1]s --help)", c.CommandPath(), names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("%s does not take %.80q (see %[1]s --help)", c.CommandPath(), args[len(names)])
		}
		if i := slices.Index(args, ""); i >= 0 {
			return fmt.Errorf("%s is empty (see %s --help)", names[i], c.CommandPath())
		}
		return nil
	}
}

// parent is a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: use, Short: short, Args: takes(), RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	c.AddCommand(children...)
	return c
}
