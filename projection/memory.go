package projection

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/view"
)

// storedStates is all that the fold needs of the view.
type storedStates interface {
	Recall(events []view.EventKey, objects []domain.Key) ([]view.EventKey, []view.Stored, error)
	Owners(source, alias string) ([]string, error)
}

// memory holds the event ids and states that the view may not have yet, and spares lookups of those that it does.
// It has two generations, and the older is forgotten only once the view has all of it.
type memory struct {
	stored       storedStates
	newer, older generation
}

type generation struct {
	events    map[view.EventKey]struct{}
	objects   map[domain.Key]cached
	owners    map[sourceAlias][]string
	bytes     int
	lastEvent uint64
}

type sourceAlias struct{ source, alias string }

// cached has the number 0 for an object that is known not to exist.
type cached struct {
	view.Stored
	lastEvent uint64 // the last that named it since it was recalled
}

func newMemory(stored storedStates) memory {
	return memory{stored: stored, newer: newGeneration(generation{})}
}

// newGeneration has room for as much as the one before, since growing a map costs as much as filling it.
func newGeneration(like generation) generation {
	return generation{
		events: make(map[view.EventKey]struct{}, len(like.events)), objects: make(map[domain.Key]cached, len(like.objects)),
		owners: map[sourceAlias][]string{},
	}
}

func (m *memory) holds(entries int) bool {
	return len(m.newer.events) >= entries || len(m.newer.objects) >= entries
}

func (m *memory) full() bool {
	return m.holds(tuning.Projection.GenerationEvents) || m.newer.bytes >= tuning.Projection.GenerationBytes
}

func (m *memory) forgetOlder() { m.newer, m.older = newGeneration(m.newer), m.newer }

func (m *memory) seen(key view.EventKey) bool {
	_, seen := m.newer.events[key]
	if !seen {
		_, seen = m.older.events[key]
	}
	return seen
}

func (m *memory) held(key domain.Key) (cached, bool) {
	object, held := m.newer.objects[key]
	if !held {
		object, held = m.older.objects[key]
	}
	return object, held
}

func (m *memory) object(key domain.Key) (cached, error) {
	if object, held := m.held(key); held {
		return object, nil
	}
	err := m.load(nil, []domain.Key{key})
	return m.newer.objects[key], err
}

// State is part of domain.States.
func (m *memory) State(key domain.Key) (fold.State, error) {
	object, err := m.object(key)
	return object.State, err
}

// Owners is part of domain.States.
func (m *memory) Owners(source, alias string) ([]string, error) {
	ids, err := m.stored.Owners(source, alias)
	key := sourceAlias{source, alias}
	return slices.Concat(ids, m.newer.owners[key], m.older.owners[key]), err
}

// recall loads from the view, in bulk, what folding the chunk is likely to need. The rest is loaded when it is asked for.
func (m *memory) recall(chunk []item) error {
	events, objects := make([]view.EventKey, 0, len(chunk)), make([]domain.Key, 0, 2*len(chunk))
	for i := range chunk {
		it := &chunk[i]
		if !m.seen(it.eventKey()) {
			events = append(events, it.eventKey())
		}
		if it.namesObject() {
			objects = it.appendLikelyKeys(objects)
		}
	}
	return m.load(events, objects)
}

// appendLikelyKeys adds the objects that the event names, and those that they will leave notes for.
func (it *item) appendLikelyKeys(keys []domain.Key) []domain.Key {
	keys = append(keys, it.namedKeys()...)
	if it.reading.Kind != domain.Charge {
		return keys
	}
	for i := range it.reading.Snapshots {
		s := &it.reading.Snapshots[i]
		var loose string
		if s.Loose != nil {
			loose = s.Loose.Value
			keys = append(keys, domain.SpanningKey(domain.Reference, loose, it.event.Settings.Test))
		}
		for _, ref := range [...]string{s.OrderRef, loose, s.FallbackRef} {
			if ref != "" && it.event.Settings.Orders != input.OrdersOff {
				keys = append(keys, domain.OrderKey(ref, it.event.Settings.Test))
			}
		}
		for _, alias := range s.Aliases {
			keys = append(keys, domain.Key{Source: it.event.Source, Kind: domain.Charge, ID: alias})
		}
	}
	return keys
}

// load finds out about the events, and about those of the objects that are not held yet.
func (m *memory) load(events []view.EventKey, objects []domain.Key) error {
	missing := objects[:0]
	for _, key := range objects {
		if _, held := m.held(key); !held {
			m.newer.objects[key], missing = cached{}, append(missing, key)
		}
	}
	seen, states, err := m.stored.Recall(events, missing)
	for _, key := range seen {
		m.newer.events[key] = struct{}{}
	}
	for _, stored := range states {
		m.newer.objects[stored.State.Object().Key()] = cached{Stored: stored}
		m.newer.bytes += stored.Size
	}
	return err
}

func (m *memory) rememberEvent(it item) {
	m.newer.events[it.eventKey()] = struct{}{}
}

func (m *memory) rememberObject(key domain.Key, object cached) {
	m.newer.bytes += object.Size - m.newer.objects[key].Size
	m.newer.objects[key] = object
	if key.Kind != domain.Charge {
		return
	}
	for _, alias := range object.State.Object().Aliases {
		name := sourceAlias{key.Source, alias}
		if !slices.Contains(m.newer.owners[name], key.ID) {
			m.newer.owners[name] = append(m.newer.owners[name], key.ID)
		}
	}
}
