package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func (b *bench) rebuild(ctx context.Context) error {
	w := b.usual()
	w.charges *= 5
	return b.withNode(ctx, rig.Sources, func(n *rig.Node) error {
		fed, err := feed(ctx, w.deliveries(), n)
		if err != nil {
			return err
		}
		// A repeat is never stored, so all three rates count events.
		events := float64(w.charges * len(lifeOfACharge))
		live := fed.rate * float64(100-w.repeatPercent) / 100
		fmt.Printf("  live: %.0f events/s over %d charges\n", live, w.charges)
		for _, command := range []string{"replay", "verify"} {
			var rates []float64
			for range b.rounds {
				took, err := timeCommand(ctx, n, command)
				if err != nil {
					return err
				}
				rates = append(rates, events/took.Seconds())
			}
			fmt.Printf("  %s: %.0f events/s, %.2fx the live rate\n", command, median(rates), median(rates)/live)
		}
		peak, err := peakMemory(&n.Process)
		if err := errors.Join(err, checkBooks(ctx, w.charges, n), n.Stop()); err != nil {
			return err
		}
		fmt.Printf("  peak memory: %d MiB\n", peak)
		return reportDisk(n, w.charges)
	})
}

func reportDisk(n *rig.Node, charges int) error {
	streams := filepath.Join(n.DataDir(), "nats", "jetstream", "*", "streams")
	for _, part := range [][2]string{
		{"EVENTS", filepath.Join(streams, "paystate_events")}, {"JOURNAL", filepath.Join(streams, "paystate_journal")},
		{"ARCHIVE", filepath.Join(streams, "paystate_archive")}, {"the view", filepath.Join(n.DataDir(), "view")},
	} {
		dirs, _ := filepath.Glob(part[1])           // a bad pattern finds nothing
		if len(dirs) == 0 && part[0] == "ARCHIVE" { // the binary of -paystate may have none
			continue
		}
		if len(dirs) != 1 {
			return fmt.Errorf("%s is not at %s", part[0], part[1])
		}
		size, err := diskBytes(dirs[0])
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %d bytes per charge\n", part[0], size/int64(charges))
	}
	return nil
}
