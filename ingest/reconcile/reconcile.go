// Package reconcile finds what webhooks missed, by asking providers' APIs. It changes no state itself: an answer
// that is news, or was asked for, becomes an event in the log. docs/reconciliation.md gives the schedule and limits.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/apiclient"
	"github.com/paystate/paystate/ingest/provider"
)

// Source is a provider account that can be asked.
type Source struct {
	Name     string
	Settings input.Settings
	// API is the adapter, unless Described is set.
	API ingest.API
	// Endpoint is the adapter's, with the source's own URL and budget in place.
	Endpoint ingest.Endpoint
	// Key is written id:key where the credentials have two parts.
	Key string
	// After is how long a charge stays unchanged and in doubt before its first lookup. The waits between
	// later ones begin at Every and double. GiveUp is the age at which they end.
	After, Every, GiveUp time.Duration
	// Stream also follows recent open charges by server-sent events, where the provider has them.
	Stream bool
	// Transactions follows the movements of the provider's balance. The View must then be Books.
	Transactions bool
	// Described is the provider, as the paystate command sets it up.
	Described *provider.Asking
}

// Question is something that a provider could clear up.
type Question struct {
	Ref input.Ref
	// Since is when it was last raised.
	Since time.Time
}

// Preview is what an event would do if it were folded now.
type Preview struct {
	Outcome input.Outcome
	Reason  string
	Facts   []domain.FactType
}

// View is this node's copy of the state. It may lag behind the log.
// Lists are in a fixed order, and begin after the given Ref, or at the start if that is zero.
type View interface {
	Doubts(ctx context.Context, source string, doubt fold.Doubt, after input.Ref, limit int) ([]Question, error)
	// Asks are open until the view holds a lookup of the same Ref that began after them.
	Asks(ctx context.Context, source string, after input.Ref, limit int) ([]Question, error)
	Preview(ctx context.Context, e input.Event) (Preview, error)
	// Changed gives a channel that is closed when the view next changes.
	Changed() <-chan struct{}
}

// Log stores events. Append returns nil once the event is on disk.
type Log interface {
	Append(ctx context.Context, e input.Event) error
}

// Shared holds small values for the whole cluster. A read may be stale; a swap is atomic.
type Shared interface {
	// Get gives revision 0 for a key that has no value.
	Get(ctx context.Context, key string) (value []byte, revision uint64, err error)
	// Swap writes the value only if the key is still at that revision.
	Swap(ctx context.Context, key string, value []byte, revision uint64) (swapped bool, err error)
}

// Config is what a Reconciler works with.
type Config struct {
	Sources []Source
	// View may also be Books.
	View   View
	Log    Log
	Shared Shared
	Logger *slog.Logger
}

// Reconciler is one node's part in reconciliation. Every node runs one.
type Reconciler struct {
	sources map[string]*source
}

// source is a Source at work.
type source struct {
	Source
	books  Books
	log    Log
	shared Shared
	logger *slog.Logger
	api    *provider.API
	read   func(input.Event) (input.Reading, error)
	client *apiclient.Client
	budget *budget
	pings  pings
	// holder names this process in the lease.
	holder      string
	renewEvery  time.Duration
	backfilling atomic.Bool
}

// New checks the sources, and makes no request.
func New(config Config) (*Reconciler, error) {
	r, holder := &Reconciler{sources: make(map[string]*source)}, ulid.Make().String()
	for _, s := range config.Sources {
		if s.Described == nil && s.API != nil {
			description := provider.Description{Name: s.Settings.Provider, Read: s.API.Read, ReadLookup: s.API.ReadLookup}
			s.Described = &provider.Asking{API: provider.APIOf(s.API), Read: description.ReadEvent}
		}
		if err := s.check(); err != nil {
			return nil, fmt.Errorf("source %q: %w", s.Name, err)
		}
		r.sources[s.Name] = &source{
			Source: s, books: booksOf(config.View), log: config.Log, shared: config.Shared, logger: config.Logger.With("source", s.Name),
			api: s.Described.API, read: s.Described.Read, budget: newBudget(config.Shared, s.Name, s.Endpoint.PerMinute),
			client: apiclient.New(s.Described.API, s.Endpoint, s.Key), pings: newPings(s.Endpoint.PerMinute),
			holder: holder, renewEvery: renewEvery,
		}
	}
	return r, nil
}

func (s Source) check() error {
	switch {
	case s.Described == nil || s.Key == "":
		return errors.New("reconciliation needs a provider with an API, and api.key")
	case s.Endpoint.PerMinute < 1:
		return errors.New("api.per_minute must be at least 1")
	case s.Every <= 0 || s.After < 0:
		return errors.New("reconcile.every must be above 0, and reconcile.after at least 0")
	case s.GiveUp <= s.After:
		return fmt.Errorf("reconcile.give_up (%s) must be longer than reconcile.after (%s)", s.GiveUp, s.After)
	case s.Transactions && s.Described.API.Transactions == nil && s.Described.API.Contents == nil:
		return fmt.Errorf("reconcile.transactions is set, but %s lists none", s.Settings.Provider)
	case s.Stream && s.Described.API.Streams == nil:
		return fmt.Errorf("reconcile.stream is set, but %s has no event stream", s.Settings.Provider)
	}
	return nil
}

// Run reconciles each source for as long as this node holds its lease, until ctx ends. It outlasts every error.
func (r *Reconciler) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range r.sources {
		running.Go(func() { s.run(ctx) })
	}
	running.Wait()
}

// Status gives, by source name, what the nodes that do the work last reported.
func (r *Reconciler) Status(ctx context.Context) ([]Status, error) {
	statuses := make([]Status, 0, len(r.sources))
	for _, name := range slices.Sorted(maps.Keys(r.sources)) {
		s := r.sources[name]
		l, _, err := load[lease](ctx, s.shared, s.leaseKey())
		if err != nil {
			return nil, err
		}
		status := l.Status
		status.Source, status.GiveUpSeconds = name, int64(s.GiveUp/time.Second)
		status.Running = l.Holder != "" && time.Since(status.ReportedAt) < leaseTerm*s.renewEvery
		statuses = append(statuses, status)
	}
	return statuses, nil
}
