package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

// lane runs the jobs of one kind on this node, one at a time. So a long backfill delays no backup.
type lane struct {
	*Schedule
	busy   sync.Mutex
	leases map[string]*kv.Lease
}

// Run starts each job that is due, until ctx ends. Every node runs it, and the one that gets a job's lease does the work.
func (s *Schedule) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	lanes := map[string]*lane{}
	for wait.Sleep(ctx, s.CheckEvery) == nil {
		byKind := map[string][]Job{}
		for _, j := range s.Jobs() {
			byKind[j.Kind] = append(byKind[j.Kind], j)
		}
		for kind, jobs := range byKind {
			if lanes[kind] == nil {
				lanes[kind] = &lane{Schedule: s, leases: map[string]*kv.Lease{}}
			}
			if l := lanes[kind]; l.busy.TryLock() {
				running.Go(func() {
					defer l.busy.Unlock()
					for _, j := range jobs {
						l.consider(ctx, j)
					}
				})
			}
		}
	}
}

// consider runs a job if it is due. An error of NATS leaves it to the next look.
func (l *lane) consider(ctx context.Context, j Job) {
	_, record, err := l.update(ctx, j, func(r *Record) {
		now := time.Now().UTC()
		r.ScheduledAt = cmp.Or(r.ScheduledAt, now)
		r.takeBack(now)
	})
	if err != nil || ctx.Err() != nil || !record.Running && !j.isDue(record) {
		return
	}
	if l.leases[j.Name()] == nil {
		l.leases[j.Name()] = kv.NewLease(l.Shared, j.key(), l.Lease)
	}
	_, _ = l.leases[j.Name()].TryHold(ctx, func(held context.Context) {
		before, begun, err := l.update(held, j, func(r *Record) { l.begin(j, r) })
		if err == nil && begun.Runs != before.Runs {
			result, err := work(held, j, begun)
			l.end(ctx, j, before, begun, result, err)
		}
	})
}

// begin records a start before any work is done, so that a job that kills its node is not begun again at once.
// The caller holds the lease, so a run that has not ended never will.
func (s *Schedule) begin(j Job, r *Record) {
	switch {
	case r.Running:
		r.Running, r.Error = false, "it was cut off: the node died, or lost NATS"
	case j.isDue(*r):
		r.Requested, r.Running, r.Node, r.StartedAt = false, true, s.Node, time.Now().UTC()
		r.Runs++
	}
}

func work(ctx context.Context, j Job, begun Record) (result string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.JobRun, fmt.Errorf("it took over %s", limits.JobRun))
	defer cancel()
	result, err = j.Run(ctx, begun)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// end records what became of a run.
func (s *Schedule) end(ctx context.Context, j Job, before, begun Record, result string, err error) {
	// A node that is stopping has not failed, and the next node takes the job up at once.
	postponed := errors.Is(err, errNotNow) || err != nil && ctx.Err() != nil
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
		switch {
		case postponed:
			r.Runs, r.Node, r.StartedAt, r.Requested = before.Runs, before.Node, before.StartedAt, r.Requested || before.Requested
		case err != nil:
			r.Error = clip(err.Error())
		default:
			r.Error, r.SucceededAt, r.Result = "", r.StartedAt, clip(result)
		}
	})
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
