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
	"github.com/paystate/paystate/store/queues"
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
	// OnChange, if set, is called when a destination is new or takes other facts than before.
	OnChange func(context.Context)

	workers  atomic.Pointer[map[string]*worker]
	changing sync.Mutex
	closed   bool
	running  sync.WaitGroup
}

// New sends nothing until Configure is called.
func New(s *store.Store, log *slog.Logger) *Outbox {
	o := &Outbox{store: s, log: log}
	o.workers.Store(&map[string]*worker{})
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
	old, next := *o.workers.Load(), map[string]*worker{}
	for name, d := range destinations {
		if w := old[name]; w != nil && reflect.DeepEqual(w.Destination, d) {
			next[name] = w
			continue
		}
		w, err := newWorker(name, d, queues.Of(o.store.Conn(), name), o.log.With("destination", name))
		if err == nil {
			err = w.prepare(ctx)
		}
		if err == nil && old[name] == nil {
			err = w.recallOutage(ctx)
		}
		if err != nil {
			return fmt.Errorf("destination %s: %w", name, err)
		}
		if w.changedSpans && o.OnChange != nil {
			o.OnChange(ctx)
		}
		next[name] = w
		if old[name] != nil {
			w.stats, w.outage = old[name].stats, old[name].outage
		}
	}
	for name, w := range old {
		if next[name] != w {
			w.stop()
		}
	}
	for name, w := range next {
		if old[name] != w {
			var working context.Context
			working, w.stop = context.WithCancel(context.Background())
			withdraw := w.state.Announce()
			o.running.Go(func() {
				defer withdraw()
				w.run(working)
			})
		}
	}
	o.workers.Store(&next)
	return nil
}

// Close lets the attempts under way finish for a few seconds, and hands back the rest.
func (o *Outbox) Close() {
	o.changing.Lock()
	defer o.changing.Unlock()
	o.closed = true
	for _, w := range *o.workers.Load() {
		w.stop()
	}
	o.running.Wait()
}

func (o *Outbox) worker(name string) (*worker, error) {
	if w := (*o.workers.Load())[name]; w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("%w: %.80q", ErrNoDestination, name)
}

// all is in the order of their names.
func (o *Outbox) all() []*worker {
	byName := *o.workers.Load()
	var workers []*worker
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		workers = append(workers, byName[name])
	}
	return workers
}
