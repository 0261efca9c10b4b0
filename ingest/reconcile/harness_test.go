package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/ingest/sandbox"
)

// world is a sandbox, a fold in memory, and what a cluster shares. The end-to-end tests use a real node instead.
type world struct {
	*foldtest.Books
	t      *testing.T
	source Source

	mu       sync.Mutex
	values   map[string][][]byte // every revision
	requests []request
	// intercept may answer a request in the sandbox's place.
	intercept func(http.ResponseWriter, *http.Request) bool
	logged    bytes.Buffer
}

type request struct {
	path string
	at   time.Time
}

func newWorld(t *testing.T, provider string, faults sandbox.Faults) *world {
	t.Parallel()
	w := &world{Books: foldtest.Start(t, provider, sandbox.Config{Seed: 1, Faults: faults}), t: t, values: map[string][][]byte{}}
	api := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.requests = append(w.requests, request{r.URL.Path, time.Now()})
		intercept := w.intercept
		w.mu.Unlock()
		if intercept == nil || !intercept(rw, r) {
			w.Sandbox.ServeHTTP(rw, r)
		}
	}))
	t.Cleanup(api.Close)
	adapter, _ := providers.ByName(provider)
	w.source = Source{
		Name: foldtest.Source, Settings: w.Settings, API: adapter.(ingest.API), Key: foldtest.Key,
		Endpoint: ingest.Endpoint{URL: api.URL, PerMinute: 6_000_000}, Every: 20 * time.Millisecond, GiveUp: 1000 * time.Hour,
	}
	return w
}

func (w *world) reconciler() *Reconciler {
	r := must(New(Config{Sources: []Source{w.source}, View: w, Log: w, Shared: w, Logger: slog.New(slog.NewTextHandler(w, nil))}))
	r.sources[foldtest.Source].renewEvery = 100 * time.Millisecond
	return r
}

// run runs a reconciler until stop is called or the test ends.
func (w *world) run(r *Reconciler) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(stop)
	return stop
}

func (w *world) status() Status { return must(w.reconciler().Status(w.t.Context()))[0] }

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Check(w.t)
			w.t.Fatalf("never happened: %s; status %+v", what, w.status())
		}
	}
}

func (w *world) untilBooksAgree() {
	w.t.Helper()
	w.until("the books agree", func() bool { return len(w.Differences()) == 0 })
}

// charge is announced as pending. The webhooks of its steps are lost.
func (w *world) charge(actions ...sandbox.Action) string {
	w.setFaults(sandbox.Faults{})
	id := must(w.Sandbox.Create(foldtest.Source, sandbox.Order{})).ID
	w.Drain(w.t)
	w.secretly(id, actions...)
	return id
}

func (w *world) secretly(id string, actions ...sandbox.Action) {
	w.setFaults(sandbox.Faults{Drop: 100})
	for _, action := range actions {
		must(w.Sandbox.Apply(foldtest.Source, id, sandbox.Step{Action: action}))
	}
}

func (w *world) setFaults(faults sandbox.Faults) {
	if err := w.Sandbox.SetFaults(faults); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) add(origin input.Origin, body []byte) {
	_ = w.Append(w.t.Context(), input.Event{Source: foldtest.Source, ID: ulid.Make().String(), Origin: origin, Settings: w.Settings, Body: body})
}

func (w *world) refresh(id string) {
	w.add(input.FromOperator, must(json.Marshal(input.Command{Kind: domain.Charge, ObjectID: id, By: "ops", Refresh: true})))
}

func (w *world) answerWith(intercept func(http.ResponseWriter, *http.Request) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.intercept = intercept
}

func (w *world) requestsFor(part string) []request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.requests), func(r request) bool { return !strings.Contains(r.path, part) })
}

func (w *world) stored(origin input.Origin) []input.Event {
	return slices.DeleteFunc(slices.Clone(w.Contents().Events), func(e input.Event) bool { return e.Origin != origin })
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.Write(line)
}

func (w *world) log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.String()
}

func (w *world) Get(_ context.Context, key string) ([]byte, uint64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := len(w.values[key]); n > 0 {
		return w.values[key][n-1], uint64(n), nil
	}
	return nil, 0, nil
}

func (w *world) Swap(_ context.Context, key string, value []byte, revision uint64) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if uint64(len(w.values[key])) != revision {
		return false, nil
	}
	w.values[key] = append(w.values[key], value)
	return true, nil
}

func (w *world) Preview(_ context.Context, e input.Event) (Preview, error) {
	result := w.Try(e)
	preview := Preview{Outcome: result.Outcome, Reason: result.Reason}
	for _, f := range result.Facts {
		preview.Facts = append(preview.Facts, f.Type)
	}
	return preview, nil
}

func (w *world) Doubts(_ context.Context, _ string, doubt fold.Doubt, after input.Ref, limit int) (all []Question, _ error) {
	for id, state := range w.Contents().States {
		if d, since := state.Doubt(); d == doubt {
			all = append(all, Question{input.Ref{Type: string(domain.Charge), ID: id}, since})
		}
	}
	return pageOf(all, after, limit), nil
}

func (w *world) Asks(_ context.Context, _ string, after input.Ref, limit int) (all []Question, _ error) {
	for ref, since := range w.Contents().Asks {
		all = append(all, Question{ref, since})
	}
	return pageOf(all, after, limit), nil
}

// fullBooks is Books.
type fullBooks struct {
	plainView
	world *world
}

func (b fullBooks) Charge(_ context.Context, _, id string) (domain.Object, error) {
	if state := b.world.Contents().States[id]; state.Exists() {
		return state.Object(), nil
	}
	return domain.Object{}, nil
}

func pageOf(all []Question, after input.Ref, limit int) []Question {
	order := func(a, b Question) int {
		return cmp.Or(cmp.Compare(a.Ref.Type, b.Ref.Type), cmp.Compare(a.Ref.ID, b.Ref.ID))
	}
	all = slices.DeleteFunc(all, func(q Question) bool { return order(q, Question{Ref: after}) <= 0 })
	slices.SortFunc(all, order)
	return all[:min(len(all), limit)]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
