package razorpay

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// account plays Razorpay's API. Its lists are keyed by path, and the settlement report by day too.
type account map[string][]at.Object

func (a account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != "rzp_live_1" || secret != "secret" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	number := func(name string, otherwise int) int {
		n, _ := strconv.Atoi(r.FormValue(name))
		return cmp.Or(n, otherwise)
	}
	path, most := strings.TrimPrefix(r.URL.Path, "/v1/"), 100
	name, id, _ := strings.Cut(path, "/")
	for _, o := range a[name] {
		if o["id"] == at.Text(id) {
			fmt.Fprint(w, o)
			return
		}
	}
	if id == "recon/combined" {
		path, most = fmt.Sprintf("report/%s-%s-%s", r.FormValue("year"), r.FormValue("month"), r.FormValue("day")), 1000
	}
	if _, known := a[path]; !known && strings.Count(r.URL.Path, "/") < 4 || number("count", 10) > most {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	var rows []string
	for _, o := range a[path] {
		if created, _ := strconv.Atoi(o["created_at"]); number("from", 0) <= created && created <= number("to", created) {
			rows = append(rows, o.String())
		}
	}
	rows = rows[min(number("skip", 0), len(rows)):]
	rows = rows[:min(number("count", 10), len(rows))]
	fmt.Fprintf(w, `{"entity":"collection","count":%d,"items":[%s]}`, len(rows), strings.Join(rows, ","))
}

func (a account) connect(t *testing.T) (*provider.API, *at.Client, *at.Ledger) {
	opened, _ := new(keys).Open(provider.Source{})
	return opened.API, at.Connect(t, opened.API, "rzp_live_1:secret", a.ServeHTTP),
		at.NewLedger(t, Describe(), input.Settings{CanLookUp: true})
}

func TestBackfillTiesToTheSettlement(t *testing.T) {
	old := captured.With("id", `"pay_old"`, "amount_refunded", "10000", "created_at", at.Unix(-9000))
	a := account{
		"payments": {old, failed.With("id", `"pay_older"`, "created_at", at.Unix(-9999))}, "orders": {order},
		"refunds": {processed.With("payment_id", `"pay_old"`)}, "payments/pay_old/refunds": {processed},
		"disputes": {disputed.With("payment_id", `"pay_0"`, "status", `"lost"`, "amount", "50000", "amount_deducted", "50000")},
	}
	debit := paymentLine.With("credit", "0", "fee", "0")
	report := []at.Object{
		paymentLine.With("entity_id", `"pay_old"`), paymentLine.With("entity_id", `"pay_x"`, "settlement_id", `"setl_other"`),
		debit.With("entity_id", `"rfnd_1"`, "type", `"refund"`, "payment_id", `"pay_old"`, "amount", "10000", "debit", "10799",
			"fee", "799"),
		debit.With("entity_id", `"adj_1"`, "type", `"adjustment"`, "payment_id", `"pay_0"`, "dispute_id", `"disp_1"`, "debit",
			"50000"),
	}
	for n := range 1050 {
		id := at.Text("pay_" + strconv.Itoa(n))
		a["payments"] = append(a["payments"], captured.With("id", id, "order_id", "null"))
		report = append(report, paymentLine.With("entity_id", id))
	}
	// It is made at 01:30 on 2 June in India, and reaches the bank a day later.
	a["settlements"] = []at.Object{settled.With("amount", strconv.Itoa(1051*48820-10799-50000), "created_at", at.Unix(8*3600))}
	a["report/2026-06-03"] = report
	api, client, l := a.connect(t)
	if err := api.List(t.Context(), client, at.At(-60), l.Hear); err != nil {
		t.Fatal(err)
	}
	const want = "bank INR=512490.21, chargebacks INR=500, fees INR=12409.79, refunds INR=100, sales INR=-525500"
	if l.Balances() != want || l.Facts[domain.ChargeFulfill] != 1050 || *l.Object(domain.Charge, "pay_old").OrderRef != "o1" {
		t.Errorf("got %s, with %d shipped", l.Balances(), l.Facts[domain.ChargeFulfill])
	}
	if len(client.Asked) > 25 || strings.Contains(strings.Join(client.Asked, " "), "day=01") {
		t.Errorf("asked %v", client.Asked)
	}
}

func TestAListedSettlementAsksForItsContentsOnce(t *testing.T) {
	api, client, l := account{"settlements": {settled}, "report/2026-06-01": {paymentLine}}.connect(t)
	if err := api.Transactions(t.Context(), client, at.At(3600), at.At(7200), l.Hear); err != nil || len(l.Asks) != 1 {
		t.Fatalf("got %v and %v", l.Asks, err)
	}
	if err := api.Contents(t.Context(), client, l.Asks[0], l.Hear); err != nil {
		t.Fatal(err)
	}
	lookUp(t, api, client, l, l.Asks[0])
	l.Expect("setl_1 paid", "bank INR=488.2, fees INR=11.8, provider INR=-500")
	if got := fmt.Sprint(l.Asks); got != "[{payout setl_1} {charge pay_1}]" {
		t.Errorf("want one question about it, and one about the payment that the books lack: %s", got)
	}
}

func lookUp(t *testing.T, api *provider.API, client *at.Client, l *at.Ledger, ref input.Ref) {
	t.Helper()
	body, err := api.Lookup(t.Context(), client, ref)
	if err != nil {
		t.Fatal(err)
	}
	_ = l.Hear(remote.Answer(body, time.Now()))
}

func TestLookupTellsARenewalByItsInvoice(t *testing.T) {
	invoice := at.Object{"id": `"inv_1"`, "subscription_id": `"sub_1"`, "billing_start": at.Unix(0)}
	api, client, l := account{
		"payments": {
			captured.With("invoice_id", `"inv_1"`, "order_id", "null"),
			captured.With("id", `"pay_2"`, "invoice_id", `"inv_2"`, "order_id", `"order_gone"`),
		},
		"invoices":      {invoice, invoice.With("id", `"inv_2"`, "billing_start", at.Unix(7*86400))},
		"subscriptions": {active.With("paid_count", "2")},
	}.connect(t)
	for _, id := range []string{"pay_2", "pay_1"} {
		lookUp(t, api, client, l, input.Ref{Type: "charge", ID: id})
	}
	l.Expect("pay_1 paid order=o1, pay_2 paid order=o1, sub_1 active order=o1", "fees INR=23.6, provider INR=976.4, sales INR=-1000")
	if l.Facts[domain.OrderFulfill] != 1 || l.Facts[domain.SubscriptionRenewed] != 1 {
		t.Errorf("facts %v", l.Facts)
	}
}

func TestLookupByOrderFindsTheAttemptThatPaid(t *testing.T) {
	api, client, l := account{
		"orders": {order}, "orders/order_1/payments": {failed.With("id", `"pay_0"`), captured}, "orders/order_2/payments": {failed},
	}.connect(t)
	lookUp(t, api, client, l, input.Ref{Type: "charge", ID: "order_1"})
	l.Expect("pay_1 paid order=o1", "fees INR=11.8, provider INR=488.2, sales INR=-500")
	for _, id := range []string{"order_2", "pay_unknown"} {
		if _, err := api.Lookup(t.Context(), client, input.Ref{Type: "charge", ID: id}); !remote.Answered(err, http.StatusNotFound) {
			t.Errorf("%s gave %v", id, err)
		}
	}
}

func TestAListThatIgnoresSkipIsAnError(t *testing.T) {
	page := `{"items":[` + strings.Repeat(`{"created_at":1},`, pageSize-1) + `{"created_at":1}]}`
	err := list(t.Context(), at.Answer(t, page), at.At(0), func(ingest.Listed) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "same page") {
		t.Errorf("got %v", err)
	}
}
