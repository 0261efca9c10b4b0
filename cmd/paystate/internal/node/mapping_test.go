package node_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
)

// recipe is a configuration from the docs, with the secret "secret".
func recipe(name string) string {
	text := string(assert.Must(os.ReadFile("../../../../docs/providers/recipes/" + name + ".yaml")))
	return strings.ReplaceAll(text, "${"+strings.ToUpper(name)+"_WEBHOOK_SECRET}", "secret")
}

func object(t *testing.T, n *nodetest.Node, source string, kind domain.Kind, id string) domain.Object {
	return assert.Must(books(t, n).State(t.Context(), domain.Key{Source: source, Kind: kind, ID: id})).Object()
}

func TestKrokoPayAsAMappingGivesTheBooksOfItsAdapter(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sandbox.Source{Provider: "krokopay"}, sandbox.Faults{Repeat: 10, Shuffle: true})
	a.node = nodetest.Start(t, recipe("krokopay")+"  adapter: {provider: krokopay, secrets: secret}")
	if err := a.Simulate(t.Context(), "shop", sandbox.Simulation{Count: 100, Currencies: "USD,JPY,KWD"}); err != nil {
		t.Fatal(err)
	}
	assert.Must(a.Drain(t.Context()))
	hook := func(second int, name, object string) string {
		return fmt.Sprintf(`{"id":"e%d","type":%q,"created_at":"2026-06-01T12:00:%02[1]dZ","data":{"object":%[3]s}}`, second, name, object)
	}
	// shown leaves out what depends on the order of arrival.
	shown := func(source string) (all []string) {
		a.node.Deliver(t, source, hook(0, "charge.paid", `{"id":"no_amount","status":"paid"}`), hook(1, "customer.created", `{"id":"c"}`),
			hook(2, "subscription.created", `{"id":"s","amount":900,"currency":"brl"}`), hook(3, "subscription.renewed", `{"id":"s"}`),
			hook(4, "subscription.updated", `{"id":"s","status":"unpaid"}`), hook(5, "payout.requested", `{"id":"p","amount":5,"currency":"usd"}`),
			hook(6, "payout.paid", `{"id":"p"}`))
		for _, o := range assert.Must(books(t, a.node).Objects(t.Context(), view.ObjectFilter{Source: source}, view.Window{Limit: view.MaxLimit})).Items {
			all = append(all, fmt.Sprint(o.Kind, o.ID, o.Status, o.Amount, o.AmountRefunded, o.Renewals, o.OrderRef != nil))
		}
		slices.Sort(all)
		return append(all, balances(t, a.node, source))
	}
	adapter, mapped := shown("adapter"), shown("krokopay")
	if diff := cmp.Diff(adapter, mapped); diff != "" || len(mapped) != 104 {
		t.Errorf("%d lines, which differ by %s", len(mapped), diff)
	}
	if unreadable := events(t, a.node, input.Unreadable); len(unreadable) > 0 {
		t.Errorf("unreadable: %+v", unreadable[0])
	}
}

func paystackPayment(reference string) string {
	return `{"event":"charge.success","data":{"id":1,"domain":"live","status":"success","reference":"` + reference + `","amount":700000,
		"fees":10500,"currency":"NGN","paid_at":"2026-06-01T12:00:00.000Z","metadata":0,"customer":{"customer_code":"CUS_1"}}}`
}

func TestThePaystackRecipe(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, recipe("paystack"))
	refund := func(status, id string) string {
		return `{"event":"refund.` + status + `","data":{"status":"` + status + `","transaction_reference":"o1","refund_reference":` + id +
			`,"amount":"200000","currency":"NGN","domain":"live"}}`
	}
	dispute := func(name, status, resolution, hour string) string {
		return `{"event":"charge.dispute.` + name + `","data":{"id":9,"refund_amount":700000,"currency":"NGN","status":"` + status +
			`","resolution":` + resolution + `,"domain":"live","transaction":{"reference":"o1","amount":700000},"category":"chargeback",
			"dueAt":"2026-06-03T18:00:00.000Z","updated_at":"2026-06-02T` + hour + `:00:00.000Z"}}`
	}
	n.Deliver(t, "paystack", refund("processed", `"77"`), paystackPayment("o1"), refund("processing", "null"), paystackPayment("o1"),
		dispute("resolve", "resolved", `"declined"`, "18"), dispute("create", "awaiting-merchant-feedback", "null", "09"),
		strings.Replace(paystackPayment("o2"), "live", "test", 1), `{"event":"transfer.success","data":{"domain":"live"}}`)
	if got, want := balances(t, n, "paystack"), "fees=105NGN provider=4895NGN refunds=2000NGN sales=-7000NGN"; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	o := object(t, n, "paystack", domain.Charge, "o1")
	if *o.OrderRef != "o1" || len(o.Disputes) != 1 || o.Disputes[0].Status != domain.DisputeWon || len(events(t, n, input.Unreadable)) > 0 {
		t.Errorf("the charge is %+v, and unreadable are %+v", o, events(t, n, input.Unreadable))
	}
}

func TestTheLemonSqueezyRecipe(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, recipe("lemonsqueezy"))
	hook := func(day int, name, kind, attributes string) string {
		return fmt.Sprintf(`{"meta":{"event_name":%q,"custom_data":{"order_id":"o1"}},"data":{"type":%q,"id":"1","attributes":{
			"customer_id":5,"test_mode":false,"updated_at":"2026-06-%02dT12:00:00.000000Z",%s}}}`, name, kind, day, attributes)
	}
	const money = `"currency":"EUR","total":1200,"tax":200,`
	n.Deliver(t, "lemonsqueezy",
		hook(1, "order_created", "orders", money+`"identifier":"u1","status":"paid","refunded_amount":0`),
		hook(1, "subscription_payment_success", "subscription-invoices", money+`"subscription_id":1,"billing_reason":"initial","status":"paid"`),
		hook(9, "subscription_cancelled", "subscriptions", `"status":"cancelled","variant_id":3,"ends_at":"2026-08-01T12:00:00.000000Z"`),
		hook(1, "subscription_created", "subscriptions", `"status":"active","variant_id":3,"ends_at":null,"first_subscription_item":null`),
		hook(7, "subscription_payment_failed", "subscription-invoices", money+`"subscription_id":1,"billing_reason":"renewal","status":"pending"`),
		hook(8, "subscription_payment_success", "subscription-invoices", money+`"subscription_id":1,"billing_reason":"renewal","status":"paid"`),
		hook(3, "order_refunded", "orders", money+`"identifier":"u1","status":"partial_refund","refunded_amount":300`),
		hook(1, "license_key_created", "license-keys", `"status":"inactive"`))
	if got, want := balances(t, n, "lemonsqueezy"), "provider=17.5EUR refunds=2.5EUR sales=-20EUR"; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	s := object(t, n, "lemonsqueezy", domain.Subscription, "1")
	if s.Status != domain.Active || s.Renewals != 1 || s.CancelAt == nil || len(events(t, n, input.Unreadable)) > 0 {
		t.Errorf("the subscription is %+v, and unreadable are %+v", s, events(t, n, input.Unreadable))
	}
	if members := object(t, n, "@live", domain.Order, "o1").Members; len(members) != 1 {
		t.Errorf("a renewal pays no order, but its members are %+v", members)
	}
}

func TestAMendedMappingBooksWhatWasUnreadableOnce(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, strings.Replace(recipe("paystack"), "amount: $.data.amount", "amount: $.data.total", 1))
	reload := func(text string) {
		path := n.Node.Config().File
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := n.Reload(); err != nil {
			t.Fatal(err)
		}
	}
	n.Deliver(t, "paystack", paystackPayment("o1"), paystackPayment("o2"))
	if unreadable := events(t, n, input.Unreadable); len(unreadable) != 2 || !strings.Contains(unreadable[0].Reason, "$.data.total") {
		t.Fatalf("unreadable are %+v", unreadable)
	}
	reload(recipe("paystack"))
	for range 2 {
		assert.Must(n.Maintenance.Replay(t.Context(), true, audit.Repairs{By: "ops", UseSettings: true}, silent{}))
		n.Deliver(t, "paystack", paystackPayment("o1"))
	}
	// The log alone decides, so the source can go.
	reload("sources: {other: {provider: stripe, secrets: secret}}")
	assert.Must(n.Maintenance.Replay(t.Context(), false, audit.Repairs{}, silent{}))
	verify(t, n)
	shipped := facts(t, n, "paystack", domain.ChargeFulfill)
	if got, want := balances(t, n, "paystack"), "fees=210NGN provider=13790NGN sales=-14000NGN"; got != want || len(shipped) != 2 {
		t.Errorf("shipped %v\n got %s\nwant %s", shipped, got, want)
	}
}
