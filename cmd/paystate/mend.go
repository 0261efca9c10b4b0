package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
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
  paystate mend --from paystate-2026-11-30.zip
  paystate mend --accept-loss                    # no backup has them`,
		Args: takes(),
	}
	from := c.Flags().String("from", "", "put back the missing events that this backup `FILE` has; it may be - or s3://BUCKET/KEY")
	acceptLoss := c.Flags().Bool("accept-loss", false, "give up the events that are still missing; what they booked stays booked")
	c.RunE = func(c *cobra.Command, _ []string) error {
		if c.Flags().Changed("from") && *from == "" {
			return errors.New("--from is empty")
		}
		loaded, err := config.LoadStore(g.configFile())
		if err != nil {
			return err
		}
		if loaded.NATS.URL == "" {
			unlock, err := node.Lock(loaded.DataDir)
			if err != nil {
				return err
			}
			defer func() { _ = unlock() }() // the lock ends with the process anyway
		}
		options := node.StoreOptions(loaded, newLogger(c.ErrOrStderr(), config.Log{Level: slog.LevelWarn}))
		options.Listen = ""
		streams, err := store.Open(options)
		if err != nil {
			return err
		}
		defer streams.Close()
		open := func(from string) (*backup.File, error) {
			return g.openBackup(c, from, string(loaded.DataDir))
		}
		return salvaging{streams: streams, dir: options.Dir, out: c.OutOrStdout(), open: open}.run(c.Context(), *from, *acceptLoss)
	}
	return c
}

type salvaging struct {
	streams *store.Store
	dir     string
	out     io.Writer
	open    func(from string) (*backup.File, error)
}

func (m salvaging) run(ctx context.Context, from string, acceptLoss bool) error {
	if server := m.streams.EmbeddedServer(); server != nil {
		if err := server.Recheck(); err != nil {
			return err
		}
		terminal.Line(m.out, "Flipped bits put right: %d.", server.Corrected())
	}
	if err := m.streams.Prepare(ctx); err != nil {
		return err
	}
	log := salvage.Of(m.streams.Conn())
	holes, err := log.Holes(ctx)
	if err == nil && from != "" && len(holes) > 0 {
		holes, err = m.fromBackup(ctx, log, holes, from)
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
	case acceptLoss:
		if err := log.AcceptLoss(ctx, holes); err != nil {
			return err
		}
		terminal.Line(m.out, "They are recorded as lost. Have the providers resend that time's webhooks, or run paystate reconcile.")
	default:
		terminal.Line(m.out, "Fill the holes with --from BACKUP, or give their events up with --accept-loss.")
	}
	journalIsWhole, err := m.checkJournal(ctx, log)
	if err != nil {
		return err
	}
	return failIf(len(holes) > 0 && !acceptLoss || !journalIsWhole)
}

// fromBackup gives the holes that are left.
func (m salvaging) fromBackup(ctx context.Context, log salvage.Log, holes []salvage.Hole, path string) ([]salvage.Hole, error) {
	file, err := m.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	restored, erased, err := log.FromBackup(ctx, holes, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	terminal.Line(m.out, "Events put back from the backup: %d.", restored)
	if erased > 0 {
		terminal.Line(m.out, "Bodies among them that had been erased: %d. A node erases them again once the events have no hole.", erased)
	}
	return log.Holes(ctx)
}

func (m salvaging) checkJournal(ctx context.Context, log salvage.Log) (whole bool, err error) {
	missing, err := log.MissingCommits(ctx)
	if err != nil || missing == 0 {
		return true, err
	}
	name := m.streams.Conn().Journal()
	remedy := "Replace the store of the server that lacks them"
	if m.streams.Embedded() {
		dir := filepath.Join(m.dir, "jetstream", "paystate", "streams", name)
		remedy = "To have it folded anew, which sends every fact again under its old id, move " + dir + " out of data_dir"
	}
	terminal.Line(m.out, "%s lacks %s. %s, or restore a backup.", name, terminal.Count(missing, "message"), remedy)
	return false, nil
}
