package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

func (w *world) post(path, form string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, path, strings.NewReader(form)), httptest.NewRecorder()
	request.Header = http.Header{"Authorization": {"Bearer " + foldtest.Key}, "Content-Type": {"application/x-www-form-urlencoded"}}
	w.Sandbox.ServeHTTP(reply, request)
	return reply
}

func TestOneConfirmationShipsACheckoutWhoseWebhooksAreLost(t *testing.T) {
	for mode, kind := range map[string]domain.Kind{"payment": domain.Charge, "subscription": domain.Subscription} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, "stripe", sandbox.Faults{Drop: 100})
			var session struct{ ID string }
			made := w.post("/v1/checkout/sessions", "mode="+mode+"&success_url=http://shop/thanks/{CHECKOUT_SESSION_ID}"+
				"&line_items[0][price]=price_pro&metadata[order_id]=A&metadata[user_id]=ana")
			if err := json.Unmarshal(made.Body.Bytes(), &session); err != nil || session.ID == "" {
				t.Fatal(made.Body)
			}
			r := w.reconciler()
			assert.Must(r.Confirm(t.Context(), foldtest.Source, session.ID)) // before it is paid
			if back := w.post("/pay/"+session.ID, "").Header().Get("Location"); back != "http://shop/thanks/"+session.ID {
				t.Fatalf("the payer is sent to %q", back)
			}
			key := assert.Must(r.Confirm(t.Context(), foldtest.Source, session.ID))
			held, asked := w.Contents().Objects, len(w.requestsFor(""))
			o := held[key].Object()
			if key.Kind != kind || o.Status != domain.Paid && o.Status != domain.Active || o.CustomerRef != "ana" || !held[domain.OrderKey("A", false)].Shipped() {
				t.Errorf("%v is %+v, and its order %+v", key, o, held[domain.OrderKey("A", false)].Object())
			}
			if again := assert.Must(r.Confirm(t.Context(), foldtest.Source, session.ID)); again != key || len(w.requestsFor("")) != asked {
				t.Errorf("a reload of the page gave %v after %d more requests", again, len(w.requestsFor(""))-asked)
			}
		})
	}
}

func TestConfirmChecksTheFormAndTheRateBeforeItAsks(t *testing.T) {
	w := newWorld(t, "stripe", sandbox.Faults{})
	r := w.reconciler()
	r.sources[foldtest.Source].pings = newPings(0)
	for _, text := range []string{"", "ana@example.com", "cs_../x", "{CHECKOUT_SESSION_ID}", "cs_" + strings.Repeat("a", 300)} {
		if _, err := r.Confirm(t.Context(), foldtest.Source, text); !errors.Is(err, ErrBadID) || len(w.requestsFor("")) > 0 {
			t.Errorf("%q gave %v", text, err)
		}
	}
	refused := 0
	for i := range 200 {
		if _, err := r.Confirm(t.Context(), foldtest.Source, fmt.Sprint("sub_", i)); errors.Is(err, ErrTooMany) {
			refused++
		}
	}
	if asked := len(w.requestsFor("")); asked != limits.PingsInFlight || refused != 200-asked {
		t.Errorf("invented ids caused %d requests and %d refusals", asked, refused)
	}
}
