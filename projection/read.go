package projection

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

// maxReason bounds what an adapter's error or an operator's note adds to a commit.
const maxReason = 2048

// item is an event as its adapter read it. It no longer holds the body.
type item struct {
	event   input.Event
	at      record.Position
	reading input.Reading
	// unreadable, if not nil, is why the reading holds at most the event's type and the object's name.
	unreadable error
	// beforeFormat3 says, in a repair, that an earlier release stored the event.
	beforeFormat3 bool
}

func (it item) key() domain.Key {
	return domain.Key{Source: it.event.Source, Kind: it.reading.Kind, ID: it.reading.ObjectID}
}

// namedKeys are the objects that the event speaks of.
func (it item) namedKeys() []domain.Key {
	keys := []domain.Key{it.key()}
	for _, other := range it.reading.Also {
		keys = append(keys, domain.Key{Source: it.event.Source, Kind: other.Kind, ID: other.ObjectID})
	}
	return keys
}

func (it item) eventKey() view.EventKey {
	return view.EventKey{Source: it.event.Source, ID: it.event.ID}
}

func (it item) namesObject() bool { return it.reading.Kind != "" && it.reading.ObjectID != "" }

func (it item) foldable() bool { return it.unreadable == nil && it.reading.Ignored == "" }

func (it item) reread() *input.Reread {
	if it.reading.Command == nil {
		return nil
	}
	return it.reading.Command.Reread
}

// read fails only for an event that a newer node should fold instead, or whose mapping cannot be fetched.
func (p *Projector) read(ctx context.Context, e input.Event, at record.Position) (item, error) {
	it := item{event: e, at: at}
	switch e.Origin {
	case input.FromOperator, input.FromTimer:
		if redates(e) {
			it.reading = input.Reading{Type: "redate", Ignored: "It takes what was booked after its own time back to that time."}
			break
		}
		it.reading, it.unreadable = input.ReadCommand(e.Body)
	case input.FromMapping:
		p.mappings.keep(e)
		it.reading = input.Reading{Type: "mapping", Ignored: "It says how later events are read."}
	case input.FromWebhook, input.FromBackfill, input.FromLookup:
		if e.Archived != nil {
			it.reading = e.Archived.Reading
			if e.Archived.Unreadable != "" {
				it.unreadable = errors.New(e.Archived.Unreadable)
			}
			break
		}
		if !p.knows(e.Settings.Provider) {
			return it, fmt.Errorf("event %d is from the provider %.40q, so it was %w", e.Seq, e.Settings.Provider, record.ErrNewerFormat)
		}
		var err error
		if e.Mapping, err = p.mapping(ctx, e); err != nil {
			return it, err
		}
		it.reading, it.unreadable = p.readSafely(e)
	case "":
		it.unreadable = errors.New("paystate did not write this message")
	default:
		return it, fmt.Errorf("event %d has the origin %.40q, so it was %w", e.Seq, e.Origin, input.ErrNewerFormat)
	}
	if errors.Is(it.unreadable, input.ErrNewerFormat) {
		return it, fmt.Errorf("event %d: %w", e.Seq, it.unreadable)
	}
	if it.unreadable == nil {
		it.unreadable = it.reading.Check()
	}
	if !it.foldable() {
		r := it.reading
		it.reading = input.Reading{Type: clip(r.Type, domain.MaxText), Ignored: r.Ignored, IgnoredAs: r.IgnoredAs}
		if named := (input.Reading{Kind: r.Kind, ObjectID: r.ObjectID, At: r.At}); named.Check() == nil {
			it.reading.Kind, it.reading.ObjectID, it.reading.At = r.Kind, r.ObjectID, r.At
		}
	}
	it.event.Body = nil
	return it, nil
}

// readSafely keeps one payload from crashing every node in turn, for ever.
func (p *Projector) readSafely(e input.Event) (r input.Reading, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			r, err = input.Reading{}, fmt.Errorf("the %s adapter failed on it: %v", e.Settings.Provider, fault)
		}
	}()
	return p.adapt(e)
}

// Archive gives what must stay of a provider's event when its body goes.
func (p *Projector) Archive(ctx context.Context, e input.Event) (input.Archived, error) {
	it, err := p.read(ctx, e, record.Position{})
	archived := input.Archived{Reading: it.reading}
	if it.unreadable != nil {
		archived.Unreadable = clip(it.unreadable.Error(), maxReason)
	}
	return archived, err
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit-len("…")] + "…"
	}
	return strings.ToValidUTF8(text, "?")
}

// outcomeWithoutFolding gives the outcome of an event that does not reach the fold.
func (it item) outcomeWithoutFolding(seen bool) (fold.Result, bool) {
	switch {
	case seen:
		return fold.Result{Outcome: input.Duplicate, Reason: "An event with this id was seen before."}, true
	case it.unreadable != nil:
		return fold.Result{Outcome: input.Unreadable, Reason: it.unreadable.Error()}, true
	case it.reading.Ignored != "":
		return fold.Result{Outcome: input.Ignored, Reason: it.reading.Ignored}, true
	}
	return fold.Result{}, false
}

// Preview gives what an event would do if it were folded now, as far as this node's view knows. Nothing is stored.
func (p *Projector) Preview(ctx context.Context, e input.Event) (domain.Key, fold.Result, error) {
	it, err := p.read(ctx, e, record.Position{})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return domain.Key{}, fold.Result{}, err
	}
	if !p.Status().Readable {
		return it.key(), fold.Result{}, errors.New("the view is not ready")
	}
	known := newMemory(p.view)
	err = known.recall([]item{it})
	if result, decided := it.outcomeWithoutFolding(known.seen(it.eventKey())); decided || err != nil {
		return it.key(), result, err
	}
	result, err := fold.Step(&known, it.event, it.reading)
	result.Reason = fold.InWords(result.Reason)
	return result.Key, result, err
}
