package node

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// mappings puts each configured mapping in the log before the first event that names it.
type mappings struct {
	node *Node
	// known holds every mapping since the node started, as a delivery may outlast a reload.
	known sync.Map
}

type pendingMapping struct {
	event  input.Event
	stored atomic.Bool
}

func (m *mappings) add(e input.Event) {
	m.known.LoadOrStore(view.EventKey{Source: e.Source, ID: e.ID}, &pendingMapping{event: e})
}

// Append stores an event after its mapping.
func (m *mappings) Append(ctx context.Context, e input.Event) (repeat bool, err error) {
	if err := m.store(ctx, e.Source, e.Settings); err != nil {
		return false, err
	}
	return gate{m.node}.Append(ctx, e)
}

// store may write a mapping that the log already has. The fold marks that a duplicate.
func (m *mappings) store(ctx context.Context, source string, settings input.Settings) error {
	if settings.Mapping == "" {
		return nil
	}
	found, _ := m.known.Load(view.EventKey{Source: source, ID: settings.Mapping})
	mapping, ok := found.(*pendingMapping)
	if !ok {
		return fmt.Errorf("the source %s has no mapping %s", source, settings.Mapping)
	}
	if mapping.stored.Load() {
		return nil
	}
	if _, err := (gate{m.node}).Append(ctx, mapping.event); err != nil {
		return fmt.Errorf("store the mapping of %s: %w", source, err)
	}
	mapping.stored.Store(true)
	return nil
}

// storeAll is for a repair, which reads old events with today's mappings.
func (m *mappings) storeAll(ctx context.Context) error {
	for name, source := range m.node.Config().Sources {
		if err := m.store(ctx, name, source.Settings()); err != nil {
			return err
		}
	}
	return nil
}
