package outbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/store/queues"
)

const redrivePage = 250

// Redrive gives every dead delivery the whole schedule again, under the same key, and says how many it moved.
// withRetrying also makes the retrying ones due now. After an error, calling it again does the rest.
func (o *Outbox) Redrive(ctx context.Context, destination string, withRetrying bool) (moved int, err error) {
	if _, err := o.worker(destination); err != nil {
		return 0, err
	}
	if withRetrying {
		return o.RedriveAll(ctx, Filter{Destination: destination})
	}
	return o.RedriveAll(ctx, Filter{Destination: destination, State: Dead})
}

// RedriveAll makes due now every delivery that List gives for the filter.
func (o *Outbox) RedriveAll(ctx context.Context, f Filter) (moved int, err error) {
	workers, err := o.matching(f)
	if err != nil {
		return 0, err
	}
	for _, w := range workers {
		if err := w.state.DropFinished(ctx); err != nil {
			return moved, err
		}
		// What fails again meanwhile lies beyond this, and is left alone.
		end, err := w.state.End(ctx, queues.Dead)
		if err != nil {
			return moved, err
		}
		for _, queue := range f.queues() {
			count, err := w.redrive(ctx, queue, end)
			moved += count
			if err != nil {
				return moved, err
			}
		}
	}
	return moved, nil
}

func (w *worker) redrive(ctx context.Context, queue queues.Queue, end uint64) (moved int, err error) {
	err = w.state.Scan(ctx, queue, 0, redrivePage, true, func(page []queues.Delivery) (bool, error) {
		page = slices.DeleteFunc(page, func(d queues.Delivery) bool { return d.Seq > end })
		if len(page) == 0 {
			return false, nil
		}
		if err := w.makeDue(ctx, queue, page...); err != nil {
			return false, err
		}
		moved += len(page)
		if queue == queues.Dead {
			return true, w.state.RemoveDead(ctx, page[len(page)-1].Seq)
		}
		return true, nil
	})
	return moved, err
}

// RedriveFact makes one dead or retrying delivery due now.
func (o *Outbox) RedriveFact(ctx context.Context, destination, factID string) error {
	w, err := o.worker(destination)
	if err == nil {
		err = w.state.DropFinished(ctx)
	}
	if err != nil {
		return err
	}
	f, found, err := w.find(ctx, factID)
	if err != nil {
		return err
	} else if !found {
		return fmt.Errorf("%w at %s: %.80q", ErrNoDelivery, destination, factID)
	}
	if err := w.makeDue(ctx, f.queue, f.Delivery); err != nil || f.queue != queues.Dead {
		return err
	}
	return w.state.Remove(ctx, f.Seq)
}

// makeDue leaves a retrying delivery that is due already. Its attempt may be under way, and a new record would start a second.
func (w *worker) makeDue(ctx context.Context, from queues.Queue, deliveries ...queues.Delivery) error {
	var due []queues.Delivery
	for _, d := range deliveries {
		if from == queues.Dead || !failureOf(d).dueSoon() {
			due = append(due, dueNow(from, d))
		}
	}
	if from == queues.Dead {
		return w.state.Keep(ctx, queues.Retrying, due...)
	}
	return w.state.Reschedule(ctx, due...)
}

func dueNow(from queues.Queue, d queues.Delivery) queues.Delivery {
	r := failureOf(d)
	if r.Format > format { // only the node that can read it may rewrite it
		return d
	}
	r.DueAt, r.ScheduledAt = time.Now().UTC(), time.Time{}
	if from == queues.Dead {
		r.Step = 0
	}
	return r.on(d)
}

type failed struct {
	queues.Delivery
	queue queues.Queue
}

// find cannot miss a delivery that moves meanwhile: a move writes the new record before it removes the old.
func (w *worker) find(ctx context.Context, factID string) (failed, bool, error) {
	for _, queue := range []queues.Queue{queues.Retrying, queues.Dead, queues.Retrying} {
		if d, found, err := w.state.Find(ctx, queue, factID); err != nil || found {
			return failed{d, queue}, found, err
		}
	}
	return failed{}, false, nil
}
