// Package reconcile finds what webhooks missed, by asking providers' APIs. It changes no state itself: an answer
// that is news, or was asked for, becomes an event in the log. docs/reconciliation.md gives the schedule and limits.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/apiclient"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/store/kv"
)

// Source is a provider account that can be asked, or that takes report files.
type Source struct {
	Name     string
	Settings input.Settings
	Read     func(input.Event) (input.Reading, error)
	// LogID is set for a provider whose ids are secrets, and gives what a log may show of one.
	LogID func(id string) string
	// Report is the provider's reader of report files, if it has one.
	Report func(file []byte, found provider.Found) error

	// API is nil for a source with no api.key. The fields below are then unused.
	API *provider.API
	// Endpoint is the adapter's, with the source's own URL and budget in place.
	Endpoint ingest.Endpoint
	// Key is written id:key where the credentials have two parts.
	Key string
	// After is how long a charge stays unchanged and in doubt before its first lookup. The waits between
	// later ones begin at Every and double. GiveUp is the age at which they end.
	After, Every, GiveUp time.Duration
	// Stream also follows recent open charges by server-sent events, where the provider has them.
	Stream bool
	// Transactions follows the movements of the provider's balance.
	Transactions bool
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

// Log stores events. Each method returns nil once the event is on disk.
type Log interface {
	Append(ctx context.Context, e input.Event) error
	// MarkBackfilled records that the backfill after a restore has ended.
	MarkBackfilled(ctx context.Context) error
}

// Config is what a Reconciler works with.
type Config struct {
	Sources []Source
	View    View
	Log     Log
	Shared  kv.Bucket
	Logger  *slog.Logger
	// TempDir is where a backfill keeps the items that it sorts.
	TempDir string
}

// Reconciler is one node's part in reconciliation. Every node runs one.
type Reconciler struct {
	config Config
	// sources can be asked, and reporting take report files.
	sources, reporting map[string]*source
}

// source is a Source at work.
type source struct {
	Source
	view    View
	log     Log
	shared  kv.Bucket
	logger  *slog.Logger
	tempDir string
	client  *apiclient.Client
	budget  *budget
	pings   *pings
	lease   *kv.Lease
	// reportEvery is how often the lease's holder shares its status.
	reportEvery time.Duration
	// backfillTurn holds a value while this node backfills the source.
	backfillTurn chan struct{}
	// denied says, by collection, whether the last request for it from this node was forbidden.
	denied sync.Map
}

// New checks the sources, and makes no request.
func New(config Config) (*Reconciler, error) {
	r := &Reconciler{config: config, sources: map[string]*source{}, reporting: map[string]*source{}}
	for _, settings := range config.Sources {
		s := &source{
			Source: settings, view: config.View, log: config.Log, shared: config.Shared, tempDir: config.TempDir,
			backfillTurn: make(chan struct{}, 1),
		}
		if s.API != nil {
			if err := s.check(); err != nil {
				return nil, fmt.Errorf("source %q: %w", s.Name, err)
			}
			s.client, s.pings = apiclient.New(s.API, s.Endpoint, s.Key), newPings(s.Endpoint.PerMinute)
			s.budget = newBudget(s.shared, s.Name, s.Endpoint.PerMinute)
			s.lease, s.reportEvery = kv.NewLease(s.shared, "reconcile."+s.Name, leaseTerm), time.Second
			r.sources[s.Name] = s
		}
		if s.Report != nil {
			r.reporting[s.Name] = s
		}
		s.logger = config.Logger.With("source", s.Name)
	}
	return r, nil
}

func (s Source) check() error {
	switch {
	case s.Key == "":
		return errors.New("reconciliation needs a provider with an API, and api.key")
	case s.Endpoint.PerMinute < 1:
		return errors.New("api.per_minute must be at least 1")
	case s.Every <= 0 || s.After < 0:
		return errors.New("reconcile.every must be above 0, and reconcile.after at least 0")
	case s.GiveUp <= s.After:
		return fmt.Errorf("reconcile.give_up (%s) must be longer than reconcile.after (%s)", s.GiveUp, s.After)
	case s.Transactions && s.API.Transactions == nil && s.API.Contents == nil:
		return fmt.Errorf("reconcile.transactions is set, but %s lists none", s.Settings.Provider)
	case s.Stream && s.API.Streams == nil:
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
	running.Go(func() { r.watchRestores(ctx) })
	running.Wait()
}

// Status gives, by source name, what the nodes that do the work last reported.
func (r *Reconciler) Status(ctx context.Context) ([]Status, error) {
	statuses := make([]Status, 0, len(r.sources))
	for _, name := range slices.Sorted(maps.Keys(r.sources)) {
		s := r.sources[name]
		shared, loadErr := kv.Load[progress](ctx, s.shared, s.progressKey())
		running, leaseErr := s.lease.Held(ctx)
		denied, deniedErr := s.deniedCollections(ctx)
		listedFrom, listedUntil, fromErr := s.transactionsListed(ctx)
		if err := cmp.Or(loadErr, leaseErr, deniedErr, fromErr); err != nil {
			return nil, err
		}
		status := shared.Status
		status.TransactionsFrom, status.TransactionsUntil = listedFrom, listedUntil
		status.Source, status.GiveUpSeconds, status.Running, status.Denied = name, int64(s.GiveUp/time.Second), running, denied
		statuses = append(statuses, status)
	}
	return statuses, nil
}
