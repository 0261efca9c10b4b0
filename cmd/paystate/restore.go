package main

import (
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/cmd/paystate/internal/vault"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
)

func restoreCommand(g *globals) *cobra.Command {
	var allowDamage, latest bool
	c := &cobra.Command{
		Use:   "restore {FILE | --latest}",
		Short: "Put a backup into an empty store",
		Long: `Put a backup into an empty store, with no node running. It checks the whole file first, and overwrites nothing.
FILE may be - for standard input, or s3://BUCKET/KEY on the server of backup.s3.
Views are rebuilt when the nodes start. Afterwards, have the providers resend what came after the backup, or run paystate reconcile.`,
		Example: "  paystate restore --config paystate.yaml paystate-2026-11-30.zip\n  paystate restore --config paystate.yaml --latest",
		Args: func(c *cobra.Command, args []string) error {
			if latest {
				return takes()(c, args)
			}
			return takes("FILE")(c, args)
		},
	}
	c.Flags().BoolVar(&allowDamage, "allow-damage", false, "restore the backup of a damaged store, with its holes")
	c.Flags().BoolVar(&latest, "latest", false, "take the newest backup in backup.dir or backup.s3")
	c.RunE = func(c *cobra.Command, args []string) error {
		loaded, err := config.LoadStore(g.configFile())
		if err != nil {
			return err
		}
		file, err := g.openBackup(c, args, string(loaded.DataDir))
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

// openBackup takes the latest backup if none is named. What is not a file is copied into dir first.
func (g *globals) openBackup(c *cobra.Command, args []string, dir string) (*backup.File, error) {
	var from string
	if len(args) > 0 {
		from = args[0]
	} else {
		v, err := g.vault()
		if err != nil {
			return nil, err
		}
		latest, err := v.Latest(c.Context())
		if err != nil {
			return nil, err
		}
		from = latest.Address
		terminal.Line(c.OutOrStdout(), "The latest backup is %s.", from)
	}
	switch {
	case from == standardStream:
		return spoolBackup(c.InOrStdin(), "standard input", dir)
	case !vault.IsObject(from):
		return backup.Open(from)
	}
	loaded, err := config.LoadBackup(g.configFile())
	if err != nil {
		return nil, err
	}
	object, err := vault.ReadObject(c.Context(), loaded.Backup.S3, from)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return spoolBackup(object, from, dir)
}

func spoolBackup(r io.Reader, name, dir string) (*backup.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return backup.Read(r, name, dir)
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
