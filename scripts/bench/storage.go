package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func (b *bench) expiry(ctx context.Context) error {
	return b.withNode(ctx, rig.Sources, func(n *rig.Node) error {
		if _, err := feed(ctx, checkouts(b.charges), n); err != nil {
			return err
		}
		if err := n.Stop(); err != nil {
			return err
		}
		fmt.Println("  with bodies:")
		if err := reportDisk(n, b.charges); err != nil {
			return err
		}
		blocks, err := diskBytes(filepath.Join(n.DataDir(), "nats", "jetstream", "paystate", "streams", "paystate_events"))
		if err != nil {
			return err
		}
		if err := errors.Join(n.Configure(rig.Sources+"retention: {bodies: 1s}"), n.Start(ctx)); err != nil {
			return err
		}
		began, events := time.Now(), b.charges*len(checkoutEvents)
		err = rig.Until(ctx, time.Hour, func() error {
			if status, _, _ := n.Call(ctx, http.MethodGet, fmt.Sprintf("/v1/events/%d/body", events), nil); status != http.StatusGone {
				return errors.New("the last body is still there")
			}
			return nil
		})
		written, countErr := bytesWritten(&n.Process)
		fmt.Printf("  expired, at %.0f events/s, writing %.1f MB for %.1f MB of blocks:\n",
			float64(events)/time.Since(began).Seconds(), float64(written)/1e6, float64(blocks)/1e6)
		_, verifyErr := timeCommand(ctx, n, "verify")
		return errors.Join(err, countErr, verifyErr, n.Stop(), reportDisk(n, b.charges))
	})
}

func (b *bench) restore(ctx context.Context) error {
	return b.withNode(ctx, rig.Sources, func(n *rig.Node) error {
		w := b.usual()
		if _, err := feed(ctx, w.deliveries(), n); err != nil {
			return err
		}
		for round := range b.rounds {
			file := filepath.Join(n.Dir, fmt.Sprint(round, ".zip"))
			backup, err := timeCommand(ctx, n, "backup", file)
			if err := errors.Join(err, n.Stop(), os.RemoveAll(filepath.Join(n.DataDir(), "nats"))); err != nil {
				return err
			}
			restore, err := timeCommand(ctx, n, "restore", file)
			if err := errors.Join(err, n.Start(ctx), n.Settle(ctx)); err != nil {
				return err
			}
			fmt.Printf("  %d events: backup %.1f s, restore %.1f s\n", w.charges*len(lifeOfACharge), backup.Seconds(), restore.Seconds())
		}
		return checkBooks(ctx, w.charges, n)
	})
}

func timeCommand(ctx context.Context, n *rig.Node, args ...string) (time.Duration, error) {
	began := time.Now()
	output, status, err := n.Run(ctx, args...)
	if status != 0 {
		err = errors.Join(err, fmt.Errorf("%s failed: %s", args[0], output))
	}
	return time.Since(began), err
}
