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

// commandGroup is a heading in paystate --help.
type commandGroup string

const (
	groupRun    commandGroup = "Run"
	groupLook   commandGroup = "Look and act"
	groupRepair commandGroup = "Check and repair"
	groupForget commandGroup = "Forget"
	groupTest   commandGroup = "Test an integration"
)

var registered = map[commandGroup][]func(*globals) *cobra.Command{}

// register adds commands to the program. A command's own file can call it from init.
func register(group commandGroup, commands ...func(*globals) *cobra.Command) {
	registered[group] = append(registered[group], commands...)
}

func init() {
	register(groupRun, serveCommand, configCommand, jobsCommand, func(*globals) *cobra.Command { return demoCommand() })
	register(groupLook, statusCommand, showCommand, tailCommand, reviewsCommand, outboxCommand, ledgerCommand)
	register(groupRepair, reconcileCommand, verifyCommand, replayCommand, mendCommand, redateCommand)
	register(groupRepair, backupCommand, backupsCommand, restoreCommand)
	register(groupForget, eraseCommand, convertCommand)
	register(groupTest, sendCommand, readCommand, sandboxCommand)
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
	for _, group := range []commandGroup{groupRun, groupLook, groupRepair, groupForget, groupTest} {
		root.AddGroup(&cobra.Group{ID: string(group), Title: string(group) + ":"})
		for _, build := range registered[group] {
			c := build(g)
			c.GroupID = string(group)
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
