package paypal

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	captured = at.Object{"id": `"C1"`, "status": `"COMPLETED"`, "amount": usd("100.00"), "custom_id": `"o1"`}
	withFee  = at.Object{"gross_amount": usd("100.00"), "paypal_fee": usd("3.98"), "net_amount": usd("96.02")}
	refunded = at.Object{
		"id": `"R1"`, "status": `"COMPLETED"`, "amount": usd("25.00"), "create_time": at.ISO(2),
		"links": link("up", "v2/payments/captures/C1"),
	}
	sold = at.Object{
		"id": `"C1"`, "state": `"completed"`, "amount": `{"total":"9.99","currency":"EUR"}`, "custom": `"o1"`,
		"billing_agreement_id": `"I-1"`,
		"transaction_fee":      `{"value":"0.69","currency":"EUR"}`,
	}
	opened = at.Object{
		"dispute_id": `"D1"`, "status": `"OPEN"`, "dispute_life_cycle_stage": `"CHARGEBACK"`, "dispute_amount": usd("100.00"),
		"disputed_transactions": `[{"seller_transaction_id":"C1"}]`,
	}
	lost       = resolved("RESOLVED_BUYER_FAVOUR")
	subscribed = at.Object{"id": `"I-1"`, "status": `"ACTIVE"`, "plan_id": `"P-1"`}
	withdrawn  = at.Object{
		"transaction_id": `"W1"`, "transaction_event_code": `"T0400"`, "transaction_status": `"S"`, "transaction_amount": usd("-50.00"),
		"transaction_initiation_date": `"2026-06-01T14:00:00+0200"`,
	}
)

func in(currency, value string) string {
	return fmt.Sprintf(`{"currency_code":%q,"value":%q}`, currency, value)
}

func usd(value string) string { return in("USD", value) }

func link(rel, path string) string {
	return at.Array(at.Object{"rel": at.Text(rel), "href": at.Text("https://api.paypal.com/" + path)})
}

func hook(second int, name string, resource at.Object) at.Object {
	return at.Object{"id": at.Text(fmt.Sprint("WH-", second)), "event_type": at.Text(name), "create_time": at.ISO(second),
		"resource": resource.String()}
}

func resolved(outcome string) at.Object {
	return opened.With("status", `"RESOLVED"`, "dispute_outcome", at.Object{"outcome_code": at.Text(outcome)}.String())
}

func moved(party, direction, reason, value string) at.Object {
	return at.Object{"affected_party": at.Text(party), "type": at.Text(direction), "reason": at.Text(reason), "amount": usd(value)}
}

func orderOf(status string, captures ...at.Object) at.Object {
	unit := at.Object{"amount": usd("100.00"), "custom_id": `"o1"`, "payments": at.Object{"captures": at.Array(captures...)}.String()}
	return at.Object{"id": `"O1"`, "status": at.Text(status), "purchase_units": at.Array(unit)}
}

func TestSingleEvents(t *testing.T) {
	completed := func(fields ...string) at.Object {
		return hook(1, "PAYMENT.CAPTURE.COMPLETED", captured.With(fields...))
	}
	const paid = "charge C1 [{status:paid,currency:USD,amount:100,"
	inSandbox := completed().With("links",
		`[{"rel":"self","href":"https://api.sandbox.paypal.com/v1/notifications/webhooks-events/WH-1"}]`)
	confirming := input.Settings{CanLookUp: true, Options: (&keys{}).Options().Encode()}
	const loose = "loose:{field:custom_id,value:o1}"
	at.Read(t, read, []at.Case{
		{
			Name: "the ids before the capture are aliases",
			Want: paid + "aliases:[O1,A1]," + loose + ",part_of:{id:O1},paid_at:2026-06-01T12:00:01Z,received:100}]",
			Body: completed("supplementary_data", `{"related_ids":{"order_id":"O1"}}`, "links",
				link("up", "v2/payments/authorizations/A1")),
		},
		{Name: "invoice_id stands in", Body: completed("custom_id", "", "invoice_id", `"i1"`), Want: paid + "fallback_ref:i1"},
		{
			Name: "or is chosen", Body: completed("invoice_id", `"i1"`), Settings: input.Settings{OrderKey: "invoice_id"},
			Want: paid + "order_ref:i1",
		},
		{
			Name: "a bad time gives way", Body: completed("update_time", at.ISO(3)).With("create_time", `"2026-19-01T00:00:00Z"`),
			Want: paid,
		},
		{Name: "but not to none", Body: completed().With("create_time", `"soon"`), Want: `unreadable: create_time: "soon"`},
		{Name: "test against live", Body: inSandbox, Want: "ignored: It is from the provider's test"},
		{Name: "test against test", Body: inSandbox, Settings: input.Settings{Test: true}, Want: paid},
		{
			Name: "live against test", Body: completed("links", link("self", "x")), Settings: input.Settings{Test: true},
			Want: "ignored: It is from the provider's live",
		},
		{Name: "money waits for the API", Body: completed(), Settings: confirming, Want: "ask charge C1; charge C1 [{status:pending}]"},
		{
			Name: "unless the source says otherwise", Body: completed(), Want: paid,
			Settings: input.Settings{CanLookUp: true, Options: (&keys{ConfirmByLookup: new(false)}).Options().Encode()},
		},
		{Name: "or has no credentials", Body: completed(), Settings: input.Settings{Options: confirming.Options}, Want: paid},
		{
			Name: "optional fields that cannot be read", Want: paid,
			Body: completed("links", "{}", "supplementary_data", "[]", "update_time", `"then"`, "create_time", "0",
				"seller_receivable_breakdown", `{"paypal_fee":`+in("EUR", "x")+`}`),
		},
		{
			Name: "a sale on a saved agreement is one-off", Want: "charge C1 [{status:paid,currency:EUR,amount:9.99," + loose + ",paid_at:2026-06-01T12:00:01Z,received:9.99}]",
			Body: hook(1, "PAYMENT.SALE.COMPLETED", sold.With("billing_agreement_id", `"B-1"`)),
		},
		{
			Name: "a declined order", Body: hook(1, "CHECKOUT.ORDER.DECLINED", orderOf("PAYER_ACTION_REQUIRED")),
			Want: "charge O1 [{status:failed,",
		},
		{
			Name: "as a sale's does", Body: hook(1, "PAYMENT.SALE.COMPLETED", sold), Settings: confirming,
			Want: "ask sale C1; charge C1 [{status:pending,recurring:true}]",
		},
		{
			Name: "a refund does not", Body: hook(1, "PAYMENT.CAPTURE.REFUNDED", refunded), Settings: confirming,
			Want: "charge C1 [{currency:USD,refund:",
		},
		{
			Name: "a completed order's capture was declined",
			Body: hook(1, "CHECKOUT.ORDER.COMPLETED", orderOf("COMPLETED", captured.With("status", `"DECLINED"`))),
			Want: "charge C1 [{status:failed,currency:USD,amount:100," + loose + "}]",
		},
		{
			Name: "an approved order", Body: hook(1, "CHECKOUT.ORDER.APPROVED", orderOf("APPROVED")),
			Want: "charge O1 [{status:pending,currency:USD,amount:100," + loose + "}]",
		},
		{
			Name: "its approval lapses", Body: hook(1, "CHECKOUT.PAYMENT-APPROVAL.REVERSED", at.Object{"order_id": `"O1"`}),
			Want: "charge O1 [{status:canceled,tentative:true}]",
		},
		{
			Name: "an authorization counts for its order", Want: "charge O1 [{status:authorized,",
			Body: hook(1, "PAYMENT.AUTHORIZATION.CREATED",
				captured.With("id", `"A1"`, "status", `"CREATED"`, "links", link("up", "v2/checkout/orders/O1"))),
		},
		{
			Name: "a subscription's sale pays no order", Body: hook(1, "PAYMENT.SALE.COMPLETED", sold),
			Want: "charge C1 [{status:paid,currency:EUR,amount:9.99," + loose + ",paid_at:2026-06-01T12:00:01Z,received:9.99," +
				"subscription_id:I-1,recurring:true}]",
		},
		{
			Name: "a sale's refund is negative", Want: "charge C1 [{currency:EUR,refund:{id:R1,amount:0.5,",
			Body: hook(1, "PAYMENT.SALE.REFUNDED",
				at.Object{"id": `"R1"`, "state": `"completed"`, "sale_id": `"C1"`, "amount": `{"total":"-0.50","currency":"EUR"}`}),
		},
		{
			Name: "a refund of nothing named", Body: hook(1, "PAYMENT.CAPTURE.REFUNDED", refunded.With("links", "")),
			Want: "unreadable: links: none names",
		},
		{
			Name: "a new outcome", Body: hook(1, "CUSTOMER.DISPUTE.RESOLVED", resolved("SPLIT")),
			Want: "unreadable: dispute_outcome.outcome_code",
		},
		{
			Name: "an inquiry", Want: "charge C1 [{currency:USD,dispute:{id:D1,amount:100,status:inquiry,reason:unauthorised,respond_by:2026-06-09T07:00:00Z}",
			Body: hook(1, "CUSTOMER.DISPUTE.CREATED",
				opened.With("dispute_life_cycle_stage", `"INQUIRY"`, "reason", `"UNAUTHORISED"`, "seller_response_due_date", `"2026-06-09T07:00:00.000"`)),
		},
		{
			Name: "a failed renewal",
			Body: hook(1, "BILLING.SUBSCRIPTION.PAYMENT.FAILED",
				subscribed.With("quantity", `"3"`, "custom_id", `"o1"`, "subscriber", `{"payer_id":"U1"}`,
					"billing_info", `{"next_billing_time":`+at.ISO(9)+`}`)),
			Want: "subscription I-1 [{status:active,customer_id:U1," + loose + ",failed_payment:WH-1," +
				"terms:{items:[{price:P-1,quantity:3}],period_end:2026-06-01T12:00:09Z},keeps_paid_time:true}]",
		},
		{
			Name: "an agreement", Body: hook(1, "BILLING.SUBSCRIPTION.SUSPENDED", at.Object{"id": `"I-1"`, "state": `"Suspended"`}),
			Want: "subscription I-1 [{status:paused,keeps_paid_time:true}]",
		},
		{
			Name: "a payout", Want: "payout W1 [{status:paid,currency:USD,amount:5}]",
			Body: hook(1, "CUSTOMER.PAYOUT.COMPLETED",
				at.Object{"id": `"W1"`, "amount": usd("5"), "payout_status": `{"status":"COMPLETED"}`}),
		},
		{
			Name: "a payment to a third party", Body: hook(1, "PAYMENT.PAYOUTSBATCH.SUCCESS", at.Object{}), Want: "ignored: It is about a payment to a third",
		},
		{Name: "an unknown name", Body: hook(1, "PAYMENT.CAPTURE.SPLIT", captured), Want: "ignored: The name"},
	})
}

func TestEventsAboutSeveralObjects(t *testing.T) {
	two := `[{"seller_transaction_id":"C1","gross_amount":` + usd("60") + `},` +
		`{"seller_transaction_id":"C2","gross_amount":` + usd("40") + `}]`
	for want, body := range map[string]at.Object{
		"subscription I-1 [{paid_at:2026-06-01T12:00:01Z,renewal:C1,keeps_paid_time:true}]": hook(1, "PAYMENT.SALE.COMPLETED", sold),
		"charge C2 [{currency:USD,dispute:{id:D1,amount:40,withheld:true,closed:true,status:lost}}]": hook(1,
			"CUSTOMER.DISPUTE.RESOLVED",
			lost.With("disputed_transactions", two)),
		"charge C2 [{status:pending,currency:USD,amount:100,aliases:[O1],loose:{field:custom_id,value:o1}}]": hook(1, "CHECKOUT.ORDER.COMPLETED",
			orderOf("COMPLETED", captured, captured.With("id", `"C2"`, "status", `"PENDING"`, "custom_id", ""))),
	} {
		r := at.Must(t)(read([]byte(body.String()), input.Settings{}))
		if got := at.Describe(r.Also[len(r.Also)-1], nil); got != want || r.ObjectID != "C1" {
			t.Errorf("beside %s:\n got %s\nwant %s", r.ObjectID, got, want)
		}
	}
}

func TestFees(t *testing.T) {
	capture := func(b at.Object) at.Object {
		return hook(1, "PAYMENT.CAPTURE.COMPLETED", captured.With("seller_receivable_breakdown", b.String()))
	}
	back := at.Object{"paypal_fee": usd("0.87"), "net_amount": usd("24.13"), "total_refunded_amount": usd("75.00")}
	refund := func(name string, b at.Object, fields ...string) at.Object {
		return hook(1, name, refunded.With("seller_payable_breakdown", b.String()).With(fields...))
	}
	fromEuros := at.Array(at.Object{"payable_amount": in("EUR", "22.00"), "converted_amount": usd("24.13")})
	movements := at.Array(
		moved("SELLER", "DEBIT", "DISPUTE_SETTLEMENT", "100"), moved("BUYER", "CREDIT", "DISPUTE_SETTLEMENT", "100"),
		moved("SELLER", "DEBIT", "CHARGEBACK_FEE", "20"), moved("SELLER", "CREDIT", "DISPUTE_FEE", "5"),
	)
	const sale, refundOfIt = "C1 payment 100 USD fee=3.98 charge=C1", "R1 refund -25 USD fee=-0.87 charge=C1"
	for _, c := range []struct {
		body at.Object
		want string
	}{
		{capture(at.Object{}), ""},
		{capture(withFee), sale},
		{
			hook(1, "CHECKOUT.ORDER.COMPLETED", orderOf("COMPLETED", captured.With("seller_receivable_breakdown", withFee.String()))), sale,
		},
		{capture(withFee.With("net_amount", "", "platform_fees", `[{"amount":`+usd("1.02")+`}]`)), "C1 payment 100 USD fee=5 charge=C1"},
		{capture(withFee.With("receivable_amount", in("EUR", "88.10"))),
			"C1 payment 3.98 USD fee=3.98 charge=C1; C1:EUR payment 88.1 EUR from=96.02 USD charge=C1"},
		{hook(1, "PAYMENT.SALE.COMPLETED", sold), "C1 payment 9.99 EUR fee=0.69 charge=C1"},
		{refund("PAYMENT.CAPTURE.REFUNDED", back), refundOfIt},
		{
			refund("PAYMENT.CAPTURE.REFUNDED", back.With("net_amount_breakdown", fromEuros)),
			"R1 refund -0.87 USD fee=-0.87 charge=C1; R1:EUR refund -22 EUR from=-24.13 USD charge=C1",
		},
		{refund("PAYMENT.REFUND.FAILED", back, "status", `"FAILED"`), "R1 refund 0 USD charge=C1"},
		{refund("PAYMENT.CAPTURE.REVERSED", back, "amount", usd("-25")), "R1 dispute -25 USD charge=C1; C1:returned_fee:USD fee 0.87 USD charge=C1"},
		{hook(1, "CUSTOMER.DISPUTE.RESOLVED", lost.With("money_movements", movements)), "D1:fee:USD fee -15 USD charge=C1"},
	} {
		if got := at.Transactions(at.Must(t)(read([]byte(c.body.String()), input.Settings{}))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func TestAFeeThatCannotBeReadOpensAReview(t *testing.T) {
	capture := func(second int, b string) ingest.Listed {
		return at.Webhook(hook(second, "PAYMENT.CAPTURE.COMPLETED", captured.With("seller_receivable_breakdown", b)))
	}
	good, bad := capture(1, withFee.String()), `{"paypal_fee":`+usd("3,98")+`}`
	const asks, gross = "C1 paid order=o1, C1:unread_fee posted review=amount_missing", "provider USD=100, sales USD=-100"
	const net = "fees USD=3.98, provider USD=96.02, sales USD=-100"
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		{Name: "no amount", Events: []ingest.Listed{capture(1, bad)}, Objects: asks, Balances: gross, Facts: at.Shipped},
		{Name: "another shape", Events: []ingest.Listed{capture(1, `{"paypal_fee":"3.98"}`)}, Objects: asks, Balances: gross},
		{Name: "a fee that was read stays", Events: []ingest.Listed{good, capture(2, bad)}, Objects: asks, Balances: net},
		{
			Name: "a refund's", Events: []ingest.Listed{good, at.Webhook(hook(2, "PAYMENT.CAPTURE.REFUNDED", refunded.With("seller_payable_breakdown", bad)))},
			Objects:  "C1 partially_refunded order=o1, R1:unread_fee posted review=amount_missing",
			Balances: "fees USD=3.98, provider USD=71.02, refunds USD=25, sales USD=-100",
		},
		{
			Name: "a dispute's", Events: []ingest.Listed{good, at.Webhook(hook(2, "CUSTOMER.DISPUTE.RESOLVED",
				lost.With("money_movements", at.Array(moved("SELLER", "DEBIT", "CHARGEBACK_FEE", "x")))))},
			Objects:  "C1 paid order=o1, D1:unread_fee posted review=amount_missing",
			Balances: "chargebacks USD=100, fees USD=3.98, provider USD=-3.98, sales USD=-100",
		},
	})
}

func TestHistories(t *testing.T) {
	const paid, taken = "paid 100 USD order=o1 order_paid=100", "paid 100 USD order=o1 chargeback=100 order_paid=100"
	pending := hook(0, "PAYMENT.CAPTURE.PENDING", captured.With("status", `"PENDING"`))
	done := hook(1, "PAYMENT.CAPTURE.COMPLETED", captured)
	refund := hook(2, "PAYMENT.CAPTURE.REFUNDED", refunded)
	whole := refunded.With("id", `"R2"`, "amount", usd("100"))
	dispute := func(second int, o at.Object, movements ...at.Object) at.Object {
		return hook(second, "CUSTOMER.DISPUTE.UPDATED", o.With("money_movements", at.Array(movements...)))
	}
	debit, credit := moved("SELLER", "DEBIT", "DISPUTE_SETTLEMENT", "100"), moved("SELLER", "CREDIT", "DISPUTE_SETTLEMENT", "100")
	subscription := func(second int, status string) at.Object {
		return hook(second, "BILLING.SUBSCRIPTION.UPDATED", subscribed.With("status", at.Text(status)))
	}
	at.Run(t, at.ReaderOf(Describe()), input.Settings{}, []at.Scenario{
		{
			Name:   "told by the capture and by the order",
			Events: []at.Object{pending, done, hook(2, "CHECKOUT.ORDER.COMPLETED", orderOf("COMPLETED", captured))}, Want: paid,
			Facts: at.Shipped,
		},
		{
			Name: "denied", Events: []at.Object{pending, hook(1, "PAYMENT.CAPTURE.DENIED", captured.With("status", `"DECLINED"`))},
			Want: "failed 100 USD order=o1", Facts: at.NotShipped,
		},
		{
			Name: "refunded in part", Events: []at.Object{pending, done, refund},
			Want: "partially_refunded 100 USD order=o1 order_paid=100 refund=25", Facts: at.Shipped,
		},
		{
			Name:   "the refund fails",
			Events: []at.Object{done, refund, hook(3, "PAYMENT.REFUND.FAILED", refunded.With("status", `"FAILED"`))},
			Want:   paid + " review=refund_failed", Facts: at.Shipped,
		},
		{
			Name: "the rest is reversed", Want: "partially_refunded 100 USD order=o1 chargeback=75 order_paid=100 refund=25",
			Events: []at.Object{done, refund, hook(3, "PAYMENT.CAPTURE.REVERSED",
				whole.With("amount", usd("75"), "seller_payable_breakdown", `{"total_refunded_amount":`+usd("100")+`}`))},
		},
		{Name: "lost", Events: []at.Object{done, dispute(2, opened), dispute(3, lost)}, Want: taken},
		{
			Name:   "lost, and told as a reversal too",
			Events: []at.Object{done, dispute(2, opened), dispute(3, lost), hook(3, "PAYMENT.CAPTURE.REVERSED", whole)}, Want: taken,
		},
		{
			Name: "lost in part", Want: "paid 100 USD order=o1 chargeback=30 order_paid=100", Facts: at.Shipped,
			Events: []at.Object{done,
				dispute(3, lost.With("dispute_outcome", `{"outcome_code":"RESOLVED_BUYER_FAVOUR","amount_refunded":`+usd("30")+`}`))},
		},
		{Name: "open", Events: []at.Object{done, dispute(2, opened)}, Want: taken},
		{Name: "an inquiry", Events: []at.Object{done, dispute(2, opened.With("dispute_life_cycle_stage", `"INQUIRY"`))}, Want: paid},
		{Name: "lost, spelt FAVOR", Events: []at.Object{done, dispute(3, resolved("RESOLVED_BUYER_FAVOR"))}, Want: taken},
		{Name: "won, spelt FAVOR", Events: []at.Object{done, dispute(2, opened), dispute(3, resolved("RESOLVED_SELLER_FAVOR"))}, Want: paid},
		{Name: "taken while open", Events: []at.Object{done, dispute(2, opened), dispute(3, opened, debit)}, Want: taken},
		{
			Name: "won on appeal", Events: []at.Object{done, dispute(3, lost, debit),
				dispute(4, resolved("RESOLVED_SELLER_FAVOUR"), debit, credit)}, Want: paid,
		},
		{
			Name: "ended by the merchant's refund", Want: "refunded 100 USD order=o1 order_paid=100 refund=100",
			Events: []at.Object{done, dispute(3, lost.With("dispute_life_cycle_stage", `"INQUIRY"`), debit),
				hook(3, "PAYMENT.CAPTURE.REFUNDED", whole)},
		},
		{
			Name: "resumed", Events: []at.Object{subscription(1, "APPROVAL_PENDING"), subscription(2, "SUSPENDED"),
				subscription(3, "ACTIVE")}, Want: "active",
		},
		{Name: "ended", Events: []at.Object{subscription(1, "ACTIVE"), subscription(2, "EXPIRED")}, Want: "canceled"},
	})
}
