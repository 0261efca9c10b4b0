package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/store"
)

func restoreCommand(g *globals) *cobra.Command {
	var allowDamage bool
	c := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into an empty store",
		Long: `Put a backup into an empty store, with no node running. It checks the whole file first, and overwrites nothing.
Views are rebuilt when the nodes start. Afterwards, have the providers resend what came after the backup, or run paystate reconcile.`,
		Example: "  paystate restore --config paystate.yaml paystate-2026-11-30.zip",
		Args:    takes("FILE"),
	}
	c.Flags().BoolVar(&allowDamage, "allow-damage", false, "restore the backup of a damaged store, with its holes")
	c.RunE = func(c *cobra.Command, args []string) error {
		loaded, err := config.LoadStore(g.configFile())
		if err != nil {
			return err
		}
		file, err := backup.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		err = withStoppedStore(c, loaded, func(t backup.Target) error { return backup.Restore(c.Context(), t, file, allowDamage) })
		if err != nil {
			return err
		}
		out := c.OutOrStdout()
		terminal.Line(out, "Restored %s, as of %s. Start the nodes, then run paystate verify.",
			terminal.Count(file.Events, "event"), terminal.Time(file.TakenAt))
		if file.Damage != nil {
			terminal.Line(out, "The holes were restored too (%s). paystate status will say how to mend them.", file.Damage)
		}
		return nil
	}
	return c
}

// withStoppedStore opens a configuration's store with no node on it, for work that replaces streams.
func withStoppedStore(c *cobra.Command, loaded *config.Config, work func(backup.Target) error) error {
	unlock, err := node.Lock(loaded.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = unlock() }() // the lock ends with the process anyway
	options := node.StoreOptions(loaded, newLogger(c.ErrOrStderr(), config.Log{Level: slog.LevelWarn}))
	options.RestoreOnly = true
	streams, err := store.Open(options)
	if err != nil {
		return err
	}
	defer streams.Close()
	return work(streams.Target())
}
