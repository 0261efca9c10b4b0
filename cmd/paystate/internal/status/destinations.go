package status

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/projection/outbox"
)

// stuckAfter is how long a fact may stay undelivered. It leaves room for the default schedule's first two retries.
const stuckAfter = 15 * time.Minute

func (m *Monitor) destinationStatus(ctx context.Context, s *Status) {
	s.Destinations = m.node.Outbox.Status(ctx)
	for _, d := range s.Destinations {
		s.judgeDestination(d)
		Report{s}.destination(d)
	}
	if !s.Ready {
		return
	}
	unconfigured, _ := m.node.Outbox.Unconfigured(ctx) // the store's status says why NATS does not answer
	for _, name := range unconfigured {
		s.warn("%s is not configured here, and keeps its place. If it is gone for good, run paystate outbox remove %[1]s", name)
	}
}

func (s *Status) judgeDestination(d outbox.Status) {
	if d.Unknown != "" && s.Ready {
		s.problem("%s: its outbox cannot be read: %s", d.Name, d.Unknown)
	}
	if d.Dead > 0 {
		s.problem("%s: %s dead (paystate outbox list shows why)", d.Name, count(d.Dead, "delivery is", "deliveries are"))
	}
	if age := ageOf(d.Oldest); age > stuckAfter {
		s.problem("%s: %s undelivered, and the oldest, %s, was booked %s ago",
			d.Name, count(d.Waiting+d.Retrying, "fact is", "facts are"), d.Oldest.FactID, age.Round(time.Second))
	} else if d.Retrying > 0 {
		s.warn("%s: %s failed, and will be tried again", d.Name, count(d.Retrying, "delivery has", "deliveries have"))
	}
	if d.Paused {
		s.warn("%s is paused", d.Name)
	}
}

func ageOf(fact *outbox.Undelivered) time.Duration {
	if fact == nil {
		return 0
	}
	return max(0, time.Since(fact.BookedAt))
}

func (r Report) destination(d outbox.Status) {
	labels := prometheus.Labels{"destination": d.Name}
	for result, count := range d.Attempts {
		r.counter("outbox_attempts_total", "Attempts by this node.", count, prometheus.Labels{"destination": d.Name, "result": string(result)})
	}
	// Zeros would clear an alert.
	if d.Unknown != "" {
		return
	}
	r.Gauge("outbox_waiting", "Facts whose first attempt has not ended, in the whole cluster.", float64(d.Waiting), labels)
	r.Gauge("outbox_retrying", "Deliveries that have failed and will be tried again, in the whole cluster.", float64(d.Retrying), labels)
	r.Gauge("outbox_dead", "Deliveries that wait for a redrive, in the whole cluster.", float64(d.Dead), labels)
	r.Gauge("outbox_oldest_age_seconds", "Time since the oldest waiting or retrying fact was booked, or 0.",
		ageOf(d.Oldest).Seconds(), labels)
	r.Flag("outbox_paused", "The destination is paused.", d.Paused, labels)
}
