package razorpay

import (
	"strconv"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

const day = 86400

func TestPartPayments(t *testing.T) {
	part := captured.With("fee", "null", "amount", "10000", "notes", `{"order_id":"o1"}`)
	rest := part.With("id", `"pay_2"`, "amount", "40000")
	whole := order.With("amount", "50000", "currency", `"INR"`, "status", `"attempted"`)
	invoice := whole.With("entity", `"invoice"`, "tax_amount", "5000")
	ofLink := part.With("description", `"#QflcnnZqCekuvL"`)
	ofInvoice := part.With("invoice_id", `"inv_1"`)
	const short = "o1 partially_paid review=underpaid, "
	const one, hundred = "pay_1 paid order=o1", "provider INR=100, sales INR=-100"
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{{
		Name:    "of an invoice",
		Events:  []ingest.Listed{hook(1, "payment.captured", ofInvoice), hook(1, "invoice.partially_paid", ofInvoice, whole, invoice)},
		Objects: short + one, Balances: "provider INR=100, sales INR=-90, tax INR=-10", Facts: at.Shipments(0),
	}, {
		Name:    "of a payment link",
		Events:  []ingest.Listed{hook(1, "payment.captured", ofLink), hook(1, "payment_link.partially_paid", ofLink, whole)},
		Objects: short + one, Balances: hundred, Facts: at.Shipments(0),
	}, {
		Name:    "an offer is no part",
		Events:  []ingest.Listed{hook(1, "order.paid", part, whole.With("status", `"paid"`, "offer_id", `"offer_1"`))},
		Objects: one, Balances: hundred, Facts: at.Shipments(1),
	}})
	at.RunHistories(t, Describe(), input.Settings{CanLookUp: true}, []at.History{{
		Name: "of an order", Events: []ingest.Listed{hook(1, "payment.captured", part), at.Lookup(2, part.With("_order", whole.String()))},
		Objects: short + one, Balances: hundred, Facts: at.Shipments(0),
	}, {
		Name: "the rest ships it, with no surplus",
		Events: []ingest.Listed{
			hook(1, "payment.captured", part), hook(5, "payment.captured", rest), hook(5, "order.paid", rest, whole.With("status", `"paid"`)),
		},
		Objects: one + ", pay_2 paid order=o1", Balances: "provider INR=500, sales INR=-500", Facts: at.Shipments(1),
	}, {
		Name: "an order that cannot be read holds nothing up", Events: []ingest.Listed{hook(1, "payment.captured", part), at.Lookup(2, part)},
		Objects: one, Balances: hundred, Facts: at.Shipments(1),
	}})
}

func TestWithNoKeyAPartWaitsForOrderPaid(t *testing.T) {
	pays := func(id, ref, paise string) at.Object {
		return captured.With("id", at.Text(id), "order_id", at.Text("order_"+ref), "amount", paise, "notes", `{"order_id":"`+ref+`"}`)
	}
	whole := order.With("amount", "50000", "currency", `"INR"`, "status", `"paid"`)
	l := at.NewLedger(t, Describe(), input.Settings{Started: at.At(0)})
	for i, step := range []struct {
		event   ingest.Listed
		shipped int
	}{
		{hook(1, "payment.captured", pays("pay_1", "A", "50000")), 1},
		{hook(1, "order.paid", pays("pay_1", "A", "50000"), whole), 1},
		{hook(2, "payment.captured", pays("pay_2", "B", "10000")), 1},
		{hook(3, "payment.captured", pays("pay_3", "B", "40000")), 1},
		{hook(3, "order.paid", pays("pay_3", "B", "40000"), whole), 2},
	} {
		if _ = l.Hear(step.event); l.Facts[domain.OrderFulfill] != step.shipped {
			t.Fatalf("%d orders have shipped after event %d, want %d", l.Facts[domain.OrderFulfill], i, step.shipped)
		}
	}
	l.Expect("pay_1 paid order=A, pay_2 paid order=B, pay_3 paid order=B", "fees INR=35.4, provider INR=964.6, sales INR=-1000")
}

func TestAPartThatIsFirstHeardOfByItsRefundWaitsToo(t *testing.T) {
	whole := order.With("amount", "50000", "currency", `"INR"`, "status", `"paid"`)
	earlier := captured.With("id", `"pay_0"`, "order_id", `"order_0"`, "notes", `{"order_id":"A"}`)
	part := captured.With("amount", "20000", "notes", `{"order_id":"B"}`, "created_at", at.Unix(5))
	for started, want := range map[int]int{0: 1, 9: 0} { // an old payment does not wait, and is held
		l := at.NewLedger(t, Describe(), input.Settings{Started: at.At(started)})
		_ = l.Hear(hook(10, "order.paid", earlier, whole))
		_ = l.Hear(hook(11, "refund.processed", part, processed))
		if shipped, waiting := l.Facts[domain.OrderFulfill], l.Facts[domain.Order.StatusFact(domain.PartiallyPaid)]; shipped != 1 || waiting != want {
			t.Errorf("with a start at %d, %d orders shipped and %d wait, want 1 and %d", started, shipped, waiting, want)
		}
	}
}

func TestSubscriptionPaymentsAreNoDoublePayments(t *testing.T) {
	first := captured.With("fee", "null", "invoice_id", `"inv_1"`, "notes", `{"order_id":"o1"}`)
	later := first.With("id", `"pay_2"`, "order_id", `"order_2"`, "invoice_id", `"inv_2"`, "created_at", at.Unix(7*day))
	deferred := active.With("start_at", at.Unix(7*day))
	const objects, balances = "pay_1 paid order=o1, pay_2 paid order=o1, sub_1 active order=o1", "provider INR=1000, sales INR=-1000"
	facts := map[domain.FactType]int{domain.OrderFulfill: 1, domain.SubscriptionRenewed: 1, domain.ReviewOpened: 0}
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{{
		Name: "a renewal with no token",
		Events: []ingest.Listed{
			hook(1, "subscription.charged", first, active), hook(7*day, "payment.captured", later),
			hook(7*day, "subscription.charged", later, active.With("paid_count", "2")),
		},
		Objects: objects, Balances: balances, Facts: facts,
	}, {
		Name: "a deposit and the first period",
		Events: []ingest.Listed{
			hook(1, "subscription.authenticated", first, deferred.With("status", `"authenticated"`, "paid_count", "0")),
			hook(7*day, "payment.captured", later), hook(7*day, "subscription.charged", later, deferred),
		},
		Objects: objects, Balances: balances, Facts: facts,
	}})
}

func TestAccess(t *testing.T) {
	sub := active.With("notes", `{"userId":"u1"}`, "current_start", at.Unix(0), "current_end", at.Unix(30*day))
	trial := sub.With("status", `"authenticated"`, "paid_count", "0", "current_start", "", "current_end", "", "start_at", at.Unix(14*day))
	stopped := func(o at.Object, fields ...string) ingest.Listed {
		return hook(9, "subscription.cancelled", o.With("status", `"cancelled"`, "ended_at", at.Unix(9)).With(fields...))
	}
	for name, c := range map[string]struct {
		events []ingest.Listed
		want   string
	}{
		"a trial":                  {[]ingest.Listed{hook(1, "subscription.authenticated", trial)}, "plan_1"},
		"a cancelled trial":        {[]ingest.Listed{stopped(trial), hook(1, "subscription.authenticated", trial)}, "plan_1 until 336h0m0s"},
		"a mandate for today":      {[]ingest.Listed{hook(1, "subscription.authenticated", trial.With("start_at", at.Unix(0)))}, ""},
		"paid time is kept":        {[]ingest.Listed{stopped(sub)}, "plan_1 until 720h0m0s"},
		"an unpaid period is not":  {[]ingest.Listed{stopped(sub, "auth_attempts", "2")}, ""},
		"one that was never given": {[]ingest.Listed{at.Lookup(9, trial.With("status", `"expired"`))}, ""},
	} {
		l := at.NewLedger(t, Describe(), input.Settings{})
		for _, e := range c.events {
			_ = l.Hear(e)
		}
		if got := l.Access("u1"); got != c.want {
			t.Errorf("%s gives %q, want %q", name, got, c.want)
		}
	}
}

func TestASellersSettlementIsNotBooked(t *testing.T) {
	from := func(account string, n at.Object) ingest.Listed {
		return at.Webhook(n.With("account_id", at.Text(account)))
	}
	sale := from("acc_shop", notification(1, "payment.captured", captured.With("fee", "null")))
	settlement := notification(30, "settlement.processed", settled)
	const sold = "provider INR=500, sales INR=-500"
	for name, c := range map[string]struct {
		settings          input.Settings
		account           string
		objects, balances string
	}{
		"with the account set": {input.Settings{Options: (&keys{Account: "shop"}).Options().Encode()}, "acc_seller", "pay_1 paid", sold},
		"with a key":           {input.Settings{CanLookUp: true}, "acc_seller", "pay_1 paid", sold},
		"with neither":         {input.Settings{}, "acc_seller", "pay_1 paid, setl_1 paid review=account_unknown", sold},
		"our own":              {input.Settings{}, "acc_shop", "pay_1 paid, setl_1 paid", "bank INR=488.2, provider INR=11.8, sales INR=-500"},
	} {
		t.Run(name, func(t *testing.T) {
			l := at.NewLedger(t, Describe(), c.settings)
			_ = l.Hear(sale)
			_ = l.Hear(from(c.account, settlement))
			l.Expect(c.objects, c.balances)
		})
	}
}

func TestARefundLeavesAnOrderPaidThatWasPaidBeforeTotalsWereRead(t *testing.T) {
	payment := captured.With("fee", "null", "notes", `{"order_id":"o1"}`)
	objects, facts := fold.Objects{}, map[domain.FactType]int{}
	for i, n := range []at.Object{notification(1, "payment.captured", payment), notification(9, "refund.processed", payment, processed)} {
		e := input.Event{Source: "shop", ID: strconv.Itoa(i), Origin: input.FromWebhook, StoredAt: at.At(i), Settings: input.Settings{CanLookUp: i > 0}}
		for _, change := range objects.Apply(e, at.Must(t)(read([]byte(n.String()), e.Settings))).Others {
			for _, f := range change.Facts {
				facts[f.Type]++
			}
		}
	}
	if order := objects[domain.OrderKey("o1", false)]; order.Object().Status != domain.Paid || len(order.Reviews()) > 0 {
		t.Errorf("the order is %s, after %v", order.Object().Status, facts)
	}
}
