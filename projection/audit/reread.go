package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
)

// repairer appends the rereads of one repair.
type repairer struct {
	*Auditor
	Repairs
	observer      Observer
	appends       errgroup.Group
	rereads, left int
	// rereadsBefore were appended in earlier rounds.
	rereadsBefore int
	// lastRound makes it count differences instead of repairing them.
	lastRound bool
	rebuilt   bool
	// rehearsal, in a dry run, takes the rereads in place of the log.
	rehearsal *projection.Rehearsal
	wouldShip int
}

func (r *repairer) repair(ctx context.Context, d Difference, views compared) error {
	if d.Place == InJournal && d.ObjectID == "" {
		// Balances follow from the objects, so they are news only in a round that reads no object again.
		if r.rereads == r.rereadsBefore {
			r.observer.Difference(d)
		}
		return nil
	}
	r.observer.Difference(d)
	if d.Place != InJournal || r.lastRound {
		r.left++
		return nil
	}
	has, should, err := views.states(d.key())
	if err != nil {
		return err
	}
	// What an object was told can only be put right by the one that told it.
	var agreeing []domain.Key
	informants := slices.Concat(has.Informants(), should.Informants())
	for i, key := range informants {
		theirs, right, err := views.states(key)
		switch {
		case err != nil:
			return err
		case len(theirs.Differences(right)) > 0 && d.Kind.SpansSources():
			return nil // that object's own reread tells the order or the customer
		case len(theirs.Differences(right)) == 0 && slices.Index(informants, key) == i:
			agreeing = append(agreeing, key)
		}
	}
	for _, key := range append(agreeing, d.key()) {
		if err := r.rereadAsItShouldBe(ctx, key, views); err != nil {
			return err
		}
	}
	return nil
}

func (c compared) states(key domain.Key) (has, should fold.State, err error) {
	has, hasErr := c.has.Exactly(key)
	should, shouldErr := c.should.Exactly(key)
	return has, should, errors.Join(hasErr, shouldErr)
}

func (r *repairer) rereadAsItShouldBe(ctx context.Context, key domain.Key, views compared) error {
	state, stateErr := views.should.Exactly(key)
	should, err := views.should.Timeline(ctx, key)
	if err = errors.Join(err, stateErr); err != nil {
		return err
	}
	for _, alias := range state.Object().Aliases {
		more, err := views.should.Timeline(ctx, domain.Key{Source: key.Source, Kind: key.Kind, ID: alias})
		if err != nil {
			return err
		}
		maps.Copy(should.Outcomes, more.Outcomes)
	}
	return r.reread(ctx, key, slices.Sorted(maps.Keys(should.Outcomes)), views.has)
}

// reread asks for an object to be worked out again from its timeline and the given events. Before shows where those were
// filed until now.
func (r *repairer) reread(ctx context.Context, key domain.Key, events []uint64, before *view.Memory) error {
	has, err := r.view.Timeline(ctx, key)
	if err != nil {
		return err
	}
	if has.Lost > 0 {
		r.left++
		r.observer.Note(fmt.Sprintf("%s %s %q is left as booked: the log has lost %d of its events. Have the provider send them again.",
			key.Source, key.Kind, key.ID, has.Lost))
		return nil
	}
	settings, configured := r.Settings[key.Source]
	reread := &input.Reread{WithSettings: r.UseSettings && configured, NoFulfill: r.NoFulfill}
	reread.Events = slices.DeleteFunc(events, func(seq uint64) bool { return has.Outcomes[seq] != "" })
	if key.Kind == domain.Charge {
		state, err := r.view.Exactly(key)
		if err != nil {
			return err
		}
		reread.Purchase = state.Purchase()
		if reread.Shipped, err = shippedElsewhere(ctx, before, key, reread.Events); err != nil {
			return err
		}
	}
	body, err := json.Marshal(input.Command{Kind: key.Kind, ObjectID: key.ID, By: r.By, Reread: reread})
	if err != nil {
		return err
	}
	r.rereads++
	e := input.Event{Source: key.Source, ID: ulid.Make().String(), Origin: input.FromOperator, Settings: settings, Body: body}
	if r.rehearsal != nil {
		return r.rehearse(ctx, e)
	}
	r.appends.Go(func() error {
		_, err := r.streams.Append(ctx, e)
		return err
	})
	return nil
}

// shippedElsewhere reports whether any of the events counted for another charge, which has shipped or is held as history.
// Each repair files the events anew, so after the second only the hold tells of the shipment.
func shippedElsewhere(ctx context.Context, v *view.Memory, key domain.Key, events []uint64) (bool, error) {
	for _, seq := range events {
		e, err := v.Event(ctx, seq)
		if err != nil {
			return false, err
		}
		if !e.Outcome.Counted() || e.Kind == nil || *e.Kind != domain.Charge || e.ObjectID == nil || *e.ObjectID == key.ID {
			continue
		}
		other, err := v.Exactly(domain.Key{Source: e.Source, Kind: domain.Charge, ID: *e.ObjectID})
		if done := other.Shipped() || other.HeldAsHistory(); err != nil || done {
			return done, err
		}
	}
	return false, nil
}

// rereadUnfolded finds the unreadable and ignored events that today's settings make sense of.
func (r *repairer) rereadUnfolded(ctx context.Context) error {
	for _, outcome := range []input.Outcome{input.Unreadable, input.Ignored} {
		for window := (view.Window{Limit: view.MaxLimit}); ; {
			page, err := r.view.Events(ctx, view.EventFilter{Outcome: outcome}, window)
			if err != nil {
				return err
			}
			if err := errors.Join(r.rereadPage(ctx, page.Items), r.appends.Wait(), r.projector.CatchUp(ctx)); err != nil {
				return err
			}
			window.After = page.Next
			if page.Next == 0 {
				break
			}
		}
	}
	return nil
}

func (r *repairer) rereadPage(ctx context.Context, events []view.Event) error {
	var keys []domain.Key
	byObject := map[domain.Key][]uint64{}
	for _, e := range events {
		settings, configured := r.Settings[e.Source]
		if e.Seq == nil || !configured {
			continue
		}
		named, err := r.projector.NamedUnder(ctx, *e.Seq, settings)
		if err != nil {
			return err
		}
		for _, key := range named {
			if byObject[key] == nil {
				keys = append(keys, key)
			}
			byObject[key] = append(byObject[key], *e.Seq)
		}
	}
	for _, key := range keys {
		r.observer.Difference(differenceOf(InJournal, key, fmt.Sprintf("today's settings make sense of %d of its events", len(byObject[key]))))
		if err := r.reread(ctx, key, byObject[key], r.view); err != nil {
			return err
		}
	}
	return nil
}
