package node

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

const (
	configureTimeout = 30 * time.Second
	// tailWait is how long a request for the next facts waits for one.
	tailWait = 2 * time.Second
)

// startOutbox returns once every destination is in place, or ctx has ended.
func (n *Node) startOutbox(ctx context.Context) {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		err := n.configureOutbox(ctx, n.Config())
		if err == nil {
			return
		}
		n.outboxFault.Store(&err)
		if attempt%20 == 4 {
			n.Log.Warn("waiting for the destinations to be in place; no delivery is accepted until they are", "error", err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func (n *Node) configureOutbox(ctx context.Context, c *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, configureTimeout)
	defer cancel()
	return n.outbox.Configure(ctx, c.Sending())
}

func (n *Node) reloadOutbox(old, next *config.Config) error {
	if reflect.DeepEqual(old.Sending(), next.Sending()) {
		return nil
	}
	if !n.started.Load() {
		return errors.New("destinations cannot change while the node is starting")
	}
	return n.configureOutbox(context.Background(), next)
}

// useOutbox puts the outbox's errors in the terms of a request.
func (n *Node) useOutbox(use func() error) error {
	if !n.started.Load() {
		return Refuse(Unavailable, "%s", errStarting)
	}
	switch err := use(); {
	case err == nil:
		return nil
	case errors.Is(err, outbox.ErrNoDestination), errors.Is(err, outbox.ErrNoDelivery):
		return Refuse(NotFound, "%s", err)
	case errors.Is(err, outbox.ErrInUse), errors.Is(err, outbox.ErrUndelivered):
		return Refuse(Conflict, "%s", err)
	default:
		return Refuse(Unavailable, "the outbox cannot be reached: %s", err)
	}
}

// Destinations says how each destination stands.
func (n *Node) Destinations(ctx context.Context) (statuses []outbox.Status, err error) {
	err = n.useOutbox(func() error {
		statuses = n.outbox.Status(ctx)
		return nil
	})
	return statuses, err
}

// FailedDeliveries lists those that are retrying or dead.
func (n *Node) FailedDeliveries(ctx context.Context, f outbox.Filter, w view.Window) (page view.Page[outbox.Delivery], err error) {
	err = n.useOutbox(func() error {
		items, next, err := n.outbox.List(ctx, f, uint64(max(0, w.After)), w.Limit)
		page = view.Page[outbox.Delivery]{Items: items, Next: int64(next)}
		return err
	})
	return page, err
}

// FactDeliveries is where one fact stands at each destination that takes it.
type FactDeliveries struct {
	FactID     string            `json:"fact_id"`
	Type       domain.FactType   `json:"type"`
	Deliveries []outbox.Delivery `json:"deliveries"`
}

// Deliveries gives an item for each fact of the page that view.Facts gives for the same filter and window.
func (n *Node) Deliveries(ctx context.Context, f view.FactFilter, w view.Window) (page view.Page[FactDeliveries], err error) {
	v, err := n.View(ctx)
	if err != nil {
		return page, err
	}
	facts, err := v.NumberedFacts(ctx, f, w)
	if err != nil {
		return page, err
	}
	booked := make([]outbox.Booked, len(facts.Items))
	for i, fact := range facts.Items {
		booked[i] = outbox.Booked{
			Seq: uint64(fact.Seq), ID: fact.ID, Type: fact.Type, Source: fact.Source, ObjectID: fact.ObjectID, At: fact.Timestamp,
		}
	}
	page = view.Page[FactDeliveries]{Items: []FactDeliveries{}, Next: facts.Next}
	err = n.useOutbox(func() error {
		byFact, err := n.outbox.Deliveries(ctx, booked)
		for _, fact := range booked {
			page.Items = append(page.Items, FactDeliveries{fact.ID, fact.Type, append([]outbox.Delivery{}, byFact[fact.ID]...)})
		}
		return err
	})
	return page, err
}

// Redrive sends one dead or retrying delivery again. With no fact id it takes all the dead ones, and the retrying ones if asked.
func (n *Node) Redrive(ctx context.Context, by, destination, factID string, withRetrying bool) (moved int, err error) {
	err = n.useOutbox(func() (err error) {
		if factID == "" {
			moved, err = n.outbox.Redrive(ctx, destination, withRetrying)
		} else if err = n.outbox.RedriveFact(ctx, destination, factID); err == nil {
			moved = 1
		}
		return err
	})
	if moved > 0 {
		n.Log.Info("redrive", "by", by, "destination", destination, "deliveries", moved)
	}
	return moved, err
}

// RedriveAll makes due now every delivery that FailedDeliveries lists for the filter.
func (n *Node) RedriveAll(ctx context.Context, by string, f outbox.Filter) (moved int, err error) {
	err = n.useOutbox(func() (err error) {
		moved, err = n.outbox.RedriveAll(ctx, f)
		return err
	})
	if moved > 0 {
		n.Log.Info("redrive", "by", by, "destination", f.Destination, "state", f.State, "deliveries", moved)
	}
	return moved, err
}

// RemoveDestination deletes what NATS holds of a destination that is no longer configured.
func (n *Node) RemoveDestination(ctx context.Context, by, destination string, discard bool) (dropped uint64, err error) {
	err = n.useOutbox(func() (err error) {
		dropped, err = n.outbox.Remove(ctx, destination, discard)
		return err
	})
	if err == nil {
		n.Log.Info("destination removed", "by", by, "name", destination, "undelivered", dropped)
	}
	return dropped, err
}

// Pause stops or resumes a destination on every node.
func (n *Node) Pause(ctx context.Context, by, destination string, paused bool) error {
	err := n.useOutbox(func() error { return n.outbox.Pause(ctx, destination, paused) })
	if err == nil {
		n.Log.Info("destination", "by", by, "name", destination, "paused", paused)
	}
	return err
}

// Tail gives the facts after the window's start, waiting briefly for one, and where to go on from.
// With fromNow it gives only the journal's end.
func (n *Node) Tail(ctx context.Context, f view.FactFilter, w view.Window, fromNow bool) (facts []domain.Fact, next int64, err error) {
	facts = []domain.Fact{}
	for timeout := time.After(tailWait); ; {
		v, err := n.View(ctx)
		if err != nil {
			return nil, 0, err
		}
		changed, end := v.Changed(), int64(v.Head().Journal.Seq)
		if fromNow {
			return facts, end, nil
		}
		page, err := v.NumberedFacts(ctx, f, w)
		for _, fact := range page.Items {
			facts, w.After = append(facts, fact.Fact), fact.Seq
		}
		if err != nil || len(facts) > 0 {
			return facts, w.After, err
		}
		w.After = max(w.After, end)
		select {
		case <-changed:
		case <-timeout:
			return facts, w.After, nil
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		}
	}
}
