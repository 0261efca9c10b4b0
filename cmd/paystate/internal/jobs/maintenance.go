package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/kv"
)

// Maintenance is the long work on the books that an operator or the schedule asks for.
type Maintenance struct {
	Log       *slog.Logger
	Projector *projection.Projector
	Auditor   *audit.Auditor
	View      *view.View
	Shared    kv.Bucket
	// Started reports whether the streams are in place.
	Started func() bool
	// Config gives the configuration in force.
	Config func() *config.Config
	// StoreMappings puts each source's mapping in the log, where a repair under the current settings looks for it.
	StoreMappings func(context.Context) error
}

// Verify compares the books with the log. It stops before its copies of the view fill the disk.
func (m *Maintenance) Verify(ctx context.Context, o audit.Observer) (audit.Summary, error) {
	s, err := m.sparingDisk(ctx, func(ctx context.Context) (audit.Summary, error) { return m.Auditor.Verify(ctx, o) })
	if err == nil && s.Differences == 0 {
		m.noteAgreement(ctx)
	}
	return s, err
}

// Replay rebuilds the view, and with repair also repairs the journal.
func (m *Maintenance) Replay(
	ctx context.Context, repair bool, how audit.Repairs, o audit.Observer,
) (audit.Summary, error) {
	if (how.UseSettings || how.NoFulfill || how.DryRun) && !repair {
		return audit.Summary{}, refusal.New(refusal.Invalid, "the current settings, no-fulfill and a dry run apply only to a repair")
	}
	m.Log.Info("replay", "by", how.By, "repair", repair, "current_settings", how.UseSettings, "no_fulfill", how.NoFulfill)
	if !repair {
		return m.sparingDisk(ctx, func(ctx context.Context) (audit.Summary, error) { return m.Auditor.Replay(ctx, o) })
	}
	how.Settings = map[string]input.Settings{}
	for name, s := range m.Config().Sources {
		how.Settings[name] = s.Settings()
	}
	if err := m.StoreMappings(ctx); err != nil {
		return audit.Summary{}, refusal.StoreFailed(m.Log, err, "the mappings of the sources could not be stored, so nothing was repaired")
	}
	s, err := m.sparingDisk(ctx, func(ctx context.Context) (audit.Summary, error) { return m.Auditor.Repair(ctx, how, o) })
	if err == nil && s.Differences == 0 && !how.DryRun {
		m.noteAgreement(ctx)
	}
	return s, err
}

func (m *Maintenance) sparingDisk(
	ctx context.Context, work func(context.Context) (audit.Summary, error),
) (s audit.Summary, err error) {
	err = disk.Spare(ctx, string(m.Config().DataDir), func(ctx context.Context) (err error) {
		s, err = work(ctx)
		return err
	})
	if errors.Is(err, disk.ErrNoRoom) {
		return s, refusal.New(refusal.Unavailable, "%s", err)
	}
	return s, err
}

// Redate takes all that was booked in the future back to now, and says which time the books had reached.
func (m *Maintenance) Redate(ctx context.Context, by string) (from time.Time, err error) {
	from = m.View.Head().BookedAt.UTC()
	if m.bookingAhead() <= limits.ClockSkew {
		return from, refusal.New(refusal.Conflict, "nothing is booked in the future")
	}
	m.Log.Warn("what was booked in the future is taken back to now", "by", by, "from", from)
	if err := m.Projector.Redate(ctx, by); err != nil {
		return from, refusal.StoreFailed(m.Log, err, "the books are not known to be back in the present")
	}
	if m.bookingAhead() > limits.ClockSkew {
		return from, refusal.New(refusal.Conflict, "the NATS server's clock is still ahead of this node's: set the wrong one")
	}
	return from, nil
}

func (m *Maintenance) bookingAhead() time.Duration { return time.Until(m.View.Head().BookedAt.UTC()) }
