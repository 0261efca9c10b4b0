package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/cmd/paystate/internal/vault"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/backup"
)

// The kinds of job.
const (
	backupJob   = "backup"
	verifyJob   = "verify"
	backfillJob = "backfill"
)

// scheduled is the work that a node does on a schedule.
type scheduled struct{ node *node.Node }

func newSchedule(n *node.Node) *jobs.Schedule {
	return &jobs.Schedule{
		Shared: n.Store, Node: n.Name, Log: n.Log, Jobs: scheduled{n}.configured, CheckEvery: limits.JobCheckEvery, Lease: limits.JobLease,
	}
}

func (j scheduled) configured() (all []jobs.Job) {
	c := j.node.Config()
	if c.Backup != nil && c.Backup.Every > 0 {
		run := func(ctx context.Context, _ jobs.Record) (string, error) { return j.backUp(ctx, c) }
		all = append(all, jobs.Job{Kind: backupJob, Every: c.Backup.Every, Retry: limits.JobRetry, Run: run})
	}
	if c.Verify.Every > 0 {
		all = append(all, jobs.Job{Kind: verifyJob, Every: c.Verify.Every, Retry: limits.VerifyRetry, Run: j.verify})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		every := c.Sources[name].Reconcile.BackfillEvery
		run := func(ctx context.Context, r jobs.Record) (string, error) { return j.backfill(ctx, name, r) }
		if every > 0 {
			// After a restore, the wait leaves time to register expectations again, without which a part payment would ship.
			all = append(all, jobs.Job{Kind: backfillJob, Source: name, Every: every, Retry: limits.JobRetry, WaitsFirst: true, Run: run})
		}
	}
	return all
}

// backUp stores a backup only once it has been read back whole, and prunes only after that.
func (j scheduled) backUp(ctx context.Context, c *config.Config) (string, error) {
	v, err := vault.Open(c.Backup, c.NATS.Namespace)
	if err != nil {
		return "", err
	}
	file, err := j.spool(ctx, string(c.DataDir))
	if err != nil {
		return "", err
	}
	defer file.Close()
	stored, err := v.Put(ctx, file.TakenAt, file.Events, file.Bytes())
	if err != nil {
		return "", err
	}
	kept, err := v.Prune(ctx, c.Backup.Keep, stored)
	if err != nil {
		return "", err
	}
	result := fmt.Sprintf("%s, %s, %s", stored.Address, terminal.Count(stored.Events, "event"), humanize.IBytes(uint64(stored.Bytes)))
	if fullest := vault.Fullest(kept); fullest.Events > stored.Events {
		return "", fmt.Errorf("this store has %s, and %s has %d. If the store was lost, restore that backup. "+
			"If it was set back on purpose, move that file away. The new backup is at %s",
			terminal.Count(stored.Events, "event"), fullest.Address, fullest.Events, stored.Address)
	}
	return result, nil
}

// spool fails for a damaged store, whose backups would otherwise push out the sound ones.
func (j scheduled) spool(ctx context.Context, dir string) (*backup.File, error) {
	reader, writer := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer reader.Close()
	writing.Go(func() {
		writer.CloseWithError(disk.Spare(ctx, dir, func(ctx context.Context) error { return j.node.Store.Backup(ctx, writer) }))
	})
	file, err := backup.Read(reader, "the new backup", dir)
	if err == nil && file.Damage != nil {
		return nil, errors.Join(file.Damage, file.Close())
	}
	return file, err
}

func (j scheduled) verify(ctx context.Context, _ jobs.Record) (string, error) {
	if status := j.node.Projector.Status(); !status.Readable && status.Halted == nil {
		return "", jobs.ErrNotNow
	}
	var first firstDifference
	summary, err := j.node.Verify(ctx, &first)
	switch {
	case errors.Is(err, projection.ErrBusy):
		return "", jobs.ErrNotNow
	case err != nil:
		return "", err
	case summary.Differences > 0:
		return "", fmt.Errorf("it found %s, first in the %s: %s. paystate verify lists them",
			terminal.Count(int64(summary.Differences), "difference"), first.Place, first.Detail)
	}
	return fmt.Sprintf("all agree on %s", terminal.Count(summary.Events, "event")), nil
}

// firstDifference is a projection.Observer.
type firstDifference struct {
	once   sync.Once
	Place  projection.Place
	Detail string
}

func (f *firstDifference) Progress(projection.Progress) {}
func (f *firstDifference) Note(string)                  {}
func (f *firstDifference) Difference(d projection.Difference) {
	f.once.Do(func() { f.Place, f.Detail = d.Place, d.Detail })
}

func (j scheduled) backfill(ctx context.Context, source string, r jobs.Record) (string, error) {
	if !j.node.Projector.Status().Readable {
		return "", jobs.ErrNotNow
	}
	v, err := j.node.View(ctx)
	if err != nil {
		return "", err
	}
	first, err := v.Events(ctx, view.EventFilter{Source: source}, view.Window{Limit: 1})
	if err != nil {
		return "", err
	}
	since, err := backfillSince(r, first.Items)
	if err != nil {
		return "", err
	}
	request := reconcile.Backfill{Source: source, Since: since}
	report, err := j.node.Reconciler().Backfill(ctx, request, func(reconcile.Report, *reconcile.Finding) {})
	if errors.Is(err, reconcile.ErrBusy) {
		return "", jobs.ErrNotNow
	}
	return fmt.Sprintf("since %s: %d listed, %d missing and stored, %d unreadable",
		terminal.Time(since), report.Listed, report.Missing, report.Unreadable), err
}

// backfillSince never reaches back before paystate knew the source, since older payments were shipped by other means.
func backfillSince(r jobs.Record, firstEvent []view.Event) (time.Time, error) {
	// A schedule that was taken back is no bound: the clock that did so may have been behind.
	if r.Rescheduled && len(firstEvent) == 0 {
		return time.Time{}, errors.New("a clock was wrong, so it is not known when this source began: it waits for its first event")
	}
	known := r.ScheduledAt
	if len(firstEvent) > 0 && (r.Rescheduled || firstEvent[0].ReceivedAt.Before(known)) {
		known = firstEvent[0].ReceivedAt
	}
	if known.After(r.StartedAt.Add(limits.JobGrace)) {
		return time.Time{}, errors.New("the source began in this node's future: set the clocks, and if that does not help, run paystate redate")
	}
	since := r.SucceededAt.Add(-limits.BackfillOverlap)
	if r.SucceededAt.IsZero() {
		since = r.ScheduledAt.Add(-limits.FirstBackfill)
	}
	if since.Before(known) {
		return known, nil
	}
	return since, nil
}
