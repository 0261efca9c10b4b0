package fold

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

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
