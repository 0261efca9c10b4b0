package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/providers/stripe"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store/kv"
)

// emptyLists counts the requests that it answers.
type emptyLists struct{ reads atomic.Int64 }

func (l *emptyLists) RoundTrip(*http.Request) (*http.Response, error) {
	l.reads.Add(1)
	reply := httptest.NewRecorder()
	_, _ = reply.WriteString(`{"data":[]}`)
	return reply.Result(), nil
}

func TestAnIdleStripeSourceStaysWithinTheSmallestAllowance(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const every, month = time.Minute, 31 * day
		adapter, w := stripe.Describe(), &world{Books: &foldtest.Books{}}
		api := assert.Must(adapter.Keys().Open(provider.Source{Transactions: true})).API
		r := assert.Must(New(Config{View: w, Log: w, Shared: &kv.Memory{}, Logger: slog.New(slog.DiscardHandler), Sources: []Source{{
			Name: "shop", Settings: input.Settings{Started: time.Now().Add(-month)}, Read: adapter.ReadEvent, API: api, Key: "key",
			Endpoint: ingest.Endpoint{URL: api.URL, PerMinute: api.PerMinute}, Every: every, GiveUp: month, Transactions: true,
		}}}))
		s, stripe := r.sources["shop"], &emptyLists{}
		s.client.HTTP.Transport = stripe
		ctx, cancel := context.WithTimeout(t.Context(), month)
		defer cancel()
		go newWorker(s, progress{}).followTransactions(ctx)
		for range month / (BackfillRounds * every) {
			assert.Must(r.CatchUp(ctx, "shop", time.Time{}))
			time.Sleep(BackfillRounds * every)
		}
		reads := stripe.reads.Load()
		t.Logf("%d reads in 31 days", reads)
		if reads >= 10_000 || reads < 2*int64(month/(15*time.Minute)) {
			t.Errorf("%d reads in a month, want under 10,000, and both lists read every 15 minutes", reads)
		}
	})
}

// listedSince runs the automatic backfill, and says how far back it asked.
func (w *world) listedSince(r *Reconciler) time.Duration {
	var since time.Time
	w.answerWith(func(_ http.ResponseWriter, r *http.Request) bool {
		since, _ = time.Parse(time.RFC3339, r.URL.Query().Get("since"))
		if seconds, err := strconv.ParseInt(r.URL.Query().Get("created[gte]"), 10, 64); err == nil && r.URL.Path == "/v1/events" {
			since = time.Unix(seconds, 0)
		}
		return false
	})
	assert.Must(r.CatchUp(w.t.Context(), foldtest.Source, w.lastRun))
	return time.Since(since).Round(time.Hour)
}

func TestTheAutomaticBackfillBeginsAtTheStartAndGoesOnFromTheLast(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{})
	w.source.Settings.Started = time.Now().Add(-10 * day)
	r := w.reconciler()
	if first, second := w.listedSince(r), w.listedSince(r); first != 10*day || second != overlap {
		t.Errorf("it listed the last %s, and then the last %s", first, second)
	}
}

func TestAnUpgradeGoesOnFromWhereTheEarlierReleaseStopped(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{})
	w.source.Settings.Started, w.lastRun = time.Now(), time.Now().Add(-day)
	assert.Must(w.shared.SwapShared(t.Context(), "reconcile.transactions.shop",
		[]byte(`{"format":1,"value":{"start":"2026-01-01T00:00:00Z","until":"2026-02-01T00:00:00Z"}}`), 0))
	r := w.reconciler()
	if since, at := w.listedSince(r), assert.Must(r.sources[foldtest.Source].loadPosition(t.Context())); since != day+overlap || at.Until.Month() != time.February {
		t.Errorf("it listed the last %s, and transactions go on from %s", since, at.Until)
	}
}

func TestAListByCreationIsReadFarBackOnceADay(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{})
	w.source.Settings.Started, w.source.Every = time.Now().Add(-100*day), time.Minute
	r := w.reconciler()
	first, second := w.listedSince(r), w.listedSince(r)
	_ = kv.Save(t.Context(), &w.shared, "reconcile.backfill.shop", coverage{Until: time.Now(), LongLookAt: time.Now().Add(-day)})
	if nextDay := w.listedSince(r); first != 100*day || second != overlap || nextDay != 30*day+overlap {
		t.Errorf("it listed the last %s, %s and %s", first, second, nextDay)
	}
}

func TestARestoreIsBackfilledThoughThePositionIsAheadOfTheBackup(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{Drop: 100})
	w.source.Settings.Started, w.source.After = time.Now().Add(-10*day), time.Hour
	w.listedSince(w.reconciler())
	w.answerWith(nil)
	w.Simulate(t, sandbox.Simulation{Count: 20, Over: 5 * day})
	w.restore = fold.Restore{At: time.Now(), HoldsPurchases: true}
	w.run(w.reconciler())
	w.until("the backfill is marked as ended", func() bool { return !assert.Must(w.Restore(t.Context())).HoldsPurchases })
	w.Check(t)
}

func TestAMissingPermissionGivesOneWarningAndTheRestGoesOn(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{})
	w.source.Transactions, w.source.Settings.Started = true, time.Now().Add(-time.Hour)
	w.answerWith(func(rw http.ResponseWriter, r *http.Request) bool {
		denied := r.URL.Path == "/v1/balance_transactions" || r.URL.Path == "/v1/disputes"
		if denied {
			rw.WriteHeader(http.StatusForbidden)
		}
		return denied
	})
	w.charge(sandbox.Confirm)
	w.run(w.reconciler())
	w.untilBooksAgree()
	w.backfill(Backfill{})
	w.until("it has asked again", func() bool { return len(w.requestsFor("balance_transactions")) >= 3 })
	want := []string{"/v1/balance_transactions", "/v1/disputes"}
	if s := w.status(); !slices.Equal(s.Denied, want) || s.Failing || strings.Count(w.log(), "WARN") != len(want) {
		t.Errorf("the status is %+v, and the log %s", s, w.log())
	}
	w.answerWith(nil)
	w.backfill(Backfill{})
	w.until("the status names no missing permission", func() bool { return len(w.status().Denied) == 0 })
}

func TestALookupByAClockThatIsAheadLosesToLaterEvents(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{})
	w.source.After = time.Hour
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool {
		rw.Header().Set("Date", time.Now().Add(-day).UTC().Format(http.TimeFormat))
		return false
	})
	w.setFaults(sandbox.Faults{Drop: 100})
	id := assert.Must(w.Sandbox.Subscribe(foldtest.Source, sandbox.Plan{})).ID
	assert.Must(w.reconciler().Confirm(t.Context(), foldtest.Source, id))
	w.add(input.FromWebhook, []byte(`{"type":"customer.subscription.updated","created":`+strconv.FormatInt(time.Now().Add(-time.Hour).Unix(), 10)+
		`,"data":{"object":{"object":"subscription","id":"`+id+`","status":"unpaid"}}}`))
	if got := w.Contents().Objects[domain.Key{Source: foldtest.Source, Kind: domain.Subscription, ID: id}].Object().Status; got != domain.Unpaid {
		t.Errorf("the subscription is %s", got)
	}
}

func TestAnAskOutlastsAnAPIThatLagsBehindItsWebhook(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{})
	w.source.After = time.Hour
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool {
		lags := w.status().NotFound < 4
		if lags {
			rw.WriteHeader(http.StatusNotFound)
		}
		return lags
	})
	id := assert.Must(w.Sandbox.Create(foldtest.Source, sandbox.Order{Thin: true, Flow: sandbox.ChargeFlow})).ID
	assert.Must(w.Sandbox.Apply(foldtest.Source, id, sandbox.Step{Action: sandbox.Confirm}))
	w.run(w.reconciler())
	w.untilBooksAgree()
}

func TestAPingThatFindsNothingIsLookedUpOnceMore(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.After = time.Hour
	id, r := w.charge(sandbox.Confirm), w.reconciler()
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool { rw.WriteHeader(http.StatusNotFound); return true })
	if assert.Must(r.Ping(t.Context(), foldtest.Source, input.Ref{Type: "charge", ID: id})) {
		t.Fatal("a 404 was stored")
	}
	w.answerWith(nil)
	w.run(r)
	w.untilBooksAgree()
}

func TestASecretIDReachesNoLogAndNoStatus(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.LogID = (&provider.Description{SecretIDs: true}).LogID
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool { _, _ = rw.Write([]byte("{}")); return true })
	token := strings.Repeat("secret", 20)
	w.refresh(token)
	r := w.reconciler()
	w.run(r)
	w.until("the failure is reported", func() bool { return w.status().Failing })
	_, err := r.Confirm(t.Context(), foldtest.Source, token)
	if shown := w.log() + w.status().LastError + err.Error(); strings.Contains(shown, "secret") {
		t.Errorf("it shows %s", shown)
	}
}

func TestAReportIsStoredWholeOrNotAtAll(t *testing.T) {
	w := newWorld(t, "krokopay", sandbox.Faults{})
	w.source.API = nil
	w.source.Report = func(file []byte, found provider.Found) error {
		for id := range strings.FieldsSeq(string(file)) {
			if id == "bad" {
				return errors.New("row 2 is bad")
			}
			_ = found(ingest.Listed{Origin: input.FromLookup, Body: []byte(`{"id":"` + id + `","status":"paid","amount":100,"currency":"USD"}`)})
		}
		return nil
	}
	r, request := w.reconciler(), Backfill{Source: foldtest.Source}
	if _, err := r.Import(t.Context(), request, []byte("a bad"), nil); !errors.Is(err, ErrBadReport) || len(w.Contents().Events) > 0 {
		t.Errorf("got %v, and stored %d", err, len(w.Contents().Events))
	}
	first, again := assert.Must(r.Import(t.Context(), request, []byte("a b"), nil)), assert.Must(r.Import(t.Context(), request, []byte("b c"), nil))
	if first.Missing != 2 || again.Missing != 1 || again.Known != 1 {
		t.Errorf("got %+v, and then %+v", first, again)
	}
}
