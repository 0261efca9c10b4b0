package status

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/paystate/paystate/domain/input"
)

func (m *Monitor) registerMetrics() {
	m.registry = prometheus.NewRegistry()
	m.took = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "paystate_webhook_duration_seconds", Help: "Time to the 200.", Buckets: prometheus.ExponentialBuckets(0.0005, 2, 15),
	})
	m.registry.MustRegister(collector{m}, m.took, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

// Metrics serves Prometheus.
func (m *Monitor) Metrics() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// collector reads the metrics from the status at each scrape. No label holds a sender's text.
type collector struct{ monitor *Monitor }

// Describe sends nothing, since describing by collecting would ask NATS before it is there.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	s := c.monitor.Status(context.Background())
	c.monitor.countDeliveries(Report{&s})
	Report{&s}.node(s)
	for _, metric := range s.samples {
		metrics <- metric
	}
}

func (r Report) node(s Status) {
	r.Flag("build_info", "The running version.", true, prometheus.Labels{"version": s.Version})
	r.Flag("healthy", "The status lists no problem.", s.Healthy, nil)
	r.Flag("ready", "A webhook can be stored.", s.Ready, nil)
	r.Flag("projecting", "This node folds events.", s.Projection.Here, nil)
	r.Flag("projection_halted", "Projection has stopped until somebody acts.", s.Projection.Halted != "", nil)
	r.Flag("sync_confirmed", "NATS is known to sync every write.", s.NATS.SyncConfirmed, nil)
	r.Gauge("store_bytes", "Bytes that the streams use.", float64(s.NATS.BytesUsed), nil)
	if s.NATS.BytesLimit > 0 {
		r.Gauge("store_limit_bytes", "Bytes that the streams may use.", float64(s.NATS.BytesLimit), nil)
	}
	if s.Pending != nil {
		r.Gauge("pending_events", "Events stored but not yet in this node's view.", float64(*s.Pending), nil)
		r.Gauge("lag_seconds", "How long the oldest pending event has waited.", float64(s.LagMillis)/1000, nil)
	}
	// A view that cannot be read would report zeros, which look like a counter's reset.
	if s.Projection.Readable {
		r.Gauge("open_reviews", "Reviews that wait for a person.", float64(s.OpenReviews), nil)
		for _, source := range s.Sources {
			r.source(source)
		}
	}
}

func (m *Monitor) countDeliveries(r Report) {
	for source, byResult := range m.webhooks.counts() {
		for result, n := range byResult {
			r.counter("webhooks_total", "Webhook deliveries to this node.", n, prometheus.Labels{"source": source, "result": string(result)})
		}
	}
}

func (r Report) source(s SourceStatus) {
	labels := prometheus.Labels{"source": s.Name}
	var lastAccepted int64
	if s.LastAcceptedAt != nil {
		lastAccepted = s.LastAcceptedAt.Unix()
	}
	r.Gauge("last_accepted_timestamp_seconds", "When any node last stored a webhook, or 0.", float64(lastAccepted), labels)
	r.Flag("source_refusing", "A whole POST to the source was refused, and no node has seen it work since.", s.Health == Refusing, labels)
	r.counter("reconciliation_fixes_total", "Lookups and backfilled events that told something new, in the whole cluster.", s.Fixes, labels)
	r.Gauge("unreferenced_payments", "Live payments that ship nothing, since they have no order reference.", float64(s.Unreferenced), labels)
	r.Gauge("guessed_purchases", "Payments that were taken for a new purchase under a loose reference.", float64(s.GuessedPurchases), labels)
	r.Gauge("silent_subscriptions", "Subscriptions whose period ended with no news.", float64(s.SilentSubscriptions), labels)
	r.Gauge("unknown_events", "Events whose name the adapter does not know.", float64(s.UnknownEvents), labels)
	for _, outcome := range input.Outcomes() {
		r.Gauge("events", "Events in the whole cluster, by what became of them.", float64(s.Outcomes[outcome]), prometheus.Labels{
			"source": s.Name, "outcome": string(outcome),
		})
	}
	if asked := s.Reconciliation; asked != nil {
		r.counter("lookups_total", "Lookups in the whole cluster.", asked.Lookups, labels)
		r.counter("lookup_failures_total", "Those that failed.", asked.Failures, labels)
		r.counter("lookups_not_found_total", "Those of objects that the provider does not know.", asked.NotFound, labels)
		r.Flag("reconciliation_failing", "The latest lookup failed, or the latest listing of transactions.", asked.Failing, labels)
		r.Flag("api_key_denied", "The source's api.key lacks a permission.", len(asked.Denied) > 0, labels)
		if !asked.TransactionsUntil.IsZero() {
			const help = "The time up to which the provider's transactions have been listed."
			r.Gauge("transactions_until_timestamp_seconds", help, float64(asked.TransactionsUntil.Unix()), labels)
		}
		r.Gauge("reconciliation_open", "Charges that are being polled.", float64(asked.Open), labels)
		r.Gauge("reconciliation_given_up", "Charges that are no longer asked about.", float64(asked.GivenUp), labels)
	}
}
