package status

import (
	"cmp"
	"context"
	"time"

	"github.com/paystate/paystate/internal/limits"
)

// maxLag is how long an event may wait to be booked before the node is unwell.
const maxLag = 30 * time.Second

func (m *Monitor) projectionStatus(ctx context.Context, s *Status) {
	// Events that are folded between these two lines would otherwise look like a journal that is ahead.
	before := m.node.View.Head()
	extent, err := m.node.Store.Extent(ctx)
	status, head := m.node.Projector.Status(), m.node.View.Head()
	s.Projection = ProjectionStatus{Node: head.Node, Here: status.Projecting, Readable: status.Readable}
	if status.Halted != nil {
		s.Projection.Halted = status.Halted.Error()
		s.problem("Projection has stopped: %s", status.Halted)
	} else if !status.Readable {
		s.problem("The view is being checked or built, and has reached event %d of %d", head.Event.Seq, max(extent.Events, head.Event.Seq))
	}
	if head.Upgrading() && !status.Readable {
		Report{s}.Line("Upgrade", "the view is built first; webhooks are stored, and folded afterwards")
	} else if head.Upgrading() {
		Report{s}.Line("Upgrade", "history's orders are being worked out: %d of %d objects are done; webhooks are stored, and folded after that",
			head.Upgraded, cmp.Or(head.ToUpgrade, head.Objects))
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
		if oldest, _, err := m.node.Store.Event(ctx, head.Event.Seq+1); err == nil {
			s.LagMillis = max(0, time.Since(oldest.StoredAt).Milliseconds())
		}
	case status.Readable && status.Halted == nil && before.Event.Seq <= extent.Events:
		s.Pending = new(uint64(0))
	}
	if lag := time.Duration(s.LagMillis) * time.Millisecond; lag > maxLag {
		s.problem("%s to be booked, the oldest for %s", count(*s.Pending, "event waits", "events wait"), lag.Round(time.Second))
	}
}

// clockStatus raises the alarm if a clock has been ahead. Booking times never go back, so every later entry is misdated
// until an operator redates the books.
func (m *Monitor) clockStatus(s *Status) {
	booked := m.node.View.Head().BookedAt.UTC()
	ahead := max(0, time.Until(booked))
	Report{s}.Gauge("booking_time_ahead_seconds", "How far the last booking lies ahead of this node's clock.", ahead.Seconds(), nil)
	if ahead > limits.ClockSkew {
		s.problem("The books have reached %s, which is in this node's future. Set the clocks, and if that does not help, run paystate redate",
			booked.Format(time.RFC3339))
	}
}
