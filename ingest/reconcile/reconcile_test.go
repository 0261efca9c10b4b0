package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/record"
)

func TestPollingFindsEveryLostOutcomeAndStoresOnlyNews(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{})
	const lost = 2*pageSize + 7
	for range lost {
		assert.Must(w.Sandbox.Create(foldtest.Source, sandbox.Order{}))
	}
	for _, c := range assert.Must(w.Sandbox.Charges(foldtest.Source)) {
		w.secretly(c.ID, sandbox.Overpay, sandbox.Settle)
	}
	open := w.charge()
	w.run(w.reconciler())
	w.untilBooksAgree()
	w.until("the open charge is polled again", func() bool { return len(w.requestsFor(open)) >= 2 && w.status().Open == 1 })
	if stored, logged := len(w.stored(input.FromLookup)), strings.Count(w.log(), "found a change"); stored != lost || logged != lost || w.status().PollsChanged != lost {
		t.Errorf("stored %d lookups, logged %d and counted %d, want %d of each", stored, logged, w.status().PollsChanged, lost)
	}
}

func TestAConflictAndARefreshDoNotWaitForPolling(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.After, w.source.Every = time.Hour, time.Hour
	w.run(w.reconciler())
	contested, refreshed, young := w.charge(sandbox.Confirm), w.charge(), w.charge(sandbox.Confirm)
	for _, status := range []string{"expired", "paid"} {
		w.add(input.FromWebhook, fmt.Appendf(nil, `{"id":"evt_1","type":"charge.%s","created_at":"2026-01-01T00:00:00Z",
			"data":{"object":{"id":%q,"object":"charge","status":%[1]q}}}`, status, contested))
	}
	w.until("the conflict is settled", func() bool { return w.Contents().States[contested].Object().Status == domain.Paid })
	for want := 2; want <= 3; want++ {
		w.refresh(refreshed)
		w.until("the refresh is answered, though with no news", func() bool { return len(w.stored(input.FromLookup)) == want })
	}
	if held := w.Contents(); len(held.Asks) > 0 || len(held.States[contested].Reviews()) > 0 || len(w.requestsFor(young)) > 0 {
		t.Errorf("asks %v, reviews %v, early lookups %v", held.Asks, held.States[contested].Reviews(), w.requestsFor(young))
	}
}

func TestThinEventsAreLookedUp(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{Shuffle: true, Repeat: 20})
	w.source.After = time.Hour
	w.run(w.reconciler())
	w.Simulate(t, sandbox.Simulation{Count: 100, Thin: true})
	w.until("every ask is answered", func() bool { return len(w.Contents().Asks) == 0 })
	w.Check(t)
	if slices.ContainsFunc(w.stored(input.FromLookup), func(e input.Event) bool { return !record.Planned(e.ID) }) {
		t.Error("an answer to a thin event counts as a fix")
	}
}

func TestFailuresNeverBecomeStateAndShowOnEveryNode(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Location", "/elsewhere")
			http.Error(rw, `{"status":"paid","echo":"`+r.Header.Get("Authorization")+`"}`, code)
		}
	}
	for says, answer := range map[string]http.HandlerFunc{
		"check api.key":     status(http.StatusUnauthorized),
		"500":               status(http.StatusInternalServerError),
		"are not followed":  status(http.StatusFound),
		"not a JSON object": func(rw http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(rw, "<html>") },
		"too long":          func(rw http.ResponseWriter, _ *http.Request) { _, _ = rw.Write(make([]byte, limits.APIReply+1)) },
		"did not answer":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"is unreadable": func(rw http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(rw, `{"id":%q,"status":"novel"}`, strings.TrimPrefix(r.URL.Path, "/v1/charges/"))
		},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t, "krokopay", sandbox.Faults{})
			w.answerWith(func(rw http.ResponseWriter, r *http.Request) bool { answer(rw, r); return true })
			w.charge(sandbox.Confirm)
			r := w.reconciler()
			if says == "did not answer" {
				r.sources[foldtest.Source].client.Timeout = 300 * time.Millisecond
			}
			w.run(r)
			w.until("another node's status shows it", func() bool { s := w.status(); return s.Failing && strings.Contains(s.LastError, says) })
			if len(w.stored(input.FromLookup)) > 0 || len(w.requestsFor("elsewhere")) > 0 || strings.Contains(w.log()+w.status().LastError, foldtest.Key) {
				t.Errorf("stored %v, followed %v, logged %s", w.stored(input.FromLookup), w.requestsFor("elsewhere"), w.log())
			}
			w.answerWith(nil)
			w.untilBooksAgree()
			w.until("the status recovers", func() bool { return !w.status().Failing })
		})
	}
}

func TestAnUnknownIdStaysTextInTheStatus(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool { rw.WriteHeader(http.StatusBadGateway); return true })
	ref := input.Ref{Type: "charge", ID: "a\x1b[2J\n"}
	w.refresh(ref.ID)
	w.run(w.reconciler())
	w.until("the failure is reported", func() bool { return w.status().Failing })
	if got, want := w.status().LastError, `charge "a\x1b[2J\n": the provider answered 502`; !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if f := assert.Must(w.reconciler().LastFailure(t.Context(), foldtest.Source, ref)); f == nil || f.NotFound || !strings.Contains(f.Reason, "502") {
		t.Errorf("another node sees the failure as %+v", f)
	}
}

func TestA404EndsAnAskAndFailsNothing(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.After = time.Hour
	w.refresh("nobody")
	w.run(w.reconciler())
	w.until("the ask ends", func() bool { return len(w.Contents().Asks) == 0 && w.status().NotFound == notFoundTries })
	ending := w.stored(input.FromLookup)[0]
	if r := assert.Must(w.Provider.ReadEvent(ending)); r.Ignored != "The provider knows no such charge." || r.ObjectID != "nobody" {
		t.Errorf("it ended with %+v", r)
	}
	failure := assert.Must(w.reconciler().LastFailure(t.Context(), foldtest.Source, ending.Answers))
	if s := w.status(); s.Failing || s.Failures > 0 || failure == nil || !failure.NotFound {
		t.Errorf("the status is %+v, and the failure %+v", s, failure)
	}
}

func TestAnIgnoredAnswerFailsNothing(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{})
	w.source.After = time.Hour
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(rw, `{"id":"c1","status":"confirmed","environment":"test"}`)
		return true
	})
	w.refresh("c1")
	w.run(w.reconciler())
	w.until("the ask is answered", func() bool { return len(w.Contents().Asks) == 0 && w.status().Lookups == 1 })
	if s := w.status(); s.Failing || s.Failures > 0 {
		t.Errorf("the status is %+v", s)
	}
}

func TestFailuresOfPollsMakeRoomFirst(t *testing.T) {
	list := failures{}.with(Failure{Ref: input.Ref{ID: "asked"}, Urgent: true})
	for i := range 100 {
		list = list.with(Failure{Ref: input.Ref{ID: fmt.Sprint(i)}, Reason: strings.Repeat("<", maxErrorText)})
	}
	if size := len(assert.Must(json.Marshal(list))); size > limits.FailureBytes || list[0].Ref.ID != "asked" || list[len(list)-1].Ref.ID != "99" {
		t.Errorf("%d bytes, from %v to %v", size, list[0].Ref, list[len(list)-1].Ref)
	}
}

func TestPingsStoreOnlyNewsAndAFloodIsRefused(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	r := w.reconciler()
	s := r.sources[foldtest.Source]
	s.pings = newPings(0)
	ping := func(id string) (bool, error) {
		return r.Ping(t.Context(), foldtest.Source, input.Ref{Type: "charge", ID: id})
	}
	for range 2 * limits.PingsInFlight {
		id := assert.Must(w.Sandbox.Create(foldtest.Source, sandbox.Order{})).ID
		w.secretly(id, sandbox.Confirm)
		if stored, err := ping(id); !stored || err != nil {
			t.Fatalf("a real ping gave %t and %v", stored, err)
		}
	}
	known := w.charge(sandbox.Confirm)
	events, refused := len(w.Contents().Events), 0
	for i := range 1000 {
		if _, err := ping(fmt.Sprint("invented", i)); errors.Is(err, ErrTooMany) {
			refused++
		}
	}
	if asked := len(w.requestsFor("invented")); asked != limits.PingsInFlight || refused != 1000-asked || len(w.Contents().Events) != events {
		t.Errorf("the flood caused %d lookups, %d refusals and %d events", asked, refused, len(w.Contents().Events)-events)
	}
	if first, second := assert.Must(ping(known)), assert.Must(ping(known)); !first || second {
		t.Errorf("after the flood, a known charge's pings stored %t and %t", first, second)
	}
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprintf(rw, `{"id":%q,"status":"novel"}`, known)
		return true
	})
	if first, second := assert.Must(ping(known)), assert.Must(ping(known)); !first || second {
		t.Errorf("an unreadable answer and its repeat were stored: %t and %t", first, second)
	}
}

// countedBooks counts the questions that it shows.
type countedBooks struct {
	View
	shown *atomic.Int64
}

func (o countedBooks) Questions(ctx context.Context, source string, queue Queue, after Question, limit int) ([]Question, error) {
	page, err := o.View.Questions(ctx, source, queue, after, limit)
	o.shown.Add(int64(len(page)))
	return page, err
}

func TestWhatWasGivenUpIsNotReadAgain(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.GiveUp = 100 * time.Millisecond
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool { rw.WriteHeader(http.StatusBadGateway); return true })
	w.refresh(w.charge())
	r, books := w.reconciler(), countedBooks{w, &atomic.Int64{}}
	r.sources[foldtest.Source].view = books
	w.run(r)
	w.until("the charge and the ask are given up", func() bool { return w.status().GivenUp == 2 })
	shown := books.shown.Load()
	w.add(input.FromWebhook, []byte("wakes the scan"))
	time.Sleep(300 * time.Millisecond)
	if again := books.shown.Load() - shown; again > 0 {
		t.Errorf("%d were read again", again)
	}
}

func TestAFailedRefreshIsTriedAgainAfterRetryAfter(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.After = time.Hour
	var refused atomic.Bool
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool {
		if refused.Swap(true) {
			return false
		}
		rw.Header().Set("Retry-After", "2")
		rw.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	first, second := w.charge(sandbox.Confirm), w.charge(sandbox.Confirm)
	w.refresh(first)
	w.run(w.reconciler())
	w.until("the refusal is reported", func() bool { return w.status().Failures > 0 })
	w.refresh(second)
	w.untilBooksAgree()
	requests := w.requestsFor("")
	if gap := requests[1].at.Sub(requests[0].at); gap < 2*time.Second || len(requests) != 3 {
		t.Errorf("the source was asked again after %s, and %d times in all; want 2s and 3", gap, len(requests))
	}
}

func TestGivingUpIsLoggedCountedAndUndoneByARefresh(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.GiveUp = 200 * time.Millisecond
	id := w.charge()
	stop := w.run(w.reconciler())
	w.until("it gives up", func() bool { s := w.status(); return s.GivenUp == 1 && s.Open == 0 })
	stop()
	asked := len(w.requestsFor(id))
	w.secretly(id, sandbox.Confirm)

	w.source.GiveUp, w.source.Every = time.Hour, time.Hour
	w.run(w.reconciler())
	w.until("the next holder has swept", func() bool { return w.status().Open == 1 })
	if got := len(w.requestsFor(id)); got != asked || strings.Count(w.log(), "gives up") != 1 {
		t.Errorf("a restart asked %d more times; the log is %s", got-asked, w.log())
	}
	w.refresh(id)
	w.untilBooksAgree()
}

func TestTheNextNodeTakesOverWhenOneStops(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	stopFirst := w.run(w.reconciler())
	w.until("the first node works", func() bool { return w.status().Running })
	stopSecond := w.run(w.reconciler())
	stopFirst()
	w.charge(sandbox.Confirm)
	w.untilBooksAgree()
	stopSecond()
	if s := w.status(); s.Running || s.Lookups == 0 {
		t.Errorf("after both have stopped, the status is %+v", s)
	}
}

func TestStreamsAreFasterThanPollingAndKeepToTheirLimit(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{})
	w.source.After, w.source.Stream = time.Hour, true
	var ids []string
	for range 30 {
		ids = append(ids, w.charge())
	}
	w.run(w.reconciler())
	w.until("the streams are open", func() bool { return w.status().Streams == 16 })
	if opened := w.requestsFor("/events"); len(opened) != 16 || slices.ContainsFunc(opened, func(r request) bool { return strings.Contains(r.path, ids[0]+"/") }) {
		t.Errorf("opened %v, want the 16 newest", opened)
	}
	for _, id := range ids {
		w.secretly(id, sandbox.PayPart, sandbox.Confirm, sandbox.FailSettlement, sandbox.Settle)
	}
	w.untilBooksAgree()
	w.until("the streams are closed", func() bool { return w.status().Streams == 0 })
}

func TestPollingCoversForStreamsThatAreRefused(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{})
	w.source.Stream = true
	w.answerWith(func(rw http.ResponseWriter, r *http.Request) bool {
		isStream := strings.HasSuffix(r.URL.Path, "/events")
		if isStream {
			rw.Header().Set("Retry-After", "3600")
			rw.WriteHeader(http.StatusServiceUnavailable)
		}
		return isStream
	})
	id := w.charge()
	w.run(w.reconciler())
	w.until("the refusal is reported", func() bool { return strings.Contains(w.status().LastError, "503") })
	w.secretly(id, sandbox.Confirm, sandbox.Settle)
	w.untilBooksAgree()
}

func TestNewNamesTheBadSetting(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	for says, spoil := range map[string]func(*Source){
		"api.key":           func(s *Source) { s.Key = "" },
		"api.per_minute":    func(s *Source) { s.Endpoint.PerMinute = 0 },
		"reconcile.every":   func(s *Source) { s.Every = 0 },
		"reconcile.give_up": func(s *Source) { s.After = s.GiveUp },
		"no event stream":   func(s *Source) { s.Stream = true },
	} {
		source := w.source
		spoil(&source)
		if _, err := New(Config{Sources: []Source{source}, Logger: slog.New(slog.DiscardHandler)}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}
