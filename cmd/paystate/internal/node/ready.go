package node

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain/input"
)

const (
	syncCheckEvery = time.Minute
	syncWarnEvery  = time.Hour
)

var errStarting = errors.New("the node is starting")

// gate stores nothing until the node has started, so that no fact can be booked before its destinations are in place.
type gate struct{ node *Node }

func (g gate) Append(ctx context.Context, e input.Event) (repeat bool, err error) {
	if !g.node.started.Load() {
		return false, errStarting
	}
	return g.node.Store.Append(ctx, e)
}

// Ready returns nil if a webhook can be stored now, and otherwise the reason.
func (n *Node) Ready(ctx context.Context) error {
	if n.draining.Load() {
		return errors.New("the node is shutting down")
	}
	if err := n.Store.Ready(ctx); err != nil {
		return err
	}
	if !n.started.Load() {
		return errStarting
	}
	return nil
}

// AwaitReady waits until Ready returns nil.
func (n *Node) AwaitReady(ctx context.Context, limit time.Duration) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(10 * time.Millisecond) {
		if err := n.Ready(ctx); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Drain tells load balancers to send nothing more. What still arrives is stored.
func (n *Node) Drain() { n.draining.Store(true) }

// watchSync keeps asking, since a server can come back with other settings.
func (n *Node) watchSync(ctx context.Context) {
	var warnedAt time.Time
	for {
		err := n.Store.ConfirmSync(ctx)
		n.syncDoubt.Store(&err)
		if err == nil {
			warnedAt = time.Time{}
		} else if ctx.Err() == nil && time.Since(warnedAt) >= syncWarnEvery {
			warnedAt = time.Now()
			n.Log.Warn("CANNOT CONFIRM THAT NATS SYNCS EVERY WRITE: without sync_interval: always on every server, "+
				"a power cut can lose deliveries that were answered 200", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(syncCheckEvery):
		}
	}
}
