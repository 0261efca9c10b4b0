package sandbox_test

import (
	"cmp"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

// wholeLife has a renewal, a failure, its recovery, an upgrade, a refund and the end.
var wholeLife = []sandbox.Action{
	sandbox.Renew, sandbox.FailRenewal, sandbox.Renew, sandbox.Upgrade, sandbox.Refund, sandbox.CancelLater, sandbox.Renew,
}

var anyLife = rapid.SliceOfN(rapid.SampledFrom([]sandbox.Action{
	sandbox.Renew, sandbox.FailRenewal, sandbox.Upgrade, sandbox.Refund, sandbox.Pause, sandbox.Resume, sandbox.CancelLater, sandbox.Cancel,
}), 0, 8)

func live(t *rapid.T, s shop, actions []sandbox.Action) (truth sandbox.Subscription) {
	truth = assert.Must(s.Subscribe("shop", sandbox.Plan{
		OrderRef: "o1", Trial: rapid.Bool().Draw(t, "trial"),
		APIVersion: rapid.SampledFrom([]string{"2026-03-25.dahlia", "2024-12-18.acacia", "2020-08-27"}).Draw(t, "version"),
	}))
	for _, action := range actions {
		time.Sleep(rapid.SampledFrom([]time.Duration{0, 0, time.Second, 24 * time.Hour}).Draw(t, "wait"))
		truth, _ = s.ChangeSubscription("shop", truth.ID, action) // a refusal changes nothing
	}
	return truth
}

func value[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func (b *books) checkSubscription(t *rapid.T, s shop, truth sandbox.Subscription) {
	o := b.object(domain.Subscription, truth.ID)
	got := sandbox.Subscription{
		ID: o.ID, Status: o.Status, OrderRef: value(o.OrderRef), CustomerID: o.CustomerID, Items: o.Items,
		CurrentPeriodEnd: value(o.CurrentPeriodEnd), TrialEnd: value(o.TrialEnd), CancelAt: value(o.CancelAt),
		CollectionPaused: value(o.CollectionPaused), Renewals: b.counts[domain.SubscriptionRenewed],
		FailedPayments: b.counts[domain.SubscriptionPaymentFailed], Charges: truth.Charges,
	}
	if diff := gocmp.Diff(truth, got); diff != "" {
		t.Fatal(diff)
	}
	for _, want := range assert.Must(s.Charges("shop")) {
		c := b.object(domain.Charge, want.ID)
		linked := c.SubscriptionID == truth.ID && c.InvoiceID != "" || want.Status == domain.Pending
		if c.Status != want.Status || value(c.OrderRef) != want.OrderRef || c.CustomerID != truth.CustomerID || !linked {
			t.Fatalf("the payment is %+v, want %+v", c, want)
		}
	}
	totals := assert.Must(s.Totals("shop"))
	order := b.objects[domain.Key{Source: domain.LiveOrders, Kind: domain.Order, ID: "o1"}].Object()
	paid, fulfilments := totals.Orders[domain.Paid], b.counts[domain.OrderFulfill]
	if len(totals.Orders) > 0 && totals.Orders[order.Status] != 1 || fulfilments < paid || fulfilments > len(totals.Orders) {
		t.Fatalf("the order is %q, with %d fulfilments, want %v", order.Status, fulfilments, totals.Orders)
	}
	b.checkBalances(t, totals.Balances)
}

func onFakeClock(t *testing.T, name string, property func(*rapid.T)) {
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) { rapid.SyncTest(t, property) }))
}

func TestAnyOrderOfASubscriptionsLifeEndsTheSame(t *testing.T) {
	onFakeClock(t, "a whole life, from webhooks alone", func(t *rapid.T) {
		s, began, b := newShop(false, 0), time.Now(), books{}
		truth := live(t, s, wholeLife)
		if truth.Status != domain.Canceled || truth.Renewals != 2 || truth.FailedPayments != 1 || truth.Items[0].Price != "price_2" {
			t.Fatalf("the sandbox lived another life: %+v", truth)
		}
		b.foldShuffled(t, s.history(t, began))
		b.checkSubscription(t, s, truth)
	})
	onFakeClock(t, "any life, asking where one second leaves doubt", func(t *rapid.T) {
		s, began, b := newShop(false, 0), time.Now(), books{}
		truth := live(t, s, anyLife.Draw(t, "life"))
		b.foldShuffled(t, s.history(t, began))
		b.answerAll(t, s)
		b.checkSubscription(t, s, truth)
	})
	onFakeClock(t, "a backfill once the events are gone", func(t *rapid.T) {
		s, began, b := newShop(false, 0), time.Now(), books{}
		truth := live(t, s, anyLife.Draw(t, "life"))
		time.Sleep(40 * 24 * time.Hour)
		truth.FailedPayments = 0 // only events tell of those
		b.foldShuffled(t, s.history(t, began))
		b.checkSubscription(t, s, truth)
	})
}
