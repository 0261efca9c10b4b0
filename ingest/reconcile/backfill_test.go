package reconcile

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

const day = 24 * time.Hour

func (w *world) backfill(request Backfill) (Report, []Finding) {
	w.t.Helper()
	request.Source = foldtest.Source
	var findings []Finding
	report, err := w.reconciler().Backfill(w.t.Context(), request, func(_ Report, f *Finding) {
		if f != nil {
			findings = append(findings, *f)
		}
	})
	if err != nil || report.Listed != report.Known+report.Missing+report.Ignored+report.Unreadable || len(findings) != report.Missing+report.Unreadable {
		w.t.Fatalf("backfill gave %+v with %d findings: %v", report, len(findings), err)
	}
	return report, findings
}

func TestBackfillMakesUpForLostWebhooks(t *testing.T) {
	for name, c := range map[string]struct {
		provider string
		drop     int
		over     time.Duration
	}{
		"klappay": {"klappay", 30, day}, "stripe's events": {"stripe", 30, day},
		"stripe's objects": {"stripe", 100, 400 * day}, "stripe's events and objects": {"stripe", 30, 60 * day},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.provider, sandbox.Faults{Drop: c.drop, Shuffle: true})
			dropped := w.Simulate(t, sandbox.Simulation{Count: 120, Over: c.over}).Dropped
			since, before := time.Now().Add(-c.over-time.Hour), len(w.Contents().Events)

			if dry, _ := w.backfill(Backfill{Since: since, DryRun: true}); dry.Missing == 0 || len(w.Contents().Events) != before {
				t.Errorf("a dry run reported %+v and stored %d events", dry, len(w.Contents().Events)-before)
			}
			report, _ := w.backfill(Backfill{Since: since})
			if stored := len(w.Contents().Events) - before; report.Missing != stored || name == "stripe's events" && stored != dropped {
				t.Errorf("reported %+v and stored %d, after %d were dropped", report, stored, dropped)
			}
			w.Check(t)
			if again, findings := w.backfill(Backfill{Since: since}); again.Known != again.Listed {
				t.Errorf("a second run reported %+v: %+v", again, findings[0])
			}
		})
	}
}

func TestImportedHistoryIsBookedAndNotFulfilled(t *testing.T) {
	for _, provider := range []string{"klappay", "stripe"} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t, provider, sandbox.Faults{Drop: 100})
			w.Simulate(t, sandbox.Simulation{Count: 100, Over: 60 * day})
			open := assert.Must(w.Sandbox.Create(foldtest.Source, sandbox.Order{})).ID
			w.backfill(Backfill{Imported: true})

			w.setFaults(sandbox.Faults{})
			assert.Must(w.Sandbox.Apply(foldtest.Source, open, sandbox.Step{Action: sandbox.Confirm}))
			w.Drain(t)
			var fulfilled []string
			for _, f := range w.Contents().Facts {
				if f.Type == domain.ChargeFulfill {
					fulfilled = append(fulfilled, f.ObjectID)
				}
			}
			others := slices.DeleteFunc(w.Differences(), func(d string) bool { return strings.HasSuffix(d, "1 order_paid and 0 charge.fulfill") })
			if !slices.Equal(fulfilled, []string{open}) || len(others) > 0 {
				t.Errorf("fulfilled %v, want only the charge paid after the import; other differences: %v", fulfilled, others)
			}
		})
	}
}

func TestBackfillRidesOutFailuresButNotABadKey(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{Drop: 100})
	w.Simulate(t, sandbox.Simulation{Count: 250})
	var count atomic.Int32
	w.answerWith(func(rw http.ResponseWriter, _ *http.Request) bool {
		status := map[int32]int{2: http.StatusBadGateway, 4: http.StatusUnauthorized}[count.Add(1)]
		if status != 0 {
			rw.WriteHeader(status)
		}
		return status != 0
	})
	report, err := w.reconciler().Backfill(t.Context(), Backfill{Source: foldtest.Source}, func(Report, *Finding) {})
	if err == nil || !strings.Contains(err.Error(), "api.key") || report.Missing != 0 {
		t.Fatalf("got %+v and %v, want nothing stored, and a word on the key", report, err)
	}
	if rest, _ := w.backfill(Backfill{}); rest.Missing != 250 {
		t.Errorf("the next run reported %+v, want all 250 missing", rest)
	}
	w.Check(t)
}

func TestABackfillWaitsForOneThatRuns(t *testing.T) {
	w := newWorld(t, "klappay", sandbox.Faults{Drop: 100})
	w.Simulate(t, sandbox.Simulation{Count: 5})
	r, second := w.reconciler(), make(chan Report, 1)
	ctx, cancel := context.WithCancel(t.Context())
	report, err := r.Backfill(ctx, Backfill{Source: foldtest.Source}, func(Report, *Finding) {
		go func() { second <- assert.Must(r.Backfill(t.Context(), Backfill{Source: foldtest.Source}, nil)) }()
		cancel()
	})
	if rest := <-second; !errors.Is(err, context.Canceled) || report.Missing != 1 || rest.Missing != 4 {
		t.Errorf("the first gave %+v and %v, and the second %+v", report, err, rest)
	}
}

func TestABackfillStoresOldestFirst(t *testing.T) {
	for _, provider := range []string{"stripe", "klappay"} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t, provider, sandbox.Faults{Drop: 100})
			w.Simulate(t, sandbox.Simulation{Count: 60, Over: day})
			w.backfill(Backfill{Since: time.Now().Add(-2 * day)})
			var times []time.Time
			for _, e := range w.Contents().Events {
				if r := assert.Must(w.Provider.ReadEvent(e)); !r.At.IsZero() {
					times = append(times, r.At)
				} else if paidAt := r.Snapshots[0].PaidAt; !paidAt.IsZero() {
					times = append(times, paidAt)
				}
			}
			if len(times) < 20 || !slices.IsSortedFunc(times, time.Time.Compare) {
				t.Errorf("stored in the order %v", times)
			}
		})
	}
}

func TestBackfillNeedsAList(t *testing.T) {
	r := newWorld(t, "krokopay", sandbox.Faults{}).reconciler()
	for source, says := range map[string]string{foldtest.Source: "krokopay has no list", "other": "no source"} {
		if _, err := r.Backfill(t.Context(), Backfill{Source: source}, nil); !errors.Is(err, ErrCannotList) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
