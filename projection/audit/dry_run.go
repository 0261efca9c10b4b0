package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// dryRun is the first round of a repair, with nothing stored.
func (r *repairer) dryRun(ctx context.Context) (Summary, error) {
	if err := r.awaitViewBriefly(ctx, r.observer); err != nil {
		return Summary{}, err
	}
	views, err := r.scratch()
	if err != nil {
		return Summary{}, err
	}
	defer views.close()
	r.rehearsal = new(r.projector.Rehearse())
	summary, err := r.verify(ctx, r.observer, views, func(d Difference) error {
		// The repair itself rebuilds a wrong view first. A dry run cannot, and so cannot tell what would follow.
		if d.Place == InView {
			r.observer.Difference(d)
			return errViewDiffers
		}
		return r.repair(ctx, d, views)
	})
	if err == nil && r.UseSettings {
		err = r.rereadUnfolded(ctx)
	}
	if errors.Is(err, errViewDiffers) || errors.Is(err, view.ErrDamaged) {
		r.observer.Note("This node's view is wrong. The repair rebuilds it first, so it may find more than is listed here.")
		err = nil
	}
	summary.Rereads, summary.WouldShip = r.rereads, r.wouldShip
	return summary, err
}

func (r *repairer) rehearse(ctx context.Context, reread input.Event) error {
	facts, err := r.rehearsal.Reread(ctx, reread)
	for _, f := range facts {
		r.describe(f)
	}
	return err
}

func (r *repairer) describe(f domain.Fact) {
	switch e := f.Entry; {
	case e != nil:
		r.observer.Note(fmt.Sprintf("Would book %s %s %s for the %s %q at %s.", e.Type, e.Amount, e.Currency, f.Data.Kind, f.ObjectID, f.Source))
	case f.Type == domain.OrderFulfill:
		r.wouldShip++
		r.observer.Note(fmt.Sprintf("Would ship the order %q.", f.ObjectID))
	case f.Type == domain.ChargeFulfill:
		r.observer.Note(fmt.Sprintf("Would give charge.fulfill for the charge %q at %s.", f.ObjectID, f.Source))
	case f.Type == domain.OrderRevoked:
		r.observer.Note(fmt.Sprintf("Would revoke the order %q.", f.ObjectID))
	case f.Type == domain.CustomerInactive:
		r.observer.Note(fmt.Sprintf("Would end the access of the customer %q.", f.ObjectID))
	}
}
