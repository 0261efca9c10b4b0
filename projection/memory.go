package projection

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// A generation of memory is full at either of these.
const (
	generationEvents = 30_000
	generationBytes  = 32 << 20
)

// memory holds the event ids and states that the view may not have yet, and spares lookups of those that it does.
// It has two generations, and the older is forgotten only once the view has all of it.
type memory struct{ newer, older generation }

type generation struct {
	events    map[view.EventKey]struct{}
	objects   map[domain.Key]cached
	bytes     int
	lastEvent uint64
}

// cached has the number 0 for an object that is known not to exist.
type cached struct {
	view.Stored
	lastEvent uint64 // the last that named it since it was recalled
}

func newMemory() memory { return memory{newer: newGeneration()} }

func newGeneration() generation {
	return generation{events: map[view.EventKey]struct{}{}, objects: map[domain.Key]cached{}}
}

func (m *memory) full() bool {
	return len(m.newer.events) >= generationEvents || len(m.newer.objects) >= generationEvents || m.newer.bytes >= generationBytes
}

func (m *memory) forgetOlder() { m.newer, m.older = newGeneration(), m.newer }

func (m *memory) seen(key view.EventKey) bool {
	_, seen := m.newer.events[key]
	if !seen {
		_, seen = m.older.events[key]
	}
	return seen
}

func (m *memory) object(key domain.Key) cached {
	if object, held := m.newer.objects[key]; held {
		return object
	}
	return m.older.objects[key]
}

// recall loads from the view whatever folding the chunk needs.
func (m *memory) recall(v *view.View, chunk []item) error {
	events, objects := make([]view.EventKey, 0, len(chunk)), make([]domain.Key, 0, len(chunk))
	for _, it := range chunk {
		if !m.seen(it.eventKey()) {
			events = append(events, it.eventKey())
		}
		key := it.key()
		if _, held := m.newer.objects[key]; held || !it.namesObject() {
			continue
		}
		if _, held := m.older.objects[key]; !held {
			m.newer.objects[key], objects = cached{}, append(objects, key)
		}
	}
	seen, states, err := v.Recall(events, objects)
	for _, key := range seen {
		m.newer.events[key] = struct{}{}
	}
	for _, stored := range states {
		m.newer.objects[stored.State.Object().Key()] = cached{Stored: stored}
		m.newer.bytes += stored.Size
	}
	return err
}

func (m *memory) remember(it item, object cached) {
	m.newer.events[it.eventKey()], m.newer.lastEvent = struct{}{}, it.at.Seq
	if it.namesObject() {
		object.lastEvent = it.at.Seq
		m.newer.bytes += object.Size - m.newer.objects[it.key()].Size
		m.newer.objects[it.key()] = object
	}
}
