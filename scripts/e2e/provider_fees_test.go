package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// sendPayload delivers a payload by `paystate send`.
func sendPayload(t *testing.T, n *rig.Node, source, payload string, flags ...string) {
	t.Helper()
	file := filepath.Join(n.Dir, "payload.json")
	assert.NoError(t, os.WriteFile(file, []byte(payload), 0o600))
	run(t, n, 0, append([]string{"send", "--source", source, file}, flags...)...)
}

// serveAnswers plays an API that has one answer at each path.
func serveAnswers(t *testing.T, answers map[string]string) string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[r.URL.Path]
		if !known {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(api.Close)
	return api.URL
}

func TestSquaresPayoutListsItsPaymentsAndBooksEachFeeOnce(t *testing.T) {
	t.Parallel()
	type carried struct {
		PayoutID string `json:"payout_id"`
	}
	usd := func(cents int) string { return fmt.Sprintf(`{"amount":%d,"currency":"USD"}`, cents) }
	payment := func(id string, cents, fee int) string {
		return fmt.Sprintf(`{"payment":{"id":%q,"status":"COMPLETED","reference_id":"o-%[1]s","total_money":%s,
			"processing_fee":[{"type":"INITIAL","amount_money":%s}]}}`, id, usd(cents), usd(fee))
	}
	entry := func(kind, id string, gross, net int) string {
		return fmt.Sprintf(`{"id":"%s-%s","payout_id":"PO1","type":%[1]q,"gross_amount_money":%[3]s,"net_amount_money":%s,
			"type_%[1]s_details":{"payment_id":%[2]q}}`, kind, id, usd(gross), usd(net))
	}
	hook := func(name, object string) string {
		return fmt.Sprintf(`{"event_id":%q,"type":%[1]q,"created_at":"2026-06-01T12:00:00Z","data":{"object":%s}}`, name, object)
	}
	payout := `{"payout":{"id":"PO1","status":"PAID","amount_money":` + usd(14525) + `}}`
	api := serveAnswers(t, map[string]string{
		"/v2/payouts/PO1": payout, "/v2/payments/P2": payment("P2", 5000, 175), "/v2/disputes": "{}",
		"/v2/payouts/PO1/payout-entries": fmt.Sprintf(`{"payout_entries":[%s,%s,%s]}`,
			entry("charge", "P1", 10000, 9680), entry("charge", "P2", 5000, 4825), entry("fee", "P1", 20, 20)),
	})
	n := startNode(t, "sources: {square: {provider: square, secrets: [s], public_url: 'https://shop.example/square',"+
		" api: {key: k, url: '"+api+"'}}}")

	// The second payment's webhooks are lost, so only the payout tells of it.
	sendPayload(t, n, "square", hook("payment.updated", payment("P1", 10000, 320)))
	sendPayload(t, n, "square", hook("payout.paid", payout))
	eventually(t, "the lost payment is found", func() bool { return balances(t, n)["square sales USD"] == "-150" })
	eventually(t, "the payout carried all three transactions", func() bool {
		others := func(c carried) bool { return c.PayoutID != "PO1" }
		return len(slices.DeleteFunc(list[carried](t, n, "/v1/transactions"), others)) == 3
	})
	assert.NoError(t, n.Settle(t.Context()))
	assert.Equal(t, "the balances", balances(t, n), map[string]string{
		"square provider USD": "0", "square bank USD": "145.25", "square fees USD": "4.75", "square sales USD": "-150",
	})
	run(t, n, 0, "verify")
}

func TestPayPalsAPIConfirmsAPaymentAndItsConversion(t *testing.T) {
	t.Parallel()
	api := serveAnswers(t, map[string]string{
		"/v1/oauth2/token": `{"access_token":"t","token_type":"Bearer","expires_in":3600}`, "/v1/customer/disputes": "{}",
		"/v2/payments/captures/C1": `{"id":"C1","status":"COMPLETED","amount":{"value":"100.00","currency_code":"USD"},
			"seller_receivable_breakdown":{"net_amount":{"value":"96.02","currency_code":"USD"},
			"receivable_amount":{"value":"88.10","currency_code":"EUR"}}}`,
	})
	n := newNode(t, "sources: {paypal: {provider: paypal, webhook_id: HOOK1, certificate_file: paypal.pem,"+
		" api: {id: client, key: secret, url: '"+api+"'}}}")
	identity := filepath.Join(n.Dir, "paypal")
	writeIdentity(t, identity)
	assert.NoError(t, n.Start(t.Context()))
	for _, id := range []string{"unknown", "C1"} {
		sendPayload(t, n, "paypal", fmt.Sprintf(`{"id":"WH-%s","event_type":"PAYMENT.CAPTURE.COMPLETED",
			"resource":{"id":%[1]q,"status":"COMPLETED","amount":{"value":"999.00","currency_code":"USD"}}}`, id), "--key", identity+".key")
	}
	eventually(t, "the capture is booked", func() bool { return len(balances(t, n)) > 0 })
	assert.Equal(t, "the balances", balances(t, n), map[string]string{
		"paypal sales USD": "-100", "paypal fees USD": "3.98", "paypal provider USD": "0", "paypal conversion USD": "96.02",
		"paypal provider EUR": "88.1", "paypal conversion EUR": "-88.1",
	})
	assert.Equal(t, "the unconfirmed charge", get[struct{ Status string }](t, n, "/v1/charges/paypal/unknown").Status, "pending")
}

func TestAnAdyenChargebackThatNamesNoPaymentFindsIt(t *testing.T) {
	t.Parallel()
	n := startNode(t, "sources: {adyen: {provider: adyen, secrets: [0f1e], capture: automatic}}")
	item := func(payment string, step int) string {
		fields := []string{
			`"eventCode":"AUTHORISATION","pspReference":"%[1]s"`,
			`"eventCode":"NOTIFICATION_OF_CHARGEBACK","pspReference":"D-%[1]s","originalReference":"%[1]s"`,
			`"eventCode":"SECOND_CHARGEBACK","pspReference":"D-%[1]s"`,
		}
		return fmt.Sprintf(`{"NotificationRequestItem":{`+fields[step]+`,"success":"true","eventDate":"2026-06-0%[2]dT12:00:00Z",
			"amount":{"value":5000,"currency":"EUR"}}}`, payment, step+1)
	}
	sendPayload(t, n, "adyen", fmt.Sprintf(`{"live":"true","notificationItems":[%s,%s,%s,%s,%s,%s]}`,
		item("a", 0), item("a", 1), item("a", 2), item("b", 2), item("b", 1), item("b", 0)))
	assert.NoError(t, n.Settle(t.Context()))
	assert.Equal(t, "the balances", balances(t, n), map[string]string{
		"adyen sales EUR": "-100", "adyen chargebacks EUR": "100", "adyen provider EUR": "0",
	})
	assert.Equal(t, "the charges", len(list[struct{}](t, n, "/v1/charges")), 2)
	run(t, n, 0, "verify")
}

func TestAdyensReportIsDownloadedWhenItIsAnnounced(t *testing.T) {
	t.Parallel()
	const path = "/reports/download/MerchantAccount/Shop/settlement_detail_report_batch_7.csv"
	api := serveAnswers(t, map[string]string{
		path: "Merchant Account,Psp Reference,Creation Date,Type,Modification Reference,Gross Currency,Gross Debit (GC)," +
			"Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),Batch Number\n" +
			"Shop,P1,2026-06-01 12:00:00,Settled,C1,EUR,,50,EUR,,49.10,7\nShop,,2026-06-02 04:00:00,MerchantPayout,TX1XT,,,,EUR,49.10,,7\n",
	})
	n := startNode(t, "sources: {adyen: {provider: adyen, secrets: [0f1e], capture: automatic, api: {key: k, url: '"+api+"'}}}")
	for _, fields := range []string{
		`"eventCode":"AUTHORISATION","pspReference":"P1","merchantReference":"o1"`,
		`"eventCode":"REPORT_AVAILABLE","pspReference":"settlement_detail_report_batch_7.csv","reason":"https://elsewhere.invalid` + path + `"`,
	} {
		sendPayload(t, n, "adyen", `{"live":"true","notificationItems":[{"NotificationRequestItem":{`+fields+`,"success":"true",
			"merchantAccountCode":"Shop","eventDate":"2026-06-01T12:00:00Z","amount":{"value":5000,"currency":"EUR"}}}]}`)
	}
	eventually(t, "the download is recorded", func() bool { return len(list[struct{}](t, n, "/v1/events?outcome=ignored")) == 1 })
	assert.Equal(t, "the balances", balances(t, n), map[string]string{
		"adyen sales EUR": "-50", "adyen fees EUR": "0.9", "adyen bank EUR": "49.1", "adyen provider EUR": "0",
	})
	run(t, n, 0, "status")
	run(t, n, 0, "verify")
}
