package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/providers/stripe"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

var (
	adapter  = stripe.Describe()
	settings = input.Settings{Provider: "stripe", CanLookUp: true}
)

// shop is a Stripe account that is asked without a network, which a test on a fake clock cannot use.
type shop struct {
	*sandbox.Sandbox
	api *provider.API
}

// newShop makes a sandbox that is not run, so nothing is sent to its target.
func newShop(fees bool, seed uint64) shop {
	box := assert.Must(sandbox.New(sandbox.Config{
		Target: "http://127.0.0.1", Seed: seed, Faults: sandbox.Faults{Drop: 100},
		Sources: []sandbox.Source{{Name: "shop", Provider: "stripe", Secret: "s", APIKey: "key", Fees: fees}},
	}))
	return shop{box, assert.Must(adapter.Keys().Open(provider.Source{Settings: settings, Transactions: fees})).API}
}

func (s shop) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	request, reply := httptest.NewRequestWithContext(ctx, http.MethodGet, path+"?"+query.Encode(), nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer key")
	s.ServeHTTP(reply, request)
	if reply.Code != http.StatusOK {
		return nil, &ingest.StatusError{Status: reply.Code}
	}
	return reply.Body.Bytes(), nil
}

func (shop) Post(context.Context, string, []byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func collect(t *rapid.T, list func(provider.Found) error) (events []input.Event) {
	err := list(func(item ingest.Listed) error {
		events = append(events, input.Event{Origin: item.Origin, Settings: settings, Body: item.Body, StartedAt: item.StartedAt})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return events
}

// history is what a backfill finds. Within Stripe's 30 days, that is the webhooks.
func (s shop) history(t *rapid.T, since time.Time) []input.Event {
	return collect(t, func(found provider.Found) error { return s.api.List(t.Context(), s, since, found) })
}

// answer is what the reconciler stores for a question.
func (s shop) answer(t *rapid.T, ref input.Ref) (events []input.Event) {
	if s.api.Contents != nil {
		events = collect(t, func(found provider.Found) error { return s.api.Contents(t.Context(), s, ref, found) })
	}
	body := assert.Must(s.api.Lookup(t.Context(), s, ref))
	return append(events, input.Event{Origin: input.FromLookup, Settings: settings, Body: body, StartedAt: time.Now()})
}

// books are one source's objects, folded.
type books struct {
	objects  fold.Objects
	counts   map[domain.FactType]int
	balances map[string]domain.Amount
	asks     []input.Ref
	events   int
}

func (b *books) fold(t *rapid.T, events ...input.Event) {
	if b.objects == nil {
		b.objects, b.counts, b.balances = fold.Objects{}, map[domain.FactType]int{}, map[string]domain.Amount{}
	}
	for _, e := range events {
		b.events++
		e.Source, e.ID, e.StoredAt = "shop", fmt.Sprint(b.events), time.Now()
		r, err := adapter.ReadEvent(e)
		if err = errors.Join(err, r.Check()); err != nil || r.Ignored != "" {
			t.Fatalf("%v %s: %s", err, r.Ignored, e.Body)
		}
		result := b.objects.Apply(e, r)
		t.Logf("%s %s %s: %s", r.Type, r.Kind, r.ObjectID, result.Reason)
		if result.Outcome == input.Conflict || result.Outcome == input.Unreadable {
			t.Fatalf("%s: %s", result.Outcome, e.Body)
		}
		b.asks = append(b.asks, result.Asks...)
		b.count(result.Facts)
		for _, other := range result.Others {
			b.count(other.Facts)
		}
	}
}

func (b *books) count(facts []domain.Fact) {
	for _, f := range facts {
		b.counts[f.Type]++
		if e := f.Entry; e != nil {
			b.move(e.Debit, e.Currency, e.Amount)
			b.move(e.Credit, e.Currency, e.Amount.Neg())
		}
	}
}

func (b *books) move(account domain.Account, currency string, amount domain.Amount) {
	name := string(account) + " " + currency
	b.balances[name] = b.balances[name].Add(amount)
}

// foldShuffled folds the events in any order, some of them twice.
func (b *books) foldShuffled(t *rapid.T, events []input.Event) {
	positions := make([]int, len(events))
	for i := range positions {
		positions[i] = i
	}
	positions = append(positions, rapid.SliceOfN(rapid.SampledFrom(positions), 0, 3).Draw(t, "repeats")...)
	for _, i := range rapid.Permutation(positions).Draw(t, "order") {
		b.fold(t, events[i])
	}
}

// answerAll answers the fold's questions, and those that the answers raise.
func (b *books) answerAll(t *rapid.T, s shop) {
	for round := 0; len(b.asks) > 0; round++ {
		if round == 4 {
			t.Fatalf("the questions do not end: %v", b.asks)
		}
		time.Sleep(time.Second)
		asks, answered := b.asks, map[input.Ref]bool{}
		b.asks = nil
		for _, ref := range asks {
			if !answered[ref] {
				b.fold(t, s.answer(t, ref)...)
			}
			answered[ref] = true
		}
	}
}

func (b *books) object(kind domain.Kind, id string) domain.Object {
	return b.objects[domain.Key{Source: "shop", Kind: kind, ID: id}].Object()
}

func (b *books) checkBalances(t *rapid.T, want []sandbox.Balance) {
	for _, w := range want {
		b.move(w.Account, w.Currency, w.Balance.Neg())
	}
	for name, off := range b.balances {
		if !off.IsZero() {
			t.Fatalf("%s is off by %s", name, off)
		}
	}
}
