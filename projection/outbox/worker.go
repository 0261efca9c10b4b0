package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/paystate/paystate/internal/lease"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/queues"
)

const (
	// grace is how long attempts under way may go on once the node is told to stop.
	grace      = 5 * time.Second
	errorPause = time.Second
	warnEvery  = time.Minute
)

// worker serves one destination, and shares nothing with the others.
type worker struct {
	Destination
	name     string
	state    queues.Outbox
	settings *sharedSettings
	sender   *sender
	stats    *attemptStats
	oldest   oldestRetrying
	slots    chan struct{} // one for each attempt under way
	stop     context.CancelFunc
	outage   *outage
	// changedSpans says that prepare changed what the destination takes.
	changedSpans bool
	// acceptedAt is when this node last had a fact accepted.
	acceptedAt atomic.Pointer[time.Time]

	log                           *slog.Logger
	natsWarnings, failureWarnings rate.Sometimes
}

func newWorker(name string, d Destination, state queues.Outbox, log *slog.Logger) (*worker, error) {
	if d.Concurrency < 1 || d.Timeout <= 0 || len(d.Secrets) == 0 {
		return nil, errors.New("it needs a secret, a timeout and a concurrency")
	}
	sender, err := newSender(d)
	return &worker{
		Destination: d, name: name, state: state, settings: &sharedSettings{state: state}, sender: sender,
		stats: newAttemptStats(), outage: &outage{}, slots: make(chan struct{}, d.Concurrency), log: log,
		natsWarnings: rate.Sometimes{Interval: warnEvery}, failureWarnings: rate.Sometimes{Interval: warnEvery},
	}, err
}

// run starts nothing after ctx ends. What it has started goes on under finishing, which ends a little later.
func (w *worker) run(ctx context.Context) {
	finishing, abandon := wait.Outlast(ctx, grace)
	defer abandon()
	var loops sync.WaitGroup
	loops.Go(func() { w.serve(ctx, finishing, queues.Fresh) })
	loops.Go(func() { w.serve(ctx, finishing, queues.Retrying) })
	loops.Go(func() { w.upkeep(ctx) })
	loops.Go(func() { w.watchOutages(ctx) })
	loops.Wait()
	w.sender.client.CloseIdleConnections()
}

// serve takes no more tasks than it can soon attempt, which leaves the rest to other nodes.
func (w *worker) serve(ctx, finishing context.Context, queue queues.Queue) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	taker, held := w.state.Taker(queue), make(chan struct{}, 2*w.Concurrency)
	for acquire(ctx, held) {
		<-held // only this goroutine fills it, so the room stays
		limit := cap(held) - len(held)
		if queue == queues.Fresh && w.stats.awaitTurn(ctx) {
			limit = 1
		}
		s, err := w.settings.recent(ctx)
		if err == nil && s.Paused {
			_ = wait.Sleep(ctx, settingsAge)
		} else if err == nil && ctx.Err() == nil {
			err = taker.Take(ctx, limit, func(task queues.Task) {
				held <- struct{}{}
				tasks.Go(func() {
					w.handle(ctx, finishing, queue, task)
					<-held
				})
			})
		}
		if err != nil {
			w.warnOfNATS(ctx, err)
			_ = wait.Sleep(ctx, errorPause)
		}
	}
}

func acquire(ctx context.Context, slots chan struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *worker) warnOfNATS(ctx context.Context, err error) {
	if ctx.Err() == nil {
		w.natsWarnings.Do(func() { w.log.Warn("the outbox cannot use NATS, and keeps trying", "error", err) })
	}
}

// handle ends a task only once the fact has been accepted or is on disk in another record.
func (w *worker) handle(ctx, finishing context.Context, queue queues.Queue, task queues.Task) {
	release := lease.Keep(queues.TaskLease, task.Extend)
	done, after, err := w.work(ctx, finishing, queue, task)
	release()
	if err != nil {
		w.warnOfNATS(ctx, err)
		// Not sooner: while nothing can be recorded, the receiver gets the fact at every turn.
		done, after = false, queues.TaskLease
	}
	if done {
		err = task.Done(finishing)
	} else {
		err = task.Postpone(after)
	}
	if err != nil { // the lease runs out, and the task comes back
		w.warnOfNATS(ctx, err)
	}
}

// work says whether the task is done, or else when to look at it again.
func (w *worker) work(ctx, finishing context.Context, queue queues.Queue, task queues.Task) (done bool, after time.Duration, err error) {
	if queue == queues.Fresh {
		if needed, err := w.needsFirstAttempt(ctx, task); err != nil || !needed {
			return true, 0, err
		}
	} else if r := failureOf(task.Delivery); r.Format > format {
		return false, time.Minute, nil
	} else if left := time.Until(r.DueAt); left > 0 {
		return false, left, nil
	}
	if !acquire(ctx, w.slots) {
		return false, 0, nil
	}
	if s, err := w.settings.recent(ctx); err != nil || s.Paused {
		<-w.slots
		return false, 0, err
	}
	outcome := w.sender.send(finishing, task.FactID, task.JSON)
	<-w.slots
	if finishing.Err() != nil { // cut short by this node, which is no failure of the receiver's
		return false, 0, nil
	}
	w.stats.count(outcome, queue == queues.Fresh)
	if outcome.result != Accepted {
		return true, 0, w.fail(finishing, queue, task.Delivery, outcome)
	}
	w.noteAccepted()
	if queue == queues.Retrying {
		err = w.finish(finishing, task.Delivery)
	}
	return true, 0, err
}

func (w *worker) needsFirstAttempt(ctx context.Context, task queues.Task) (bool, error) {
	takenAt, test := time.Now(), isTest(task.JSON)
	s, err := w.settings.recent(ctx)
	if err == nil && !s.wants(task.Seq, task.Type, test) {
		// Another node may have added the type a moment ago.
		s, err = w.settings.since(ctx, takenAt)
	}
	if err != nil || !s.wants(task.Seq, task.Type, test) {
		return false, err
	}
	if !task.Again {
		return true, nil
	}
	// A node may have died between recording a failure and saying so.
	_, failed, err := w.find(ctx, task.FactID)
	return !failed, err
}

func (w *worker) fail(ctx context.Context, queue queues.Queue, d queues.Delivery, outcome outcome) error {
	r, now := failureOf(d), time.Now().UTC()
	extra := !r.ScheduledAt.IsZero()
	// An extra attempt that is refused must not begin an outage, or a fact that always fails would follow every success.
	if !extra || outcome.result == Unreachable {
		defer w.outage.begin(now)
	}
	r.LastError, r.LastAttemptAt, r.AskedToWait = outcome.text, now, outcome.retryAfter > 0
	if extra {
		r.DueAt, r.ScheduledAt = slices.MaxFunc([]time.Time{r.ScheduledAt, now.Add(outcome.retryAfter)}, time.Time.Compare), time.Time{}
		return w.state.Keep(ctx, queues.Retrying, r.on(d))
	}
	r.Attempts, r.DueAt = r.Attempts+1, time.Time{}
	if r.Step < len(w.Retry) {
		w.failureWarnings.Do(func() {
			w.log.Warn("a delivery failed, and will be tried again", "fact", d.FactID, "error", r.LastError)
		})
		r.DueAt, r.Step = now.Add(w.wait(r.Step, outcome.retryAfter)), r.Step+1
		return w.state.Keep(ctx, queues.Retrying, r.on(d))
	}
	if err := w.state.Keep(ctx, queues.Dead, r.on(d)); err != nil {
		return err
	}
	w.log.Error("a delivery is dead until it is redriven", "fact", d.FactID, "attempts", r.Attempts, "error", r.LastError)
	if queue == queues.Retrying {
		return w.state.Finish(ctx, d)
	}
	return nil
}

// finish takes an accepted fact out of the retrying queue. It also removes the dead record that a crash in the middle
// of a redrive can leave beside the retrying one.
func (w *worker) finish(ctx context.Context, d queues.Delivery) error {
	dead, found, err := w.state.Find(ctx, queues.Dead, d.FactID)
	if found {
		err = w.state.Remove(ctx, dead.Seq)
	}
	if err != nil {
		return err
	}
	return w.state.Finish(ctx, d)
}
