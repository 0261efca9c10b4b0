package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// overloadConnections keep far more in flight than a node admits.
const overloadConnections = 8192

// overload has every delivery fall due at ten times the rate that the node was just seen to manage.
func (b *bench) overload(ctx context.Context) error {
	return b.withNode(ctx, rig.Sources, func(n *rig.Node) error {
		capacity, err := feed(ctx, b.usual().deliveries(), n)
		if err != nil {
			return err
		}
		deliveries := workload{seed: 2, charges: 5 * b.charges}.deliveries()
		answers, began, err := load{[]string{n.Listen}, overloadConnections, int(10 * capacity.rate)}.send(ctx, deliveries)
		took := time.Since(began)
		if err != nil {
			return err
		}
		if err := n.Settle(ctx); err != nil {
			return err
		}
		peak, err := peakMemory(&n.Process)
		if err != nil {
			return err
		}
		events, err := rig.List[view.Event](ctx, n, "/v1/events")
		if err != nil {
			return err
		}
		folded, statuses, lost := map[string]bool{}, map[int]int{}, 0
		for _, e := range events {
			folded[e.ID] = true
		}
		for i, a := range answers {
			statuses[a.status]++
			if a.status == http.StatusOK && !folded[deliveries[i].eventID] {
				lost++
			}
		}
		fmt.Printf("  %d deliveries due at %.0f/s on %d connections were answered at %.0f/s\n",
			len(answers), 10*capacity.rate, overloadConnections, float64(len(answers))/took.Seconds())
		fmt.Printf("  200: %d, 503: %d, lost after a 200: %d; peak memory %d MiB\n", statuses[http.StatusOK],
			statuses[http.StatusServiceUnavailable], lost, peak)
		if lost > 0 || statuses[http.StatusOK]+statuses[http.StatusServiceUnavailable] != len(answers) {
			return fmt.Errorf("%d deliveries were lost, and the answers were %v", lost, statuses)
		}
		return nil
	})
}
