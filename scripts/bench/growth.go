package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// growthWindow is shorter than the default, so that waiting for it to pass does not take ten minutes.
	growthWindow = 30 * time.Second
	// growthStretch charges are generated at a time.
	growthStretch = 50_000
	readsPerRoute = 300
)

// growthRoutes have {charge} and {order} replaced by those of a charge from anywhere in the history.
var growthRoutes = []string{
	"/v1/charges/klappay/{charge}", "/v1/orders/{order}", "/v1/events?object_id={charge}", "/v1/ledger?object_id={charge}",
	"/v1/charges", "/v1/charges?status=pending", "/v1/events?outcome=unreadable", "/v1/ledger?source=klappay", "/v1/facts?type=charge.fulfill",
	"/v1/reviews", "/v1/balances", "/v1/status",
}

// grower is a node whose history only grows.
type grower struct {
	node    *rig.Node
	charges int
	seed    uint64
	sample  []string // of charge ids
}

func (g *grower) add(ctx context.Context, charges int) (rate float64, err error) {
	g.seed, g.charges = g.seed+1, g.charges+charges
	deliveries := workload{seed: g.seed, charges: charges, repeatPercent: 5}.deliveries()
	for i := 0; i < len(deliveries); i += 100 {
		g.sample = append(g.sample, deliveries[i].chargeID)
	}
	return feed(ctx, deliveries, g.node)
}

// figure is one line of the comparison.
type figure struct {
	name, unit string
	value      float64
}

func (b *bench) growth(ctx context.Context) error {
	return b.withNode(ctx, fmt.Sprintf("nats: {duplicate_window: %s}", growthWindow), func(n *rig.Node) error {
		g := &grower{node: n}
		small, err := b.measureAt(ctx, g, b.history/10)
		if err != nil {
			return err
		}
		large, err := b.measureAt(ctx, g, b.history)
		if err != nil {
			return err
		}
		fmt.Printf("  %-34s %10d %10d charges\n", "", b.history/10, b.history)
		for i, f := range small {
			fmt.Printf("  %-34s %10.2f %10.2f %-4s %.2fx\n", f.name, f.value, large[i].value, f.unit, large[i].value/f.value)
		}
		if err := n.Stop(); err != nil {
			return err
		}
		return reportDisk(n, g.charges)
	})
}

func (b *bench) measureAt(ctx context.Context, g *grower, charges int) (figures []figure, err error) {
	for g.charges < charges {
		rate, err := g.add(ctx, min(growthStretch, charges-g.charges))
		if err != nil {
			return nil, err
		}
		fmt.Printf("  %d charges, the last at %.0f deliveries/s\n", g.charges, rate)
	}
	rates := make([]float64, b.rounds)
	for i := range rates {
		if rates[i], err = g.add(ctx, b.charges); err != nil {
			return nil, err
		}
	}
	figures = append(figures, figure{"throughput", "/s", median(rates)})

	select {
	case <-time.After(2 * growthWindow):
	case <-ctx.Done():
	}
	resident, peak, err := memory(&g.node.Process)
	if err = errors.Join(err, checkBooks(ctx, g.charges, g.node)); err != nil {
		return nil, err
	}
	figures = append(figures, figure{"memory after the window", "MiB", float64(resident)}, figure{"memory at its peak", "MiB", float64(peak)})
	for _, route := range growthRoutes {
		took, err := g.timeReads(ctx, route)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{route, "ms", took.Seconds() * 1000})
	}
	restarts := make([]time.Duration, b.rounds)
	for i := range restarts {
		if err := g.node.Stop(); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := errors.Join(g.node.Start(ctx), g.node.Settle(ctx)); err != nil {
			return nil, err
		}
		restarts[i] = time.Since(began)
	}
	return append(figures, figure{"restart", "ms", median(restarts).Seconds() * 1000}), nil
}

func (g *grower) timeReads(ctx context.Context, route string) (time.Duration, error) {
	times := make([]time.Duration, readsPerRoute)
	for i := range times {
		id := g.sample[rand.N(len(g.sample))]
		path := strings.NewReplacer("{charge}", id, "{order}", "order_"+strings.TrimPrefix(id, "ch_")).Replace(route)
		began := time.Now()
		if _, err := rig.Get[struct{}](ctx, g.node, path); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return median(times), nil
}
