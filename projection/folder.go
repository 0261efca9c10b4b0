package projection

import (
	"bytes"
	"context"
	"fmt"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

const (
	// A commit is cut when it reaches one of these. One more event's facts and the checkpoint's parts then still fit
	// in JetStream's 1,000 messages.
	commitFacts  = 950 - domain.MaxFactsPerEvent
	commitEvents = 1000
	commitBytes  = 4 << 20

	// chunkEvents are looked up in the view together.
	chunkEvents = 256
)

// folder folds events into an open commit, which grows until the committer is free to take it.
type folder struct {
	projector *Projector
	view      *view.View
	out       chan<- *journal.Commit
	withFacts bool
	memory    memory

	head    journal.Head
	open    *journal.Commit
	touched map[int64]int // object numbers to their places in open
	size    int

	// These are reused, since fresh memory is much of the cost of an event.
	chunk []item
	text  []byte
}

func newFolder(p *Projector, v *view.View, out chan<- *journal.Commit, withFacts bool) *folder {
	f := &folder{projector: p, view: v, out: out, withFacts: withFacts, memory: newMemory(), head: v.Head(), touched: map[int64]int{}}
	f.open = &journal.Commit{}
	return f
}

// begin expects a commit a little larger than the last.
func (f *folder) begin() {
	room := func(last int) int { return last + last/8 }
	f.open = &journal.Commit{
		Events:  make([]journal.Event, 0, room(len(f.open.Events))),
		Objects: make([]journal.Object, 0, room(len(f.open.Objects))),
		Facts:   make([]journal.Fact, 0, room(len(f.open.Facts))),
	}
	f.size = 0
	clear(f.touched)
}

func (f *folder) run(ctx context.Context, items <-chan item) error {
	for {
		var out chan<- *journal.Commit
		if len(f.open.Events) > 0 && f.withFacts { // nobody waits for a scratch view, so its commits are all full
			out = f.out
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case out <- f.open:
			f.begin()
		case first, more := <-items:
			if !more {
				return f.flush(ctx)
			}
			for f.chunk = append(f.chunk[:0], first); len(f.chunk) < chunkEvents && len(items) > 0; {
				f.chunk = append(f.chunk, <-items)
			}
			if err := f.foldChunk(ctx, f.chunk); err != nil {
				return err
			}
		}
	}
}

func (f *folder) flush(ctx context.Context) error {
	if len(f.open.Events) == 0 {
		return nil
	}
	defer f.begin()
	return send(ctx, f.out, f.open)
}

// awaitView returns once the view holds the event at seq.
func (f *folder) awaitView(ctx context.Context, seq uint64) error {
	if len(f.open.Events) > 0 && f.open.Events[0].Seq <= seq {
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	for {
		changed := f.view.Changed()
		if f.view.Head().Event.Seq >= seq {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *folder) foldChunk(ctx context.Context, chunk []item) error {
	if f.memory.full() {
		if err := f.awaitView(ctx, f.memory.older.lastEvent); err != nil {
			return err
		}
		f.memory.forgetOlder()
	}
	if err := f.memory.recall(f.view, chunk); err != nil {
		return err
	}
	for _, it := range chunk {
		if err := f.fold(ctx, it); err != nil {
			return fmt.Errorf("fold event %d: %w", it.at.Seq, err)
		}
		if len(f.open.Facts) >= commitFacts || len(f.open.Events) >= commitEvents || f.size >= commitBytes {
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *folder) fold(ctx context.Context, it item) (err error) {
	bookedAt := max(f.head.BookedAt, journal.TimeOf(it.event.StoredAt))
	it.event.StoredAt = bookedAt.UTC()
	e, r, object := it.event, it.reading, f.memory.object(it.key())
	record := journal.Event{Seq: e.Seq, Source: e.Source, ID: e.ID, Origin: e.Origin, Type: r.Type, OccurredAt: journal.TimeOf(r.At), BookedAt: bookedAt}
	if e.Origin == domain.FromLookup {
		record.OccurredAt = journal.TimeOf(e.StartedAt)
	}
	if e.Answers != (domain.Ref{}) {
		record.Answers = &e.Answers
	}

	result, decided := it.outcomeWithoutFolding(f.memory.seen(it.eventKey()))
	if !decided {
		if it.reread() == nil {
			result = domain.Fold(object.State, e, r)
		} else if result, record.Mended, err = f.refold(ctx, it, object); err != nil {
			return err
		}
		if r.Ask != (domain.Ref{}) {
			record.Ask = &r.Ask
		}
		if err := f.keep(&object, result); err != nil {
			return err
		}
	}

	record.Outcome, record.Reason, record.Facts = result.Outcome, clip(result.Reason, maxReason), len(result.Facts)
	if len(result.Facts) > 0 {
		record.Version = result.Facts[0].Data.Version
	}
	if record.Object = object.Number; object.Number == 0 {
		record.Kind, record.ObjectID, record.Mended = r.Kind, r.ObjectID, nil
	}
	f.memory.remember(it, object)
	f.head.Event, f.head.BookedAt = it.at, bookedAt
	f.open.Head, f.open.Events = f.head, append(f.open.Events, record)
	f.size += len(record.ID) + len(record.Reason) + len(record.Type) + len(record.ObjectID)
	return nil
}

// keep adds a changed state and its facts to the open commit.
func (f *folder) keep(object *cached, result domain.Result) error {
	if result.State == object.State {
		return nil
	}
	encoded, err := result.State.Encode()
	if err != nil {
		return err
	}
	if object.Number == 0 {
		f.head.Objects++
		object.Number = f.head.Objects
	}
	object.State, object.Size = result.State, len(encoded)
	record := journal.Object{Number: object.Number, Encoded: encoded, State: result.State}
	if i, again := f.touched[object.Number]; again {
		f.size -= len(f.open.Objects[i].Encoded)
		f.open.Objects[i] = record
	} else {
		f.touched[object.Number] = len(f.open.Objects)
		f.open.Objects = append(f.open.Objects, record)
	}
	f.size += len(encoded)

	for i := range result.Facts {
		fact := &result.Facts[i]
		var body []byte
		if f.withFacts {
			if f.text, err = json.Append(f.text[:0], fact, 0); err != nil {
				return err
			}
			body = bytes.Clone(f.text)
		}
		f.open.Facts = append(f.open.Facts, journal.Fact{
			Fact: store.Fact{ID: fact.ID, Source: fact.Source, Type: fact.Type, JSON: body}, Entry: fact.Entry, Review: fact.Review,
		})
		f.size += len(body)
	}
	return nil
}
