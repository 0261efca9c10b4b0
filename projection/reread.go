package projection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
)

// rework folds a reread: it gathers the object's own events and works its state out again.
func (f *folder) rework(ctx context.Context, reread item) (fold.Result, []journal.Mended, error) {
	key := reread.key()
	own, err := f.timeline(ctx, key)
	if err != nil {
		return fold.Result{}, nil, err
	}
	// An expectation may have been registered under an alias, before that was known to be one.
	all := maps.Clone(own)
	state, err := f.memory.State(key)
	for _, alias := range state.Object().Aliases {
		more, aliasErr := f.timeline(ctx, domain.Key{Source: key.Source, Kind: key.Kind, ID: alias})
		maps.Copy(all, more)
		err = errors.Join(err, aliasErr)
	}
	if err != nil {
		return fold.Result{}, nil, err
	}
	items, err := f.projector.ownEvents(ctx, reread, all)
	if err != nil {
		return fold.Result{}, nil, err
	}
	var history []fold.Past
	var mended []journal.Mended
	seen := map[view.EventKey]bool{}
	for _, it := range items {
		if it.gone(all) {
			reason := fmt.Sprintf("Left as it is: event %d counted for it, and can no longer be read.", it.at.Seq)
			return fold.Result{Key: key, Outcome: input.Unchanged, Reason: reason}, nil, nil
		}
		if !it.foldable() || it.reread() != nil || seen[it.eventKey()] {
			continue
		}
		seen[it.eventKey()] = true
		history = append(history, fold.Past{Event: it.event, Reading: it.reading, BeforeFormat3: it.beforeFormat3})
		if it.key() == key && !own[it.at.Seq].Counted() {
			mended = append(mended, journal.Mended{Seq: it.at.Seq, Type: it.reading.Type})
		}
	}
	result, err := fold.Rework(&f.memory, reread.event, reread.reading, history)
	return result, mended, err
}

func (f *folder) timeline(ctx context.Context, key domain.Key) (map[uint64]input.Outcome, error) {
	object, err := f.memory.object(key)
	if err = errors.Join(err, f.awaitView(ctx, object.lastEvent)); err != nil {
		return nil, err
	}
	timeline, err := f.view.Timeline(ctx, key)
	return timeline.Outcomes, err
}

// gone reports whether the event once counted, and has since lost its body and left no reading. Working the object out
// without it would reverse real money.
func (it item) gone(timeline map[uint64]input.Outcome) bool {
	return it.event.Archived != nil && !it.foldable() && timeline[it.at.Seq].Counted()
}

// ownEvents reads, in log order, an object's timeline and what its rereads have added to it.
// Each is read under the settings of the last reread after it that brought its own, if there is one.
func (p *Projector) ownEvents(ctx context.Context, reread item, timeline map[uint64]input.Outcome) ([]item, error) {
	var items []item
	var settings *input.Settings
	waiting := slices.Collect(maps.Keys(timeline))
	// Going back in time meets each reread before the events that it speaks for.
	for it := reread; ; {
		if r := it.reread(); r != nil && it.key() == reread.key() {
			waiting = append(waiting, r.Events...)
			waiting = slices.DeleteFunc(waiting, func(seq uint64) bool { return seq == 0 || seq >= it.at.Seq })
			slices.Sort(waiting)
			waiting = slices.Compact(waiting)
			if r.WithSettings && settings == nil {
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
func (p *Projector) readAgain(ctx context.Context, seq uint64, settings *input.Settings) (item, error) {
	e, at, err := p.streams.Event(ctx, seq)
	if err != nil {
		return item{}, err
	}
	beforeFormat3 := e.Settings.BeforeFormat3()
	if settings != nil {
		provider := e.Settings.Provider
		e.Settings, e.Settings.Provider = *settings, provider
	}
	e.StoredAt = journal.TimeOf(e.StoredAt).UTC()
	it, err := p.read(ctx, e, at)
	it.beforeFormat3 = beforeFormat3
	return it, err
}
