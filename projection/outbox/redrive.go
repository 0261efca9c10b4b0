package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/paystate/paystate/store"
)

const redrivePage = 250

// Redrive gives every dead delivery the whole schedule again, under the same key, and says how many it moved.
// With hurry, it also makes the retrying ones due now. After an error, calling it again does the rest.
func (o *Outbox) Redrive(ctx context.Context, destination string, hurry bool) (moved int, err error) {
	c, err := o.courier(destination)
	if err != nil {
		return 0, err
	}
	queues := []store.Queue{store.Dead}
	if hurry {
		queues = []store.Queue{store.Retrying, store.Dead}
	}
	// What fails again meanwhile lies beyond this, and is left alone.
	end, err := c.state.End(ctx, store.Dead)
	for _, queue := range queues {
		if err != nil {
			break
		}
		err = c.state.Scan(ctx, queue, 0, redrivePage, true, func(page []store.Delivery) (bool, error) {
			var due []store.Delivery
			for _, d := range page {
				if d.Seq <= end {
					due = append(due, dueNow(queue, d))
				}
			}
			if len(due) == 0 {
				return false, nil
			}
			if err := c.state.Keep(ctx, store.Retrying, due...); err != nil {
				return false, err
			}
			if moved += len(due); queue == store.Dead {
				return true, c.state.RemoveDead(ctx, due[len(due)-1].Seq)
			}
			return true, nil
		})
	}
	return moved, err
}

// RedriveFact makes one dead or retrying delivery due now.
func (o *Outbox) RedriveFact(ctx context.Context, destination, factID string) error {
	c, err := o.courier(destination)
	if err != nil {
		return err
	}
	f, found, err := c.find(ctx, factID)
	if err != nil {
		return err
	} else if !found {
		return fmt.Errorf("%w at %s: %.80q", ErrNoDelivery, destination, factID)
	}
	if err := c.state.Keep(ctx, store.Retrying, dueNow(f.queue, f.Delivery)); err != nil || f.queue != store.Dead {
		return err
	}
	return c.state.Remove(ctx, f.Seq)
}

func dueNow(from store.Queue, d store.Delivery) store.Delivery {
	r := recordOf(d)
	if r.Format > format { // only the node that can read it may rewrite it
		return d
	}
	if r.DueAt = time.Now().UTC(); from == store.Dead {
		r.Step = 0
	}
	return r.on(d)
}

type failed struct {
	store.Delivery
	queue store.Queue
}

// find cannot miss a delivery that moves meanwhile: a move writes the new record before it removes the old.
func (c *courier) find(ctx context.Context, factID string) (failed, bool, error) {
	for _, queue := range []store.Queue{store.Retrying, store.Dead, store.Retrying} {
		if d, found, err := c.state.Find(ctx, queue, factID); err != nil || found {
			return failed{d, queue}, found, err
		}
	}
	return failed{}, false, nil
}
