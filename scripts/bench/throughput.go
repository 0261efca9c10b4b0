package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func (b *bench) usual() workload { return workload{seed: 1, charges: b.charges, repeatPercent: 5} }

func (b *bench) throughput(ctx context.Context) error { return b.race(ctx, b.usual(), false) }

func (b *bench) cluster(ctx context.Context) error { return b.race(ctx, b.usual(), true) }

func (b *bench) repeats(ctx context.Context) error {
	return b.race(ctx, workload{seed: 1, charges: max(1, b.charges/5), repeatPercent: 90}, false)
}

func (b *bench) large(ctx context.Context) error {
	w := b.usual()
	w.bodyBytes = 4000
	return b.race(ctx, w, false)
}

// race gives the same deliveries to paystate, the baseline and the ceiling in turn, round after round.
func (b *bench) race(ctx context.Context, w workload, clustered bool) error {
	deliveries := w.deliveries()
	var ours, baseline, ceiling, ratios []float64
	paystate := func(nodes []*rig.Node) error {
		rate, err := feed(ctx, deliveries, nodes...)
		if err != nil {
			return err
		}
		ours = append(ours, rate)
		return checkBooks(ctx, w.charges, nodes...)
	}
	rival := func(rates *[]float64) func(string) error {
		return func(address string) error {
			_, began, err := load{addresses: []string{address}, connections: connections}.sendAccepted(ctx, deliveries)
			*rates = append(*rates, float64(len(deliveries))/time.Since(began).Seconds())
			return err
		}
	}
	for round := range b.rounds {
		var err error
		if clustered {
			err = b.withCluster(ctx, paystate)
		} else {
			err = b.withNode(ctx, "", func(n *rig.Node) error { return paystate([]*rig.Node{n}) })
		}
		if err == nil {
			err = errors.Join(b.withBaseline(ctx, w.charges, rival(&baseline)), b.withRival(ctx, "", rival(&ceiling)))
		}
		if err != nil {
			return err
		}
		ratios = append(ratios, ours[round]/baseline[round])
		fmt.Printf("  round %d: paystate %.0f/s, baseline %.0f/s, ceiling %.0f/s\n", round+1, ours[round], baseline[round], ceiling[round])
	}
	fmt.Printf("  median:  paystate %.0f/s, baseline %.0f/s, ceiling %.0f/s: %.2fx the baseline, over %d deliveries\n",
		median(ours), median(baseline), median(ceiling), median(ratios), len(deliveries))
	return nil
}

func (b *bench) profile(ctx context.Context) error {
	return b.withNode(ctx, "", func(n *rig.Node) error {
		n.Command = append(n.Command, "--cpu-profile", "cpu.pprof")
		if err := errors.Join(n.Stop(), n.Start(ctx)); err != nil {
			return err
		}
		_, err := feed(ctx, b.usual().deliveries(), n)
		return errors.Join(err, n.Stop())
	})
}
