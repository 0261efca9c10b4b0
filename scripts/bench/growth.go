package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// growthWindow is shorter than the default, so that the ids of a history that was loaded in minutes leave it.
	growthWindow = 30 * time.Second
	// growthStretch charges are generated at a time.
	growthStretch = 50_000
	// tieOutCharges end each history, and are all that the tie-out's period holds.
	tieOutCharges = 1000
	readsPerRoute = 50
)

// growthRoutes have {id} replaced by the random part of the ids of a charge from anywhere in the history.
var growthRoutes = []string{
	"/v1/charges/klappay/ch_{id}", "/v1/orders/order_{id}", "/v1/events?object_id=ch_{id}", "/v1/ledger?object_id=ch_{id}",
	"/v1/search?q=ORDER-{id}", "/v1/charges", "/v1/charges?status=pending", "/v1/orders?status=paid", "/v1/charges?min_amount=10",
	"/v1/charges?min_amount=100", "/v1/events?outcome=unreadable", "/v1/ledger?source=klappay", "/v1/facts?type=order.fulfill",
	"/v1/reviews", "/v1/balances", "/v1/status", "/v1/tie-out?source=klappay&from=2026-12-01T00:00:00Z&to=2026-12-10T00:00:00Z",
}

// grower is a node whose history only grows.
type grower struct {
	node    *rig.Node
	charges int
	seed    uint64
	sample  []string // of charge ids
}

func (g *grower) add(ctx context.Context, w workload) (speed, error) {
	g.seed, g.charges = g.seed+1, g.charges+w.charges
	w.seed, w.repeatPercent = g.seed, 5
	deliveries := w.deliveries()
	for i := 0; i < len(deliveries); i += 100 {
		g.sample = append(g.sample, deliveries[i].chargeID)
	}
	return feed(ctx, deliveries, g.node)
}

func (g *grower) growTo(ctx context.Context, charges int) error {
	for g.charges < charges {
		s, err := g.add(ctx, workload{charges: min(growthStretch, charges-g.charges)})
		if err != nil {
			return err
		}
		fmt.Printf("  %d charges, the last at %s\n", g.charges, s)
	}
	_, err := g.add(ctx, workload{charges: tieOutCharges, toTieOut: true})
	return err
}

func (b *bench) growth(ctx context.Context) error {
	settings := rig.Sources + fmt.Sprintf("nats: {duplicate_window: %s}", growthWindow)
	return b.withNode(ctx, settings, func(smallNode *rig.Node) error {
		return b.withNode(ctx, settings, func(largeNode *rig.Node) error {
			small, large := &grower{node: smallNode}, &grower{node: largeNode}
			if err := errors.Join(large.growTo(ctx, b.history), small.growTo(ctx, b.history/10)); err != nil {
				return err
			}
			fmt.Printf("  %-36s %10d %10d charges\n", "", small.charges, large.charges)
			if err := b.compareSizes(ctx, [2]*grower{small, large}); err != nil {
				return err
			}
			return large.maintain(ctx)
		})
	})
}

// compareSizes has the two nodes take turns at every measure, so that the host's drift cancels.
func (b *bench) compareSizes(ctx context.Context, growers [2]*grower) (err error) {
	compare := func(name, unit string, times int, measure func(*grower) (float64, error)) {
		var values [2][]float64
		for turn := 0; err == nil && turn < 2*times; turn++ {
			var value float64
			side := (turn + turn/2) % 2 // each goes first in every other pair
			value, err = measure(growers[side])
			values[side] = append(values[side], value)
		}
		if err == nil {
			small, large := median(values[0]), median(values[1])
			fmt.Printf("  %-36s %10.2f %10.2f %-4s %.2fx\n", name, small, large, unit, large/small)
		}
	}
	compare("throughput", "/s", b.rounds, func(g *grower) (float64, error) {
		// A node that rests works through its backlog of email addresses, which would slow the other.
		for _, other := range growers {
			if other != g {
				other.node.Pause()
				defer other.node.Signal(syscall.SIGCONT)
			}
		}
		s, err := g.add(ctx, workload{charges: b.charges})
		fmt.Printf("    at %d charges: %s\n", g.charges, s)
		return s.rate, errors.Join(err, checkBooks(ctx, g.charges, g.node))
	})
	compare("peak memory", "MiB", 1, func(g *grower) (float64, error) {
		peak, err := peakMemory(&g.node.Process)
		return float64(peak), err
	})
	for _, route := range growthRoutes {
		compare(route, "ms", readsPerRoute, func(g *grower) (float64, error) {
			id, began := strings.TrimPrefix(g.sample[rand.N(len(g.sample))], "ch_"), time.Now()
			_, err := rig.Get[struct{}](ctx, g.node, strings.ReplaceAll(route, "{id}", id))
			return time.Since(began).Seconds() * 1000, err
		})
	}
	compare("restart", "ms", b.rounds, func(g *grower) (float64, error) {
		err, began := g.node.Stop(), time.Now()
		err = errors.Join(err, g.node.Start(ctx), g.node.Settle(ctx))
		return time.Since(began).Seconds() * 1000, err
	})
	return err
}

// maintain follows a restart, so the peaks are those of the two commands.
func (g *grower) maintain(ctx context.Context) error {
	for _, command := range []string{"replay", "verify"} {
		took, err := timeCommand(ctx, g.node, command)
		peak, memoryErr := peakMemory(&g.node.Process)
		if err := errors.Join(err, memoryErr); err != nil {
			return err
		}
		fmt.Printf("  %s of %d charges: %.0f s, peak memory %d MiB\n", command, g.charges, took.Seconds(), peak)
	}
	return errors.Join(g.node.Stop(), reportDisk(g.node, g.charges))
}
