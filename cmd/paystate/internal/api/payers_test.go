package api_test

import (
	"bytes"
	"database/sql"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/internal/assert"
)

func search(t *testing.T, n *nodetest.Node, text string) string {
	t.Helper()
	m := get[query.Matches](t, n, "/v1/search?q="+url.QueryEscape(text))
	found := string(m.FoundBy) + ":"
	for _, r := range m.References {
		found += " " + r.Ref
	}
	for _, o := range m.Objects {
		found += " " + o.ID
	}
	for _, user := range m.Users {
		found += " " + user.ID
	}
	return found
}

func TestAPayerIsFoundUntilTheBodyIsGone(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	n.Deliver(t, "stripe",
		payment("pi_1", "A", 100, `,"customer":"cus_1","receipt_email":"Ana.Lopez+shop@Example.com","payment_method":{"card":{"last4":"4242"}}`),
		payment("pi_2", "ORDER-4242", 100, `,"receipt_email":"bob@example.com","shipping":{"address":{"postal_code":"4242"}}`),
		dispute("pi_2", "won", 0),
		stripeEvent("payout.paid", `"id":"po_1","object":"payout","status":"paid","amount":100,"trace_id":{"status":"supported","value":"7UF6L35ME6BH"}`))
	const address = "ana.lopez+shop@example.com"
	for text, want := range map[string]string{
		address: "email: A pi_1 stripe~cus_1", " Ana <ANA.LOPEZ+shop@example.com>": "email: A pi_1 stripe~cus_1", "ana4242@example.com": ":",
		"4242": "card: A pi_1 stripe~cus_1", "•••• 4242": "card: A pi_1 stripe~cus_1", "order 4242": ": ORDER-4242",
		"du_pi_2": ": pi_2", "7uf6l35me6bh": ": po_1", "cus_1": ": pi_1 stripe~cus_1", "stripe~cus_1": ": stripe~cus_1",
	} {
		assert.Equal(t, text, search(t, n, text), want)
	}

	n.Stop()
	dir := filepath.Join(string(n.Node.Config().DataDir), "view")
	index, err := os.ReadFile(filepath.Join(dir, "payers.db"))
	assert.NoError(t, err)
	assert.Equal(t, "the index holds an address as text", bytes.Contains(index, []byte("example.com")), false)
	assert.NoError(t, os.RemoveAll(dir))
	n = n.Restart(t)
	assert.Equal(t, "after a rebuild", search(t, n, address), "email: A pi_1 stripe~cus_1")

	status, text := call(t, n, http.MethodPost, "/v1/erasures", `{"order":"A","confirm":true}`)
	assert.Equal(t, "erasing: "+text, status, http.StatusOK)
	assert.Equal(t, "after the erasure", []string{search(t, n, address), search(t, n, "bob@example.com")}, []string{":", "email: ORDER-4242 pi_2"})
	db, err := sql.Open("sqlite", filepath.Join(dir, "payers.db")+"?_pragma=busy_timeout(5000)")
	assert.NoError(t, err)
	defer db.Close()
	hashes := -1
	for deadline := time.Now().Add(time.Minute); hashes != 1 && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		assert.NoError(t, db.QueryRow("SELECT count(*) FROM hashes").Scan(&hashes))
	}
	assert.Equal(t, "hashes left", hashes, 1)
}
