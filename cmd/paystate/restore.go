package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/backup/vault"
)

func restoreCommand(g *globals) *cobra.Command {
	var choice vault.Choice
	var latest, finish, rehearse bool
	var to string
	c := &cobra.Command{
		Use:   "restore {--latest | --to TIME | FILE | --finish | --rehearse}",
		Short: "Put a backup into an empty store",
		Long: `Put a backup into an empty store, with no node running. It checks everything first, and overwrites nothing.
--latest takes the newest full backup and every event that was copied since.
FILE is one full backup. It may be - for standard input, or s3://BUCKET/KEY on the server of backup.s3.

Then start the nodes, which ask the providers for what they missed. If your shop registers prices, register the
newest ones again and run restore --finish. Until then, an order that has no price is held.`,
		Example: `  paystate restore --latest
  paystate restore --to 2026-11-30T14:00:00Z
  paystate restore paystate-2026-11-30.zip
  paystate restore --finish
  paystate restore --rehearse                    # tries the latest backup, beside a running node`,
		Args: func(c *cobra.Command, args []string) error {
			if latest || finish || rehearse && len(args) == 0 || c.Flags().Changed("to") || c.Flags().Changed("store") {
				return takes()(c, args)
			}
			return takes("FILE or --latest")(c, args)
		},
	}
	c.Flags().BoolVar(&latest, "latest", false, "restore all that backup.dir or backup.s3 has")
	c.Flags().StringVar(&to, "to", "", "leave out the events stored after this `TIME`, or within an age such as 2h")
	c.Flags().StringVar(&choice.Store, "store", "", "choose by the start of its `ID`, if the backups are of several stores")
	c.Flags().BoolVar(&choice.AllowDamage, "allow-damage", false, "stop at a missing or damaged segment, or restore a store with holes")
	c.Flags().BoolVar(&finish, "finish", false, "tell a running node that prices have been registered again, and release what is held")
	c.Flags().BoolVar(&rehearse, "rehearse", false, "restore into a temporary folder, verify that and delete it; nothing is sent or changed")
	for _, other := range []string{"latest", "to", "store", "allow-damage", "rehearse"} {
		c.MarkFlagsMutuallyExclusive("finish", other)
	}
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		if finish {
			return g.run(finishRestore)(c, args)
		}
		if c.Flags().Changed("to") {
			if choice.Until, err = pastTime(to, time.Now()); err != nil {
				return fmt.Errorf("--to: %w", err)
			}
		}
		loaded, err := config.LoadStore(g.configFile())
		if err != nil {
			return err
		}
		if rehearse {
			return g.rehearse(c, loaded, args, choice)
		}
		if _, err := g.restore(c, loaded, args, choice); err != nil {
			return err
		}
		terminal.Line(c.OutOrStdout(), "Repeat the decisions, manual entries and erasures that were made after the backup.")
		terminal.Line(c.OutOrStdout(), "Start the nodes, and run paystate status: it says what is left to do.")
		return nil
	}
	return c
}

func finishRestore(c *cobra.Command, node *client.Client, _ []string) error {
	receipt, err := client.Call[operator.Receipt](c.Context(), node, http.MethodPost, "/v1/restore/finish", nil, nil)
	switch {
	case err != nil:
		return err
	case receipt.Outcome != nil && *receipt.Outcome == input.Unchanged:
		terminal.Line(c.OutOrStdout(), "No restore was waiting to be finished.")
	default:
		terminal.Line(c.OutOrStdout(), "The restore is finished. What it held is being released, if it is paid in full.")
	}
	return nil
}

// restore reports whether it had to do without a damaged file of the backups.
func (g *globals) restore(c *cobra.Command, loaded *config.Config, args []string, choice vault.Choice) (damaged bool, err error) {
	choice.Dir = string(loaded.DataDir)
	err = withStoppedStore(c, loaded, func(t backup.Target) error {
		from, err := g.assemble(c, args, choice)
		if err != nil {
			return err
		}
		defer from.Close()
		t.Sources = slices.Sorted(maps.Keys(loaded.Sources))
		t.DropView = func() error { return os.RemoveAll(filepath.Join(choice.Dir, "view")) }
		if err := backup.Restore(c.Context(), t, from.Source, choice.AllowDamage); err != nil {
			return err
		}
		printRestored(c.OutOrStdout(), from)
		damaged = from.Damaged
		return nil
	})
	return damaged, err
}

func (g *globals) assemble(c *cobra.Command, args []string, choice vault.Choice) (*vault.Assembly, error) {
	v, vaultErr := g.vault()
	if len(args) == 0 {
		if vaultErr != nil {
			return nil, vaultErr
		}
		return v.Assemble(c.Context(), choice)
	}
	file, err := g.openBackup(c, args[0], choice.Dir)
	if err != nil {
		return nil, err
	}
	from := &vault.Assembly{Source: backup.Source{File: file}}
	// A file that is named by hand must be restorable with no vault, or with one that is out of reach.
	if vaultErr == nil {
		if err := v.AroundFile(c.Context(), from, choice.Dir); errors.Is(err, context.Canceled) {
			return nil, errors.Join(err, from.Close())
		} else if err != nil {
			from.Notes = append(from.Notes, fmt.Sprintf("Repeat the erasures that were made after this backup, which could not be read: %s.", err))
		}
	}
	return from, nil
}

func printRestored(out io.Writer, from *vault.Assembly) {
	for _, note := range from.Notes {
		terminal.Line(out, "%s", note)
	}
	var asOf time.Time
	if from.File != nil {
		asOf = from.File.TakenAt
	}
	if from.Tail != nil && from.Tail.LastEventAt().After(asOf) {
		asOf = from.Tail.LastEventAt()
	}
	if asOf.IsZero() {
		terminal.Line(out, "Restored %s.", terminal.Count(from.Events(), "event"))
	} else {
		terminal.Line(out, "Restored %s, as of %s.", terminal.Count(from.Events(), "event"), terminal.Time(asOf))
	}
	if from.File != nil && from.File.Damage != nil {
		terminal.Line(out, "The holes were restored too (%s). paystate mend lists them.", from.File.Damage)
	}
}

// openBackup opens a full backup. What is not a file is copied into dir first.
func (g *globals) openBackup(c *cobra.Command, from, dir string) (*backup.File, error) {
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
	object, err := vault.ReadObject(c.Context(), loaded.Backup.Location().S3, from)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", from, err)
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
