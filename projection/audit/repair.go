package audit

import (
	"context"
	"errors"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// maxRereadsInFlight lets rereads share the group commit.
const maxRereadsInFlight = 64

// maxRepairRounds is how often a repair fixes what it finds before it only counts it. One round nearly always does, but
// a note can reach its object before that has been fixed.
const maxRepairRounds = 3

// Repairs says how to repair.
type Repairs struct {
	// By is who asked.
	By string
	// Settings are today's, by source.
	Settings map[string]input.Settings
	// UseSettings reads events again under today's settings instead of those that they were stored with.
	UseSettings bool
	// NoFulfill holds whatever the repair finds ready to ship, as imported.
	NoFulfill bool
	// DryRun changes nothing, and says what the repair would book and ship.
	DryRun bool
}

// errViewDiffers ends a comparison early, since nothing can be repaired on top of a wrong view.
var errViewDiffers = errors.New("the view differs from the journal")

// Repair rebuilds the view if that is wrong, resumes a journal that is ahead of its events, and appends a reread for each
// object that Verify would find different. Booked history stays: a reread books only the difference. It ends with a
// comparison that needs no reread, so its summary says what is really left.
func (a *Auditor) Repair(ctx context.Context, repairs Repairs, o Observer) (Summary, error) {
	if !a.maintenance.TryLock() {
		return Summary{}, ErrBusy
	}
	defer a.maintenance.Unlock()
	r := &repairer{Auditor: a, Repairs: repairs, observer: o}
	r.appends.SetLimit(maxRereadsInFlight)
	if repairs.DryRun {
		return r.dryRun(ctx)
	}
	if status := a.projector.Status(); status.Readable && status.Halted == nil {
		if summary, err := r.rounds(ctx); !errors.Is(err, errViewDiffers) && !errors.Is(err, view.ErrDamaged) {
			return summary, err
		}
	}
	if err := a.rebuild(ctx, o); err != nil {
		return Summary{}, err
	}
	r.rebuilt = true
	return r.rounds(ctx)
}

// rounds compares and rereads until nothing is left to reread. The scratch views last, so only the first round reads all
// of history.
func (r *repairer) rounds(ctx context.Context) (summary Summary, err error) {
	if err := r.projector.Resume(ctx, r.observer.Note); err != nil {
		return summary, err
	}
	views, err := r.scratch()
	if err != nil {
		return summary, err
	}
	defer views.close()
	for round := 1; round == 1 || r.rereads > r.rereadsBefore; round++ {
		r.rereadsBefore, r.left, r.lastRound = r.rereads, 0, round > maxRepairRounds
		if err := r.projector.CatchUp(ctx); err != nil {
			return summary, err
		}
		summary, err = r.verify(ctx, r.observer, views, func(d Difference) error {
			if d.Place == InView && !r.rebuilt {
				return errViewDiffers
			}
			return r.repair(ctx, d, views)
		})
		if err = errors.Join(err, r.appends.Wait()); err == nil && r.UseSettings && round == 1 {
			err = errors.Join(r.projector.CatchUp(ctx), r.rereadUnfolded(ctx), r.appends.Wait())
		}
		// The last round reads nothing again, so all that it finds is what verify would.
		summary.Differences, summary.Rereads = max(summary.Differences, r.left), r.rereads
		if err != nil {
			return summary, err
		}
	}
	return summary, nil
}
