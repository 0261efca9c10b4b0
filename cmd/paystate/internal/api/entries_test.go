package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/internal/assert"
)

func TestAManualEntryIsBookedOnceUnderItsKey(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources+tokens)
	n.Deliver(t, "shop", charge("ch_1", "paid", 0, ""))
	const entry = `{"source":"shop","debit":"fees","credit":"provider","amount":"2.50","currency":"brl","note":"bank letter"}`
	enter := func(key, body string) string {
		status, text := call(t, n, "POST", "/v1/ledger/entries", body, "Authorization", "Bearer w", "Idempotency-Key", key)
		return fmt.Sprint(status, " ", text)
	}
	var callers sync.WaitGroup
	for range 6 {
		callers.Go(func() { assert.Equal(t, "a repeat is accepted", enter("k", entry)[:3], "202") })
	}
	callers.Wait()

	for _, c := range [][4]string{
		{"2.50", "2.51", "409", "a different entry"}, {"2.50", "-1", "422", "non-negative"}, {"2.50", "0", "422", "amount is 0"},
		{"brl", "UDS", "422", "neither a currency code"}, {"2.50", "2.505", "422", "BRL has 2 decimals"},
		{"fees", "provider", "422", "same account"}, {"fees", "costs", "422", "owed_to_payers"},
		{"bank letter", " ", "422", "needs a note"}, {"shop", "shopp", "404", "no source"},
		{`"note"`, `"object_id":"ch_9","note"`, "404", "ch_9"}, {`"provider"`, `"bank","object_id":"ch_1"`, "422", "debit or credit provider"},
	} {
		answer := enter("k", strings.Replace(entry, c[0], c[1], 1))
		assert.Equal(t, c[1]+" gave "+answer, strings.HasPrefix(answer, c[2]) && strings.Contains(answer, c[3]), true)
	}
	assert.Equal(t, "without a key", enter("", entry)[:3], "422")
	status, _ := call(t, n, "POST", "/v1/ledger/entries", entry, "Authorization", "Bearer r", "Idempotency-Key", "other")
	assert.Equal(t, "with a token that reads", status, http.StatusForbidden)

	_, lines := call(t, n, "GET", "/v1/ledger/export?format=jsonl", "", "Authorization", "Bearer r")
	assert.Equal(t, "manual entries in "+lines, strings.Count(lines, `"by":"ana","note":"bank letter"`), 1)
	_, balances := call(t, n, "GET", "/v1/ledger/balances", "", "Authorization", "Bearer r")
	assert.Equal(t, "the provider in "+balances, strings.Contains(balances, "shop,provider,BRL,live,0,10,2.5,7.5"), true)
}
