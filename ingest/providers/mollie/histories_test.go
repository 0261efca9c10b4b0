package mollie

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func euros(value string) string { return `{"value":"` + value + `","currency":"EUR"}` }

var (
	opened = at.Object{
		"resource": `"payment"`, "id": `"tr_1"`, "mode": `"live"`, "status": `"open"`, "amount": euros("20.00"),
		"metadata": `{"order_id":"o1"}`, "createdAt": at.ISO(0),
	}
	paid     = opened.With("status", `"paid"`, "paidAt", at.ISO(2), "amountRefunded", euros("0.00"))
	refunded = at.Object{
		"resource": `"refund"`, "id": `"re_1"`, "paymentId": `"tr_1"`, "status": `"refunded"`, "amount": euros("5.00"),
		"createdAt": at.ISO(5),
	}
	chargedBack = at.Object{
		"resource": `"chargeback"`, "id": `"chb_1"`, "paymentId": `"tr_1"`, "amount": euros("15.00"), "createdAt": at.ISO(6),
		"reversedAt": "null", "reason": `{"code":"AC01"}`,
	}
	active = at.Object{
		"resource": `"subscription"`, "id": `"sub_1"`, "mode": `"live"`, "status": `"active"`, "customerId": `"cst_1"`,
		"amount": euros("20.00"), "interval": `"1 month"`, "nextPaymentDate": `"2026-07-01"`, "createdAt": at.ISO(-9000),
	}
	renewal = paid.With("id", `"tr_2"`, "subscriptionId", `"sub_1"`, "customerId", `"cst_1"`)
	paidOut = at.Object{"resource": `"payout"`, "id": `"payout_1"`, "status": `"completed"`, "amount": euros("20.00"),
		"createdAt": at.ISO(30)}
	settled = at.Object{
		"resource": `"settlement"`, "id": `"stl_1"`, "status": `"paidout"`, "amount": euros("16.85"),
		"reference": `"1234567.2606.01"`,
		"createdAt": at.ISO(30), "settledAt": at.ISO(40),
		"periods": `{"2026":{"05":{"costs":[{"amountGross":` + euros("2.5410") + `}]},"06":{"costs":[{"amountGross":` + euros("0.6050") + `}]}}}`,
	}
)

func notification(second int, name string, entity at.Object) at.Object {
	return at.Object{
		"resource": `"event"`, "id": fmt.Sprintf(`"event_%d"`, second), "type": at.Text(name), "entityId": entity["id"],
		"createdAt": at.ISO(second), "_embedded": `{"entity":` + entity.String() + `}`,
	}
}

func hook(second int, name string, entity at.Object) ingest.Listed {
	return at.Webhook(notification(second, name, entity))
}

func withRefunds(total string, refunds ...at.Object) at.Object {
	return paid.With("amountRefunded", euros(total), "_embedded", `{"refunds":`+at.Array(refunds...)+`}`)
}

func TestHistories(t *testing.T) {
	sale := hook(2, "payment.paid", paid)
	const sold = "provider EUR=20, sales EUR=-20"
	second := refunded.With("id", `"re_2"`, "status", `"queued"`)
	dollars := paid.With("amount", `{"value":"22.00","currency":"USD"}`, "amountRefunded", "")
	at.RunHistories(t, Describe(), input.Settings{CanLookUp: true}, []at.History{{
		Name: "pings and events tell of one refund",
		Events: []ingest.Listed{
			at.Lookup(1, opened), sale, hook(5, "refund.refunded", refunded), at.Lookup(6, withRefunds("5.00", refunded)),
		},
		Objects: "tr_1 partially_refunded order=o1", Balances: "provider EUR=15, refunds EUR=5, sales EUR=-20",
		Facts: map[domain.FactType]int{domain.ChargeFulfill: 1, domain.OrderFulfill: 1},
	}, {
		Name: "a refund is canceled, whether or not the total drops",
		Events: []ingest.Listed{
			at.Lookup(6, withRefunds("10.00", refunded, second)), hook(7, "refund.canceled", second.With("status", `"canceled"`)),
			at.Lookup(8, withRefunds("10.00", refunded, second.With("status", `"canceled"`))),
			at.Lookup(9, withRefunds("5.00", refunded)),
		},
		Objects: "tr_1 partially_refunded order=o1 review=refund_failed", Balances: "provider EUR=15, refunds EUR=5, sales EUR=-20",
	}, {
		Name:    "the total covers a list that is cut short",
		Events:  []ingest.Listed{sale, at.Lookup(9, withRefunds("12.00", refunded))},
		Objects: "tr_1 partially_refunded order=o1", Balances: "provider EUR=8, refunds EUR=12, sales EUR=-20",
	}, {
		Name: "a chargeback",
		Events: []ingest.Listed{
			sale, hook(6, "chargeback.received", chargedBack),
			at.Lookup(7, paid.With("_embedded", `{"chargebacks":`+at.Array(chargedBack)+`}`)),
		},
		Objects: "tr_1 paid order=o1", Balances: "chargebacks EUR=15, provider EUR=5, sales EUR=-20",
	}, {
		Name: "a chargeback is reversed",
		Events: []ingest.Listed{
			sale, hook(6, "chargeback.received", chargedBack),
			hook(9, "chargeback.reversed", chargedBack.With("reversedAt", at.ISO(9))),
		},
		Objects: "tr_1 paid order=o1", Balances: sold,
	}, {
		Name: "captured in two parts, for less than was authorised",
		Events: []ingest.Listed{
			hook(1, "payment.authorized", opened.With("status", `"authorized"`, "amountCaptured", euros("0.00"))),
			at.Lookup(2, opened.With("status", `"authorized"`, "amountCaptured", euros("5.00"))),
			at.Lookup(3, paid.With("amountCaptured", euros("12.00"))),
		},
		Objects: "tr_1 paid order=o1", Balances: "provider EUR=12, sales EUR=-12", Facts: at.Shipped,
	}, {
		Name: "the lines' VAT is kept apart from sales",
		Events: []ingest.Listed{
			at.Lookup(3, paid.With("lines", `[{"vatAmount":`+euros("4.20")+`},{"vatAmount":`+euros("-0.20")+`},{}]`)),
			hook(5, "refund.refunded", refunded),
		},
		Objects: "tr_1 partially_refunded order=o1", Balances: "provider EUR=15, refunds EUR=4, sales EUR=-16, tax EUR=-3",
	}, {
		Name: "a test payment on a live source",
		Events: []ingest.Listed{
			hook(2, "payment.paid", paid.With("mode", `"test"`)),
			hook(3, "payment.expired", opened.With("id", `"tr_3"`, "status", `"expired"`)),
		},
		Objects: "tr_3 expired order=o1", Facts: at.NotShipped,
	}, {
		Name: "a subscription renews, fails and is suspended",
		Events: []ingest.Listed{
			sale, at.Lookup(10, renewal.With("_subscription", active.String())), hook(10, "payment.paid", renewal),
			at.Lookup(20, renewal.With("id", `"tr_3"`, "status", `"failed"`, "_subscription",
				active.With("status", `"suspended"`).String())),
		},
		Objects:  "sub_1 unpaid, tr_1 paid order=o1, tr_2 paid order=o1, tr_3 failed order=o1",
		Balances: "provider EUR=40, sales EUR=-40",
		Facts:    map[domain.FactType]int{domain.OrderFulfill: 1, domain.SubscriptionRenewed: 1, domain.SubscriptionPaymentFailed: 1},
	}, {
		Name: "a payout comes back",
		Events: []ingest.Listed{
			sale, hook(30, "payout.completed", paidOut), hook(31, "payout.failed", paidOut.With("status", `"failed"`)),
		},
		Objects: "payout_1 failed review=payout_failed, tr_1 paid order=o1", Balances: sold,
	}, {
		Name: "a settlement converts dollars and withholds its costs",
		Events: []ingest.Listed{
			at.Lookup(3, dollars), at.Lookup(31, settled.With("status", `"pending"`)), at.Lookup(41, settled),
			at.Lookup(41, settled.With("_lines",
				at.Array(dollars.With("settlementAmount", euros("20.00")), paid.With("id", `"tr_paypal"`)))),
		},
		Objects:  "stl_1 paid, tr_1 paid order=o1",
		Balances: "bank EUR=16.85, conversion EUR=-20, conversion USD=22, fees EUR=3.15, sales USD=-22",
	}})
}

func TestPaidTimeIsKept(t *testing.T) {
	canceled := active.With("status", `"canceled"`, "nextPaymentDate", "", "canceledAt", at.ISO(50))
	renewed := at.Lookup(10, renewal.With("_subscription", active.String()))
	failed := renewal.With("id", `"tr_3"`, "status", `"failed"`, "_subscription", active.With("nextPaymentDate", `"2026-08-01"`).String())
	for want, events := range map[string][]ingest.Listed{
		"active until 2026-07-01": {renewed, at.Lookup(20, failed), at.Lookup(60, canceled)},
		"active until 2026-09-01": {at.Lookup(60, renewal.With("_subscription", canceled.With("interval", `"3 months"`).String()))},
		"active until 2026-06-20": {at.Lookup(60, canceled.With("startDate", `"2026-06-20"`))},
		"canceled without access": {at.Lookup(60, canceled.With("startDate", `"2026-06-01"`))},
		"active without access":   {renewed, hook(70, "chargeback.received", chargedBack.With("paymentId", `"tr_2"`, "amount", euros("20.00")))},
	} {
		at.ExpectAccess(t, Describe(), input.Settings{CanLookUp: true}, "sub_1", events, want)
	}
}

func TestRead(t *testing.T) {
	asking := input.Settings{CanLookUp: true}
	simple := func(name string, entity at.Object) at.Object {
		return notification(0, name, entity).With("_embedded", "")
	}
	at.Read(t, read, []at.Case{
		{Name: "a simple payment event", Body: simple("payment.paid", paid), Settings: asking, Want: "ask charge tr_1; "},
		{Name: "the same with no key", Body: simple("payment.paid", paid),
			Want: "unreadable: _embedded.entity: missing: have the webhook send full"},
		{Name: "a simple refund event", Body: simple("refund.refunded", refunded), Settings: asking, Want: "ask refund re_1; "},
		{Name: "optional fields that cannot be read", Want: "charge tr_1 [{status:paid,currency:EUR,amount:20,order_ref:o1}]",
			Body: notification(0, "payment.paid", paid.With("paidAt", `"then"`, "lines", "{}", "customerId", "[]", "amountRefunded", "0"))},
		{Name: "an unknown name", Body: notification(0, "payment.split", paid), Want: "ignored: The name"},
		{Name: "a capture", Body: notification(0, "capture.succeeded", at.Object{"id": `"cpt_1"`, "paymentId": `"tr_1"`}),
			Settings: asking, Want: "ask charge tr_1; "},
		{Name: "metadata as text", Body: notification(0, "payment.pending", opened.With("metadata", at.Text(`{"order_id":"o2"}`))),
			Want: "charge tr_1 [{status:pending,currency:EUR,amount:20,order_ref:o2}]"},
		{Name: "a payout beside settlements", Body: notification(0, "payout.completed", paidOut),
			Settings: input.Settings{Options: (&keys{AccessToken: "token"}).Options().Encode()},
			Want:     "ignored: The source takes settlements"},
		{Name: "a payment link, whose payment has its own event", Body: notification(0, "payment-link.paid", paid), Want: "ignored"},
	})
	at.Read(t, readLookup, []at.Case{
		{Name: "terms", Body: active, Want: "subscription sub_1 [{status:active,currency:EUR,amount:20,customer_id:cst_1," +
			"terms:{items:[{price:20 EUR every 1 month,quantity:1}],period_end:2026-07-01T00:00:00Z}," +
			"period:{interval:month,count:1},started_at:2026-06-01T09:30:00Z,keeps_paid_time:true}]"},
		{Name: "a negative settlement", Body: settled.With("amount", euros("-3.00")),
			Want: "payout stl_1 [{status:paid,currency:EUR,amount:3,paid_at:2026-06-01T12:00:40Z,from_bank:true"},
	})
}

func FuzzRead(f *testing.F) {
	at.Fuzz(f, Describe(), notification(0, "payment.paid", renewal), notification(0, "chargeback.received", chargedBack), paidOut,
		active,
		withRefunds("5.00", refunded), settled.With("_lines", at.Array(refunded.With("settlementAmount", euros("-5.00")))))
}
