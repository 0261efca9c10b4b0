package fold

import (
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Past is an earlier event of an object, read by today's adapters.
type Past struct {
	Event   input.Event
	Reading input.Reading
}

// Rework folds a reread. It works an object out again from its history, in log order, and announces only the difference
// from what has been announced. The history may hold events about other objects, and must hold those of its aliases.
func Rework(states States, e input.Event, r input.Reading, history []Past) (Result, error) {
	return newStep(states, e, r).rework(r, history)
}

func (s *step) rework(r input.Reading, history []Past) (Result, error) {
	key, scratch := domain.Key{Source: s.event.Source, Kind: r.Kind, ID: r.ObjectID}, Objects{}
	for _, p := range history {
		if p.Reading.Ignored == "" {
			scratch.Apply(p.Event, p.Reading)
		}
	}
	d, again := s.open(key), emptyKnowledge(key.Kind)
	if scratch[key].Exists() {
		again = scratch[key].held.known.clone()
	} else if !d.before.Exists() {
		return d.untouched(input.Unchanged, "Read again: no event makes this object known."), s.err
	}
	// What came in notes is in no event of the object's own.
	switch held := d.known.(type) {
	case *order:
		held.expect(again.(*order).Expected)
		again = held
	case *charge:
		again.(*charge).keepLink(key.ID, held.Link)
	}
	d.known, d.named, d.changed, d.reworked = again, true, true, true
	d.announced.Refiled = d.announced.Refiled || s.reread().Shipped
	s.reportedAt = again.shared().Newest.time()
	s.passNotes()
	result, err := s.result(d)
	result.Reason = fmt.Sprintf("Worked out again from %d of its events. %s", len(history), result.Reason)
	return result, err
}

// reread is the zero value unless the step folds one.
func (s *step) reread() input.Reread {
	if s.command == nil || s.command.Reread == nil {
		return input.Reread{}
	}
	return *s.command.Reread
}

// repairing reports whether the step brings up the past, whose passing moments are no news.
func (s *step) repairing() bool { return s.command != nil && s.command.Reread != nil }
