package projection

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/record"
)

// preview folds a repair's rereads in memory, on top of this node's view, and says what they would do.
type preview struct {
	folder   *folder
	observer Observer
	ships    int
}

// previewRepair is the first round of a repair, with nothing stored.
func (p *Projector) previewRepair(ctx context.Context, repairs Repairs, o Observer) (Summary, error) {
	if err := p.awaitViewBriefly(ctx, o); err != nil {
		return Summary{}, err
	}
	r := repairer{Projector: p, Repairs: repairs, observer: o, preview: &preview{folder: newFolder(p, p.view, nil, false), observer: o}}
	summary, err := p.verify(ctx, o, func(d Difference, views compared) error { return r.repair(ctx, d, views) })
	if err == nil && repairs.UseSettings {
		err = r.rereadUnfolded(ctx)
	}
	summary.Rereads, summary.WouldShip = r.rereads, r.preview.ships
	return summary, err
}

func (v *preview) reread(ctx context.Context, e input.Event) error {
	f := v.folder
	if f.memory.full() {
		f.memory.forgetOlder() // at worst, an order whose parts are far apart in a very long repair is not named
	}
	e.Seq, e.StoredAt = record.Forever, time.Now()
	it, err := f.projector.read(ctx, e, record.Position{Seq: e.Seq})
	if err != nil {
		return err
	}
	result, _, err := f.rework(ctx, it)
	for _, change := range append(result.Others, fold.Change{State: result.State, Facts: result.Facts}) {
		if change.State.Exists() {
			key := change.State.Object().Key()
			object, loadErr := f.memory.object(key)
			object.State, err = change.State, errors.Join(err, loadErr)
			f.memory.rememberObject(key, object)
		}
		for _, fact := range change.Facts {
			v.describe(fact)
		}
	}
	return err
}

func (v *preview) describe(f domain.Fact) {
	switch e := f.Entry; {
	case e != nil:
		v.observer.Note(fmt.Sprintf("Would book %s %s %s for the %s %q at %s.", e.Type, e.Amount, e.Currency, f.Data.Kind, f.ObjectID, f.Source))
	case f.Type == domain.OrderFulfill:
		v.ships++
		v.observer.Note(fmt.Sprintf("Would ship the order %q.", f.ObjectID))
	case f.Type == domain.ChargeFulfill:
		v.observer.Note(fmt.Sprintf("Would give charge.fulfill for the charge %q at %s.", f.ObjectID, f.Source))
	case f.Type == domain.OrderRevoked:
		v.observer.Note(fmt.Sprintf("Would revoke the order %q.", f.ObjectID))
	case f.Type == domain.CustomerInactive:
		v.observer.Note(fmt.Sprintf("Would end the access of the customer %q.", f.ObjectID))
	}
}
