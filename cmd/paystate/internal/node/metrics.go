package node

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
)

// metrics counts deliveries, and reads the rest from the status at each scrape. No label holds a sender's text.
type metrics struct {
	node     *Node
	registry *prometheus.Registry
	took     prometheus.Histogram
	parts    parts
	webhooks webhookStats
}

func newMetrics(n *Node) *metrics {
	m := &metrics{node: n, registry: prometheus.NewRegistry(), webhooks: webhookStats{sources: map[string]*sourceStats{}}}
	m.took = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "paystate_webhook_duration_seconds", Help: "Time to the 200.", Buckets: prometheus.ExponentialBuckets(0.0005, 2, 15),
	})
	m.registry.MustRegister(m, m.took, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Metrics serves Prometheus.
func (n *Node) Metrics() http.Handler {
	return promhttp.HandlerFor(n.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (m *metrics) observe(source string, result ingest.Result, took time.Duration) {
	if accepted(result) {
		m.took.Observe(took.Seconds())
	}
	m.webhooks.count(source, result)
}

// Describe sends nothing, since describing by collecting would ask NATS before it is there.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

// sample writes one scrape.
type sample chan<- prometheus.Metric

func newMetric(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("paystate_"+name, help, nil, labels), kind, value)
}

func (out sample) gauge(name, help string, value float64, labels prometheus.Labels) {
	out <- newMetric(prometheus.GaugeValue, name, help, value, labels)
}

func (out sample) counter(name, help string, value int64, labels prometheus.Labels) {
	out <- newMetric(prometheus.CounterValue, name, help, float64(value), labels)
}

func (out sample) flag(name, help string, on bool, labels prometheus.Labels) {
	value := 0.0
	if on {
		value = 1
	}
	out.gauge(name, help, value, labels)
}

func (m *metrics) Collect(metrics chan<- prometheus.Metric) {
	out, s := sample(metrics), m.node.Status(context.Background())
	m.collectDeliveries(out)
	for _, metric := range s.samples {
		out <- metric
	}
	out.flag("build_info", "The running version.", true, prometheus.Labels{"version": s.Version})
	out.flag("healthy", "The status lists no problem.", s.Healthy, nil)
	out.flag("ready", "A webhook can be stored.", s.Ready, nil)
	out.flag("projecting", "This node folds events.", s.Projection.Here, nil)
	out.flag("projection_halted", "Projection has stopped until somebody acts.", s.Projection.Halted != "", nil)
	out.flag("sync_confirmed", "NATS is known to sync every write.", s.NATS.SyncConfirmed, nil)
	out.gauge("store_bytes", "Bytes that the streams use.", float64(s.NATS.BytesUsed), nil)
	if s.NATS.BytesLimit > 0 {
		out.gauge("store_limit_bytes", "Bytes that the streams may use.", float64(s.NATS.BytesLimit), nil)
	}
	if s.Pending != nil {
		out.gauge("pending_events", "Events stored but not yet in this node's view.", float64(*s.Pending), nil)
		out.gauge("lag_seconds", "How long the oldest pending event has waited.", float64(s.LagMillis)/1000, nil)
	}
	for _, d := range s.Destinations {
		out.destination(d)
	}
	// A view that cannot be read would report zeros, which look like a counter's reset.
	if s.Projection.Readable {
		out.gauge("open_reviews", "Reviews that wait for a person.", float64(s.OpenReviews), nil)
		for _, source := range s.Sources {
			out.source(source)
		}
	}
}

func (m *metrics) collectDeliveries(out sample) {
	for source, byResult := range m.webhooks.counts() {
		for result, n := range byResult {
			out.counter("webhooks_total", "Webhook deliveries to this node.", n, prometheus.Labels{"source": source, "result": string(result)})
		}
	}
}

func (out sample) source(s SourceStatus) {
	labels := prometheus.Labels{"source": s.Name}
	var lastAccepted int64
	if s.LastAcceptedAt != nil {
		lastAccepted = s.LastAcceptedAt.Unix()
	}
	out.gauge("last_accepted_timestamp_seconds", "When any node last stored a webhook, or 0.", float64(lastAccepted), labels)
	out.flag("source_refusing", "A whole POST to the source was refused, and no node has seen it work since.", s.Health == Refusing, labels)
	out.counter("reconciliation_fixes_total", "Lookups and backfilled events that told something new, in the whole cluster.", s.Fixes, labels)
	for _, outcome := range input.Outcomes() {
		out.gauge("events", "Events in the whole cluster, by what became of them.", float64(s.Outcomes[outcome]), prometheus.Labels{
			"source": s.Name, "outcome": string(outcome),
		})
	}
	if r := s.Reconciliation; r != nil {
		out.counter("lookups_total", "Lookups in the whole cluster.", r.Lookups, labels)
		out.counter("lookup_failures_total", "Those that failed.", r.Failures, labels)
		out.counter("lookups_not_found_total", "Those of objects that the provider does not know.", r.NotFound, labels)
		out.flag("reconciliation_failing", "The latest lookup failed, or the latest listing of transactions.", r.Failing, labels)
		if !r.TransactionsUntil.IsZero() {
			const help = "The time up to which the provider's transactions have been listed."
			out.gauge("transactions_until_timestamp_seconds", help, float64(r.TransactionsUntil.Unix()), labels)
		}
		out.gauge("reconciliation_open", "Charges that are being polled.", float64(r.Open), labels)
		out.gauge("reconciliation_given_up", "Charges that are no longer asked about.", float64(r.GivenUp), labels)
	}
}
