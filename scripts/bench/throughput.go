package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func (b *bench) usual() workload { return workload{seed: 1, charges: b.charges, repeatPercent: 5} }

func (b *bench) throughput(ctx context.Context) error {
	return b.race(ctx, b.usual(), b.onNode(rig.Sources))
}

func (b *bench) plain(ctx context.Context) error {
	return b.race(ctx, b.usual(), b.onNode(withoutOrders))
}

func (b *bench) cluster(ctx context.Context) error { return b.race(ctx, b.usual(), b.withCluster) }

func (b *bench) repeats(ctx context.Context) error {
	return b.race(ctx, workload{seed: 1, charges: max(1, b.charges/5), repeatPercent: 90}, b.onNode(rig.Sources))
}

func (b *bench) large(ctx context.Context) error {
	w := b.usual()
	w.bodyBytes = 4000
	return b.race(ctx, w, b.onNode(rig.Sources))
}

// deployment runs work on new nodes.
type deployment func(ctx context.Context, work func([]*rig.Node) error) error

func (b *bench) onNode(settings string) deployment {
	return func(ctx context.Context, work func([]*rig.Node) error) error {
		return b.withNode(ctx, settings, func(n *rig.Node) error { return work([]*rig.Node{n}) })
	}
}

// race gives the same deliveries to paystate, the baseline and the ceiling in turn, round after round.
func (b *bench) race(ctx context.Context, w workload, deploy deployment) error {
	deliveries := w.deliveries()
	var ours, baseline, ceiling []speed
	var ratios []float64
	rival := func(speeds *[]speed) func(string) error {
		return func(address string) error {
			s, err := speedOf(len(deliveries), func() error {
				_, _, err := load{addresses: []string{address}, connections: connections}.sendAccepted(ctx, deliveries)
				return err
			})
			*speeds = append(*speeds, s)
			return err
		}
	}
	for round := range b.rounds {
		turns := []func() error{
			func() error {
				return deploy(ctx, func(nodes []*rig.Node) error {
					s, err := feed(ctx, deliveries, nodes...)
					if err != nil {
						return err
					}
					ours = append(ours, s)
					return checkBooks(ctx, w.charges, nodes...)
				})
			},
			func() error { return b.withBaseline(ctx, w.charges, rival(&baseline)) },
		}
		if round%2 == 1 { // whoever goes second inherits the other's disk and caches
			slices.Reverse(turns)
		}
		if err := errors.Join(turns[0](), turns[1](), b.withRival(ctx, "", rival(&ceiling))); err != nil {
			return err
		}
		ratios = append(ratios, ours[round].rate/baseline[round].rate)
		fmt.Printf("  round %d: paystate %s, baseline %s, ceiling %s\n", round+1, ours[round], baseline[round], ceiling[round])
	}
	fmt.Printf("  median:  paystate %s, baseline %s, ceiling %s: %.2fx the baseline, over %d deliveries\n",
		medianSpeed(ours), medianSpeed(baseline), medianSpeed(ceiling), median(ratios), len(deliveries))
	return nil
}

func (b *bench) profile(ctx context.Context) error {
	return b.withNode(ctx, rig.Sources, func(n *rig.Node) error {
		n.Command = append(n.Command, "--cpu-profile", "cpu.pprof")
		if err := errors.Join(n.Stop(), n.Start(ctx)); err != nil {
			return err
		}
		_, err := feed(ctx, b.usual().deliveries(), n)
		return errors.Join(err, n.Stop())
	})
}
