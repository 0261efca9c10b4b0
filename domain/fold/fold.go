package fold

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Fold is Step for one object alone: it leaves no notes, and passes over what the event says of other objects.
func Fold(before State, e input.Event, r input.Reading) Result {
	s := newStep(Objects{{e.Source, r.Kind, r.ObjectID}: before}, e, r)
	s.alone = true
	result, _ := s.fold(r) // Objects never fails
	return result
}

// Refold is Rework for one object alone.
func Refold(before State, e input.Event, r input.Reading, history []Past) Result {
	s := newStep(Objects{{e.Source, r.Kind, r.ObjectID}: before}, e, r)
	s.alone = true
	result, _ := s.rework(r, history) // Objects never fails
	return result
}

// Objects holds a few states in memory.
type Objects map[domain.Key]State

// State is part of States.
func (o Objects) State(key domain.Key) (State, error) { return o[key], nil }

// Owners is part of States.
func (o Objects) Owners(source, alias string) (ids []string, err error) {
	for key, state := range o {
		if c, is := knownAs[*charge](state); is && key.Source == source && hasMember(c.Aliases, alias) {
			ids = append(ids, key.ID)
		}
	}
	return ids, nil
}

// Apply is Step, and keeps the states that it gives.
func (o Objects) Apply(e input.Event, r input.Reading) Result {
	result, _ := Step(o, e, r) // Objects never fails
	o.Keep(result)
	return result
}

// Keep stores a result's states.
func (o Objects) Keep(result Result) {
	if result.State.Exists() {
		o[result.Key] = result.State
	}
	for _, other := range result.Others {
		o[other.State.Object().Key()] = other.State
	}
}
