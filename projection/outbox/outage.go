package outbox

import (
	"context"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/queues"
)

const (
	outageCheck = 250 * time.Millisecond
	// A receiver that takes no connection is probed often, since that costs it nothing. One that answers with an error is
	// probed after a tenth of the outage so far, within these bounds.
	probeUnreachableEvery       = 3 * time.Second
	shortestProbe, longestProbe = 30 * time.Second, 5 * time.Minute
)

// outage tracks a run of failed attempts on this node. The first success ends it.
type outage struct {
	mu sync.Mutex
	// since is zero unless an outage is going on.
	since time.Time
	// endedSince is the start of an outage that has ended, until its facts have been brought forward.
	endedSince time.Time
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (o *outage) begin(at time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.since = earliest(o.since, at)
}

func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.since, o.endedSince = time.Time{}, earliest(o.endedSince, o.since)
}

// take gives both times, and forgets the outage that has ended.
func (o *outage) take() (since, endedSince time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	since, endedSince, o.endedSince = o.since, o.endedSince, time.Time{}
	return since, endedSince
}

func (w *worker) noteAccepted() {
	w.acceptedAt.Store(new(time.Now().UTC()))
	w.outage.end()
}

// recallOutage finds an outage that began before this worker did: some delivery has failed since the last success.
func (w *worker) recallOutage(ctx context.Context) error {
	latest, found, err := w.state.Latest(ctx, queues.Retrying)
	if !found {
		return err
	}
	acceptedAt, _, err := w.lastAccepted(ctx)
	if err == nil && failureOf(latest).LastAttemptAt.After(acceptedAt) {
		w.outage.begin(acceptedAt.Add(time.Nanosecond)) // never zero
	}
	return err
}

// watchOutages probes a receiver that is down, so that its return is noticed with no new fact, and then retries what it missed.
func (w *worker) watchOutages(ctx context.Context) {
	var unfinished time.Time
	for probedAt := time.Now(); wait.Sleep(ctx, outageCheck) == nil; {
		since, endedSince := w.outage.take()
		unfinished = earliest(unfinished, endedSince)
		var err error
		switch {
		case !unfinished.IsZero():
			if err = w.bringForward(ctx, unfinished); err == nil {
				unfinished = time.Time{}
			}
		case since.IsZero():
			probedAt = time.Now()
		case time.Since(probedAt) >= w.probePause(since):
			err = w.probe(ctx)
			probedAt = time.Now()
		}
		if err != nil {
			w.warnOfNATS(ctx, err)
		}
	}
}

func (w *worker) probePause(since time.Time) time.Duration {
	if !w.stats.answered() {
		return probeUnreachableEvery
	}
	return min(max(time.Since(since)/10, shortestProbe), longestProbe)
}

// probe sends the fact that failed last. A failure is not recorded, so it uses up no attempt.
func (w *worker) probe(ctx context.Context) error {
	d, found, err := w.state.Latest(ctx, queues.Retrying)
	if !found || !canWaitLess(failureOf(d)) {
		return err
	}
	if s, err := w.settings.recent(ctx); err != nil || s.Paused {
		return err
	}
	outcome := w.sender.send(ctx, d.FactID, d.JSON)
	w.stats.count(outcome, false)
	if outcome.result != Accepted {
		return nil
	}
	w.noteAccepted()
	return w.finish(ctx, d)
}

// canWaitLess leaves out a delivery that is about to be attempted anyway, and one whose receiver asked for the wait.
func canWaitLess(f failure) bool {
	return f.Format <= format && !f.AskedToWait && !f.dueSoon()
}

// bringForward gives one extra attempt, now, to each delivery that failed in the outage.
func (w *worker) bringForward(ctx context.Context, since time.Time) error {
	if err := w.state.DropFinished(ctx); err != nil {
		return err
	}
	return w.state.Scan(ctx, queues.Retrying, 0, redrivePage, true, func(page []queues.Delivery) (bool, error) {
		var due []queues.Delivery
		for _, d := range page {
			// Another node may have seen the same outage end.
			if f, now := failureOf(d), time.Now().UTC(); canWaitLess(f) && !f.LastAttemptAt.Before(since) && f.BroughtForwardAt.Before(since) {
				f.ScheduledAt, f.DueAt, f.BroughtForwardAt = f.DueAt, now, now
				due = append(due, f.on(d))
			}
		}
		return true, w.state.Reschedule(ctx, due...)
	})
}
