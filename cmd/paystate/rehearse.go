package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup/vault"
)

// rehearse restores into a temporary folder, and verifies that. It runs no node, which would act as the real one: send
// facts to the shop, ask providers, and write to the backup.
func (g *globals) rehearse(c *cobra.Command, configured *config.Config, args []string, choice vault.Choice) error {
	dir, err := os.MkdirTemp("", "paystate-rehearsal-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch := config.Default()
	scratch.DataDir, scratch.NATS.Namespace, scratch.Sources = config.Path(dir), configured.NATS.Namespace, configured.Sources
	// The folder can share a disk with a running node, and a projector with no room would wait for ever.
	var summary audit.Summary
	var damaged bool
	defer c.SetContext(c.Context())
	err = disk.Spare(c.Context(), dir, func(ctx context.Context) (err error) {
		c.SetContext(ctx)
		if damaged, err = g.restore(c, scratch, args, choice); err == nil {
			summary, err = verifyStopped(c, scratch)
		}
		return err
	})
	if errors.Is(err, disk.ErrNoRoom) {
		return fmt.Errorf("the rehearsal was stopped, since %w. Set TMPDIR to a folder on a larger disk", err)
	} else if err != nil {
		return err
	}
	switch out := c.OutOrStdout(); {
	case summary.Differences > 0:
		terminal.Line(out, "Differences: %d. Run paystate verify to see whether the real store has them too.", summary.Differences)
	case damaged:
		terminal.Line(out, "The backups are damaged, as said above. Take a new full one with paystate jobs run backup.")
	default:
		terminal.Line(out, "The backup restores, and its books agree with its events. The copy is deleted.")
	}
	return failIf(summary.Differences > 0 || damaged)
}

func verifyStopped(c *cobra.Command, loaded *config.Config) (audit.Summary, error) {
	options := storeOptions(c, loaded)
	streams, err := store.Open(options)
	if err != nil {
		return audit.Summary{}, err
	}
	defer streams.Close()
	if err := streams.Prepare(c.Context()); err != nil {
		return audit.Summary{}, err
	}
	v, err := view.Open(filepath.Join(string(loaded.DataDir), "view"), options.Log)
	if err != nil {
		return audit.Summary{}, err
	}
	defer v.Close()
	adapters := providers.All()
	projector := projection.New(projection.Options{
		Streams: streams, View: v, Node: "rehearsal", Log: options.Log, Read: adapters.Read, Knows: adapters.Knows,
	})
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(c.Context())
	defer stop()
	running.Go(func() { projector.Run(ctx) })

	shown := &shownAudit{out: c.OutOrStdout(), progress: terminal.NewProgress(c.ErrOrStderr())}
	defer shown.progress.Clear()
	shown.Progress(audit.Progress{Stage: "building the view"})
	if err := projector.CatchUp(ctx); err != nil {
		return audit.Summary{}, err
	}
	return audit.New(projector, streams, v).Verify(ctx, shown)
}

// shownAudit shows an audit that runs in this process.
type shownAudit struct {
	mu       sync.Mutex
	out      io.Writer
	progress *terminal.Progress
}

func (s *shownAudit) Progress(p audit.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress.Step(p.Stage, p.Done, p.Total)
}

func (s *shownAudit) Difference(d audit.Difference) { s.Note(differenceText(d)) }

func (s *shownAudit) Note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress.Clear()
	terminal.Line(s.out, "%s", text)
}
