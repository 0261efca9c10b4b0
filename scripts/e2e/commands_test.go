package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestWithNothingConfiguredServeSaysHowToBegin(t *testing.T) {
	t.Parallel()
	for variable, advice := range map[string]string{"OTHER=1": "paystate demo", "KRIPTOGO_SECRET_KEY=s": "KRIPTOGO_CURRENCY is not set"} {
		serve := exec.CommandContext(t.Context(), binaries.Paystate, "serve")
		serve.Dir, serve.Env = t.TempDir(), []string{variable}
		output, _ := serve.CombinedOutput()
		assert.Equal(t, "the exit status", serve.ProcessState.ExitCode(), 1)
		expectText(t, string(output), advice)
	}
}

func TestSupportAndOnCallAtTheCommandLine(t *testing.T) {
	t.Parallel()
	n := newNode(t, rig.Sources)
	expectText(t, run(t, n, 0, "config", "check"), "valid", "/webhooks/krokopay")
	expectText(t, run(t, n, 1, "status"), "is paystate serve running?")
	assert.NoError(t, n.Start(t.Context()))

	_, _, err := n.Call(t.Context(), "PUT", "/v1/charges/krokopay/ch_1/expectation", []byte(`{"amount":"25","currency":"BRL"}`))
	assert.NoError(t, err)
	file := filepath.Join(n.Dir, "payload.json")
	assert.NoError(t, os.WriteFile(file, paid("ch_1"), 0o600))
	expectText(t, run(t, n, 1, "send", file), "--source must be one of")
	expectText(t, run(t, n, 0, "send", "--source", "krokopay", file), "200 OK: evt_ch_1_1")
	assert.NoError(t, os.WriteFile(file, []byte(`{"id":"evt_\u001b[2J","type":"charge.paid"}`), 0o600))
	expectText(t, run(t, n, 0, "send", "--source", "krokopay", file), `evt_\x1b[2J`, "unreadable")
	assert.NoError(t, n.Settle(t.Context()))

	expectText(t, run(t, n, 0, "show", "order_ch_1"), "Order order_ch_1 is not paid", "underpaid", "needs review")
	expectText(t, run(t, n, 0, "show", "evt_ch_1_1"), "charge ch_1 at krokopay")
	expectText(t, run(t, n, 0, "show", "evt_\x1b[2J"), `evt_\x1b[2J`, "unreadable")
	expectText(t, run(t, n, 1, "show", "nothing"), "goes by")
	expectText(t, run(t, n, 0, "status"), "is healthy", "1 unreadable", "3 stored, 0 pending")

	var open []domain.Review
	assert.NoError(t, json.Unmarshal([]byte(run(t, n, 0, "reviews", "--json")), &open))
	run(t, n, 0, "reviews", "accept", open[0].ID, "--note", "a discount was agreed")
	expectText(t, run(t, n, 1, "reviews", "dismiss", open[0].ID), "already closed")
	expectText(t, run(t, n, 0, "reviews", "--resolved"), "accept by local", "a discount was agreed")
	expectText(t, run(t, n, 0, "show", "order_ch_1"), "Order order_ch_1 is paid")

	month := filepath.Join(n.Dir, "march.csv")
	run(t, n, 0, "ledger", "export", "--month", rig.Epoch.Format("2006-01"), "--by", "provider", "--output", month)
	exported, err := os.ReadFile(month)
	assert.NoError(t, err)
	expectText(t, string(exported), ",underpayment,10,BRL,provider,owed_to_payers,order_ch_1,")
	expectText(t, run(t, n, 1, "ledger", "export", "--output", month), "not overwritten")
	expectText(t, run(t, n, 1, "ledger", "daily", "--month", "March"), "like 2026-11")
	expectText(t, run(t, n, 0, "ledger", "balances"), "-10 BRL")
}

func TestShowListsWhatMatchesItsFilters(t *testing.T) {
	t.Parallel()
	n := newNode(t, rig.Sources)
	assert.NoError(t, n.Start(t.Context()))
	const day = 24 * 60 * 60
	for _, body := range [][]byte{
		rig.KrokoCharge("ch_small", 1, "paid", 1000, 0),
		rig.KrokoCharge("ch_large", day, "paid", 9000, 0),
		rig.KrokoCharge("ch_open", 2*day, "pending", 5000, 0),
	} {
		status, err := n.Post(t.Context(), "krokopay", body)
		assert.NoError(t, err)
		assert.Equal(t, "the answer", status, 200)
	}
	assert.NoError(t, n.Settle(t.Context()))

	secondDay := rig.Epoch.AddDate(0, 0, 1).Format(time.DateOnly)
	for filters, want := range map[string]string{
		"--kind charge":                  "ch_open ch_large ch_small",
		"--status PAID":                  "ch_large ch_small",
		"--min-amount 50":                "ch_open ch_large",
		"--max-amount 50 --currency brl": "ch_open ch_small",
		"--from " + secondDay:            "ch_open ch_large",
		"--to " + secondDay:              "ch_small",
		"--kind order --min-amount 50":   "order_ch_large",
		"--declined":                     "",
		"--customer cus_1":               "",
	} {
		var page struct{ Data []domain.Object }
		assert.NoError(t, json.Unmarshal([]byte(run(t, n, 0, strings.Fields("show --json "+filters)...)), &page))
		var ids []string
		for _, o := range page.Data {
			ids = append(ids, o.ID)
		}
		assert.Equal(t, filters, strings.Join(ids, " "), want)
	}
	expectText(t, run(t, n, 0, "show", "--min-amount", "90"), "ch_large", "amount 90 BRL")
	expectText(t, run(t, n, 0, "show", "--currency", "USD"), "Nothing matches")
	for args, cause := range map[string]string{
		"":                        "needs ID",
		"ch_small --declined":     "not both",
		"--kind refund":           "must be one of",
		"--status shipped":        "one of",
		"--min-amount 1,50":       "min_amount",
		"--from March":            "like 2026-11-30",
		"--kind order --declined": "filter its charges",
	} {
		expectText(t, run(t, n, 1, strings.Fields("show "+args)...), cause)
	}
}

func TestShowAdvisesNoRefundDuringADispute(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	postStripe(t, n, cardPayment("pi_a", "twice", 10000), cardPayment("pi_b", "twice", 10000))
	expectText(t, run(t, n, 0, "show", "twice"), "Paid more than once", "Refund 100.00 USD of pi_b at stripe")

	postStripe(t, n, stripeEvent(5, "charge.dispute.created",
		`"id":"du_a","object":"dispute","payment_intent":"pi_b","charge":"ch_b","amount":3000,"status":"needs_response"`))
	for _, name := range []string{"twice", "pi_b", "du_a"} {
		if shown := run(t, n, 0, "show", name); strings.Count(shown, "Refund ") != strings.Count(shown, "Refund nothing") {
			t.Errorf("show %s advises a refund:\n%s", name, shown)
		} else {
			expectText(t, shown, "until its dispute is decided")
		}
	}
}

func TestHeldOrdersAreReleasedAndAccessIsGranted(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	for id, created := range map[string]int{"a": 1735732800, "b": 1738411200, "c": 1738411200} { // 1 January and 1 February 2025
		refund := stripeEvent(5, "charge.refunded", fmt.Sprintf(`"id":"ch_%s","object":"charge","payment_intent":"pi_%[1]s",`+
			`"status":"succeeded","paid":true,"captured":true,"amount":10000,"amount_captured":10000,"amount_refunded":500,`+
			`"customer":"cus_1","receipt_email":"%[1]s@example.com","metadata":{"order_id":"old_%[1]s"}`, id))
		postStripe(t, n, bytes.Replace(refund, fmt.Append(nil, rig.Epoch.Unix(), "}"), fmt.Append(nil, created, "}"), 1))
	}
	command := func(status int, line string) string { return run(t, n, status, strings.Fields(line)...) }
	expectText(t, command(0, "show old_a"), "Paid, and held", "held as before_start")
	expectText(t, command(0, "show a@example.com"), "charge pi_a at stripe")
	expectText(t, command(1, "release --hold before_start"), "needs --note")
	expectText(t, command(0, "release --hold before_start --from 2025-01-15 --dry-run"), "old_b", "2 of 2 would ship")
	expectText(t, command(0, "release --hold before_start --from 2025-01-15 --note checked"), "Released 2 of 2")
	expectText(t, command(0, "show --hold any"), "old_a")
	expectText(t, command(0, "release old_a --note checked"), "Ready to ship")
	expectText(t, command(1, "release old_a --note checked"), "already been released")
	assert.Equal(t, "shipments", len(list[domain.Fact](t, n, "/v1/facts?type=order.fulfill")), 3)

	command(0, "link ana stripe cus_1")
	command(0, "grant ana pro --until 2999-01-01 --note goodwill")
	expectText(t, command(0, "show ana"), "Customer ana is active", "pro until 1 Jan 2999", "goodwill", "old_c")
	command(0, "grant ana pro --withdraw")
	expectText(t, command(1, "grant ana pro --withdraw"), "no grant")
	command(0, "verify")
}
