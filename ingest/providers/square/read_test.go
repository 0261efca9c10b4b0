package square

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	withToken = input.Settings{CanLookUp: true}

	completed = at.Object{
		"id": `"P1"`, "status": `"COMPLETED"`, "reference_id": `"o1"`, "source_type": `"CARD"`, "location_id": `"L1"`,
		"created_at":   at.ISO(0),
		"amount_money": usd(9000), "tip_money": usd(1000), "total_money": usd(10000),
	}
	refunded = at.Object{"id": `"R1"`, "status": `"COMPLETED"`, "payment_id": `"P1"`, "amount_money": usd(2500),
		"created_at": at.ISO(2)}
	disputed = at.Object{
		"id": `"D1"`, "state": `"EVIDENCE_REQUIRED"`, "disputed_payment": `{"payment_id":"P1"}`, "amount_money": usd(10000),
	}
	paidOut    = at.Object{"id": `"PO1"`, "status": `"PAID"`, "amount_money": `{"amount":9680,"currency_code":"USD"}`}
	subscribed = at.Object{"id": `"S1"`, "status": `"ACTIVE"`, "customer_id": `"C1"`, "plan_variation_id": `"V1"`}
)

func usd(cents int) string { return fmt.Sprintf(`{"amount":%d,"currency":"USD"}`, cents) }

func feeList(kind string, cents int, more ...at.Object) string {
	return at.Array(append(more, at.Object{"type": at.Text(kind), "amount_money": usd(cents)})...)
}

func payoutEntry(id, kind string, gross, net int) at.Object {
	return at.Object{
		"id": at.Text(id), "payout_id": `"PO1"`, "type": at.Text(kind), "effective_at": at.ISO(5),
		"gross_amount_money": usd(gross), "fee_amount_money": usd(net - gross), "net_amount_money": usd(net),
	}
}

func hook(second int, kind string, object at.Object) at.Object {
	data := at.Object{"type": at.Text(kind), "object": at.Object{kind: object.With("updated_at", at.ISO(second)).String()}.String()}
	return at.Object{"event_id": at.Text(fmt.Sprint("e", second)), "type": at.Text(kind + ".updated"),
		"created_at": at.ISO(second), "data": data.String()}
}

func TestSingleEvents(t *testing.T) {
	invoice := func(name, status string) at.Object {
		return hook(1, "invoice", at.Object{"id": `"I1"`, "status": at.Text(status), "subscription_id": `"S1"`}).With("type",
			at.Text(name))
	}
	byLink := hook(1, "payment", completed.With("reference_id", "", "order_id", `"O1"`))
	at.Read(t, read, []at.Case{
		{
			Name: "yen", Body: hook(1, "payment", completed.With("total_money", `{"amount":500,"currency":"JPY"}`)),
			Want: "charge P1 [{status:paid,currency:JPY,amount:500,",
		},
		{
			Name: "an unknown currency", Body: hook(1, "payment", completed.With("total_money", `{"amount":500,"currency":"ZZZ"}`)),
			Want: `unreadable: currency: "ZZZ" is not in ISO 4217`,
		},
		{
			Name: "the time of capture",
			Body: hook(9, "payment", completed.With("card_details", `{"card_payment_timeline":{"captured_at":`+at.ISO(7)+`}}`)),
			Want: "charge P1 [{status:paid,currency:USD,amount:100,order_ref:o1,subtotal:90,paid_at:2026-06-01T12:00:07Z,received:100}]",
		},
		{Name: "no reference, and no token", Body: byLink, Want: "charge P1 [{status:paid,currency:USD,amount:100,aliases:[O1],"},
		{Name: "no reference, so the order is asked for", Body: byLink, Settings: withToken, Want: "ask payment P1; charge P1"},
		{Name: "a new status", Body: hook(1, "payment", completed.With("status", `"HELD"`)), Want: `unreadable: status: "HELD" is not`},
		{
			Name: "a dispute in the older form",
			Want: "charge P1 [{currency:USD,dispute:{id:D2,amount:100,withheld:true,reason:not_received,respond_by:2026",
			Body: hook(1, "dispute", disputed.With("id", "", "dispute_id", `"D2"`, "reason", `"NOT_RECEIVED"`, "due_at", at.ISO(9))),
		},
		{
			Name: "a withdrawal", Settings: withToken,
			Body: hook(1, "payout", paidOut.With("amount_money", usd(-500), "arrival_date", `"2026-06-03"`, "end_to_end_id", `"E2E"`)),
			Want: "ask payout PO1; payout PO1 [{status:paid,currency:USD,amount:5,from_bank:true," +
				"arrives_at:2026-06-03T00:00:00Z,bank_reference:E2E}]",
		},
		{
			Name: "a subscription's days are local",
			Body: hook(1, "subscription",
				subscribed.With("timezone", `"America/New_York"`, "charged_through_date", `"2026-10-31"`, "canceled_date", `"2026-12-01"`)),
			Want: "subscription S1 [{status:active,customer_id:C1,terms:{items:[{price:V1,quantity:1}]," +
				"period_end:2026-11-01T04:00:00Z,cancel_at:2026-12-01T05:00:00Z}}]",
		},
		{
			Name: "a zone or a date that cannot be read",
			Body: hook(1, "subscription", subscribed.With("timezone", `"Local"`, "start_date", `"2026-06-01"`, "canceled_date", `"soon"`)),
			Want: "subscription S1 [{status:active,customer_id:C1,terms:{items:[{price:V1,quantity:1}]},started_at:2026-06-01T00:00:00Z}]",
		},
		{
			Name: "a due date that cannot be read", Body: hook(1, "dispute", disputed.With("due_at", `"Friday"`)),
			Want: "charge P1 [{currency:USD,dispute:{id:D1,amount:100,withheld:true}}]",
		},
		{Name: "a renewal", Body: invoice("invoice.payment_made", "PAID"), Want: "subscription S1 [{renewal:I1}]"},
		{Name: "half an invoice", Body: invoice("invoice.payment_made", "PARTIALLY_PAID"), Want: "ignored"},
		{
			Name: "a failed renewal", Body: invoice("invoice.scheduled_charge_failed", "UNPAID"),
			Want: "subscription S1 [{failed_payment:e1}]",
		},
		{
			Name: "a plain invoice", Body: hook(1, "invoice", at.Object{"id": `"I1"`}).With("type", `"invoice.payment_made"`),
			Want: "ignored: The invoice belongs to no subscription",
		},
		{Name: "the test button", Body: hook(1, "webhooks", at.Object{}), Want: "ignored: It was sent by"},
		{Name: "a new name", Body: hook(1, "teapot", at.Object{}), Want: `ignored: The name "teapot.updated" is not known`},
		{Name: "no object", Body: hook(1, "payment", completed).With("data", "{}"), Want: "unreadable: data.object: holds no"},
	})
}

func TestEveryValueThatSquaresLibraryKnowsIsReadable(t *testing.T) {
	s := loadSDK(t)
	each := func(kind string, object at.Object, field string, values []string) {
		if len(values) == 0 {
			t.Errorf("no values for a %s", kind)
		}
		for _, value := range values {
			at.Must(t)(read([]byte(hook(1, kind, object.With(field, at.Text(value))).String()), input.Settings{}))
		}
	}
	each("dispute", disputed, "state", s.DisputeStates)
	each("payout", paidOut, "status", s.PayoutStatuses)
	each("subscription", subscribed, "status", s.SubscriptionStatuses)
}

func TestFeesInWebhooks(t *testing.T) {
	adjusted := hook(1, "payment",
		completed.With("processing_fee", feeList("ADJUSTMENT", -20, at.Object{"type": `"INITIAL"`, "amount_money": usd(320)})))
	returned := refunded.With("processing_fee", feeList("INITIAL", -73))
	unlinked := returned.With("payment_id", "", "unlinked", "true")
	for name, c := range map[string]struct {
		body     at.Object
		settings input.Settings
		want     string
	}{
		"none yet":                 {hook(1, "payment", completed), withToken, ""},
		"with its adjustment":      {adjusted, input.Settings{}, "P1 payment 100 USD fee=3 charge=P1"},
		"whose entry will be read": {adjusted, withToken, "P1 payment 100 USD fee=3.2 charge=P1"},
		"given back":               {hook(1, "refund", returned), withToken, "R1 refund -25 USD fee=-0.73 charge=P1"},
		"a refund of no payment":   {hook(1, "refund", unlinked), withToken, "R1 other -25 USD fee=-0.73"},
		"which failed": {hook(1, "refund", unlinked.With("status", `"FAILED"`, "processing_fee", "")), withToken,
			"R1 other 0 USD"},
		"an instant payout": {hook(1, "payout", paidOut.With("payout_fee", feeList("TRANSFER_FEE", 150))), withToken,
			"PO1 payout -96.8 USD; PO1:fee fee -1.5 USD"},
		"cash": {
			hook(1, "payment", completed.With("source_type", `"CASH"`)), withToken,
			"P1 payment 100 USD charge=P1; P1:outside other -100 USD",
		},
		"cash handed back": {
			hook(1, "refund", refunded.With("destination_type", `"CASH"`)), withToken,
			"R1 refund -25 USD charge=P1; R1:outside other 25 USD",
		},
	} {
		if got := at.Transactions(at.Must(t)(read([]byte(c.body.String()), c.settings))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAnEntryHasTheIDThatAWebhookGivesItsTransaction(t *testing.T) {
	const ofPayment = `{"payment_id":"P1","refund_id":"R1"}`
	for want, entry := range map[string]at.Object{
		"P1 payment 100 USD fee=3.2 charge=P1":  payoutEntry("e", "CHARGE", 10000, 9680).With("type_charge_details", ofPayment),
		"R1 refund -25 USD fee=-0.73 charge=P1": payoutEntry("e", "REFUND", -2500, -2427).With("type_refund_details", ofPayment),
		"R1 other -25 USD": payoutEntry("e", "REFUND", -2500, -2500).With("type_refund_details",
			`{"refund_id":"R1"}`),
		"PO0:fee fee -1.5 USD": payoutEntry("e", "DEPOSIT_FEE", -150, -150).With("type_deposit_fee_details",
			`{"payout_id":"PO0"}`),
		"e dispute -100 USD charge=P1": payoutEntry("e", "OPEN_DISPUTE", -10000, -10000).With("type_open_dispute_details",
			ofPayment),
		"e fee 0.2 USD charge=P1": payoutEntry("e", "FEE", 20, 20).With("type_fee_details", ofPayment),
		"e other 5 USD":           payoutEntry("e", "APP_FEE_REVENUE", 500, 500),
		"e other -30 USD":         payoutEntry("e", "RESERVE_HOLD", -3000, -3000),
		"e payout 96.8 USD":       payoutEntry("e", "RETURNED_PAYOUT", 9680, 9680),
		"e other 1 USD fee=0.01":  payoutEntry("e", "SOMETHING_NEW", 100, 99),
	} {
		r := at.Must(t)(readLookup([]byte(at.Object{"payout_entry": entry.String()}.String()), withToken))
		if got, carried := strings.CutSuffix(at.Transactions(r), " payout=PO1"); got != want || !carried {
			t.Errorf(" got %s\nwant %s", at.Transactions(r), want)
		}
	}
}

func TestHistories(t *testing.T) {
	const paid = "paid 100 USD order=o1 order_paid=100"
	payment := func(second int, status string, fields ...string) at.Object {
		return hook(second, "payment", completed.With("status", at.Text(status)).With(fields...))
	}
	with := func(kind string, object at.Object, field string) func(int, string) at.Object {
		return func(second int, value string) at.Object {
			return hook(second, kind, object.With(field, at.Text(value)))
		}
	}
	refund, dispute := with("refund", refunded, "status"), with("dispute", disputed, "state")
	payout, subscription := with("payout", paidOut, "status"), with("subscription", subscribed, "status")
	done := payment(1, "COMPLETED")
	at.Run(t, at.ReaderOf(Describe()), input.Settings{}, []at.Scenario{
		{
			Name: "a tip is added", Events: []at.Object{payment(0, "APPROVED", "total_money", usd(9000)), done}, Want: paid,
			Facts: at.Shipped,
		},
		{
			Name: "the hold lapses", Events: []at.Object{payment(0, "APPROVED"), payment(9, "CANCELED")},
			Want: "canceled 100 USD order=o1", Facts: at.NotShipped,
		},
		{
			Name: "a bank transfer fails", Events: []at.Object{payment(0, "PENDING"), payment(9, "FAILED")},
			Want: "failed 100 USD order=o1", Facts: at.NotShipped,
		},
		{
			Name: "a refund is told twice", Want: "partially_refunded 100 USD order=o1 order_paid=100 refund=25", Facts: at.Shipped,
			Events: []at.Object{done, refund(2, "PENDING"), payment(3, "COMPLETED", "refunded_money", usd(2500)), refund(4, "COMPLETED")},
		},
		{
			Name: "a refund that the total counted fails", Want: paid + " review=refund_failed", Facts: at.Shipped,
			Events: []at.Object{done, refund(2, "PENDING"), payment(3, "COMPLETED", "refunded_money", usd(2500)), refund(4, "REJECTED")},
		},
		{
			Name: "an inquiry", Events: []at.Object{done, dispute(2, "INQUIRY_PROCESSING"), dispute(3, "INQUIRY_CLOSED")}, Want: paid,
			Facts: at.Shipped,
		},
		{
			Name: "won", Events: []at.Object{done, dispute(2, "EVIDENCE_REQUIRED"), dispute(3, "PROCESSING"), dispute(4, "WON")},
			Want: paid, Facts: at.Shipped,
		},
		{
			Name: "lost", Events: []at.Object{done, dispute(2, "INQUIRY_PROCESSING"), dispute(3, "ACCEPTED")},
			Want: "paid 100 USD order=o1 chargeback=100 order_paid=100",
		},
		{Name: "paid out", Events: []at.Object{payout(1, "SENT"), payout(2, "PAID")}, Want: "paid 96.8 USD payout=96.8"},
		{
			Name: "sent back", Events: []at.Object{payout(1, "SENT"), payout(2, "PAID"), payout(3, "FAILED")},
			Want: "failed 96.8 USD review=payout_failed",
		},
		{
			Name: "resumed", Events: []at.Object{subscription(1, "PENDING"), subscription(2, "DEACTIVATED"), subscription(3, "ACTIVE")},
			Want: "active",
		},
		{
			Name: "ended", Events: []at.Object{subscription(1, "ACTIVE"), subscription(2, "PAUSED"), subscription(3, "CANCELED")},
			Want: "canceled",
		},
	})
}
