package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

// BackfillRounds is the automatic backfill's interval, as a multiple of reconcile.every.
const BackfillRounds = 10

const (
	// longLookRounds is how often, in the same unit, a list that goes by creation time is read far back. By default, daily.
	longLookRounds = 23 * 60
	// overlap is how far before its last start a backfill lists, since an item can join a provider's list late.
	overlap = time.Hour
)

// coverage is how far the automatic backfill has come. Losing it only costs requests.
type coverage struct {
	// Until is when the last complete backfill began, by the provider's clock.
	Until time.Time `json:"until"`
	// LongLookAt is when the last one began that read far back.
	LongLookAt time.Time `json:"long_look_at"`
	// Restore is the time of the last restore whose gap has been covered.
	Restore time.Time `json:"restore"`
}

func (s *source) coverageKey() string { return "reconcile.backfill." + s.Name }

// CatchUp is the automatic backfill. It lists from where the last one began, and never from before the source started.
// It says what it did. A list that the key may not read is no error: Status names it, and the next run asks again.
// A lastRun from before the start is an earlier release's, and is gone on from, so that an upgrade leaves no gap.
func (r *Reconciler) CatchUp(ctx context.Context, source string, lastRun time.Time) (string, error) {
	s, err := r.listable(source)
	if err != nil {
		return "", err
	}
	result, err := s.catchUp(ctx, lastRun)
	if isForbidden(err) {
		return "not complete, since api.key lacks a permission; " + result, nil
	}
	return result, withAdvice(err)
}

func (s *source) catchUp(ctx context.Context, lastRun time.Time) (string, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	covered, err := kv.Load[coverage](ctx, s.shared, s.coverageKey())
	if err != nil {
		return "", err
	}
	now, restoredBefore := time.Now().UTC(), covered.Restore
	if covered.Until, covered.Restore, err = s.rewind(ctx, covered.Until, covered.Restore); err != nil {
		return "", err
	}
	since := earlier(covered.Until, now).Add(-overlap - s.API.ListDelay)
	longLookDue := now.Sub(covered.LongLookAt).Abs() >= longLookRounds*s.Every || !covered.Restore.Equal(restoredBefore)
	if s.API.ListsByCreation && longLookDue {
		since, covered.LongLookAt = since.Add(-limits.LongLook), now
	}
	start := s.start(now)
	if !lastRun.IsZero() && lastRun.Before(start) {
		start = lastRun.Add(-overlap)
	}
	since = later(since, start)

	l := &listing{source: s, request: Backfill{Since: since}, retries: listRetries}
	err = l.backfill(ctx, false)
	result := fmt.Sprintf("since %s: %d listed, %d missing and stored, %d unreadable",
		since.Format(time.RFC3339), l.report.Listed, l.report.Missing, l.report.Unreadable)
	if err != nil {
		return result, err
	}
	covered.Until = now.Add(-s.clockAhead())
	return result, kv.Save(ctx, s.shared, s.coverageKey(), covered)
}

// start is the earliest time that is listed without being asked for. A start in the future was set by a wrong clock.
func (s *source) start(now time.Time) time.Time {
	if started := s.Settings.Started; !started.IsZero() && !started.After(now) {
		return started
	}
	return now.Add(-limits.RestoreMargin)
}

// rewind takes a list's position back to before the last restore, unless it has been taken back for that one.
// The position was then either lost with the disk, or is ahead of what the backup held.
func (s *source) rewind(ctx context.Context, until, lastRestore time.Time) (newUntil, restoredAt time.Time, err error) {
	restore, err := s.view.Restore(ctx)
	if err != nil || restore.At.IsZero() || restore.At.Equal(lastRestore) {
		return until, lastRestore, err
	}
	gap, err := s.view.LastEventAt(ctx, s.Name, restore.At)
	if !gap.IsZero() {
		gap = gap.Add(-limits.RestoreMargin)
	}
	if !until.IsZero() {
		gap = earlier(gap, until)
	}
	return gap, restore.At, err
}

// watchRestores backfills every source after a restore, and then says so, which lets held purchases ship.
func (r *Reconciler) watchRestores(ctx context.Context) {
	lease := kv.NewLease(r.config.Shared, "reconcile-restore", leaseTerm)
	var done time.Time
	for failures := 0; ; {
		pause := time.Second
		if restore, err := r.config.View.Restore(ctx); err == nil && !restore.At.IsZero() && !restore.At.Equal(done) {
			ran, _ := lease.TryHold(ctx, func(ctx context.Context) { err = r.coverRestore(ctx, restore.At) })
			switch {
			case ran && err == nil:
				done, failures = restore.At, 0
			case ran && ctx.Err() == nil:
				failures++
				pause = min(backoff(firstRetry, failures), maxRestoreRetry)
				r.config.Logger.Warn("the backfill after the restore failed, and will run again", "error", err)
			}
		}
		if wait.Sleep(ctx, pause) != nil {
			return
		}
	}
}

const maxRestoreRetry = 10 * time.Minute

func (r *Reconciler) coverRestore(ctx context.Context, restoredAt time.Time) error {
	var problems []error
	for _, s := range r.sources {
		covered, err := kv.Load[coverage](ctx, s.shared, s.coverageKey())
		if err == nil && s.API.List != nil && !covered.Restore.Equal(restoredAt) {
			var result string
			result, err = s.catchUp(ctx, time.Time{})
			s.logger.Info("backfill after the restore ended", "result", result, "complete", err == nil)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("source %q: %w", s.Name, withAdvice(err)))
		}
	}
	restore, err := r.config.View.Restore(ctx)
	if err := errors.Join(append(problems, err)...); err != nil || !restore.HoldsPurchases {
		return err
	}
	return r.config.Log.MarkBackfilled(ctx)
}
