package razorpay

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	failed = at.Object{
		"id": `"pay_1"`, "entity": `"payment"`, "status": `"failed"`, "captured": "false", "amount": "50000", "currency": `"INR"`,
		"amount_refunded": "0", "fee": "null", "notes": "[]", "order_id": `"order_1"`, "created_at": at.Unix(0),
	}
	authorized = failed.With("status", `"authorized"`)
	captured   = failed.With("status", `"captured"`, "captured", "true", "fee", "1180", "tax", "180")
	order      = at.Object{"id": `"order_1"`, "entity": `"order"`, "receipt": `"o1"`, "notes": "[]"}

	processed = at.Object{
		"id": `"rfnd_1"`, "entity": `"refund"`, "payment_id": `"pay_1"`, "status": `"processed"`, "amount": "10000",
		"currency": `"INR"`, "created_at": at.Unix(5),
	}
	disputed = at.Object{
		"id": `"disp_1"`, "entity": `"dispute"`, "payment_id": `"pay_1"`, "status": `"open"`, "phase": `"chargeback"`,
		"amount": "40000", "amount_deducted": "0", "currency": `"INR"`, "created_at": at.Unix(5),
	}
	active = at.Object{
		"id": `"sub_1"`, "entity": `"subscription"`, "status": `"active"`, "plan_id": `"plan_1"`, "quantity": "1", "paid_count": "1",
		"auth_attempts": "0", "notes": `{"order_id":"o1"}`, "start_at": at.Unix(0), "created_at": at.Unix(0),
	}
	settled = at.Object{
		"id": `"setl_1"`, "entity": `"settlement"`, "status": `"processed"`, "amount": "48820", "fees": "1180", "utr": `"UTR1"`,
		"created_at": at.Unix(30),
	}
	paymentLine = at.Object{
		"entity_id": `"pay_1"`, "type": `"payment"`, "debit": "0", "credit": "48820", "amount": "50000", "fee": "1180",
		"currency": `"INR"`, "settlement_id": `"setl_1"`, "created_at": at.Unix(0),
	}
)

func notification(second int, name string, entities ...at.Object) at.Object {
	payload := at.Object{}
	for _, e := range entities {
		payload[strings.Trim(e["entity"], `"`)] = `{"entity":` + e.String() + `}`
	}
	return at.Object{"entity": `"event"`, "event": at.Text(name), "created_at": at.Unix(second), "payload": payload.String()}
}

func hook(second int, name string, entities ...at.Object) ingest.Listed {
	return at.Webhook(notification(second, name, entities...))
}

func TestHistories(t *testing.T) {
	sale := hook(3, "payment.captured", captured)
	const sold = "fees INR=11.8, provider INR=488.2, sales INR=-500"
	first := captured.With("invoice_id", `"inv_1"`, "token_id", `"token_1"`, "notes", `{"order_id":"o1"}`)
	second := first.With("id", `"pay_2"`, "order_id", `"order_2"`, "invoice_id", `"inv_2"`)
	dollars := captured.With("currency", `"USD"`, "amount", "600", "base_amount", "50000", "base_currency", `"INR"`)
	at.RunHistories(t, Describe(), input.Settings{CanLookUp: true}, []at.History{{
		Name: "failed, then captured after all",
		Events: []ingest.Listed{
			hook(1, "payment.failed", failed), hook(2, "payment.authorized", authorized), sale,
			hook(3, "order.paid", captured, order),
		},
		Objects: "pay_1 paid order=o1", Balances: sold,
		Facts: map[domain.FactType]int{domain.ChargeFulfill: 1, domain.OrderFulfill: 1},
	}, {
		Name: "failed, authorised late, and never captured",
		Events: []ingest.Listed{
			hook(1, "payment.failed", failed), hook(2, "payment.authorized", authorized),
			hook(9, "refund.processed", processed.With("amount", "50000"),
				failed.With("status", `"refunded"`, "amount_refunded", "50000")),
		},
		Objects: "pay_1 canceled", Facts: at.NotShipped,
	}, {
		Name: "one refund of two fails",
		Events: []ingest.Listed{
			sale, hook(5, "refund.processed", processed, captured.With("amount_refunded", "10000")),
			hook(6, "refund.created", processed.With("id", `"rfnd_2"`, "status", `"pending"`, "created_at", at.Unix(6)),
				captured.With("amount_refunded", "20000")),
			hook(7, "refund.failed", processed.With("id", `"rfnd_2"`, "status", `"failed"`, "created_at", at.Unix(6)),
				captured.With("amount_refunded", "10000")),
		},
		Objects:  "pay_1 partially_refunded review=refund_failed",
		Balances: "fees INR=11.8, provider INR=388.2, refunds INR=100, sales INR=-500",
	}, {
		Name: "a dispute is won, raised again, and lost in part",
		Events: []ingest.Listed{
			sale, hook(5, "payment.dispute.created", captured, disputed),
			hook(6, "payment.dispute.won", captured, disputed.With("status", `"won"`)),
			hook(9, "payment.dispute.lost", captured,
				disputed.With("status", `"lost"`, "phase", `"arbitration"`, "amount_deducted", "30000")),
		},
		Objects: "pay_1 paid", Balances: "chargebacks INR=300, fees INR=11.8, provider INR=188.2, sales INR=-500",
	}, {
		Name:    "an open dispute withholds nothing",
		Events:  []ingest.Listed{sale, hook(5, "payment.dispute.created", captured, disputed)},
		Objects: "pay_1 paid", Balances: sold, Facts: at.Shipped,
	}, {
		Name: "a fee is booked once, from a webhook, a lookup and a settlement",
		Events: []ingest.Listed{
			sale, at.Lookup(4, captured), hook(30, "settlement.processed", settled),
			at.Lookup(31, settled.With("_lines", "["+paymentLine.String()+"]")),
		},
		Objects: "pay_1 paid, setl_1 paid", Balances: "bank INR=488.2, fees INR=11.8, sales INR=-500",
	}, {
		Name: "a payment in dollars is settled in rupees",
		Events: []ingest.Listed{
			hook(3, "payment.captured", dollars), at.Lookup(31, settled.With("_lines", "["+paymentLine.String()+"]")),
		},
		Objects: "pay_1 paid, setl_1 paid", Balances: "bank INR=488.2, conversion INR=-500, conversion USD=6, fees INR=11.8, sales USD=-6",
	}, {
		Name: "a renewal that repeats the notes pays no order twice",
		Events: []ingest.Listed{
			hook(3, "subscription.charged", first, active),
			hook(20, "subscription.pending", active.With("status", `"pending"`, "auth_attempts", "1")),
			hook(21, "payment.captured", second), hook(21, "subscription.charged", second, active.With("paid_count", "2")),
		},
		Objects:  "pay_1 paid order=o1, pay_2 paid order=o1, sub_1 active order=o1",
		Balances: "fees INR=23.6, provider INR=976.4, sales INR=-1000",
		Facts:    map[domain.FactType]int{domain.OrderFulfill: 1, domain.SubscriptionRenewed: 1, domain.SubscriptionPaymentFailed: 1},
	}})
}

func TestRead(t *testing.T) {
	link := at.Object{"entity": `"payment_link"`, "reference_id": `"o7"`}
	at.Read(t, read, []at.Case{
		{Name: "a payment link's reference", Body: notification(0, "payment_link.paid", authorized, link, order),
			Want: "charge pay_1 [{status:authorized,currency:INR,amount:500,fallback_ref:o7}"},
		{Name: "a refund that cannot be told from a lapse", Want: "unreadable: captured: missing",
			Body: notification(0, "refund.processed", captured.With("status", `"refunded"`, "captured", ""))},
		{Name: "a settlement asks for its contents", Body: notification(0, "settlement.processed", settled),
			Settings: input.Settings{CanLookUp: true, Currency: "MYR", Options: "account=acc_1"},
			Want:     "ask payout setl_1; payout setl_1 [{status:paid,currency:MYR,amount:488.2,bank_reference:UTR1}]"},
		{Name: "RazorpayX pays others", Body: notification(0, "payout.processed", at.Object{"entity": `"payout"`}), Want: "ignored"},
		{Name: "a new name", Body: notification(0, "teapot.brewed"), Want: `ignored: The name "teapot.brewed" is not known`},
		{Name: "a due date that cannot be read", Body: notification(0, "payment.dispute.created", disputed.With("respond_by", `"soon"`)),
			Want: "charge pay_1 [{currency:INR,dispute:{id:disp_1,amount:400,status:open}}]"},
		{Name: "downtime", Body: notification(0, "payment.downtime.started", at.Object{"entity": `"payment.downtime"`}),
			Want: "ignored"},
		{Name: "no entity", Body: notification(0, "refund.processed"), Want: "unreadable: payload: the event's entity is missing"},
	})
}

// The lists are Razorpay's.
func TestExponents(t *testing.T) {
	for want, codes := range map[string]string{
		"50000": "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF", "50": "BHD IQD JOD KWD OMR TND",
		"500": "BGN HRK SLL INR USD EUR IDR HUF COP ALL LAK LBP MGA MMK PKR RSD SOS UZS YER",
	} {
		for code := range strings.FieldsSeq(codes) {
			r := at.Must(t)(readLookup([]byte(captured.With("currency", at.Text(code)).String()), input.Settings{}))
			if got := r.Snapshots[0].Amount.String(); got != want {
				t.Errorf("50000 of %s's unit is %s, want %s", code, got, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	at.Fuzz(f, Describe(), notification(0, "order.paid", captured, order), notification(0, "refund.processed", processed),
		notification(0, "payment.dispute.created", captured, disputed), notification(0, "subscription.charged", captured, active),
		captured.With("_refunds", "["+processed.String()+"]"), active, settled.With("_lines", "["+paymentLine.String()+"]"))
}
