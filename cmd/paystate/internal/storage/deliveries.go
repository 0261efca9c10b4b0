// Package storage is a node's side of the outbox, of erasure and of backups: what the API calls, and what the status says.
package storage

import (
	"context"
	"errors"
	"log/slog"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

// Deliveries reads and steers the outbox for a request.
type Deliveries struct {
	Outbox *outbox.Outbox
	Log    *slog.Logger
	// View gives the view once it can be read.
	View func(context.Context) (*view.View, error)
	// Started reports whether the destinations are in place.
	Started func() bool
}

// use puts the outbox's errors in the terms of a request.
func (d *Deliveries) use(use func() error) error {
	if !d.Started() {
		return refusal.New(refusal.Unavailable, "the node is starting")
	}
	switch err := use(); {
	case err == nil:
		return nil
	case errors.Is(err, outbox.ErrNoDestination), errors.Is(err, outbox.ErrNoDelivery):
		return refusal.New(refusal.NotFound, "%s", err)
	case errors.Is(err, outbox.ErrInUse), errors.Is(err, outbox.ErrUndelivered):
		return refusal.New(refusal.Conflict, "%s", err)
	default:
		d.Log.Warn("the outbox cannot be reached", "error", err)
		return refusal.New(refusal.Unavailable, "the outbox cannot be reached just now: see paystate status")
	}
}

// Destinations says how each destination stands.
func (d *Deliveries) Destinations(ctx context.Context) (statuses []outbox.Status, err error) {
	err = d.use(func() error {
		statuses = d.Outbox.Status(ctx)
		return nil
	})
	return statuses, err
}

// Failed lists those that are retrying or dead.
func (d *Deliveries) Failed(ctx context.Context, f outbox.Filter, w view.Window) (page view.Page[outbox.Delivery], err error) {
	err = d.use(func() error {
		items, next, err := d.Outbox.List(ctx, f, uint64(max(0, w.After)), w.Limit)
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

// OfFacts gives an item for each fact of the page that view.Facts gives for the same filter and window.
func (d *Deliveries) OfFacts(ctx context.Context, f view.FactFilter, w view.Window) (page view.Page[FactDeliveries], err error) {
	v, err := d.View(ctx)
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
			Test: fact.Data.Test,
		}
	}
	page = view.Page[FactDeliveries]{Items: []FactDeliveries{}, Next: facts.Next}
	err = d.use(func() error {
		byFact, err := d.Outbox.Deliveries(ctx, booked)
		for _, fact := range booked {
			page.Items = append(page.Items, FactDeliveries{fact.ID, fact.Type, append([]outbox.Delivery{}, byFact[fact.ID]...)})
		}
		return err
	})
	return page, err
}

// Redrive sends one dead or retrying delivery again. With no fact id it takes all the dead ones, and the retrying ones if asked.
func (d *Deliveries) Redrive(ctx context.Context, by, destination, factID string, withRetrying bool) (moved int, err error) {
	err = d.use(func() (err error) {
		if factID == "" {
			moved, err = d.Outbox.Redrive(ctx, destination, withRetrying)
		} else if err = d.Outbox.RedriveFact(ctx, destination, factID); err == nil {
			moved = 1
		}
		return err
	})
	if moved > 0 {
		d.Log.Info("redrive", "by", by, "destination", destination, "deliveries", moved)
	}
	return moved, err
}

// RedriveAll makes due now every delivery that Failed lists for the filter.
func (d *Deliveries) RedriveAll(ctx context.Context, by string, f outbox.Filter) (moved int, err error) {
	err = d.use(func() (err error) {
		moved, err = d.Outbox.RedriveAll(ctx, f)
		return err
	})
	if moved > 0 {
		d.Log.Info("redrive", "by", by, "destination", f.Destination, "state", f.State, "deliveries", moved)
	}
	return moved, err
}

// Remove deletes what NATS holds of a destination that is no longer configured.
func (d *Deliveries) Remove(ctx context.Context, by, destination string, discard bool) (dropped uint64, err error) {
	err = d.use(func() (err error) {
		dropped, err = d.Outbox.Remove(ctx, destination, discard)
		return err
	})
	if err == nil {
		d.Log.Info("destination removed", "by", by, "name", destination, "undelivered", dropped)
	}
	return dropped, err
}

// Pause stops or resumes a destination on every node.
func (d *Deliveries) Pause(ctx context.Context, by, destination string, paused bool) error {
	err := d.use(func() error { return d.Outbox.Pause(ctx, destination, paused) })
	if err == nil {
		d.Log.Info("destination", "by", by, "name", destination, "paused", paused)
	}
	return err
}
