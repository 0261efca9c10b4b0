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
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store/kv"
)

// world is a sandbox, a fold in memory, and what a cluster shares. The end-to-end tests use a real node instead.
type world struct {
	*foldtest.Books
	t       *testing.T
	source  Source
	lastRun time.Time
	shared  kv.Memory

	mu       sync.Mutex
	restore  fold.Restore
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
	w := &world{Books: foldtest.Start(t, provider, sandbox.Config{Seed: 1, Faults: faults}), t: t}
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
	w.source = Source{
		Name: foldtest.Source, Settings: w.Settings, API: w.Account.API, Read: w.Provider.ReadEvent, Key: foldtest.Key,
		Endpoint: ingest.Endpoint{URL: api.URL, PerMinute: 6_000_000}, Every: 20 * time.Millisecond, GiveUp: 1000 * time.Hour,
	}
	return w
}

func (w *world) reconciler() *Reconciler {
	r := assert.Must(New(Config{Sources: []Source{w.source}, View: w, Log: w, Shared: &w.shared, TempDir: w.t.TempDir(), Logger: slog.New(slog.NewTextHandler(w, nil))}))
	for _, s := range r.sources {
		s.reportEvery = 20 * time.Millisecond
	}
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

func (w *world) status() Status { return assert.Must(w.reconciler().Status(w.t.Context()))[0] }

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
	id := assert.Must(w.Sandbox.Create(foldtest.Source, sandbox.Order{})).ID
	w.Drain(w.t)
	w.secretly(id, actions...)
	return id
}

func (w *world) secretly(id string, actions ...sandbox.Action) {
	w.setFaults(sandbox.Faults{Drop: 100})
	for _, action := range actions {
		assert.Must(w.Sandbox.Apply(foldtest.Source, id, sandbox.Step{Action: action}))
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
	w.add(input.FromOperator, assert.Must(json.Marshal(input.Command{Kind: domain.Charge, ObjectID: id, By: "ops", Refresh: true})))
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

func (w *world) Preview(_ context.Context, e input.Event) (Preview, error) {
	result := w.Try(e)
	preview := Preview{Outcome: result.Outcome, Reason: result.Reason}
	for _, f := range result.Facts {
		preview.Facts = append(preview.Facts, f.Type)
	}
	return preview, nil
}

func (w *world) queue(queue Queue) (all []Question) {
	held := w.Contents()
	for id, state := range held.States {
		if d, since := state.Doubt(); d == fold.StillOpen && queue == OpenCharges || d == fold.Contested && queue == Conflicts {
			all = append(all, Question{input.Ref{Type: string(domain.Charge), ID: id}, since})
		}
	}
	for ref, since := range held.Asks {
		if queue == OpenAsks {
			all = append(all, Question{ref, since})
		}
	}
	return all
}

func (w *world) Questions(_ context.Context, _ string, queue Queue, after Question, limit int) ([]Question, error) {
	byAge := func(a, b Question) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Ref.Type, b.Ref.Type), cmp.Compare(a.Ref.ID, b.Ref.ID))
	}
	all := slices.DeleteFunc(w.queue(queue), func(q Question) bool { return byAge(q, after) <= 0 })
	slices.SortFunc(all, byAge)
	return all[:min(len(all), limit)], nil
}

func (w *world) CountQuestions(_ context.Context, _ string, queue Queue, before time.Time) (int, error) {
	return len(slices.DeleteFunc(w.queue(queue), func(q Question) bool { return !q.Since.Before(before) })), nil
}

func (*world) Payouts(context.Context, string, domain.Status) ([]domain.Object, error) {
	return nil, nil
}

func (w *world) Charge(_ context.Context, _, id string) (domain.Object, error) {
	return w.Contents().States[id].Object(), nil
}

func (w *world) LastEventAt(_ context.Context, _ string, before time.Time) (time.Time, error) {
	for _, e := range slices.Backward(w.Contents().Events) {
		if e.StoredAt.Before(before) {
			return e.StoredAt, nil
		}
	}
	return time.Time{}, nil
}

func (w *world) Restore(context.Context) (fold.Restore, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.restore, nil
}

func (w *world) MarkBackfilled(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.restore.HoldsPurchases = false
	return nil
}
