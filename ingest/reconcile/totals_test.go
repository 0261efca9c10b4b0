package reconcile

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

func TestHundredsOfChargesWithLostWebhooksEndInTheSandboxsTotals(t *testing.T) {
	for provider, count := range map[string]int{"klappay": 600, "stripe": 300} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t, provider, sandbox.Faults{Drop: 30, Repeat: 10, Shuffle: true})
			w.source.Every = time.Hour
			deliveries := w.Simulate(t, sandbox.Simulation{Count: count, Over: day})
			byWebhooks := len(w.Differences())

			stop := w.run(w.reconciler())
			w.until("the first sweep ends", func() bool { return w.status().Open > 0 })
			stop()
			byPolling := len(w.Differences())
			report, _ := w.backfill(Backfill{Since: time.Now().Add(-2 * day)})

			t.Logf("%+v; differences: %d, and %d after polling; backfill %+v", deliveries, byWebhooks, byPolling, report)
			if byPolling == 0 || byPolling >= byWebhooks {
				t.Errorf("%d differences, and %d after polling: each of polling and backfill should have had work", byWebhooks, byPolling)
			}
			w.Check(t)
		})
	}
}

func TestAWebhookThatOvertakesALookupBooksOnce(t *testing.T) {
	for _, provider := range []string{"krokopay", "klappay", "stripe"} {
		for name, answerIsOlder := range map[string]bool{"the answer is older": true, "both say paid": false} {
			t.Run(provider+" "+name, func(t *testing.T) {
				w := newWorld(t, provider, sandbox.Faults{})
				w.source.After = time.Hour
				id := w.charge()
				w.setFaults(sandbox.Faults{Repeat: 100})
				pay := sync.OnceFunc(func() {
					assert.Must(w.Sandbox.Apply(foldtest.Source, id, sandbox.Step{Action: sandbox.Confirm}))
					assert.Must(w.Sandbox.Drain(t.Context()))
				})
				w.answerWith(func(rw http.ResponseWriter, r *http.Request) bool {
					if !answerIsOlder || !strings.HasSuffix(r.URL.Path, id) {
						pay()
						return false
					}
					answer := httptest.NewRecorder()
					w.Sandbox.ServeHTTP(answer, r)
					pay()
					_, _ = rw.Write(answer.Body.Bytes())
					return true
				})
				w.refresh(id)
				w.run(w.reconciler())
				w.until("the answer is stored", func() bool { return len(w.stored(input.FromLookup)) > 0 })
				if status := w.Contents().States[id].Object().Status; status != domain.Paid {
					t.Errorf("the charge is %s", status)
				}
				w.Check(t)
			})
		}
	}
}
