package projection

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

// maxRereadsInFlight lets rereads share the group commit.
const maxRereadsInFlight = 64

// Repairs says how to repair.
type Repairs struct {
	// By is who asked.
	By string
	// Settings are today's, by source.
	Settings map[string]domain.Settings
	// UseSettings reads events again under today's settings instead of those that they were stored with.
	UseSettings bool
}

// Repair rebuilds the view, resumes a journal that is ahead of its events, and appends a reread for each object that
// Verify would find different. Booked history stays: a reread books only the difference.
func (p *Projector) Repair(ctx context.Context, repairs Repairs, o Observer) (Summary, error) {
	if !p.maintenance.TryLock() {
		return Summary{}, ErrBusy
	}
	defer p.maintenance.Unlock()
	if err := p.rebuild(ctx, o); err != nil {
		return Summary{}, err
	}
	if err := p.resume(ctx, o); err != nil {
		return Summary{}, err
	}
	if err := p.CatchUp(ctx); err != nil {
		return Summary{}, err
	}
	r := repairer{Projector: p, Repairs: repairs, observer: o}
	r.appends.SetLimit(maxRereadsInFlight)
	summary, err := p.verify(ctx, o, func(d Difference, refolded *view.View) error { return r.mend(ctx, d, refolded) })
	if err = errors.Join(err, r.appends.Wait()); err == nil && repairs.UseSettings {
		err = errors.Join(p.CatchUp(ctx), r.rereadUnfolded(ctx), r.appends.Wait())
	}
	summary.Differences, summary.Rereads = r.left, r.rereads
	if err != nil {
		return summary, err
	}
	return summary, p.CatchUp(ctx)
}

// resume commits a step back to the last event that EVENTS and JOURNAL agree on, if they have parted.
// The ids folded since stay seen, so a redelivery of one is a duplicate.
func (p *Projector) resume(ctx context.Context, o Observer) error {
	return p.between(ctx, func() error {
		head := p.view.Head()
		if err := p.streams.CheckEvents(ctx, head.Event); !errors.Is(err, store.ErrDiverged) {
			return err
		}
		agreed, err := p.lastAgreed(ctx, head.Event.Seq)
		if err != nil {
			return err
		}
		c := &journal.Commit{Head: head, Resumed: true}
		c.Head.Event = agreed
		if err := p.commit(ctx, head.Journal, c); err != nil {
			return err
		}
		o.Note(fmt.Sprintf("The log has lost events %d to %d, which stay booked. Folding resumes after event %d.", agreed.Seq+1, head.Event.Seq, agreed.Seq))
		p.halt(nil)
		return p.view.Apply(slices.Values([]*journal.Commit{c}))
	})
}

func (p *Projector) lastAgreed(ctx context.Context, lastFolded uint64) (store.Position, error) {
	extent, err := p.streams.Extent(ctx)
	if err != nil {
		return store.Position{}, err
	}
	for seq := min(lastFolded, extent.Events); seq > 0; seq-- {
		stored, at, err := p.streams.Event(ctx, seq)
		if err != nil {
			return store.Position{}, err
		}
		folded, err := p.view.Event(ctx, seq)
		if err != nil {
			return store.Position{}, err
		}
		// A redelivery may land on its old sequence, but not at its old time.
		if folded.Source == stored.Source && folded.ID == stored.ID && journal.TimeOf(stored.StoredAt) <= journal.TimeOf(folded.ReceivedAt) {
			return at, nil
		}
	}
	return store.Position{}, nil
}

type repairer struct {
	*Projector
	Repairs
	observer      Observer
	appends       errgroup.Group
	rereads, left int
}

func (r *repairer) mend(ctx context.Context, d Difference, refolded *view.View) error {
	if d.Place == InJournal && d.ObjectID == "" { // balances, which follow from the objects
		return nil
	}
	r.observer.Difference(d)
	if d.Place != InJournal {
		r.left++
		return nil
	}
	should, err := refolded.Timeline(ctx, d.key())
	if err != nil {
		return err
	}
	return r.reread(ctx, d.key(), should.Outcomes)
}

// reread asks for an object to be worked out again from its timeline and the given events.
func (r *repairer) reread(ctx context.Context, key domain.Key, events map[uint64]domain.Outcome) error {
	has, err := r.view.Timeline(ctx, key)
	if err != nil {
		return err
	}
	if has.Lost > 0 {
		r.left++
		r.observer.Note(fmt.Sprintf("%s %s %q is left as booked: the log has lost %d of its events. Have the provider send them again.", key.Source, key.Kind, key.ID, has.Lost))
		return nil
	}
	settings, configured := r.Settings[key.Source]
	reread := &domain.Reread{WithSettings: r.UseSettings && configured}
	for seq := range events {
		if _, own := has.Outcomes[seq]; !own {
			reread.Events = append(reread.Events, seq)
		}
	}
	body, err := json.Marshal(domain.Command{Kind: key.Kind, ObjectID: key.ID, By: r.By, Reread: reread})
	if err != nil {
		return err
	}
	r.rereads++
	r.appends.Go(func() error {
		_, err := r.streams.Append(ctx, domain.Event{Source: key.Source, ID: ulid.Make().String(), Origin: domain.FromOperator, Settings: settings, Body: body})
		return err
	})
	return nil
}

// rereadUnfolded finds the unreadable and ignored events that today's settings make sense of.
func (r *repairer) rereadUnfolded(ctx context.Context) error {
	for _, outcome := range []domain.Outcome{domain.Unreadable, domain.Ignored} {
		for window := (view.Window{Limit: view.MaxLimit}); ; {
			page, err := r.view.Events(ctx, view.EventFilter{Outcome: outcome}, window)
			if err != nil {
				return err
			}
			if err := errors.Join(r.rereadPage(ctx, page.Items), r.appends.Wait(), r.CatchUp(ctx)); err != nil {
				return err
			}
			if window.After = page.Next; page.Next == 0 {
				break
			}
		}
	}
	return nil
}

func (r *repairer) rereadPage(ctx context.Context, events []view.Event) error {
	var keys []domain.Key
	byObject := map[domain.Key]map[uint64]domain.Outcome{}
	for _, e := range events {
		settings, configured := r.Settings[e.Source]
		if e.Seq == nil || !configured {
			continue
		}
		it, err := r.readAgain(ctx, *e.Seq, &settings)
		if err != nil {
			return err
		}
		if !it.foldable() || !it.namesObject() {
			continue
		}
		if byObject[it.key()] == nil {
			keys, byObject[it.key()] = append(keys, it.key()), map[uint64]domain.Outcome{}
		}
		byObject[it.key()][*e.Seq] = e.Outcome
	}
	for _, key := range keys {
		r.observer.Difference(differenceOf(InJournal, key, fmt.Sprintf("today's settings make sense of %d of its events", len(byObject[key]))))
		if err := r.reread(ctx, key, byObject[key]); err != nil {
			return err
		}
	}
	return nil
}
