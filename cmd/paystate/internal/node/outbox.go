package node

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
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
