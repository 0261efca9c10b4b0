// Package status works out how a node stands, as problems and warnings for people and as metrics for Prometheus.
package status

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/build"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

// natsTimeout bounds all that one status asks of NATS.
const natsTimeout = 4 * time.Second

// Options are the parts of a node that a Monitor looks at.
type Options struct {
	Node      string
	Log       *slog.Logger
	Store     *store.Store
	Projector *projection.Projector
	View      *view.View
	Outbox    *outbox.Outbox
	// Config and Reconciler give the ones in force.
	Config     func() *config.Config
	Reconciler func() *reconcile.Reconciler
	// Ready returns nil if a webhook can be stored.
	Ready func(context.Context) error
}

// Check adds to a status. It runs for every status and every scrape, possibly several times at once and before NATS
// answers. It must return when ctx ends.
type Check func(ctx context.Context, r Report)

// Monitor watches one node.
type Monitor struct {
	node     Options
	webhooks webhookStats
	registry *prometheus.Registry
	took     prometheus.Histogram
	// syncDoubt is the result of last asking whether NATS syncs every write.
	syncDoubt atomic.Pointer[error]

	mu     sync.Mutex
	checks []Check
}

// New makes a monitor, which must then Run.
func New(o Options) *Monitor {
	m := &Monitor{node: o, webhooks: webhookStats{sources: map[string]*sourceStats{}}}
	m.registerMetrics()
	return m
}

// Add has a check run for every later status.
func (m *Monitor) Add(check Check) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.checks = append(m.checks, check)
}

// Run does the checks that are too slow for a request, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { m.watchSync(ctx) })
	running.Go(func() { m.shareWebhookStats(ctx) })
	running.Wait()
}

// Status always answers. What it cannot find out is a problem.
func (m *Monitor) Status(ctx context.Context) Status {
	s := Status{
		Node: m.node.Node, Version: build.Version(),
		Problems: []string{}, Warnings: []string{}, Parts: []PartStatus{}, HeldOrders: map[domain.Hold]int64{},
	}
	natsCtx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	m.storeStatus(natsCtx, &s)
	m.diskStatus(&s)
	m.clockStatus(&s)
	m.projectionStatus(natsCtx, &s)
	reconciling, err := m.node.Reconciler().Status(natsCtx)
	if err != nil && s.Ready {
		s.warn("Reconciliation's status cannot be read: %s", err)
	}
	m.destinationStatus(natsCtx, &s)
	m.sourceStatus(ctx, &s, reconciling)

	m.mu.Lock()
	checks := slices.Clone(m.checks)
	m.mu.Unlock()
	for _, check := range checks {
		check(natsCtx, Report{&s})
	}
	s.Healthy = len(s.Problems) == 0
	return s
}
