package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/lease"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

var errLeaseLost = errors.New("this node could not renew its hold on the job")

// sighting is a record, and since when this node has seen it unchanged. Going by one clock, it needs no agreement of clocks.
type sighting struct {
	record Record
	since  time.Time
}

// runner is the state of Run.
type runner struct {
	*Schedule
	sightings map[string]sighting
	// busy lets a node run one job of each kind at a time, so that a long backfill delays no backup.
	busy    map[string]*sync.Mutex
	running sync.WaitGroup
}

// Run starts each job that is due, until ctx ends. Every node runs it, and the first to record a start does the work.
func (s *Schedule) Run(ctx context.Context) {
	r := &runner{Schedule: s, sightings: map[string]sighting{}, busy: map[string]*sync.Mutex{}}
	defer r.running.Wait()
	for wait.Sleep(ctx, s.CheckEvery) == nil {
		for _, j := range s.Jobs() {
			r.consider(ctx, j)
		}
	}
}

func (r *runner) consider(ctx context.Context, j Job) {
	if r.busy[j.Kind] == nil {
		r.busy[j.Kind] = &sync.Mutex{}
	}
	kind := r.busy[j.Kind]
	if ctx.Err() != nil || !kind.TryLock() {
		return
	}
	before, after, err := r.update(ctx, j, func(record *Record) { r.advance(j, record) })
	if err != nil || after.Runs == before.Runs {
		kind.Unlock()
		return
	}
	r.running.Go(func() {
		defer kind.Unlock()
		r.run(ctx, j, before, after)
	})
}

// advance records a start before any work is done, so that a job that kills its node is not begun again at once.
func (r *runner) advance(j Job, record *Record) {
	now := time.Now().UTC()
	if record.ScheduledAt.IsZero() {
		record.ScheduledAt = now
	}
	record.takeBack(now)
	switch {
	case record.Running && r.stoodStill(j, *record) > r.Lease:
		record.Running, record.Error = false, "it was cut off: the node died, or lost NATS"
	case !record.Running && !now.Before(j.dueAt(*record, now)):
		record.Requested, record.Running, record.Node, record.StartedAt = false, true, r.Node, now
		record.Runs++
	}
}

func (r *runner) stoodStill(j Job, record Record) time.Duration {
	seen := r.sightings[j.Name()]
	if seen.record.Runs != record.Runs || seen.record.Renewals != record.Renewals {
		seen = sighting{record, time.Now()}
		r.sightings[j.Name()] = seen
	}
	return time.Since(seen.since)
}

func (s *Schedule) run(ctx context.Context, j Job, before, begun Record) {
	result, err := s.work(ctx, j, begun)
	// A node that is stopping has not failed, and the next node takes the job up at once.
	postponed := errors.Is(err, ErrNotNow) || err != nil && ctx.Err() != nil
	switch {
	case postponed:
	case err != nil:
		s.Log.Error("a job failed", "job", j.Name(), "error", err)
	default:
		s.Log.Info("a job succeeded", "job", j.Name(), "result", result)
	}
	s.finish(ctx, j, func(r *Record) {
		if r.Runs != begun.Runs { // another node has taken over
			return
		}
		r.Running = false
		r.Renewals++
		switch {
		case postponed:
			r.Runs, r.Node, r.StartedAt, r.Requested = before.Runs, before.Node, before.StartedAt, r.Requested || before.Requested
		case err != nil:
			r.Error = clip(err.Error())
		default:
			r.LongestGap = max(r.LongestGap, r.StartedAt.Sub(r.waitsSince()))
			r.Error, r.SucceededAt, r.Result = "", r.StartedAt, clip(result)
		}
	})
}

// work stops the job before its lease can run out.
func (s *Schedule) work(ctx context.Context, j Job, begun Record) (result string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.JobRun, fmt.Errorf("it took over %s", limits.JobRun))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	margin := s.Lease * 3 / 4
	expiry := time.AfterFunc(margin, func() { stop(errLeaseLost) })
	defer expiry.Stop()
	release := lease.Keep(s.Lease, func() error {
		asked := time.Now()
		before, after, err := s.update(ctx, j, func(r *Record) {
			if r.Running && r.Runs == begun.Runs {
				r.Renewals++
			}
		})
		if err == nil && after != before {
			expiry.Reset(margin - time.Since(asked))
		}
		return err
	})
	defer release()
	result, err = j.Run(ctx, begun)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// finish keeps trying while the node runs, and tries once as it stops.
func (s *Schedule) finish(ctx context.Context, j Job, change func(*Record)) {
	for {
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.Request)
		_, _, err := s.update(attempt, j, change)
		cancel()
		if err == nil || wait.Sleep(ctx, s.CheckEvery) != nil {
			return
		}
	}
}

func clip(text string) string {
	return fmt.Sprintf("%.*s", limits.JobText, strings.ReplaceAll(text, "\n", ": "))
}
