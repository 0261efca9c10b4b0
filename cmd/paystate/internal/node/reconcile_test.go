package node_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

func (a *account) start(t *testing.T, schedule string) {
	a.node = nodetest.Start(t, fmt.Sprintf(
		"sources: {shop: {provider: stripe, secrets: secret, api: {url: %q, key: key, per_minute: 600000}, reconcile: {%s}}}", a.url, schedule))
}

func (a *account) pay(t *testing.T, order sandbox.Order) string {
	id := assert.Must(a.Create("shop", order)).ID
	assert.Must(a.Apply("shop", id, sandbox.Step{Action: sandbox.Confirm}))
	assert.Must(a.Drain(t.Context()))
	return id
}

func (a *account) lose(t *testing.T, percent int) {
	if err := a.SetFaults(sandbox.Faults{Drop: percent}); err != nil {
		t.Fatal(err)
	}
}

func (a *account) fixes(t *testing.T) int64 {
	books(t, a.node)
	return a.node.Node.Monitor.Status(t.Context()).Sources[0].Fixes
}

func (a *account) awaitShipped(t *testing.T, ids ...string) {
	t.Helper()
	await(t, fmt.Sprint(ids), func() string { return fmt.Sprint(facts(t, a.node, "shop", domain.ChargeFulfill)) })
}

func TestThinEventsAreNoFixes(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sandbox.Source{Provider: "stripe"}, sandbox.Faults{})
	a.start(t, "")
	thin := a.pay(t, sandbox.Order{Thin: true})
	a.awaitShipped(t, thin)
	if got := a.fixes(t); got != 0 {
		t.Errorf("%d fixes with no webhook lost", got)
	}
	a.lose(t, 100)
	lost := a.pay(t, sandbox.Order{})
	request := reconcile.Backfill{Source: "shop", Since: time.Now().Add(-time.Hour)}
	assert.Must(a.node.Node.Reconciler().Backfill(t.Context(), request, func(reconcile.Report, *reconcile.Finding) {}))
	a.awaitShipped(t, thin, lost)
	if a.fixes(t) == 0 {
		t.Error("a backfill of lost webhooks gave no fix")
	}
}

func TestTransactionsBringWhatWebhooksLostAndShipNoHistory(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sandbox.Source{Provider: "stripe", Fees: true}, sandbox.Faults{Drop: 100})
	// While hidden, the list is empty, so that what it later shows has appeared late.
	var hidden atomic.Bool
	var listedFrom atomic.Int64
	a.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/v1/balance_transactions" || !hidden.Load() {
			return false
		}
		from, _ := strconv.ParseInt(r.URL.Query().Get("created[gte]"), 10, 64)
		listedFrom.Store(from)
		_, _ = io.WriteString(w, `{"object":"list","data":[],"has_more":false}`)
		return true
	}
	if err := a.Simulate(t.Context(), "shop", sandbox.Simulation{Count: 30, Over: 12 * time.Hour, Currencies: "USD,EUR,JPY"}); err != nil {
		t.Fatal(err)
	}
	old := a.pay(t, sandbox.Order{})
	time.Sleep(time.Second) // Stripe's times have whole seconds
	hidden.Store(true)
	a.start(t, "backfill_every: 0, every: 20ms, after: 1h")
	a.lose(t, 0)
	heard := a.pay(t, sandbox.Order{})
	a.lose(t, 100)
	lost := a.pay(t, sandbox.Order{})
	assert.Must(a.Apply("shop", old, sandbox.Step{Action: sandbox.Refund, Amount: assert.Must(domain.ParseAmount("5"))}))
	await(t, "true", func() string { return fmt.Sprint(time.Since(time.Unix(listedFrom.Load(), 0)) < time.Hour) })
	hidden.Store(false)
	a.awaitShipped(t, heard, lost)
	history := reconcile.Backfill{Source: "shop", Since: time.Now().Add(-24 * time.Hour)}
	assert.Must(a.node.Node.Reconciler().Backfill(t.Context(), history, nil))

	var want []string
	for _, b := range assert.Must(a.Totals("shop")).Balances {
		want = append(want, figure(b.Account, b.Balance, b.Currency))
	}
	slices.Sort(want)
	await(t, strings.Join(want, " "), func() string { return balances(t, a.node, "shop") })
	a.awaitShipped(t, heard, lost)

	awaitRounds := func() int {
		until := time.Now().Add(500 * time.Millisecond)
		await(t, "true", func() string {
			status := assert.Must(a.node.Node.Reconciler().Status(t.Context()))[0]
			return fmt.Sprint(status.TransactionsUntil.After(until) && status.ReportedAt.After(until) && status.Urgent == 0)
		})
		return len(events(t, a.node, ""))
	}
	if stored, later := awaitRounds(), awaitRounds(); later > stored {
		t.Errorf("listing the same transactions stored %+v", events(t, a.node, "")[stored:])
	}
	verify(t, a.node)
}

func TestAnImportShipsNoOpenChargeThatOnlyItsTransactionShowsPaid(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sandbox.Source{Provider: "stripe", Fees: true}, sandbox.Faults{})
	// Only the import gets the transactions, and no other list leads it to the payment.
	var importing atomic.Bool
	a.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		isList := strings.Count(r.URL.Path, "/") == 2 && !r.URL.Query().Has("payment_intent")
		if !isList || r.URL.Path == "/v1/balance_transactions" && importing.Load() {
			return false
		}
		_, _ = io.WriteString(w, `{"object":"list","data":[],"has_more":false}`)
		return true
	}
	a.start(t, "transactions: true, every: 1h, after: 1h")
	await(t, "true", func() string {
		return fmt.Sprint(!assert.Must(a.node.Node.Reconciler().Status(t.Context()))[0].TransactionsUntil.IsZero())
	})
	id := assert.Must(a.Create("shop", sandbox.Order{})).ID
	assert.Must(a.Apply("shop", id, sandbox.Step{Action: sandbox.Process}))
	assert.Must(a.Drain(t.Context()))
	books(t, a.node)
	a.lose(t, 100)
	assert.Must(a.Apply("shop", id, sandbox.Step{Action: sandbox.Confirm}))

	importing.Store(true)
	request := reconcile.Backfill{Source: "shop", Since: time.Now().Add(-time.Hour), Imported: true}
	assert.Must(a.node.Node.Reconciler().Backfill(t.Context(), request, func(reconcile.Report, *reconcile.Finding) {}))
	await(t, fmt.Sprint([]string{id}), func() string { return fmt.Sprint(facts(t, a.node, "shop", "charge.paid")) })
	a.awaitShipped(t)
}

func TestTwoSourcesOnOneAccountAreAProblem(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sandbox.Source{Provider: "stripe"}, sandbox.Faults{})
	a.node = nodetest.Start(t, "sources: {shop: {provider: stripe, secrets: secret}, again: {provider: stripe, secrets: secret}}")
	reported := func() string {
		return fmt.Sprint(strings.Contains(fmt.Sprint(a.node.Node.Monitor.Status(t.Context()).Problems), "again and shop hear the same account"))
	}
	await(t, "false", reported)
	a.pay(t, sandbox.Order{})
	await(t, "true", reported)
}
