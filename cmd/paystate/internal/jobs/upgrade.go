package jobs

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/store/kv"
)

// agreedKey holds the last format in which the books were found to agree with the events. Losing it only brings the warning back.
const agreedKey = "upgrade.agreed_format"

// ReportUpgrade warns from the end of an upgrade until a repair, or a verify, has left no difference.
func (m *Maintenance) ReportUpgrade(ctx context.Context, r status.Report) {
	head := m.View.Head()
	if head.ToUpgrade == 0 || head.Upgrading() || !m.Started() {
		return
	}
	// The status says elsewhere that NATS is out of reach.
	if agreed, err := kv.Load[int](ctx, m.Shared, agreedKey); err == nil && agreed < head.Format {
		r.Warn("the store was upgraded: run paystate replay --repair --no-fulfill to book what this release reads from old events")
	}
}

func (m *Maintenance) noteAgreement(ctx context.Context) {
	head := m.View.Head()
	if head.ToUpgrade == 0 || head.Upgrading() {
		return
	}
	_, err := kv.Update(ctx, m.Shared, agreedKey, func(agreed *int) (changed bool, _ error) {
		changed, *agreed = *agreed < head.Format, head.Format
		return changed, nil
	})
	if err != nil {
		m.Log.Warn("the end of the upgrade could not be recorded, so the status still asks for a repair", "error", err)
	}
}
