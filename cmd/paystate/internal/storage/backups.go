package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/backup/vault"
)

// Backups keeps the configured directory or bucket up with the store: full backups on a schedule, and new events at once.
type Backups struct {
	store    *store.Store
	config   func() *config.Config
	schedule *jobs.Schedule
	copier   *vault.Copier
}

// NewBackups does nothing until Run is called, and the schedule runs its Jobs.
func NewBackups(s *store.Store, inForce func() *config.Config, schedule *jobs.Schedule, log *slog.Logger) *Backups {
	location := func() vault.Location { return inForce().Backup.Location() }
	return &Backups{store: s, config: inForce, schedule: schedule, copier: &vault.Copier{Store: s, Log: log, Location: location}}
}

// Run copies new events until ctx ends.
func (b *Backups) Run(ctx context.Context) { b.copier.Run(ctx) }

// Jobs gives the job that takes full backups, if one is configured.
func (b *Backups) Jobs() []jobs.Job {
	c := b.config()
	if c.Backup == nil || c.Backup.Every == 0 {
		return nil
	}
	run := func(ctx context.Context, _ jobs.Record) (string, error) { return b.takeFull(ctx, c) }
	return []jobs.Job{{Kind: "backup", Every: c.Backup.Every, Retry: limits.JobRetry, Run: run}}
}

// Request asks for a full backup now. Segments hold only events, so without one a restore would forget where a new
// destination began, and send it the facts from before it was added.
func (b *Backups) Request(ctx context.Context) {
	for _, job := range b.Jobs() {
		_, _ = b.schedule.Request(ctx, job) // if NATS has just gone, the next scheduled backup has the change
	}
}

// takeFull stores a backup only once it has been read back whole, and prunes only after that.
func (b *Backups) takeFull(ctx context.Context, c *config.Config) (string, error) {
	v, err := vault.Open(c.Backup.Location(), b.store.Conn().Namespace)
	if err != nil {
		return "", err
	}
	file, err := b.spool(ctx, string(c.DataDir))
	if err != nil {
		return "", err
	}
	defer file.Close()
	stored, err := v.Put(ctx, file.Summary, file.Bytes())
	if err != nil {
		return "", err
	}
	result := fmt.Sprintf("%s, %s, %s", stored.Address, terminal.Count(stored.Events, "event"), humanize.IBytes(uint64(stored.Bytes)))
	return result, v.Prune(ctx, c.Backup.Keep, stored)
}

// spool fails for a damaged store, whose backups would otherwise push out the sound ones.
func (b *Backups) spool(ctx context.Context, dir string) (*backup.File, error) {
	reader, writer := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer reader.Close()
	writing.Go(func() {
		writer.CloseWithError(disk.Spare(ctx, dir, func(ctx context.Context) error { return b.store.Backup(ctx, writer) }))
	})
	file, err := backup.Read(reader, "the new backup", dir)
	if err == nil && file.Damage != nil {
		return nil, errors.Join(file.Damage, file.Close())
	}
	return file, err
}

// Report adds the continuous backup to the status.
func (b *Backups) Report(ctx context.Context, r status.Report) {
	c := b.config().Backup
	if c == nil {
		return
	}
	const name = "Backup copy"
	p, err := b.copier.Progress(ctx)
	var waiting uint64
	var lag time.Duration
	if err == nil {
		waiting, lag, err = b.uncopied(ctx, p.Last.Seq)
	}
	if err != nil { // the status says elsewhere why NATS does not answer
		r.Line(name, "not known: %s", err)
		return
	}
	if p.Address == "" && !p.BegunAt.IsZero() && time.Since(p.BegunAt) > limits.BackupAnswer {
		p.Error = cmp.Or(p.Error, "it does not answer")
	}
	if p.Address == "" && p.Error == "" {
		r.Line(name, "no node has begun yet")
		return
	}
	r.Gauge("backup_lag_seconds", "How long the oldest event that the backup lacks has waited, or 0.", lag.Seconds(), nil)
	r.Flag("backup_copy_failing", "The last attempt to copy events to the backup failed.", p.Error != "", nil)
	line := "no event copied yet"
	if p.Last.Time != 0 {
		storedAt := time.Unix(0, p.Last.Time)
		line = fmt.Sprintf("up to event %d, stored %s", p.Last.Seq, terminal.Ago(&storedAt))
		r.Gauge("backup_newest_event_age_seconds", "The age of the newest event in the backup.", max(0, time.Since(storedAt).Seconds()), nil)
	}
	r.Line(name, "%s; %d to copy", line, waiting)
	switch {
	case p.Address == "":
		r.Problem("New events are not being copied to the backup, which cannot be read: %s", p.Error)
	case p.CatchingUp:
		r.Warn("The backup is catching up with the log, and has %s left", terminal.Count(waiting, "event"))
	case lag > limits.CopyLate:
		r.Problem("A lost disk would lose %s, since the backup is %s behind: %s",
			terminal.Count(waiting, "event"), lag.Round(time.Second), cmp.Or(p.Error, "it is slow, or no node is copying"))
	case p.Error != "":
		r.Warn("New events are not being copied to the backup: %s", p.Error)
	}
	if c.Every == 0 {
		r.Warn("backup.every is 0, so the copied events are never pruned, and the backup keeps erased and expired bodies")
	}
	reportRivals(r, p)
}

// uncopied counts the events after the last copied one, and says how long the first has waited.
func (b *Backups) uncopied(ctx context.Context, copied uint64) (events uint64, lag time.Duration, err error) {
	extent, err := b.store.Extent(ctx)
	if err != nil || extent.Events <= copied {
		return 0, 0, err
	}
	_, first, err := b.store.Event(ctx, copied+1)
	return extent.Events - copied, max(0, time.Since(time.Unix(0, first.Time))), err
}

func reportRivals(r status.Report, p vault.Progress) {
	older := false
	for _, rival := range p.Rivals {
		found := fmt.Sprintf("%s holds the backups of another store, with %s, last written at %s",
			p.Address, terminal.Count(rival.Events, "event"), terminal.Time(rival.WrittenAt))
		if !rival.Older {
			r.Warn("%s. If it was a trial restore, delete the files that have %s in their names", found, rival.Store)
			continue
		}
		older = true
		r.Problem("%s. If the store was lost, restore that backup: stop the nodes, move data_dir aside, and run "+
			"paystate restore --latest --store %s. If not, move its files away, or give this store a backup.dir or prefix of its own",
			found, rival.Store)
	}
	r.Flag("backup_other_store", "The backups of an older store are in this one's place, so this one may have started empty.", older, nil)
}
