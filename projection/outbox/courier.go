package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/paystate/paystate/store"
)

const (
	// grace is how long attempts under way may go on once the node is told to stop.
	grace      = 5 * time.Second
	errorPause = time.Second
	warnEvery  = time.Minute
)

// courier serves one destination, and shares nothing with the others.
type courier struct {
	Destination
	name     string
	state    store.Outbox
	settings *sharedSettings
	sender   *sender
	tally    *tally
	oldest   oldestRetrying
	slots    chan struct{} // one for each attempt under way
	stop     context.CancelFunc

	log                *slog.Logger
	troubles, failures rate.Sometimes
}

func newCourier(name string, d Destination, state store.Outbox, log *slog.Logger) (*courier, error) {
	if d.Concurrency < 1 || d.Timeout <= 0 || len(d.Secrets) == 0 {
		return nil, errors.New("it needs a secret, a timeout and a concurrency")
	}
	sender, err := newSender(d)
	return &courier{
		Destination: d, name: name, state: state, settings: &sharedSettings{state: state}, sender: sender, tally: newTally(),
		slots: make(chan struct{}, d.Concurrency), log: log, troubles: rate.Sometimes{Interval: warnEvery}, failures: rate.Sometimes{Interval: warnEvery},
	}, err
}

// run starts nothing after ctx ends. What it has started goes on under finishing, which ends a little later.
func (c *courier) run(ctx context.Context) {
	finishing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })
	var lanes sync.WaitGroup
	lanes.Go(func() { c.serve(ctx, finishing, store.Fresh) })
	lanes.Go(func() { c.serve(ctx, finishing, store.Retrying) })
	lanes.Wait()
	c.sender.client.CloseIdleConnections()
}

// serve takes no more tasks than it can soon attempt, which leaves the rest to other nodes.
func (c *courier) serve(ctx, finishing context.Context, queue store.Queue) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	taker, held := c.state.Taker(queue), make(chan struct{}, 2*c.Concurrency)
	for acquire(ctx, held) {
		<-held // only this goroutine fills it, so the room stays
		limit := cap(held) - len(held)
		if queue == store.Fresh && c.tally.holdBack(ctx) {
			limit = 1
		}
		s, err := c.settings.recent(ctx)
		if err == nil && s.Paused {
			sleep(ctx, settingsAge)
		} else if err == nil && ctx.Err() == nil {
			err = taker.Take(ctx, limit, func(task store.Task) {
				held <- struct{}{}
				tasks.Go(func() {
					c.handle(ctx, finishing, queue, task)
					<-held
				})
			})
		}
		if err != nil {
			c.trouble(ctx, err)
			sleep(ctx, errorPause)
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

func (c *courier) trouble(ctx context.Context, err error) {
	if ctx.Err() == nil {
		c.troubles.Do(func() { c.log.Warn("the outbox cannot use NATS, and keeps trying", "error", err) })
	}
}

// handle ends a task only once the fact has been accepted or is on disk in another record.
func (c *courier) handle(ctx, finishing context.Context, queue store.Queue, task store.Task) {
	release := keepLease(task)
	done, wait, err := c.work(ctx, finishing, queue, task)
	release()
	if err != nil {
		c.trouble(ctx, err)
		// Not sooner: while nothing can be recorded, the receiver gets the fact at every turn.
		done, wait = false, store.TaskLease
	}
	if done {
		err = task.Done(finishing)
	} else {
		err = task.Postpone(wait)
	}
	if err != nil { // the lease runs out, and the task comes back
		c.trouble(ctx, err)
	}
}

// keepLease extends the lease until release returns. An extension after that would cancel a postponement.
func keepLease(task store.Task) (release func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(store.TaskLease / 4):
				_ = task.Extend() // at worst, another node sends the fact as well
			}
		}
	}()
	return func() { close(stop); <-stopped }
}

// work says whether the task is done, or else when to look at it again.
func (c *courier) work(ctx, finishing context.Context, queue store.Queue, task store.Task) (done bool, wait time.Duration, err error) {
	if queue == store.Fresh {
		if needed, err := c.needsFirstAttempt(ctx, task); err != nil || !needed {
			return true, 0, err
		}
	} else if r := recordOf(task.Delivery); r.Format > format {
		return false, time.Minute, nil
	} else if wait := time.Until(r.DueAt); wait > 0 {
		return false, wait, nil
	}
	if !acquire(ctx, c.slots) {
		return false, 0, nil
	}
	if s, err := c.settings.recent(ctx); err != nil || s.Paused {
		<-c.slots
		return false, 0, err
	}
	outcome := c.sender.send(finishing, task.FactID, task.JSON)
	<-c.slots
	if finishing.Err() != nil { // cut short by this node, which is no failure of the receiver's
		return false, 0, nil
	}
	c.tally.count(outcome, queue == store.Fresh)
	if outcome.result != Accepted {
		return true, 0, c.fail(finishing, queue, task.Delivery, outcome)
	}
	if queue == store.Retrying {
		err = c.forget(finishing, task.Delivery)
	}
	return true, 0, err
}

func (c *courier) needsFirstAttempt(ctx context.Context, task store.Task) (bool, error) {
	takenAt := time.Now()
	s, err := c.settings.recent(ctx)
	if err == nil && !s.wants(task.Seq, task.Type) {
		// Another node may have added the type a moment ago.
		s, err = c.settings.since(ctx, takenAt)
	}
	if err != nil || !s.wants(task.Seq, task.Type) {
		return false, err
	}
	if !task.Again {
		return true, nil
	}
	// A node may have died between recording a failure and saying so.
	_, failed, err := c.find(ctx, task.FactID)
	return !failed, err
}

func (c *courier) fail(ctx context.Context, queue store.Queue, d store.Delivery, outcome outcome) error {
	r, now := recordOf(d), time.Now().UTC()
	r.Attempts, r.LastError, r.LastAttemptAt, r.DueAt = r.Attempts+1, outcome.text, now, time.Time{}
	if r.Step < len(c.Retry) {
		c.failures.Do(func() {
			c.log.Warn("a delivery failed, and will be tried again", "fact", d.FactID, "error", r.LastError)
		})
		r.DueAt, r.Step = now.Add(c.wait(r.Step, outcome.retryAfter)), r.Step+1
		return c.state.Keep(ctx, store.Retrying, r.on(d))
	}
	if err := c.state.Keep(ctx, store.Dead, r.on(d)); err != nil {
		return err
	}
	c.log.Error("a delivery is dead until it is redriven", "fact", d.FactID, "attempts", r.Attempts, "error", r.LastError)
	if queue == store.Retrying {
		return c.state.Remove(ctx, d.Seq)
	}
	return nil
}

// forget also removes the dead record that a node's death, in the middle of a move, can leave beside the retrying one.
func (c *courier) forget(ctx context.Context, d store.Delivery) error {
	dead, found, err := c.state.Find(ctx, store.Dead, d.FactID)
	if found {
		err = c.state.Remove(ctx, dead.Seq)
	}
	if err != nil {
		return err
	}
	return c.state.Remove(ctx, d.Seq)
}
