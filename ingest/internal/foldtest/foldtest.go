// Package foldtest folds one source's events in memory, for tests that set the outcome beside the sandbox's books.
package foldtest

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/ingest/sandbox"
)

// The source's name, secret and API key.
const (
	Source = "shop"
	Secret = "whsec_test"
	Key    = "sk_test_do_not_log"
)

// Books is a log and its fold, beside a running sandbox that delivers to it.
type Books struct {
	Settings input.Settings
	Provider *provider.Description
	Account  provider.Account
	Sandbox  *sandbox.Sandbox
	// URL is the sandbox's.
	URL string

	mu      sync.Mutex
	events  []input.Event
	seen    map[string]bool
	objects fold.Objects
	facts   []domain.Fact
	asks    map[input.Ref]time.Time
	refused []string
	changed chan struct{}
}

// Start fills in the configuration's source and target. Everything stops with the test.
func Start(t *testing.T, provider string, config sandbox.Config) *Books {
	t.Helper()
	return start(t, sandbox.Source{Provider: provider}, config)
}

// StartWithFees is Start for a Stripe account that has a balance.
func StartWithFees(t *testing.T, config sandbox.Config) *Books {
	t.Helper()
	return start(t, sandbox.Source{Provider: "stripe", Fees: true}, config)
}

func start(t *testing.T, account sandbox.Source, config sandbox.Config) *Books {
	t.Helper()
	account.Name, account.Secret, account.APIKey, account.Currency = Source, Secret, Key, "USD"
	b := &Books{
		Settings: input.Settings{Provider: account.Provider, Currency: "USD", CanLookUp: true}, changed: make(chan struct{}),
		seen: map[string]bool{}, objects: fold.Objects{}, asks: map[input.Ref]time.Time{},
	}
	b.Provider = providers.All()[account.Provider]
	var err error
	b.Account, err = b.Provider.Keys().Open(provider.Source{
		Secrets: []string{Secret}, Tolerance: time.Minute, Settings: b.Settings, Transactions: account.Fees,
	})
	if err != nil {
		t.Fatal(err)
	}
	sources := map[string]ingest.Source{Source: {Accept: b.Account.Accept, Settings: b.Settings}}
	receiver := httptest.NewServer(ingest.NewReceiver(appender{b}, sources, slog.New(slog.DiscardHandler),
		func(string, ingest.Result, time.Duration) {}))
	t.Cleanup(receiver.Close)
	config.Target = receiver.URL
	config.Sources = []sandbox.Source{account}
	if b.Sandbox, err = sandbox.New(config); err != nil {
		t.Fatal(err)
	}
	api := httptest.NewServer(b.Sandbox)
	b.URL = api.URL
	var running sync.WaitGroup
	running.Go(func() { b.Sandbox.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		api.CloseClientConnections()
		api.Close()
	})
	return b
}

// appender lets the real receiver store into the books, whose fold finds the repeats.
type appender struct{ *Books }

func (a appender) Append(ctx context.Context, e input.Event) (bool, error) {
	return false, a.Books.Append(ctx, e)
}

func (b *Books) fold(e input.Event) fold.Result {
	r, err := b.Provider.ReadEvent(e)
	if e.Origin == input.FromOperator {
		r, err = input.ReadCommand(e.Body)
	}
	switch err = cmp.Or(err, r.Check()); {
	case b.seen[e.ID]:
		return fold.Result{Outcome: input.Duplicate}
	case err != nil:
		return fold.Result{Outcome: input.Unreadable, Reason: err.Error()}
	case r.Ignored != "":
		return fold.Result{Outcome: input.Ignored, Reason: r.Ignored}
	}
	result, _ := fold.Step(b.objects, e, r) // Objects never fails
	return result
}

// Try folds an event and keeps nothing.
func (b *Books) Try(e input.Event) fold.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fold(e)
}

// Append stores an event and folds it at once.
func (b *Books) Append(_ context.Context, e input.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	e.StoredAt = time.Now()
	result := b.fold(e)
	b.seen[e.ID], b.events, b.facts = true, append(b.events, e), append(b.facts, result.Facts...)
	for _, other := range result.Others {
		b.facts = append(b.facts, other.Facts...)
	}
	b.objects.Keep(result)
	if result.Outcome == input.Unreadable || result.Outcome == input.Conflict {
		b.refused = append(b.refused, result.Reason+" "+string(e.Body))
	}
	for _, ref := range result.Asks {
		b.asks[ref] = e.StoredAt
	}
	if e.StartedAt.After(b.asks[e.Answers]) {
		delete(b.asks, e.Answers)
	}
	close(b.changed)
	b.changed = make(chan struct{})
	return nil
}

// Changed is closed by the next Append.
func (b *Books) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.changed
}

// Contents is a copy of what the books hold.
type Contents struct {
	Events []input.Event
	Facts  []domain.Fact
	// States are the charges that users see, by id. Objects are those of every kind.
	States  map[string]fold.State
	Objects fold.Objects
	Asks    map[input.Ref]time.Time
	// Refused describes the events that were unreadable or in conflict.
	Refused []string
}

// Contents gives what the books now hold.
func (b *Books) Contents() Contents {
	b.mu.Lock()
	defer b.mu.Unlock()
	charges := map[string]fold.State{}
	for key, state := range b.objects {
		if key.Kind == domain.Charge && state.Shown() {
			charges[key.ID] = state
		}
	}
	return Contents{b.events, b.facts, charges, maps.Clone(b.objects), maps.Clone(b.asks), b.refused}
}
