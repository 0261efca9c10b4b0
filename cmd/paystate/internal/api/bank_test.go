package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

const stripeShop = "sources: {stripe: {provider: stripe, secrets: [whsec_1]}}"

func stripePayout(id string, arrival time.Time, cents int, reference string) string {
	return fmt.Sprintf(`{"id":"evt_%s%s","object":"event","type":"payout.paid","created":%d,"livemode":true,"data":{"object":{"id":%[1]q,`+
		`"object":"payout","status":"paid","amount":%[4]d,"currency":"eur","arrival_date":%[3]d,"created":%[3]d,"livemode":true,`+
		`"trace_id":{"status":"supported","value":%[2]q}}}}`, id, reference, arrival.Unix(), cents)
}

func TestAStatementIsMatchedAndAPersonSettlesTheRest(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, stripeShop)
	due := time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC)
	n.Deliver(t, "stripe", stripePayout("po_a", due, 1000, "TRACE0001"), stripePayout("po_b", due, 2000, ""), stripePayout("po_c", due, 2000, ""),
		stripePayout("po_lost", due, 3000, ""))
	const file = "Date,Amount,Currency,Text\n2026-03-01,-900,EUR,A salary\n2026-03-11,10,EUR,TRACE0001\n2026-03-11,20,EUR,one\n" +
		"2026-03-12,20,EUR,two\n2026-03-31,-1,EUR,A fee\n"
	upload := func(query url.Values) string {
		result, err := client.Call[bank.Import](t.Context(), n.API, http.MethodPost, "/v1/bank/statements", query, []byte(file))
		assert.NoError(t, err)
		return fmt.Sprint(result.Lines, result.Totals, len(result.Matched), len(result.Missing), len(result.Ambiguous))
	}
	received := func() (days string) {
		payouts, err := client.All[domain.Object](t.Context(), n.API, "/v1/payouts", nil)
		assert.NoError(t, err)
		for _, p := range payouts {
			days += p.ID + "=" + p.ReceivedOn + " "
		}
		return days
	}
	const answer = "5 map[EUR:-851] 1 1 2"
	ledger := fetch(t, n, "/v1/ledger")
	assert.Equal(t, "a dry run", upload(url.Values{"dry_run": {"true"}}), answer)
	assert.Equal(t, "what it kept", received(), "po_a= po_b= po_c= po_lost= ")
	assert.Equal(t, "the import", upload(nil), answer)
	events := fetch(t, n, "/v1/events")
	assert.Equal(t, "a second one", []string{upload(nil), fetch(t, n, "/v1/events")}, []string{answer, events})
	assert.Equal(t, "the status", strings.Contains(fetch(t, n, "/v1/status"), "the oldest being po_lost for 30.00 EUR"), true)
	assert.Equal(t, "the metric", strings.Contains(fetch(t, n, "/metrics"), `paystate_missing_payouts{source="stripe"} 1`), true)

	change := func(method, payout, body string, want int) {
		status, text := call(t, n, method, "/v1/payouts/stripe/"+payout+"/match", body)
		assert.Equal(t, text, status, want)
	}
	change("PUT", "po_b", `{"line":"2026-03-12_EUR_20_1"}`, http.StatusOK)
	change("PUT", "po_lost", `{"line":"2026-03-12_EUR_20_1"}`, http.StatusUnprocessableEntity)
	change("PUT", "po_lost", `{"line":"2026-03-20"}`, http.StatusOK)
	change("DELETE", "po_a", "", http.StatusOK)
	upload(nil)
	const settled = "po_a= po_b=2026-03-12 po_c=2026-03-11 po_lost=2026-03-20 "
	assert.Equal(t, "after the choices", received(), settled)
	assert.Equal(t, "the ledger", fetch(t, n, "/v1/ledger"), ledger)

	overview := fetch(t, n, "/v1/bank")
	_, err := n.Commands.Append(t.Context(), "stripe", input.Command{Kind: domain.Payout, ObjectID: "po_b", Reread: &input.Reread{}})
	assert.NoError(t, err)
	for _, job := range []string{"/v1/replay", "/v1/verify"} {
		last, err := n.API.Job(t.Context(), job, nil, func(api.JobLine) {})
		assert.NoError(t, err)
		assert.Equal(t, "the differences of "+job, last.Summary.Differences, 0)
	}
	assert.Equal(t, "after a reread and a rebuild", []string{received(), fetch(t, n, "/v1/bank")}, []string{settled, overview})

	status, text := call(t, n, "POST", "/v1/bank/statements", "Date,Amount,Currency\n03/04/2026,5,EUR")
	assert.Equal(t, text, status == http.StatusUnprocessableEntity && strings.Contains(text, "date_order"), true)
}
