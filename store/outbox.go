package store

import (
	"context"
	"time"

	"github.com/paystate/paystate/store/queues"
)

const (
	// TaskLease is how long a task stays with a node that gives no sign of life.
	TaskLease = queues.TaskLease
	// MaxDeliveries is the most that one call reads or writes.
	MaxDeliveries = queues.MaxDeliveries
)

// ErrNoOutbox means that a queue's consumer does not exist.
var ErrNoOutbox = queues.ErrNoOutbox

// Queue is where a delivery stands.
type Queue string

// Fresh is the facts in JOURNAL that have had no attempt. The other two are in the outbox's own stream.
const (
	Fresh    = Queue(queues.Fresh)
	Retrying = Queue(queues.Retrying)
	Dead     = Queue(queues.Dead)
)

// Delivery is a fact on its way to one destination.
type Delivery queues.Delivery

// Backlog is how far a queue has come.
type Backlog queues.Backlog

// Outbox is one destination's lasting state.
type Outbox struct{ inner queues.Outbox }

// Outbox gives a destination's state, which exists once Prepare and Follow have returned.
func (s *Store) Outbox(destination string) Outbox { return Outbox{queues.Of(s.conn, destination)} }

// Prepare creates the outbox's stream and the destination's queues in it, where they are missing.
func (o Outbox) Prepare(ctx context.Context) error { return o.inner.Prepare(ctx) }

// Follow makes the fresh queue take the facts of these types, which may not overlap and may have * as a word.
// If the queue is new, it starts at the given sequence of JOURNAL.
func (o Outbox) Follow(ctx context.Context, from uint64, types []string) error {
	return o.inner.Follow(ctx, from, types)
}

// Settings reads the destination's one record. It has revision 0 if it was never written.
func (o Outbox) Settings(ctx context.Context) (value []byte, revision uint64, err error) {
	return o.inner.Settings(ctx)
}

// SwapSettings writes the record if its revision is still the one given.
func (o Outbox) SwapSettings(ctx context.Context, value []byte, revision uint64) (swapped bool, err error) {
	return o.inner.SwapSettings(ctx, value, revision)
}

// Backlog asks the queue's leader.
func (o Outbox) Backlog(ctx context.Context, queue Queue) (Backlog, error) {
	backlog, err := o.inner.Backlog(ctx, queues.Queue(queue))
	return Backlog(backlog), err
}

// Keep puts deliveries in the retrying or the dead queue, all or none, in place of any that it has for the same facts.
func (o Outbox) Keep(ctx context.Context, queue Queue, deliveries ...Delivery) error {
	inner := make([]queues.Delivery, len(deliveries))
	for i, d := range deliveries {
		inner[i] = queues.Delivery(d)
	}
	return o.inner.Keep(ctx, queues.Queue(queue), inner...)
}

// Find looks for a fact in the retrying or the dead queue.
func (o Outbox) Find(ctx context.Context, queue Queue, factID string) (d Delivery, found bool, err error) {
	inner, found, err := o.inner.Find(ctx, queues.Queue(queue), factID)
	return Delivery(inner), found, err
}

// Remove deletes a retrying or dead delivery, unless it has since been replaced.
func (o Outbox) Remove(ctx context.Context, seq uint64) error { return o.inner.Remove(ctx, seq) }

// RemoveDead deletes the dead deliveries up to a sequence.
func (o Outbox) RemoveDead(ctx context.Context, through uint64) error {
	return o.inner.RemoveDead(ctx, through)
}

// Scan reads a queue in order from after a sequence, and calls each with pages of up to limit deliveries until it says
// to stop or those that were there at the start have been read. For the fresh queue it reads JOURNAL, done or not.
func (o Outbox) Scan(ctx context.Context, queue Queue, after uint64, limit int, withJSON bool,
	each func([]Delivery) (more bool, err error),
) error {
	return o.inner.Scan(ctx, queues.Queue(queue), after, limit, withJSON, func(inner []queues.Delivery) (bool, error) {
		page := make([]Delivery, len(inner))
		for i, d := range inner {
			page[i] = Delivery(d)
		}
		return each(page)
	})
}

// End is the last sequence of the queue's stream.
func (o Outbox) End(ctx context.Context, queue Queue) (uint64, error) {
	return o.inner.End(ctx, queues.Queue(queue))
}

// Taker takes tasks from one queue, for one goroutine.
type Taker struct{ inner *queues.Taker }

// Taker is for the fresh or the retrying queue.
func (o Outbox) Taker(queue Queue) *Taker { return &Taker{o.inner.Taker(queues.Queue(queue))} }

// Take calls each for up to limit tasks as they come, and returns within a few seconds.
func (t *Taker) Take(ctx context.Context, limit int, each func(Task)) error {
	return t.inner.Take(ctx, limit, func(task queues.Task) { each(Task{Delivery(task.Delivery), task.Again, task}) })
}

// Task is a delivery that this node has taken. Unless it is done, postponed or extended, it comes back after TaskLease.
type Task struct {
	Delivery
	// Again says that the task has been handed out before.
	Again bool
	inner queues.Task
}

// Extend starts the lease afresh.
func (t Task) Extend() error { return t.inner.Extend() }

// Postpone gives the task back, for any node to take after the wait.
func (t Task) Postpone(wait time.Duration) error { return t.inner.Postpone(wait) }

// Done takes the task out of its queue.
func (t Task) Done(ctx context.Context) error { return t.inner.Done(ctx) }
