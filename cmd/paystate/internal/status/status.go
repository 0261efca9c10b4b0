package status

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
)

// Status is how a node and its store stand.
type Status struct {
	Healthy  bool     `json:"healthy" doc:"There are no problems."`
	Problems []string `json:"problems" doc:"What is wrong now, in plain words."`
	Warnings []string `json:"warnings" doc:"What deserves a look, but stops nothing."`
	Node     string   `json:"node"`
	Version  string   `json:"version"`
	Ready    bool     `json:"ready" doc:"A webhook can be stored."`

	Events      *uint64               `json:"events" doc:"Events stored. Null while NATS cannot be asked."`
	Pending     *uint64               `json:"pending" doc:"Stored as of this request, but not yet in this node's view. Null if that cannot be known."`
	LagMillis   int64                 `json:"lag_ms" doc:"How long the oldest pending event has waited."`
	OpenReviews int64                 `json:"open_reviews"`
	HeldOrders  map[domain.Hold]int64 `json:"held_orders" doc:"Paid orders that have not shipped, under each of their reasons."`
	NATS        NATSStatus            `json:"nats"`
	Disk        DiskStatus            `json:"disk"`
	Projection  ProjectionStatus      `json:"projection"`
	Sources     []SourceStatus        `json:"sources"`

	UnknownSources []UnknownSource `json:"unknown_sources" doc:"The latest names that were posted to on this node, and that no source has."`
	Destinations   []outbox.Status `json:"destinations"`
	Parts          []PartStatus    `json:"parts" doc:"A line for each job and optional part."`

	samples []prometheus.Metric
}

// NATSStatus is the store as this node sees it.
type NATSStatus struct {
	Embedded      bool   `json:"embedded"`
	Server        string `json:"server" doc:"Empty while there is no connection."`
	Version       string `json:"version"`
	Replicas      int    `json:"replicas"`
	SyncConfirmed bool   `json:"sync_confirmed"`
	BytesUsed     uint64 `json:"bytes_used"`
	BytesLimit    uint64 `json:"bytes_limit" doc:"0 if it cannot be known from here."`
}

// ProjectionStatus says who folds.
type ProjectionStatus struct {
	Node     string `json:"node" doc:"The node that made the last commit."`
	Here     bool   `json:"here" doc:"This node is projecting."`
	Readable bool   `json:"readable" doc:"This node's view answers reads."`
	Halted   string `json:"halted,omitempty" doc:"Why projection has stopped on this node."`
}

func (s *Status) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

func (s *Status) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// count gives a number with the words that suit it, such as "1 event waits" or "2 events wait".
func count[N int | int64 | uint64](n N, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", several)
}
