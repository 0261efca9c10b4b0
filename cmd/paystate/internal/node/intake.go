package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain/input"
)

var errStarting = errors.New("the node is starting")

// gate stores nothing until the node has started, so that no fact can be booked before its destinations are in place.
type gate struct{ node *Node }

func (g gate) Append(ctx context.Context, e input.Event) (repeat bool, err error) {
	// An event with no start would be folded under an older release's rules. That is one that arrived
	// while the node was starting.
	if !g.node.started.Load() || e.Settings.Started.IsZero() && e.Origin != input.FromMapping {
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
	if n.started.Load() {
		return nil
	}
	if fault := n.outboxFault.Load(); fault != nil {
		return fmt.Errorf("the destinations are not in place: %w", *fault)
	}
	return errStarting
}

// AwaitReady waits until Ready returns nil.
func (n *Node) AwaitReady(ctx context.Context, limit time.Duration) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(10 * time.Millisecond) {
		if err := n.Ready(ctx); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
