package node

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/build"
	"github.com/paystate/paystate/projection/outbox"
)

const (
	statusTimeout = 4 * time.Second
	// A node is unwell beyond these.
	maxLag         = 30 * time.Second
	maxFullPercent = 90
)

// Status is how a node and its store stand.
type Status struct {
	Healthy  bool     `json:"healthy" doc:"There are no problems."`
	Problems []string `json:"problems" doc:"What is wrong now, in plain words."`
	Warnings []string `json:"warnings" doc:"What deserves a look, but stops nothing."`
	Node     string   `json:"node"`
	Version  string   `json:"version"`
	Ready    bool     `json:"ready" doc:"A webhook can be stored."`

	Events      *uint64          `json:"events" doc:"Events stored. Null while NATS cannot be asked."`
	Pending     *uint64          `json:"pending" doc:"Stored as of this request, but not yet in this node's view. Null if that cannot be known."`
	LagMillis   int64            `json:"lag_ms" doc:"How long the oldest pending event has waited."`
	OpenReviews int64            `json:"open_reviews"`
	NATS        NATSStatus       `json:"nats"`
	Disk        DiskStatus       `json:"disk"`
	Projection  ProjectionStatus `json:"projection"`
	Sources     []SourceStatus   `json:"sources"`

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

func count[N int | int64 | uint64](n N, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", several)
}

// Status always answers. What it cannot find out is a problem.
func (n *Node) Status(ctx context.Context) Status {
	s := Status{Problems: []string{}, Warnings: []string{}, Parts: []PartStatus{}, Node: n.Name, Version: build.Version()}
	natsCtx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	n.storeStatus(natsCtx, &s)
	n.diskStatus(&s)
	n.clockStatus(&s)
	n.projectionStatus(natsCtx, &s)
	reconciling, err := n.Reconciler().Status(natsCtx)
	if err != nil && s.Ready {
		s.warn("Reconciliation's status cannot be read: %s", err)
	}
	n.outboxStatus(natsCtx, &s)
	n.sourceStatus(ctx, &s, reconciling)
	n.metrics.parts.report(natsCtx, &s)
	s.Healthy = len(s.Problems) == 0
	return s
}

func (n *Node) storeStatus(ctx context.Context, s *Status) {
	s.NATS = NATSStatus{Embedded: n.Store.Embedded(), Replicas: n.Config().NATS.Replicas}
	s.NATS.Server, s.NATS.Version = n.Store.Server()
	if doubt := n.syncDoubt.Load(); doubt != nil && *doubt != nil {
		s.warn("It cannot be confirmed that NATS syncs every write: %s", *doubt)
	} else {
		s.NATS.SyncConfirmed = doubt != nil || s.NATS.Embedded
	}
	if err := n.Ready(ctx); err != nil {
		s.problem("Webhooks cannot be stored: %s", err)
	} else {
		s.Ready = true
	}
	used, limit, _ := n.Store.Space(ctx) // Ready has said why NATS does not answer
	s.NATS.BytesUsed, s.NATS.BytesLimit = used, limit
	// A limit that only follows from the free space is diskStatus's to judge.
	isSet := !s.NATS.Embedded || limit == uint64(n.Config().NATS.MaxBytes)
	if isSet && limit > 0 && used*100/limit >= maxFullPercent {
		s.problem("The store is %d%% full", min(100, used*100/limit))
	}
}

func (n *Node) projectionStatus(ctx context.Context, s *Status) {
	// Events that are folded between these two lines would otherwise look like a journal that is ahead.
	before := n.view.Head()
	extent, err := n.Store.Extent(ctx)
	status, head := n.Projector.Status(), n.view.Head()
	s.Projection = ProjectionStatus{Node: head.Node, Here: status.Projecting, Readable: status.Readable}
	if status.Halted != nil {
		s.Projection.Halted = status.Halted.Error()
		s.problem("Projection has stopped: %s", status.Halted)
	} else if !status.Readable {
		s.problem("The view is being checked or built, and has reached event %d", head.Event.Seq)
	}
	if err != nil {
		if s.Ready {
			s.problem("The streams cannot be read: %s", err)
		}
		return
	}
	s.Events = &extent.Events
	switch {
	case head.Event.Seq < extent.Events:
		s.Pending = new(extent.Events - head.Event.Seq)
		if oldest, _, err := n.Store.Event(ctx, head.Event.Seq+1); err == nil {
			s.LagMillis = max(0, time.Since(oldest.StoredAt).Milliseconds())
		}
	case status.Readable && status.Halted == nil && before.Event.Seq <= extent.Events:
		s.Pending = new(uint64(0))
	}
	if lag := time.Duration(s.LagMillis) * time.Millisecond; lag > maxLag {
		s.problem("%s to be booked, the oldest for %s", count(*s.Pending, "event waits", "events wait"), lag.Round(time.Second))
	}
}
