package btcpay

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// store plays the Greenfield API for the store S1. It calls between after it has answered about an invoice.
func store(t *testing.T, invoices []at.Object, between func()) (*provider.API, *at.Client) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/stores/S1/invoices", func(w http.ResponseWriter, r *http.Request) {
		var rows []string
		for _, o := range invoices {
			inPeriod := r.FormValue("startDate") <= o["createdTime"] && o["createdTime"] <= r.FormValue("endDate")
			if inPeriod && (o["archived"] != "true" || r.FormValue("includeArchived") == "true") {
				rows = append(rows, o.With("_payment_methods", "").String())
			}
		}
		skip, _ := strconv.Atoi(r.FormValue("skip"))
		take, _ := strconv.Atoi(r.FormValue("take"))
		fmt.Fprintf(w, "[%s]", strings.Join(rows[min(skip, len(rows)):min(skip+take, len(rows))], ","))
	})
	one := func(w http.ResponseWriter, r *http.Request) {
		for _, o := range invoices {
			switch {
			case o["id"] != at.Text(r.PathValue("id")):
				continue
			case strings.HasSuffix(r.URL.Path, "/payment-methods"):
				fmt.Fprint(w, o["_payment_methods"])
			default:
				fmt.Fprint(w, o.With("_payment_methods", ""))
				between()
			}
			return
		}
		w.WriteHeader(http.StatusNotFound)
	}
	mux.HandleFunc("GET /api/v1/stores/S1/invoices/{id}", one)
	mux.HandleFunc("GET /api/v1/stores/S1/invoices/{id}/payment-methods", one)
	mux.HandleFunc("GET /api/v1/pull-payments/{id}", func(w http.ResponseWriter, r *http.Request) {
		name := "Refund I1"
		if r.PathValue("id") == "wages" {
			name = "Wages"
		}
		currency, _, _ := strings.Cut(r.PathValue("id"), "_")
		fmt.Fprintf(w, `{"id":%q,"name":%q,"currency":%q}`, r.PathValue("id"), name, currency)
	})
	mux.HandleFunc("GET /api/v1/pull-payments/{id}/payouts", func(w http.ResponseWriter, r *http.Request) {
		_, amount, _ := strings.Cut(r.PathValue("id"), "_")
		fmt.Fprintf(w, `[{"id":"PO1","state":"Completed","originalAmount":%q,"destination":"bc1q"},
			{"id":"PO2","state":"AwaitingPayment","originalAmount":"1"}]`, amount)
	})
	account, _ := (&keys{StoreID: "S1"}).Open(provider.Source{})
	return account.API, at.Connect(t, account.API, "key", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func TestBackfill(t *testing.T) {
	settled := state("Settled", "None", "25", "0", "Settled")
	invoices := []at.Object{settled.With("id", `"old"`, "createdTime", at.Unix(-9000))}
	for n := range 200 {
		invoices = append(invoices, created.With("id", fmt.Sprintf(`"N%d"`, n), "status", `"Expired"`))
	}
	invoices = append(invoices, settled.With("archived", "true"),
		state("Expired", "PaidPartial", "10", "0.1", "Settled").With("id", `"I2"`))
	api, client := store(t, invoices, func() {})
	l := at.NewLedger(t, Describe(), asking)
	if err := api.List(t.Context(), client, at.At(-60), l.Hear); err != nil {
		t.Fatal(err)
	}
	if l.Balances() != "owed_to_payers USD=-10, provider USD=35, sales USD=-25" || len(client.Asked) != 6 {
		t.Errorf("got %s after %v", l.Balances(), client.Asked)
	}
}

func TestATransferReplacedDuringALookupIsNotBooked(t *testing.T) {
	invoices := []at.Object{state("Expired", "PaidPartial", "20", "0.1", "Settled", "Processing")}
	api, client := store(t, invoices, func() { invoices[0] = state("Expired", "PaidPartial", "10", "0.2", "Settled") })
	l := at.NewLedger(t, Describe(), asking)
	for second, balances := range []string{"", "owed_to_payers USD=-10, provider USD=10"} {
		body, err := api.Lookup(t.Context(), client, input.Ref{Type: "charge", ID: "I1"})
		if err != nil || strings.Contains(string(body), "bc1q") {
			t.Fatalf("got %s, %v", body, err)
		}
		_ = l.Hear(remote.Answer(body, at.At(second)))
		l.Expect("I1 underpaid order=o1 review=underpaid", balances)
	}
}

func TestACompletedPayoutRefundsItsInvoice(t *testing.T) {
	settled := state("Settled", "None", "25", "0").With("_payment_methods", `[{"currency":"BTC","rate":"100000","due":"0"}]`)
	api, client := store(t, []at.Object{settled}, func() {})
	const ten = "provider USD=15, refunds USD=10, sales USD=-25"
	// A pull payment's id gives its currency and the amount that was claimed.
	for id, want := range map[string]string{
		"USD_10": ten, "BTC_0.0001": ten, "SATS_10000": ten, "BTC_0.0005": "refunds USD=25, sales USD=-25", "wages": "",
	} {
		l := at.NewLedger(t, Describe(), asking)
		_ = l.Hear(hook(9, "PayoutUpdated", "invoiceId", "", "pullPaymentId", at.Text(id), "payoutState", `"Completed"`))
		body, err := api.Lookup(t.Context(), client, l.Asks[0])
		if err != nil || strings.Contains(string(body), "bc1q") {
			t.Fatalf("got %s, %v", body, err)
		}
		if _ = l.Hear(remote.Answer(body, at.At(10))); l.Balances() != want {
			t.Errorf("%s gave %s, want %s", id, l.Balances(), want)
		}
	}
}
