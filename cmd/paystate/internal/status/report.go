package status

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
)

// PartStatus is one line of the status, about a job or another optional part of a node.
type PartStatus struct {
	Name string `json:"name"`
	Text string `json:"text" doc:"How it stands, in plain words."`
}

// Report takes what a Check has to say. Metric names get the prefix paystate_, and labels may be nil.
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

// counter adds a metric that only grows.
func (r Report) counter(name, help string, value int64, labels prometheus.Labels) {
	r.status.samples = append(r.status.samples, newMetric(prometheus.CounterValue, name, help, float64(value), labels))
}

// Flag adds a metric that is 1 or 0.
func (r Report) Flag(name, help string, on bool, labels prometheus.Labels) {
	value := 0.0
	if on {
		value = 1
	}
	r.Gauge(name, help, value, labels)
}

func newMetric(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("paystate_"+name, help, nil, labels), kind, value)
}
