package projection

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// mappings holds the bodies of the events FromMapping. There is one for each change of a configured mapping, so few.
type mappings struct {
	mu     sync.Mutex
	bodies map[view.EventKey][]byte
}

func (m *mappings) keep(e input.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bodies == nil {
		m.bodies = map[view.EventKey][]byte{}
	}
	m.bodies[view.EventKey{Source: e.Source, ID: e.ID}] = bytes.Clone(e.Body)
}

func (m *mappings) body(key view.EventKey) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bodies[key]
}

// mapping gives the body of the mapping that an event names, or nil if it names none or the log has none. A mapping
// stands before its events in the log, so either this node has read it or the view knows its place.
func (p *Projector) mapping(ctx context.Context, e input.Event) ([]byte, error) {
	if e.Settings.Mapping == "" {
		return nil, nil
	}
	key := view.EventKey{Source: e.Source, ID: e.Settings.Mapping}
	if body := p.mappings.body(key); body != nil {
		return body, nil
	}
	page, err := p.view.Events(ctx, view.EventFilter{Source: key.Source, ID: key.ID}, view.Window{Limit: 1})
	if err != nil || len(page.Items) == 0 || page.Items[0].Seq == nil {
		return nil, err
	}
	mapping, _, err := p.streams.Event(ctx, *page.Items[0].Seq)
	if err != nil {
		return nil, fmt.Errorf("the mapping of event %d: %w", e.Seq, err)
	}
	p.mappings.keep(mapping)
	return p.mappings.body(key), nil
}
