package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/store"
)

func restoreCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into an empty store",
		Long: `Put a backup into an empty store, with no node running. It checks the whole file first, and overwrites nothing.
Views are rebuilt when the nodes start. Afterwards, have the providers resend what came after the backup, or run paystate reconcile.`,
		Example: "  paystate restore --config paystate.yaml paystate-2026-11-30.zip",
		Args:    takes("FILE"),
		RunE: func(c *cobra.Command, args []string) error {
			loaded, err := config.LoadStore(g.configFile())
			if err != nil {
				return err
			}
			backup, err := store.OpenBackup(args[0])
			if err != nil {
				return err
			}
			defer backup.Close()
			unlock, err := node.Lock(loaded.DataDir)
			if err != nil {
				return err
			}
			defer func() { _ = unlock() }() // the lock ends with the process anyway
			streams, err := store.Open(node.StoreOptions(loaded, newLogger(c.ErrOrStderr(), config.Log{Level: slog.LevelWarn})))
			if err != nil {
				return err
			}
			defer streams.Close()
			if err := streams.Restore(c.Context(), backup); err != nil {
				return err
			}
			terminal.Line(c.OutOrStdout(), "Restored %s, as of %s. Start the nodes, then run paystate verify.", terminal.Count(backup.Events(), "event"), terminal.Time(backup.TakenAt()))
			return nil
		},
	}
}
