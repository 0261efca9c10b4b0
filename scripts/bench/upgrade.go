package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func (b *bench) upgrade(ctx context.Context) error {
	if b.released == "" {
		return errors.New("-released must name an earlier release's binary")
	}
	earlier := *b
	earlier.binaries.Paystate = b.released
	w := b.usual()
	w.charges = b.history
	return earlier.withNode(ctx, rig.Sources+fmt.Sprintf("nats: {duplicate_window: %s}", growthWindow), func(n *rig.Node) error {
		_, err := feed(ctx, w.deliveries(), n)
		if err := errors.Join(err, n.Stop()); err != nil {
			return err
		}
		n.Command[0] = b.binaries.Paystate
		report := func(what string, took time.Duration, err error) error {
			peak, peakErr := peakMemory(&n.Process)
			fmt.Printf("  %s of %d charges: %.0f s, peak memory so far %d MiB\n", what, w.charges, took.Seconds(), peak)
			return errors.Join(err, peakErr)
		}
		began := time.Now()
		if err := n.Launch(); err != nil {
			return err
		}
		err = rig.Until(ctx, 2*time.Hour, func() error { return upgraded(ctx, n) })
		if err := report("upgrade", time.Since(began), err); err != nil {
			return err
		}
		took, err := timeCommand(ctx, n, "replay", "--repair", "--no-fulfill", "--yes")
		if err := report("repair", took, err); err != nil {
			return err
		}
		took, err = timeCommand(ctx, n, "verify")
		return errors.Join(report("verify", took, err), checkBooks(ctx, w.charges, n))
	})
}

// upgraded is nil once the node answers about orders, which it does last.
func upgraded(ctx context.Context, n *rig.Node) error {
	status, _, err := n.Call(ctx, http.MethodGet, "/v1/orders?limit=1", nil)
	if err != nil || status != http.StatusOK {
		return errors.Join(err, fmt.Errorf("/v1/orders answers %d", status))
	}
	return n.Settle(ctx)
}
