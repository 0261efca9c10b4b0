package api_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/internal/assert"
)

// Razorpay gives a transaction its payment's id, lists no transaction for a settlement, and lists the rest only once settled.
func TestAProviderThatListsOnlyWhatItHasSettledTiesOut(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "sources: {shop: {provider: razorpay, secrets: [s]}}")
	event := func(name, kind string, age time.Duration, fields string) string {
		return fmt.Sprintf(`{"entity":"event","event":"%s.%s","created_at":%d,"payload":{%[1]q:{"entity":{"entity":%[1]q,"created_at":%[3]d,%[4]s}}}}`,
			kind, name, time.Now().Add(-age).Unix(), fields)
	}
	const captured = `"status":"captured","captured":true,"amount":50000,"currency":"INR"`
	n.Deliver(t, "shop",
		event("captured", "payment", 72*time.Hour, `"id":"pay_settled","fee":1180,`+captured),
		event("processed", "settlement", 24*time.Hour, `"id":"setl_1","status":"processed","amount":48820`),
		event("captured", "payment", 20*time.Hour, `"id":"pay_waiting",`+captured),
		event("captured", "payment", 41*24*time.Hour, `"id":"pay_forgotten",`+captured))
	tieOut, err := client.Get[finance.TieOut](t.Context(), n.API, "/v1/tie-out", url.Values{"source": {"shop"}})
	assert.NoError(t, err)
	var differences []string
	for _, d := range append(tieOut.Explained, tieOut.Unexplained...) {
		differences = append(differences, fmt.Sprint(d.ObjectID, " ", d.Status))
	}
	assert.Equal(t, "the differences", differences, []string{"pay_forgotten not_reported", "pay_waiting not_reported"})
	assert.Equal(t, "without a key it is tied", tieOut.Tied, false)
	assert.Equal(t, "the closing balances", fmt.Sprint(tieOut.Rows[0].Closing), "{1000 0 1000}")
}

func TestAProviderThatSendsReportsTiesOutOnlyWhereOneWasImported(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "sources: {shop: {provider: adyen, secrets: [00ff], capture: manual}}")
	tied := func(month string) bool {
		tieOut, err := client.Get[finance.TieOut](t.Context(), n.API, "/v1/tie-out", url.Values{"month": {month}})
		assert.NoError(t, err)
		return tieOut.Tied
	}
	assert.Equal(t, "March before any report", tied("2026-03"), false)
	status, text := call(t, n, "POST", "/v1/sources/shop/reports", "Merchant Account,Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,"+
		"Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC),Exchange Rate,Net Currency,Net Debit (NC),Net Credit (NC),"+
		"Commission (NC),Markup (NC),Scheme Fees (NC),Interchange (NC),Batch Number\n"+
		"Shop,,,2026-03-10 10:00:00,CET,Fee,Transaction Fees,,,,,EUR,0.11,,,,,,7\n")
	assert.Equal(t, text, status, 200)
	assert.Equal(t, "March and April", []bool{tied("2026-03"), tied("2026-04")}, []bool{true, false})
}
