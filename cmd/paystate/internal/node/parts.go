package node

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// PartStatus is one line of the status, about a job or another optional part of a node.
type PartStatus struct {
	Name string `json:"name"`
	Text string `json:"text" doc:"How it stands, in plain words."`
}

// Report takes what a part has to say. Metric names get the prefix paystate_, and labels may be nil.
type Report struct{ status *Status }

// Line adds a line to the status.
func (r Report) Line(name, format string, args ...any) {
	r.status.Parts = append(r.status.Parts, PartStatus{Name: name, Text: fmt.Sprintf(format, args...)})
}

// Problem makes the node unwell.
func (r Report) Problem(format string, args ...any) { r.status.problem(format, args...) }

// Warn notes what deserves a look but stops nothing.
func (r Report) Warn(format string, args ...any) { r.status.warn(format, args...) }

// Gauge adds a metric that can go up and down.
func (r Report) Gauge(name, help string, value float64, labels prometheus.Labels) {
	r.status.samples = append(r.status.samples, newMetric(prometheus.GaugeValue, name, help, value, labels))
}

// Counter adds a metric that only grows.
func (r Report) Counter(name, help string, value int64, labels prometheus.Labels) {
	r.status.samples = append(r.status.samples, newMetric(prometheus.CounterValue, name, help, float64(value), labels))
}

// AddPart has report called for every status and every scrape, possibly by several at once and before NATS answers.
// It must return when ctx ends.
func (n *Node) AddPart(report func(ctx context.Context, r Report)) {
	n.metrics.parts.mu.Lock()
	defer n.metrics.parts.mu.Unlock()
	n.metrics.parts.reports = append(n.metrics.parts.reports, report)
}

type parts struct {
	mu      sync.Mutex
	reports []func(context.Context, Report)
}

func (p *parts) report(ctx context.Context, s *Status) {
	p.mu.Lock()
	reports := slices.Clone(p.reports)
	p.mu.Unlock()
	for _, report := range reports {
		report(ctx, Report{s})
	}
}
