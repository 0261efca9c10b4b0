package paddle

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	ready = at.Object{
		"id": `"txn_1"`, "status": `"ready"`, "origin": `"web"`, "currency_code": `"USD"`, "custom_data": `{"order_id":"o1"}`,
		"details":  `{"totals":{"total":"12000","tax":"2000","grand_total":"12000","fee":null},"payout_totals":null}`,
		"payments": `[]`,
	}
	declined = `{"payment_attempt_id":"a1","status":"error","captured_at":null}`
	paid     = ready.With("status", `"paid"`, "payments",
		`[{"payment_attempt_id":"a2","status":"captured","captured_at":`+at.ISO(2)+`},`+declined+`]`)
	completed = paid.With("status", `"completed"`, "invoice_number", `"325-1"`,
		"details", `{"totals":{"total":"12000","tax":"2000","grand_total":"12000","fee":"650","earnings":"9350"}}`)
	renewal = completed.With("id", `"txn_2"`, "origin", `"subscription_recurring"`, "subscription_id", `"sub_1"`, "invoice_number",
		`"325-2"`)

	refunded = at.Object{
		"id": `"adj_1"`, "transaction_id": `"txn_1"`, "action": `"refund"`, "status": `"approved"`, "currency_code": `"USD"`,
		"created_at": at.ISO(5), "totals": `{"total":"3000","tax":"500","fee":"150","retained_fee":"150"}`,
	}
	chargedBack = refunded.With("id", `"adj_2"`, "action", `"chargeback"`, "payout_totals",
		`{"total":"3000","tax":"500","fee":"150","retained_fee":"150","chargeback_fee":{"amount":"2000"},"currency_code":"USD"}`)
	reversal = refunded.With("id", `"adj_3"`, "action", `"chargeback_reverse"`, "created_at", at.ISO(9))

	active = at.Object{
		"id": `"sub_1"`, "status": `"active"`, "customer_id": `"ctm_1"`, "billing_cycle": `{"interval":"month","frequency":1}`,
		"items":                  `[{"price":{"id":"pri_1"},"quantity":10,"trial_dates":null}]`,
		"current_billing_period": `{"ends_at":` + at.ISO(59) + `}`,
	}
	payout = at.Object{"id": `"payout_1"`, "status": `"unpaid"`, "amount": `"9350"`, "currency_code": `"USD"`}
)

func notification(second int, name string, data at.Object) at.Object {
	return at.Object{
		"event_id": at.Text(fmt.Sprintf("evt_%02d", second)), "event_type": at.Text(name), "occurred_at": at.ISO(second),
		"data": data.String(),
	}
}

func hook(second int, name string, data at.Object) ingest.Listed {
	return at.Webhook(notification(second, name, data))
}

func TestHistories(t *testing.T) {
	sale := hook(3, "transaction.completed", completed)
	inEuros := completed.With("details", `{"totals":{"total":"12000","tax":"2000","grand_total":"12000","fee":"650"},
		"payout_totals":{"total":"10800","tax":"1800","grand_total":"10800","fee":"585","currency_code":"EUR"}}`)
	byCredit := completed.With("collection_mode", `"manual"`, "billed_at", at.ISO(0), "payments", "[]",
		"details", `{"totals":{"total":"12000","tax":"2000","credit":"12000","grand_total":"0","grand_total_tax":"0","fee":"0"}}`)
	credit := refunded.With("action", `"credit"`, "credit_applied_to_balance", "false", "totals", `{"total":"12000"}`)
	update := renewal.With("origin", `"subscription_update"`, "billing_period", `{"ends_at":"2026-07-01T12:00:00Z"}`)
	const twoSales = "fees USD=13, provider USD=187, sales USD=-200"
	at.RunHistories(t, Describe(), input.Settings{CanLookUp: true}, []at.History{{
		Name: "an unpaid invoice that is credited in full is canceled",
		Events: []ingest.Listed{
			hook(0, "transaction.billed", ready.With("status", `"billed"`)), hook(60, "adjustment.created", credit),
			hook(61, "transaction.completed", byCredit), at.Lookup(62, byCredit.With("adjustments", at.Array(credit))),
		},
		Objects: "txn_1 canceled order=o1", Facts: at.NotShipped,
	}, {
		Name:    "one that the customer's balance pays at once ships",
		Events:  []ingest.Listed{hook(1, "transaction.completed", byCredit), hook(99, "transaction.revised", byCredit)},
		Objects: "txn_1 paid order=o1", Facts: at.Shipped,
	}, {
		Name:    "so does one that it pays later, once a lookup finds no credit",
		Events:  []ingest.Listed{hook(61, "transaction.completed", byCredit), at.Lookup(62, byCredit)},
		Objects: "txn_1 paid order=o1", Facts: at.Shipped,
	}, {
		Name:    "a payment that is credited to the balance is shown to a person",
		Events:  []ingest.Listed{sale, hook(60, "adjustment.created", credit.With("credit_applied_to_balance", "true"))},
		Objects: "txn_1 paid order=o1 review=credited", Balances: "fees USD=6.5, provider USD=93.5, sales USD=-100",
	}, {
		Name:    "a trial that is ended early renews once",
		Events:  []ingest.Listed{sale, hook(20, "transaction.paid", update), hook(21, "transaction.completed", update)},
		Objects: "sub_1 active, txn_1 paid order=o1, txn_2 paid order=o1", Balances: twoSales,
		Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 1},
	}, {
		Name: "a prorated change does not",
		Events: []ingest.Listed{
			sale, hook(4, "subscription.created", active), hook(21, "transaction.completed", update.With("items", `[{"proration":{"rate":"0.5"}}]`)),
		},
		Objects: "sub_1 active, txn_1 paid order=o1, txn_2 paid order=o1", Balances: twoSales,
		Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 0},
	}, {
		Name: "declined, paid, completed and paid out",
		Events: []ingest.Listed{
			hook(1, "transaction.payment_failed", ready.With("payments", "["+declined+"]")), hook(2, "transaction.paid", paid), sale,
			at.Lookup(4, completed), hook(9, "payout.paid", payout.With("status", `"paid"`)),
		},
		Objects: "payout_1 paid, txn_1 paid order=o1", Balances: "bank USD=93.5, fees USD=6.5, sales USD=-100",
		Facts: map[domain.FactType]int{domain.ChargeFulfill: 1, domain.OrderFulfill: 1},
	}, {
		Name: "the price changes until it is paid",
		Events: []ingest.Listed{
			hook(0, "transaction.created", ready.With("details", `{"totals":{"grand_total":"99000"}}`)),
			hook(2, "transaction.paid", paid),
		},
		Objects: "txn_1 paid order=o1", Balances: "provider USD=120, sales USD=-100, tax USD=-20", Facts: at.Shipped,
	}, {
		Name: "a refund returns the tax and not the fee, and counts once",
		Events: []ingest.Listed{
			sale, hook(5, "adjustment.created", refunded.With("status", `"pending_approval"`)),
			hook(6, "adjustment.updated", refunded),
			at.Lookup(7, completed.With("adjustments", "["+refunded.String()+"]")),
		},
		Objects:  "txn_1 partially_refunded order=o1",
		Balances: "fees USD=6.5, provider USD=68.5, refunds USD=25, sales USD=-100",
	}, {
		Name: "a rejected refund and a credit move nothing",
		Events: []ingest.Listed{
			sale, hook(5, "adjustment.updated", refunded.With("status", `"rejected"`)),
			hook(6, "adjustment.created", refunded.With("action", `"credit"`)),
		},
		Objects: "txn_1 paid order=o1", Balances: "fees USD=6.5, provider USD=93.5, sales USD=-100",
	}, {
		Name:    "a chargeback costs its own fee",
		Events:  []ingest.Listed{sale, hook(5, "adjustment.created", chargedBack)},
		Objects: "txn_1 paid order=o1", Balances: "chargebacks USD=25, fees USD=26.5, provider USD=48.5, sales USD=-100",
	}, {
		Name: "a reversal that names no chargeback releases it",
		Events: []ingest.Listed{
			sale, hook(5, "adjustment.created", chargedBack), hook(9, "adjustment.created", reversal),
			at.Lookup(10, completed.With("adjustments", "["+chargedBack.String()+","+reversal.String()+"]")),
		},
		Objects: "txn_1 paid order=o1", Balances: "fees USD=26.5, provider USD=73.5, sales USD=-100",
	}, {
		Name: "a lookup adds up two chargebacks",
		Events: []ingest.Listed{
			sale, hook(5, "adjustment.created", chargedBack), hook(6, "adjustment.created", chargedBack.With("id", `"adj_4"`)),
			at.Lookup(7, completed.With("adjustments", "["+chargedBack.String()+","+chargedBack.With("id", `"adj_4"`).String()+"]")),
		},
		Objects: "txn_1 paid order=o1", Balances: "chargebacks USD=50, fees USD=46.5, provider USD=3.5, sales USD=-100",
	}, {
		Name:     "the balance is in the payout currency",
		Events:   []ingest.Listed{hook(2, "transaction.paid", paid), hook(3, "transaction.completed", inEuros)},
		Objects:  "txn_1 paid order=o1",
		Balances: "conversion EUR=-90, conversion USD=100, fees EUR=5.85, provider EUR=84.15, sales USD=-100",
	}, {
		Name: "a renewal that fails and recovers pays no order twice",
		Events: []ingest.Listed{
			sale, hook(4, "subscription.created", active), hook(21, "subscription.past_due", active.With("status", `"past_due"`)),
			hook(30, "transaction.completed", renewal), hook(31, "subscription.updated", active),
		},
		Objects:  "sub_1 active, txn_1 paid order=o1, txn_2 paid order=o1",
		Balances: "fees USD=13, provider USD=187, sales USD=-200",
		Facts:    map[domain.FactType]int{domain.OrderFulfill: 1, domain.SubscriptionRenewed: 1, domain.SubscriptionPaymentFailed: 1},
	}, {
		Name: "canceled",
		Events: []ingest.Listed{
			hook(0, "transaction.billed", ready.With("status", `"billed"`)),
			hook(1, "transaction.canceled", ready.With("status", `"canceled"`)),
		},
		Objects: "txn_1 canceled order=o1", Facts: at.NotShipped,
	}})
}

func TestAChargebackOfTheLatestPaymentEndsAccess(t *testing.T) {
	whole := chargedBack.With("totals", `{"total":"12000"}`, "payout_totals", "")
	events := []ingest.Listed{hook(3, "transaction.completed", completed.With("subscription_id", `"sub_1"`)), hook(4, "subscription.created", active)}
	at.ExpectAccess(t, Describe(), input.Settings{}, "sub_1", events, "active")
	at.ExpectAccess(t, Describe(), input.Settings{}, "sub_1", append(events, hook(5, "adjustment.created", whole)), "active without access")
}

func TestIdentify(t *testing.T) {
	for text, want := range map[string]string{"txn_01h7zcgmdc6tmwtjehp3sh7azf": "charge", "sub_01h7": "subscription", "ctm_1": "", "txn_a/b": ""} {
		if ref, ok := identify(text); ok != (want != "") || ok && ref.Type != want {
			t.Errorf("%s is %+v, %t", text, ref, ok)
		}
	}
}

func TestRead(t *testing.T) {
	ending := active.With("scheduled_change", `{"action":"cancel","effective_at":`+at.ISO(59)+`}`)
	at.Read(t, read, []at.Case{
		{Name: "a new card is no sale", Want: "ignored: It only changes",
			Body: notification(0, "transaction.completed", completed.With("origin", `"subscription_payment_method_change"`))},
		{Name: "yen", Body: notification(0, "transaction.ready", ready.With("currency_code", `"JPY"`)),
			Want: "charge txn_1 [{status:pending,currency:JPY,amount:12000,"},
		{Name: "a chargeback is looked up", Body: notification(0, "adjustment.created", chargedBack),
			Settings: input.Settings{CanLookUp: true}, Want: "ask charge txn_1; "},
		{Name: "an unknown action", Body: notification(0, "adjustment.created", refunded.With("action", `"rebate"`)),
			Want: `unreadable: action: "rebate" is not a known action`},
		{Name: "terms", Body: notification(0, "subscription.updated", ending),
			Want: "subscription sub_1 [{status:active,customer_id:ctm_1,terms:{items:[{price:pri_1,quantity:10}]," +
				"period_end:2026-06-01T12:00:59Z,cancel_at:2026-06-01T12:00:59Z},period:{interval:month,count:1}}]"},
		{Name: "what a period costs", Want: "subscription sub_1 [{status:active,currency:USD,amount:300,",
			Body: notification(0, "subscription.created", active.With("items",
				`[{"price":{"id":"pri_1","unit_price":{"amount":"3000","currency_code":"USD"}},"quantity":10}]`))},
		{Name: "optional fields that cannot be read", Want: "charge txn_1 [{status:paid,currency:USD,amount:120,order_ref:o1}]",
			Body: notification(0, "transaction.completed", paid.With("payments", "{}", "billed_at", `"then"`, "invoice_number", "[]",
				"details", `{"totals":{"grand_total":"12000","tax":"x","fee":"y"},"payout_totals":[]}`))},
		{Name: "the catalogue", Body: notification(0, "price.created", at.Object{}), Want: "ignored: It is about the catalogue"},
	})
}

func TestAFeeThatCannotBeReadOpensAReview(t *testing.T) {
	sale := completed.With("details", `{"totals":{"total":"12000","tax":"2000","grand_total":"12000","fee":"6.50"}}`)
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{{
		Name: "and the sale ships", Events: []ingest.Listed{hook(3, "transaction.completed", sale)}, Facts: at.Shipped,
		Objects: "txn_1 paid order=o1, txn_1:unread_fee posted review=amount_missing", Balances: "provider USD=120, sales USD=-100, tax USD=-20",
	}})
}

func FuzzRead(f *testing.F) {
	at.Fuzz(f, Describe(), notification(0, "transaction.completed", renewal), notification(0, "adjustment.created", chargedBack),
		notification(0, "subscription.created", active), notification(0, "payout.created", payout), active,
		completed.With("adjustments", "["+refunded.String()+","+chargedBack.String()+","+reversal.String()+"]"))
}
