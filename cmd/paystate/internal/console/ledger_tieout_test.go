package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/tuning"
)

func init() { tuning.TieOutRest, tuning.TieOutRestRatio = 100*time.Millisecond, 1 }

// startStripe has an account whose one payment went out in po_1, whose rest went out by hand in po_2, and which never
// took pi_phantom. It gives the query of a period that holds them.
func startStripe(t *testing.T) (w *world, period string) {
	t.Parallel()
	at := time.Now().Add(-3 * time.Hour).Unix()
	transaction := func(id, category, source string, age int64, cents, fee int) string {
		return fmt.Sprintf(`{"id":%q,"object":"balance_transaction","type":%q,"reporting_category":%[2]q,"source":%s,"created":%d,`+
			`"amount":%d,"fee":%d,"net":%d,"currency":"usd"}`, id, category, source, at-age, cents, fee, cents-fee)
	}
	object := func(kind, id, fields string) string {
		return fmt.Sprintf(`{"id":%q,"object":%q,"currency":"usd","created":%d,%s}`, id, kind, at, fields)
	}
	automatic := object("payout", "po_1", `"status":"paid","amount":123400,"automatic":true,"reconciliation_status":"completed"`)
	manual := object("payout", "po_2", `"status":"in_transit","amount":500,"automatic":false`)
	carried := transaction("txn_2", "payout", automatic, 10, -123400, 0) + "," +
		transaction("txn_1", "charge", object("charge", "ch_1", `"amount":123456,"payment_intent":"pi_1"`), 20, 123456, 56)
	stripe := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/v1/payouts/po_1":
			fmt.Fprint(out, automatic)
		case r.URL.Path == "/v1/payment_intents/pi_1":
			fmt.Fprint(out, object("payment_intent", "pi_1", `"status":"succeeded","amount":123456,"amount_received":123456`))
		case r.URL.Path != "/v1/balance_transactions":
			http.NotFound(out, r)
		case r.URL.Query().Has("payout"):
			fmt.Fprintf(out, `{"object":"list","data":[%s],"has_more":false}`, carried)
		default:
			fmt.Fprintf(out, `{"object":"list","data":[%s,%s],"has_more":false}`, transaction("txn_3", "payout", manual, 0, -500, 0), carried)
		}
	}))
	t.Cleanup(stripe.Close)
	w = &world{t: t, Node: nodetest.Start(t, fmt.Sprintf(`
sources:
  kroko: {provider: krokopay, secrets: [whsec_1]}
  stripe: {provider: stripe, secrets: [s], api: {url: %q, key: key, per_minute: 6000}, reconcile: {backfill_every: 0, every: 200ms}}
`, stripe.URL))}
	for id, cents := range map[string]int{"pi_1": 123456, "pi_phantom": 1000} {
		intent := object("payment_intent", id, fmt.Sprintf(`"status":"succeeded","amount":%d,"amount_received":%[1]d`, cents))
		w.Deliver(t, "stripe", fmt.Sprintf(
			`{"id":"evt_%s","object":"event","type":"payment_intent.succeeded","created":%d,"livemode":true,"data":{"object":%s}}`, id, at, intent))
	}
	eventually(t, "the payout has its transactions", func() bool {
		return strings.Contains(w.stranger().get(payoutPage("po_1")).text(), "Adds up") &&
			strings.Contains(w.stranger().get(payoutPage("po_2")).text(), "Its balance went")
	})
	now := time.Now().UTC()
	return w, "?first=" + now.AddDate(0, 0, -2).Format(time.DateOnly) + "&last=" + now.AddDate(0, 0, 1).Format(time.DateOnly)
}

func payoutPage(id string) string { return "/" + string(domain.Payout) + "?source=stripe&id=" + id }

func TestTheTieOutAndThePayoutsContents(t *testing.T) {
	w, period := startStripe(t)
	v := w.stranger()
	p := v.get("/tie-out"+period).shows(http.StatusOK, "by provider time: live money at stripe", "1 difference is unexplained",
		"pi_phantom The books have 10.00 USD for it, and the provider lists nothing. 10.00 0.00 10.00 USD",
		"Payments 1,244.56 1,234.56 10.00", "Closing 10.00 −5.00 15.00", "po_2 In transit")
	v.get(p.find(`href="(/charge\?[^"]*)"`)).shows(http.StatusOK, "pi_phantom")
	v.get(p.find(`href="(/ledger/download[^"]*)"`)).shows(http.StatusOK, "txn_1,payment,charge,USD,1234.56,0.56,0,1234,1234,,,pi_1,po_1")
	v.get("/tie-out?source=kroko").shows(http.StatusOK, "not tied out")
	v.get("/tie-out?month=2020-01").shows(http.StatusOK, "Neither side has a movement in this period")

	p = v.get(payoutPage("po_1")).shows(http.StatusOK, "Payments 1 1,234.56 −0.56 1,234.00", "Charge pi_1")
	v.get(p.find(`href="(/payout/download[^"]*)"`)).shows(http.StatusOK, "txn_1")
	p = v.get(payoutPage("po_2")).shows(http.StatusOK, "Its balance went from 0.00 to −5.00 USD")
	v.get(p.find(`href="(/ledger/download[^"]*)"`)).shows(http.StatusOK, "txn_3")

	eventually(t, "the metric counts the phantom", func() bool {
		return strings.Contains(v.get("/metrics").body, `paystate_unexplained_objects{source="stripe"} 1`)
	})
	eventually(t, "the list is known to have been read", func() bool {
		return !strings.Contains(v.get("/tie-out"+period).text(), "not known to have been read")
	})
	v.get("/tie-out?environment=all").shows(http.StatusUnprocessableEntity, "choose one environment")
	v.get("/v1/status").shows(http.StatusOK, "stripe: 1 object differs from the provider's transactions")
	overview := v.get("/")
	v.get(overview.find(`href="(/tie-out\?month[^"]*)"`)).shows(http.StatusOK, "pi_phantom")
	overview.find(`1 unexplained, as of ([0-9]+ [A-Z][a-z]+ [0-9]+, [0-9:]+ UTC)`)
}

func TestTheTieOutInChromium(t *testing.T) {
	w, period := startStripe(t)
	c := openChromium(t, w.AdminURL())
	for _, width := range []int64{360, 820} {
		assert.NoError(t, chromedp.Do(c.ctx, chromedp.EmulateViewport(width, 740)))
		for _, page := range []string{"/tie-out" + period, payoutPage("po_1")} {
			c.follow(chromedp.Navigate(w.AdminURL()+page), "1,234.56")
			c.expectToFit(page, width)
		}
	}
}
