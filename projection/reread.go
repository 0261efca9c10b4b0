package projection

import (
	"context"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
)

// refold folds a reread: it gathers the object's own events and works its state out again.
func (f *folder) refold(ctx context.Context, reread item, object cached) (domain.Result, []journal.Mended, error) {
	if err := f.awaitView(ctx, object.lastEvent); err != nil {
		return domain.Result{}, nil, err
	}
	timeline, err := f.view.Timeline(ctx, reread.key())
	if err != nil {
		return domain.Result{}, nil, err
	}
	items, err := f.projector.ownEvents(ctx, reread, timeline.Outcomes)
	if err != nil {
		return domain.Result{}, nil, err
	}
	var history []domain.Past
	var mended []journal.Mended
	seen := map[view.EventKey]bool{}
	for _, it := range items {
		if !it.foldable() || it.key() != reread.key() || it.reread() != nil || seen[it.eventKey()] {
			continue
		}
		seen[it.eventKey()] = true
		history = append(history, domain.Past{Event: it.event, Reading: it.reading})
		if outcome, own := timeline.Outcomes[it.at.Seq]; !own || outcome == domain.Unreadable || outcome == domain.Ignored {
			mended = append(mended, journal.Mended{Seq: it.at.Seq, Type: it.reading.Type})
		}
	}
	return domain.Refold(object.State, reread.event, reread.reading, history), mended, nil
}

// ownEvents reads, in log order, an object's timeline and what its rereads have added to it.
// Each is read under the settings of the last reread after it that brought its own, if there is one.
func (p *Projector) ownEvents(ctx context.Context, reread item, timeline map[uint64]domain.Outcome) ([]item, error) {
	var items []item
	var settings *domain.Settings
	waiting := slices.Collect(maps.Keys(timeline))
	// Going back in time meets each reread before the events that it speaks for.
	for it := reread; ; {
		if r := it.reread(); r != nil && it.key() == reread.key() {
			waiting = append(waiting, r.Events...)
			waiting = slices.DeleteFunc(waiting, func(seq uint64) bool { return seq == 0 || seq >= it.at.Seq })
			slices.Sort(waiting)
			if waiting = slices.Compact(waiting); r.WithSettings && settings == nil {
				settings = new(it.event.Settings)
			}
		}
		if len(waiting) == 0 {
			slices.Reverse(items)
			return items, nil
		}
		var err error
		if it, err = p.readAgain(ctx, waiting[len(waiting)-1], settings); err != nil {
			return nil, err
		}
		items, waiting = append(items, it), waiting[:len(waiting)-1]
	}
}

// readAgain reads a stored event, under other settings if they are given.
func (p *Projector) readAgain(ctx context.Context, seq uint64, settings *domain.Settings) (item, error) {
	e, at, err := p.streams.Event(ctx, seq)
	if err != nil {
		return item{}, err
	}
	if settings != nil {
		provider := e.Settings.Provider
		e.Settings, e.Settings.Provider = *settings, provider
	}
	e.StoredAt = journal.TimeOf(e.StoredAt).UTC()
	return p.read(e, at)
}
