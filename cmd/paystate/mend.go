package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/backup/vault"
	"github.com/paystate/paystate/store/salvage"
)

func mendCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "mend",
		Short: "Find the holes of a damaged store, and fill them from a backup or record the loss",
		Long: `Read every event, and list those that the store cannot supply. The exit status is 1 if a hole is left.

With the embedded server, stop the node first. Its files are then checked too, and single flipped bits are put right.
The nodes of a cluster can stay up, and resume by themselves.`,
		Example: `  paystate mend
  paystate mend --latest                         # from backup.dir or backup.s3
  paystate mend --from paystate-2026-11-30.zip
  paystate mend --accept-loss                    # no backup has them
  paystate mend --refold                         # the hole is in the journal`,
		Args: takes(),
	}
	from := c.Flags().String("from", "", "put back the missing events that this backup `FILE` has; it may be - or s3://BUCKET/KEY")
	latest := c.Flags().Bool("latest", false, "put back the missing events that backup.dir or backup.s3 has")
	c.MarkFlagsMutuallyExclusive("from", "latest")
	acceptLoss := c.Flags().Bool("accept-loss", false, "give up the events that are still missing; what they booked stays booked")
	refold := c.Flags().Bool("refold", false, "give up a journal that has a hole; it is folded anew, and every fact is sent again")
	c.RunE = func(c *cobra.Command, _ []string) error {
		if c.Flags().Changed("from") && *from == "" {
			return errors.New("--from is empty")
		}
		loaded, err := config.LoadStore(g.configFile())
		if err != nil {
			return err
		}
		options := storeOptions(c, loaded)
		if err := checkStoreExists(options, loaded.DataDir); err != nil {
			return err
		}
		if loaded.NATS.URL == "" {
			unlock, err := node.Lock(loaded.DataDir)
			if err != nil {
				return err
			}
			defer func() { _ = unlock() }() // the lock ends with the process anyway
		}
		options.Listen, options.CheckEveryByte = "", true
		streams, err := store.Open(options)
		if err != nil {
			return err
		}
		defer streams.Close()
		work := salvaging{streams: streams, out: c.OutOrStdout(), acceptLoss: *acceptLoss, refold: *refold}
		v, vaultErr := g.vault()
		switch {
		case *from != "":
			work.openBackup = func() (backup.Source, error) {
				file, err := g.openBackup(c, *from, string(loaded.DataDir))
				return backup.Source{File: file}, err
			}
		case *latest && vaultErr != nil:
			return vaultErr
		case *latest:
			work.openBackup = func() (backup.Source, error) { return ownCopy(c.Context(), v, streams, string(loaded.DataDir)) }
		}
		return work.run(c.Context())
	}
	return c
}

// ownCopy gives as much as the vault has of the store's present history.
func ownCopy(ctx context.Context, v *vault.Vault, s *store.Store, dir string) (backup.Source, error) {
	history, err := backup.HistoryOf(ctx, s.Conn())
	if err != nil {
		return backup.Source{}, err
	}
	copied, err := v.Assemble(ctx, vault.Choice{Store: history.String(), AllowDamage: true, Dir: dir})
	if err != nil {
		return backup.Source{}, err
	}
	return copied.Source, nil
}

type salvaging struct {
	streams            *store.Store
	out                io.Writer
	acceptLoss, refold bool
	// openBackup is nil if none was named.
	openBackup func() (backup.Source, error)
}

func (m salvaging) run(ctx context.Context) error {
	if server := m.streams.EmbeddedServer(); server != nil {
		terminal.Line(m.out, "Flipped bits put right: %d.", server.Corrected())
	}
	if err := m.streams.Prepare(ctx); err != nil {
		return err
	}
	log := salvage.Of(m.streams.Conn())
	holes, err := log.Holes(ctx)
	if err == nil && m.openBackup != nil && len(holes) > 0 {
		holes, err = m.fromBackup(ctx, log, holes)
	}
	if err != nil {
		return err
	}
	for _, h := range holes {
		terminal.Line(m.out, "Missing: %s.", h)
	}
	switch {
	case len(holes) == 0:
		terminal.Line(m.out, "The events have no hole.")
	case m.acceptLoss:
		if err := log.AcceptLoss(ctx, holes); err != nil {
			return err
		}
		terminal.Line(m.out, "They are recorded as lost. Have the providers resend that time's webhooks, or run paystate reconcile.")
	default:
		terminal.Line(m.out, "Fill the holes with --latest or --from BACKUP, or give their events up with --accept-loss.")
	}
	journalIsWhole, err := m.checkJournal(ctx, log, len(holes) == 0)
	if err != nil {
		return err
	}
	return failIf(len(holes) > 0 && !m.acceptLoss || !journalIsWhole)
}

// fromBackup gives the holes that are left.
func (m salvaging) fromBackup(ctx context.Context, log salvage.Log, holes []salvage.Hole) ([]salvage.Hole, error) {
	from, err := m.openBackup()
	if err != nil {
		return nil, err
	}
	defer from.Close()
	restored, erased, err := log.FromBackup(ctx, holes, from)
	if err != nil {
		return nil, fmt.Errorf("the backup cannot be used: %w", err)
	}
	terminal.Line(m.out, "Events put back from the backup: %d.", restored)
	if erased > 0 {
		terminal.Line(m.out, "Bodies among them that had been erased: %d. A node erases them again once the events have no hole.", erased)
	}
	return log.Holes(ctx)
}
