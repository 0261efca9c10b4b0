// Package outbox sends facts to HTTP destinations, signed, at least once. All that it knows is in JetStream, so any node
// can make any attempt, and the view plays no part.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/paystate/paystate/store"
)

var (
	// ErrNoDestination means that this node has no destination of that name.
	ErrNoDestination = errors.New("no such destination")
	// ErrNoDelivery means that a fact is neither retrying nor dead at the destination.
	ErrNoDelivery = errors.New("no such retrying or dead delivery")
)

// Outbox is one node's share of the sending.
type Outbox struct {
	store *store.Store
	log   *slog.Logger

	couriers atomic.Pointer[map[string]*courier]
	changing sync.Mutex
	closed   bool
	running  sync.WaitGroup
}

// New sends nothing until Configure is called.
func New(s *store.Store, log *slog.Logger) *Outbox {
	o := &Outbox{store: s, log: log}
	o.couriers.Store(&map[string]*courier{})
	return o
}

// Configure puts destinations in force, and leaves the unchanged ones undisturbed. Once it has returned nil, no fact
// that is booked can miss them. After an error the old ones go on. One that is left out keeps its place in the journal.
func (o *Outbox) Configure(ctx context.Context, destinations map[string]Destination) error {
	o.changing.Lock()
	defer o.changing.Unlock()
	if o.closed {
		return errors.New("the outbox is closed")
	}
	old, next := *o.couriers.Load(), map[string]*courier{}
	for name, d := range destinations {
		if c := old[name]; c != nil && reflect.DeepEqual(c.Destination, d) {
			next[name] = c
			continue
		}
		c, err := newCourier(name, d, o.store.Outbox(name), o.log.With("destination", name))
		if err == nil {
			err = c.prepare(ctx)
		}
		if err != nil {
			return fmt.Errorf("destination %s: %w", name, err)
		}
		if next[name] = c; old[name] != nil {
			c.tally = old[name].tally
		}
	}
	for name, c := range old {
		if next[name] != c {
			c.stop()
		}
	}
	for name, c := range next {
		if old[name] != c {
			var working context.Context
			working, c.stop = context.WithCancel(context.Background())
			o.running.Go(func() { c.run(working) })
		}
	}
	o.couriers.Store(&next)
	return nil
}

// Close lets the attempts under way finish for a few seconds, and hands back the rest.
func (o *Outbox) Close() {
	o.changing.Lock()
	defer o.changing.Unlock()
	o.closed = true
	for _, c := range *o.couriers.Load() {
		c.stop()
	}
	o.running.Wait()
}

func (o *Outbox) courier(name string) (*courier, error) {
	if c := (*o.couriers.Load())[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%w: %.80q", ErrNoDestination, name)
}

// all is in the order of their names.
func (o *Outbox) all() []*courier {
	byName := *o.couriers.Load()
	var couriers []*courier
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		couriers = append(couriers, byName[name])
	}
	return couriers
}
