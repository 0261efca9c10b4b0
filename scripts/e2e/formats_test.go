package e2e

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

var newFixture = flag.String("new-fixture", "", "add testdata/`NAME` with today's stored formats; those that exist never change")

var fixtureRoutes = []string{
	"/v1/charges", "/v1/subscriptions", "/v1/payouts", "/v1/events", "/v1/facts", "/v1/ledger", "/v1/balances",
	"/v1/reviews", "/v1/reviews?resolved=true", "/v1/outbox", "/v1/orders", "/v1/transactions", "/v1/customers",
}

// record is one item of a list. A later release may add fields to it.
type record map[string]json.RawMessage

func (r record) check(t *testing.T, at string, got record) {
	t.Helper()
	for name, want := range r {
		var inner, gotInner record
		if json.Unmarshal(want, &inner) == nil && inner != nil && json.Unmarshal(got[name], &gotInner) == nil {
			inner.check(t, at+"."+name, gotInner)
		} else {
			assert.Equal(t, at+"."+name, string(got[name]), string(want))
		}
	}
}

// fixtureSettings have a destination at which nobody listens.
func fixtureSettings() string {
	return rig.Sources + fmt.Sprintf("destinations: {orders: {url: 'http://%s', secret: whsec_%s, types: [charge.fulfill], retry: [1ms]}}", rig.FreeAddress(), strings.Repeat("YWJj", 8))
}

func TestWhatEarlierReleasesStoredOpensWhole(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata", *newFixture))
	}
	fixtures, err := filepath.Glob("testdata/format*")
	assert.NoError(t, err)
	assert.Equal(t, "there are fixtures", len(fixtures) > 0, true)
	for _, dir := range fixtures {
		var want map[string][]record
		assert.NoError(t, json.Unmarshal([]byte(readText(t, dir, "answers.json")), &want))
		for _, from := range []string{"data.zip", "backup.zip"} {
			n := newNode(t, fixtureSettings())
			if from == "backup.zip" {
				run(t, n, 0, "restore", filepath.Join(dir, from))
			} else {
				data, err := zip.OpenReader(filepath.Join(dir, from))
				assert.NoError(t, err)
				assert.NoError(t, errors.Join(os.CopyFS(n.DataDir(), data), data.Close()))
			}
			assert.NoError(t, n.Start(t.Context()))
			assert.NoError(t, n.Settle(t.Context()))
			for route, records := range want {
				got := list[record](t, n, route)
				if route == "/v1/events" && from == "backup.zip" { // a restore records itself
					got = slices.DeleteFunc(got, func(r record) bool { return string(r["kind"]) == `"store"` })
				}
				assert.Equal(t, fmt.Sprint("items at ", route, " from ", dir, "/", from), len(got), len(records))
				for i, r := range records {
					r.check(t, fmt.Sprint(route, "[", i, "]"), got[i])
				}
			}
			facts := len(list[record](t, n, "/v1/facts?type=charge.fulfill")) + len(list[record](t, n, "/v1/facts?type=order.fulfill"))
			asksForRepair := func() bool {
				return strings.Contains(fmt.Sprint(get[rig.Status](t, n, "/v1/status").Warnings), "--no-fulfill")
			}
			assert.Equal(t, "the status of "+dir+" asks for a repair", asksForRepair(), filepath.Base(dir) < "format3")
			run(t, n, 0, "replay", "--repair", "--no-fulfill")
			assert.Equal(t, "it still asks after one", asksForRepair(), false)
			run(t, n, 0, "verify")
			assert.Equal(t, "shipments after a repair", len(list[record](t, n, "/v1/facts?type=charge.fulfill"))+len(list[record](t, n, "/v1/facts?type=order.fulfill")), facts)
			assert.Equal(t, "the stored charge's order", get[struct{ Status string }](t, n, "/v1/orders/order_ch_short").Status, "paid")
			entries := len(list[record](t, n, "/v1/ledger"))
			// The stored state and event ids must still guard the fold.
			deliver(t, n, paid("ch_short"), rig.KrokoCharge("ch_short", 2, "partially_refunded", 1000, 100))
			assert.Equal(t, "new entries", len(list[record](t, n, "/v1/ledger"))-entries, 1)
		}
	}
}

func TestAnUnfinishedUpgradeShowsAndHoldsQuestionsAboutOrders(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 1, fixtureSettings())
	server, n := c.Servers[0], c.Nodes[0]
	restart := func(settings string) {
		server.Kill()
		assert.NoError(t, errors.Join(server.Configure(nil, settings), server.Launch(), server.AwaitHealthy(t.Context())))
	}
	restart("")
	run(t, n, 0, "restore", "testdata/format1/backup.zip")
	// A node that may not commit stays at the start of its upgrade.
	restart(`no_auth_user: node
authorization {users: [{user: node, permissions: {publish: {deny: "paystate.commit.>"}}}]}`)
	assert.NoError(t, n.Start(t.Context()))

	eventually(t, "the status shows the upgrade", func() bool {
		report, _, _ := n.Run(t.Context(), "status")
		return strings.Contains(report, "history's orders are being worked out: 0 of")
	})
	status, answer, err := n.Call(t.Context(), http.MethodGet, "/v1/orders/order_ch_short", nil)
	assert.NoError(t, err)
	assert.Equal(t, "the answer about an order", status, http.StatusServiceUnavailable)
	expectText(t, string(answer), "being worked out")
	status, err = n.Post(t.Context(), "krokopay", paid("ch_new"))
	assert.NoError(t, err)
	assert.Equal(t, "the answer to a delivery", status, http.StatusOK)

	restart("")
	assert.NoError(t, n.Settle(t.Context()))
	for _, ref := range []string{"order_ch_short", "order_ch_new"} {
		assert.Equal(t, ref, get[struct{ Status string }](t, n, "/v1/orders/"+ref).Status, "paid")
	}
	run(t, n, 0, "restore", "--finish")
	eventually(t, "the new order alone has shipped", func() bool { return len(list[record](t, n, "/v1/facts?type=order.fulfill")) == 1 })
	report, _, err := n.Run(t.Context(), "status")
	assert.NoError(t, err)
	assert.Equal(t, "status speaks of an upgrade", strings.Contains(report, "Upgrade"), false)
}

func writeFixture(t *testing.T, dir string) {
	assert.NoError(t, os.MkdirAll("testdata", 0o755))
	assert.NoError(t, os.Mkdir(dir, 0o755))
	n := startNode(t, fixtureSettings())
	write := func(method, path, body string) {
		status, _, err := n.Call(t.Context(), method, path, []byte(body))
		assert.NoError(t, err)
		assert.Equal(t, path, status, http.StatusAccepted)
	}
	write("PUT", "/v1/charges/krokopay/ch_short/expectation", `{"amount":"25","currency":"BRL"}`)
	deliver(t, n, paid("ch_short"), []byte("unreadable"), []byte(`{"id":"evt_other","type":"customer.created"}`),
		[]byte(`{"id":"evt_sub","type":"subscription.renewed","created_at":"2026-03-02T09:00:00Z","data":{"object":{"id":"sub_1","object":"subscription"}}}`),
		[]byte(`{"id":"evt_po","type":"payout.paid","created_at":"2026-03-02T09:00:00Z","data":{"object":{"id":"po_1","object":"payout","amount":500,"currency":"BRL"}}}`))
	write("POST", "/v1/reviews/"+list[domain.Review](t, n, "/v1/reviews")[0].ID+"/resolve", `{"action":"accept","note":"A discount."}`)
	write("PUT", "/v1/orders/in_parts/expectation", `{"amount":"100","currency":"USD"}`)
	postStripe(t, n, cardPayment("pi_a", "in_parts", 6000), cardPayment("pi_b", "in_parts", 6000), cardDispute(5, "pi_a", "won"))
	run(t, n, 0, "ledger", "open", "--source", "stripe", "--amount", "12.5", "--currency", "USD", "--at", "2026-01-01", "--note", "Carried over.")
	run(t, n, 0, "erase", "--order", "in_parts", "--yes")
	write("PUT", "/v1/customers/user_7/grants/pro", `{"note":"A gift."}`)
	statement := filepath.Join(n.Dir, "statement.csv")
	assert.NoError(t, os.WriteFile(statement, []byte("Date,Amount,Currency,Description\n2026-03-03,5.00,BRL,po_1\n"), 0o600))
	run(t, n, 0, "bank", "import", statement)
	box := &rig.Process{LogFile: filepath.Join(n.Dir, "sandbox.log"), Command: []string{
		binaries.Paystate, "sandbox", "--config", n.ConfigFile(), "--listen", rig.FreeAddress(), "--simulate", "5", "--subscriptions", "1", "--shuffle",
	}}
	logOnFailure(t, "the sandbox", box)
	assert.NoError(t, box.Launch())
	eventually(t, "the sandbox has sent its webhooks", func() bool { return strings.Contains(box.Log(), "0 given up") })
	assert.NoError(t, n.Settle(t.Context()))
	eventually(t, "every delivery is dead", func() bool {
		return len(list[record](t, n, "/v1/outbox?state=dead")) == len(list[record](t, n, "/v1/facts?type=charge.fulfill")) && len(list[record](t, n, "/v1/outbox?state=retrying")) == 0
	})

	answers := map[string][]record{}
	for _, route := range fixtureRoutes {
		answers[route] = list[record](t, n, route)
	}
	text, err := json.Marshal(answers)
	assert.NoError(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "answers.json"), append(text, '\n'), 0o644)))
	run(t, n, 0, "backup", filepath.Join(dir, "backup.zip"))
	assert.NoError(t, n.Stop())
	file, err := os.Create(filepath.Join(dir, "data.zip"))
	assert.NoError(t, err)
	data := zip.NewWriter(file)
	assert.NoError(t, errors.Join(data.AddFS(os.DirFS(n.DataDir())), data.Close(), file.Close()))
}
