package node

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/storage"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

const (
	configureTimeout = 30 * time.Second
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

// Destinations is in Outbox.
func (n *Node) Destinations(ctx context.Context) ([]outbox.Status, error) {
	return n.Outbox.Destinations(ctx)
}

// FailedDeliveries is in Outbox.
func (n *Node) FailedDeliveries(ctx context.Context, f outbox.Filter, w view.Window) (view.Page[outbox.Delivery], error) {
	return n.Outbox.Failed(ctx, f, w)
}

// Deliveries is in Outbox.
func (n *Node) Deliveries(ctx context.Context, f view.FactFilter, w view.Window) (view.Page[storage.FactDeliveries], error) {
	return n.Outbox.OfFacts(ctx, f, w)
}

// Redrive is in Outbox.
func (n *Node) Redrive(ctx context.Context, by, destination, factID string, withRetrying bool) (int, error) {
	return n.Outbox.Redrive(ctx, by, destination, factID, withRetrying)
}

// RedriveAll is in Outbox.
func (n *Node) RedriveAll(ctx context.Context, by string, f outbox.Filter) (int, error) {
	return n.Outbox.RedriveAll(ctx, by, f)
}

// Pause is in Outbox.
func (n *Node) Pause(ctx context.Context, by, destination string, paused bool) error {
	return n.Outbox.Pause(ctx, by, destination, paused)
}
