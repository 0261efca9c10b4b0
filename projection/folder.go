package projection

import (
	"context"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

// folder folds events into an open commit, which grows until the committer is free to take it.
type folder struct {
	projector *Projector
	view      *view.Memory
	out       chan<- *journal.Commit
	withFacts bool
	memory    memory

	head    journal.Head
	open    *journal.Commit
	touched map[int64]int // object numbers to their places in open
	size    int
	// nextCommit is when open is due.
	nextCommit time.Time

	// These are reused, since fresh memory is much of the cost of an event.
	stepper fold.Stepper
	encoder journal.Encoder
	chunk   []item
}

func newFolder(p *Projector, v *view.Memory, out chan<- *journal.Commit, withFacts bool) *folder {
	f := &folder{projector: p, view: v, out: out, withFacts: withFacts, memory: newMemory(v), head: v.Head(), touched: map[int64]int{}}
	f.open = &journal.Commit{}
	f.head = inThisFormat(f.head)
	return f
}

// begin opens the next commit, and expects it to be a little larger than the last.
func (f *folder) begin() {
	room := func(last int) int { return last + last/8 }
	f.nextCommit = time.Now().Add(commitEvery + time.Duration(len(f.open.Events))*commitEveryPerEvent)
	f.open = &journal.Commit{
		Events:  make([]journal.Event, 0, room(len(f.open.Events))),
		Objects: make([]journal.Object, 0, room(len(f.open.Objects))),
		Facts:   make([]journal.Fact, 0, room(len(f.open.Facts))),
	}
	f.size = 0
	clear(f.touched)
}

// Commits are spaced out, since each costs about a dozen syncs, which deliveries would otherwise queue behind. After one of
// 20 events the next waits 23 ms, and after one of 1,000 it waits 170 ms. It goes sooner if it is full, or if events stop coming.
const commitEvery, commitEveryPerEvent, quietAfter = 20 * time.Millisecond, 150 * time.Microsecond, 50 * time.Millisecond

func (f *folder) run(ctx context.Context, items <-chan item) error {
	var out chan<- *journal.Commit // nil until the open commit is due
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-due.C:
			if len(f.open.Events) > 0 && f.withFacts { // nobody waits for a scratch view, so its commits are all full
				out = f.out
			}
		case out <- f.open:
			out = nil
			f.begin()
		case first, more := <-items:
			if !more {
				return f.flush(ctx)
			}
			for f.chunk = append(f.chunk[:0], first); len(f.chunk) < tuning.Projection.ChunkEvents && len(items) > 0; {
				f.chunk = append(f.chunk, <-items)
			}
			if err := f.foldChunk(ctx, f.chunk); err != nil {
				return err
			}
			out = nil
			due.Reset(min(time.Until(f.nextCommit), quietAfter))
		}
	}
}

func (f *folder) flush(ctx context.Context) error {
	if len(f.open.Events) == 0 {
		return nil
	}
	defer f.begin()
	return wait.Send(ctx, f.out, f.open)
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
	// The collector walks every state that is held, so they go as soon as the view has them.
	if f.memory.full() || f.memory.holds(tuning.Projection.GenerationLeast) && f.view.Head().Event.Seq >= f.memory.older.lastEvent {
		if err := f.awaitView(ctx, f.memory.older.lastEvent); err != nil {
			return err
		}
		f.memory.forgetOlder()
	}
	if err := f.memory.recall(chunk); err != nil {
		return err
	}
	for _, it := range chunk {
		if err := f.fold(ctx, it); err != nil {
			return fmt.Errorf("fold event %d: %w", it.at.Seq, err)
		}
		if f.full() {
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// full reports whether the open commit has no room for a further ordinary event.
func (f *folder) full() bool {
	return len(f.open.Facts) >= f.projector.commitFacts()-limits.ObjectFacts ||
		len(f.open.Events) >= tuning.Projection.CommitEvents || f.size >= tuning.Projection.CommitBytes
}

// commitFacts is the most facts in one commit.
func (p *Projector) commitFacts() int {
	if p.streams.Embedded() {
		return limits.StepFacts + limits.EmbeddedBatch - limits.Batch
	}
	return limits.StepFacts
}

func (f *folder) fold(ctx context.Context, it item) (err error) {
	bookedAt := max(f.head.BookedAt, journal.TimeOf(it.event.StoredAt))
	if redates(it.event) && !f.memory.seen(it.eventKey()) {
		bookedAt = journal.TimeOf(it.event.StoredAt)
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	it.event.Clock, it.event.StoredAt = it.event.StoredAt, bookedAt.UTC()
	e, r := it.event, it.reading
	folded := journal.Event{
		Seq: e.Seq, Source: e.Source, ID: e.ID, Origin: e.Origin, Type: r.Type, OccurredAt: journal.TimeOf(r.At), BookedAt: bookedAt,
	}
	if e.Origin == input.FromLookup {
		folded.OccurredAt = journal.TimeOf(e.StartedAt)
	}
	if e.Answers != (input.Ref{}) {
		folded.Answers = new(e.Answers)
	}

	result, decided := it.outcomeWithoutFolding(f.memory.seen(it.eventKey()))
	switch {
	case decided:
		result.Key = it.key()
	case it.reread() != nil:
		result, folded.Mended, err = f.rework(ctx, it)
	default:
		result, err = f.stepper.Step(&f.memory, e, r)
	}
	if err != nil {
		return err
	}
	if err := f.makeRoom(ctx, &result); err != nil {
		return err
	}
	if err := f.keepResult(&folded, &result); err != nil {
		return err
	}

	folded.Outcome, folded.Reason, folded.Asks = result.Outcome, clip(result.Reason, maxReason), result.Asks
	if result.Outcome == input.Ignored {
		folded.Code = r.IgnoredAs
	}
	if folded.Object == 0 {
		folded.Kind, folded.ObjectID, folded.Mended = r.Kind, r.ObjectID, nil
	}
	if f.memory.newer.lastEvent = it.at.Seq; !folded.Resendable() {
		f.memory.rememberEvent(it)
	}
	f.head.Event, f.head.BookedAt = it.at, bookedAt
	f.open.Head, f.open.Events = f.head, append(f.open.Events, folded)
	f.size += len(folded.ID) + len(folded.Reason) + len(folded.Type) + len(folded.ObjectID)
	return nil
}

// makeRoom closes the open commit if the step's facts would not fit in it.
func (f *folder) makeRoom(ctx context.Context, result *fold.Result) error {
	facts := len(f.open.Facts) + len(result.Facts)
	for i := range result.Others {
		facts += len(result.Others[i].Facts)
	}
	if facts > f.projector.commitFacts() {
		return f.flush(ctx)
	}
	return nil
}

// keepResult adds a step's states and facts to the open commit, and notes them in the event's record.
func (f *folder) keepResult(folded *journal.Event, result *fold.Result) error {
	if result.Key.Kind == "" || result.Key.ID == "" {
		return nil
	}
	own, err := f.keep(result.Key, result.State, result.Facts, folded.Seq)
	folded.Object, folded.Facts, folded.Version = own.Object, own.Facts, own.Version
	for i := 0; err == nil && i < len(result.Others); i++ {
		other := &result.Others[i]
		var effect journal.Effect
		effect, err = f.keep(other.State.Object().Key(), other.State, other.Facts, folded.Seq)
		effect.Named = other.Named
		if effect.Named || effect.Facts > 0 {
			folded.Others = append(folded.Others, effect)
		}
	}
	return err
}

// keep adds an object's state, if that is a new one, and its facts to the open commit.
func (f *folder) keep(key domain.Key, state fold.State, facts []domain.Fact, seq uint64) (journal.Effect, error) {
	object, err := f.memory.object(key)
	if err == nil && state.Exists() && state != object.State {
		err = f.keepState(&object, state)
	}
	if err != nil {
		return journal.Effect{}, err
	}
	object.lastEvent = seq
	f.memory.rememberObject(key, object)
	effect := journal.Effect{Object: object.Number, Facts: len(facts)}
	for i := range facts {
		fact := &facts[i]
		var body []byte
		if f.withFacts {
			if body, err = f.encoder.Fact(fact, i == 0); err != nil {
				return effect, err
			}
		}
		f.open.Facts = append(f.open.Facts, journal.Fact{
			Fact: record.Fact{ID: fact.ID, Source: fact.Source, Type: fact.Type, JSON: body}, Entry: fact.Entry, Review: fact.Review,
		})
		f.size, effect.Version = f.size+len(body), fact.Data.Version
	}
	return effect, nil
}

func (f *folder) keepState(object *cached, state fold.State) error {
	encoded, err := f.encoder.State(state)
	if err != nil {
		return err
	}
	if object.Number == 0 {
		f.head.Objects++
		object.Number = f.head.Objects
	}
	object.State, object.Size = state, len(encoded)
	changed := journal.Object{Number: object.Number, Encoded: encoded, State: state}
	if i, again := f.touched[object.Number]; again {
		f.size -= len(f.open.Objects[i].Encoded)
		f.open.Objects[i] = changed
	} else {
		f.touched[object.Number] = len(f.open.Objects)
		f.open.Objects = append(f.open.Objects, changed)
	}
	f.size += len(encoded)
	return nil
}
