package status

import (
	"context"
	"time"

	"github.com/paystate/paystate/projection/view"
)

// paymentStatus reports what waits for a person.
func (m *Monitor) paymentStatus(ctx context.Context, s *Status) {
	if !s.Projection.Readable {
		return
	}
	oldest, err := m.node.View.Reviews(ctx, view.ReviewFilter{}, view.Window{Limit: 1})
	if err != nil { // the status has said why the view cannot be read
		return
	}
	var age time.Duration
	if len(oldest.Items) > 0 {
		age = max(0, time.Since(oldest.Items[0].OpenedAt))
	}
	Report{s}.Gauge("oldest_review_age_seconds", "How long the oldest open review has waited, or 0.", age.Seconds(), nil)
}
