package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

// earlier is the same benchmark of the released binary.
func (b *bench) earlier() (*bench, error) {
	if b.released == "" {
		return nil, errors.New("-released must name an earlier release's binary")
	}
	earlier := *b
	earlier.binaries.Paystate = b.released
	return &earlier, nil
}

func (b *bench) release(ctx context.Context) error {
	earlier, err := b.earlier()
	if err != nil {
		return err
	}
	w, sides := b.usual(), [2]*bench{b, earlier}
	deliveries := w.deliveries()
	var speeds [2][]speed
	var ratios []float64
	for round := range b.rounds {
		for _, side := range [2]int{round % 2, 1 - round%2} {
			err := sides[side].withNode(ctx, rig.Sources, func(n *rig.Node) error {
				s, err := feed(ctx, deliveries, n)
				speeds[side] = append(speeds[side], s)
				return errors.Join(err, checkBooks(ctx, w.charges, n))
			})
			if err != nil {
				return err
			}
		}
		ratios = append(ratios, speeds[0][round].rate/speeds[1][round].rate)
		fmt.Printf("  round %d: paystate %s, the release %s\n", round+1, speeds[0][round], speeds[1][round])
	}
	fmt.Printf("  median:  paystate %s, the release %s: %.2fx\n", medianSpeed(speeds[0]), medianSpeed(speeds[1]), median(ratios))
	return nil
}

func (b *bench) upgrade(ctx context.Context) error {
	earlier, err := b.earlier()
	if err != nil {
		return err
	}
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
