package adyen

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	manually      = input.Settings{Options: (&keys{Capture: manual}).Options().Encode()}
	automatically = input.Settings{Options: (&keys{Capture: automatic}).Options().Encode()}

	payment = at.Object{
		"pspReference": `"PAY1"`, "merchantAccountCode": `"Shop"`, "merchantReference": `"o1"`, "eventCode": `"AUTHORISATION"`,
		"success": `"true"`, "eventDate": at.ISO(0), "paymentMethod": `"visa"`, "amount": amount(10000, "EUR"),
	}
	authorised = deliver(payment)
)

func amount(value int, currency string) string {
	return fmt.Sprintf(`{"value":%d,"currency":%q}`, value, currency)
}

func deliver(items ...at.Object) at.Object {
	var wrapped []at.Object
	for _, item := range items {
		wrapped = append(wrapped, at.Object{"NotificationRequestItem": item.String()})
	}
	return at.Object{"live": `"true"`, "notificationItems": at.Array(wrapped...)}
}

// operation is about the payment, under an id and a reference of its own.
func operation(second int, code, id string, cents int, fields ...string) at.Object {
	return deliver(payment.With(
		"eventCode", at.Text(code), "pspReference", at.Text(id), "originalReference", `"PAY1"`, "merchantReference", `"own"`,
		"amount", amount(cents, "EUR"), "eventDate", at.ISO(second),
	).With(fields...))
}

func captured(second int, id string, cents int) at.Object {
	return operation(second, "CAPTURE", id, cents)
}

func TestSingleEvents(t *testing.T) {
	inCurrency := func(code string) at.Object { return deliver(payment.With("amount", amount(1234, code))) }
	const held = "charge PAY1 [{status:authorized,currency:"
	more := input.Settings{Options: "capture=manual&captured_at_once=twint"}
	at.Read(t, read, []at.Case{
		{Name: "no decimals, against ISO", Body: inCurrency("IDR"), Settings: manually, Want: held + "IDR,amount:1234,"},
		{Name: "two decimals, against ISO", Body: inCurrency("ISK"), Settings: manually, Want: held + "ISK,amount:12.34,"},
		{Name: "three decimals", Body: inCurrency("KWD"), Settings: manually, Want: held + "KWD,amount:1.234,"},
		{
			Name: "a card check is no sale", Body: deliver(payment.With("amount", amount(0, "EUR"))), Settings: automatically,
			Want: held + "EUR,amount:0,",
		},
		{
			Name: "iDEAL has no capture", Body: deliver(payment.With("paymentMethod", `"ideal"`)), Settings: manually,
			Want: "charge PAY1 [{status:paid",
		},
		{
			Name: "nor has a method that the source names", Body: deliver(payment.With("paymentMethod", `"twint"`)), Settings: more,
			Want: "charge PAY1 [{status:paid",
		},
		{Name: "no method is not on the empty list", Body: deliver(payment.With("paymentMethod", "")), Settings: manually, Want: held},
		{
			Name: "session and shopper", Settings: manually, Want: held + "EUR,amount:100,order_ref:o1,customer_id:c9,aliases:[CS1],",
			Body: deliver(payment.With("additionalData", `{"checkoutSessionId":"CS1","shopperReference":"c9"}`)),
		},
		{
			Name: "a refused attempt does not take the session", Want: "charge PAY1 [{status:failed,currency:EUR,amount:100,order_ref:o1}]",
			Body: deliver(payment.With("success", `"false"`, "additionalData", `{"checkoutSessionId":"CS1"}`)),
		},
		{
			Name: "a dispute's code and deadline",
			Body: operation(1, "NOTIFICATION_OF_CHARGEBACK", "D1", 4000, "reason", `"Jo Doe says so"`,
				"additionalData", `{"chargebackReasonCode":" 4853","defensePeriodEndsAt":"2026-07-01T02:00:00+02:00"}`),
			Want: "charge PAY1 [{currency:EUR,aliases:[D1]," +
				"dispute:{id:D1,amount:40,status:open,reason:4853,respond_by:2026-07-01T00:00:00Z}}]",
		},
		{Name: "a fraud warning", Body: operation(1, "NOTIFICATION_OF_FRAUD", "F1", 1), Want: "charge PAY1 [{fraud_warning:F1}]"},
		{Name: "test against live", Body: authorised.With("live", `"false"`), Want: "ignored: It is from the provider's test"},
		{
			Name: "live against test", Body: authorised, Settings: input.Settings{Test: true},
			Want: "ignored: It is from the provider's live",
		},
		{Name: "no environment", Body: authorised.With("live", ""), Want: "unreadable: live: missing"},
		{Name: "a refused capture", Body: operation(1, "CAPTURE", "C1", 1, "success", `"false"`), Want: "ignored: It reports a request"},
		{Name: "ignored on purpose", Body: operation(1, "PAYOUT_THIRDPARTY", "a:b", 0), Want: "ignored: It is about a payment to a third"},
		{Name: "an unknown code", Body: operation(1, "NEW_THING", "N1", 0), Want: `ignored: The name "NEW_THING" is not known`},
		{
			Name: "a deadline that cannot be read", Want: "charge PAY1 [{currency:EUR,aliases:[D1],dispute:{id:D1,amount:40,status:open}}]",
			Body: operation(1, "NOTIFICATION_OF_CHARGEBACK", "D1", 4000, "additionalData", `{"defensePeriodEndsAt":"soon"}`),
		},
		{
			Name: "the user in the metadata", Settings: manually, Want: held + "EUR,amount:100,order_ref:o1,customer_ref:u7,",
			Body: deliver(payment.With("additionalData", `{"metadata.userId":"u7","checkoutSessionId":{}}`)),
		},
		{Name: "a vague success", Body: deliver(payment.With("success", `"maybe"`)), Want: `unreadable: success: "maybe" is not`},
		{
			Name: "a colon moved", Body: deliver(payment.With("merchantAccountCode", `"Shop:a"`)),
			Want: "unreadable: pspReference, originalReference or",
		},
		{Name: "two items", Body: deliver(payment, payment), Want: "unreadable: notificationItems: holds 2 items"},
	})
}

func TestADisputeThatNamesNoPaymentWaitsUnderItsOwnID(t *testing.T) {
	r := at.Must(t)(read([]byte(operation(1, "SECOND_CHARGEBACK", "D1", 100, "originalReference", "").String()), manually))
	if d := r.Snapshots[0].Dispute; r.ObjectID != "D1" || !r.Provisional || !d.Withheld || !d.Reversal {
		t.Errorf("got %+v with %+v", r, d)
	}
}

func TestHistoriesUnderManualCapture(t *testing.T) {
	const paid = "paid 100 EUR order=o1 order_paid=100"
	whole := captured(1, "C1", 10000)
	failed := operation(5, "CAPTURE_FAILED", "C1", 10000)
	chargeback := func(second int, code string) at.Object { return operation(second, code, "D1", 10000) }
	at.Run(t, at.ReaderOf(Describe()), manually, []at.Scenario{
		{Name: "authorised", Events: []at.Object{authorised}, Want: "authorized 100 EUR order=o1", Facts: at.NotShipped},
		{Name: "captured", Events: []at.Object{authorised, whole}, Want: paid, Facts: at.Shipped},
		{
			Name: "in two parts", Events: []at.Object{authorised, captured(1, "C1", 6000), captured(2, "C2", 4000)}, Want: paid,
			Facts: at.Shipped,
		},
		{
			Name:   "in part, and the rest expires",
			Events: []at.Object{authorised, captured(1, "C1", 6000), operation(9, "EXPIRE", "X1", 10000)},
			Want:   "paid 100 EUR order=o1 order_paid=60", Facts: at.Shipped,
		},
		{
			Name:   "in part, and the rest is canceled",
			Events: []at.Object{authorised, captured(1, "C1", 6000), operation(9, "CANCELLATION", "X1", 4000)},
			Want:   "paid 100 EUR order=o1 order_paid=60", Facts: at.Shipped,
		},
		{
			Name: "adjusted upwards", Want: "paid 120 EUR order=o1 order_paid=120", Facts: at.Shipped,
			Events: []at.Object{authorised, operation(1, "AUTHORISATION_ADJUSTMENT", "A1", 12000), captured(2, "C1", 12000)},
		},
		{
			Name: "canceled", Events: []at.Object{authorised, operation(9, "TECHNICAL_CANCEL", "X1", 0)},
			Want: "canceled 100 EUR order=o1", Facts: at.NotShipped,
		},
		{
			Name: "expired", Events: []at.Object{authorised, operation(9, "EXPIRE", "X1", 10000)}, Want: "expired 100 EUR order=o1",
			Facts: at.NotShipped,
		},
		{
			Name: "the capture fails", Events: []at.Object{authorised, whole, failed},
			Want: "paid 100 EUR order=o1 chargeback=100 order_paid=100",
		},
		{
			Name: "and is made again", Events: []at.Object{authorised, whole, failed, captured(9, "C2", 10000)}, Want: paid,
			Facts: at.Shipped,
		},
		{
			Name: "a refund fails, and another does not",
			Want: "partially_refunded 100 EUR order=o1 order_paid=100 refund=10 review=refund_failed",
			Events: []at.Object{
				authorised, whole, operation(2, "REFUND", "R1", 2500), operation(3, "REFUND_FAILED", "R1", 2500),
				operation(4, "REFUND", "R2", 1000),
			},
		},
		{
			Name: "cancel or refund, as a refund", Want: "refunded 100 EUR order=o1 order_paid=100 refund=100",
			Events: []at.Object{authorised, whole,
				operation(2, "CANCEL_OR_REFUND", "R1", 10000, "additionalData", `{"modification.action":"refund"}`)},
		},
		{
			Name: "cancel or refund, with no word of which", Want: "refunded 100 EUR order=o1 order_paid=100 refund=100",
			Events: []at.Object{authorised, whole, operation(2, "CANCEL_OR_REFUND", "R1", 10000)},
		},
		{
			Name: "a chargeback is defended", Want: paid,
			Events: []at.Object{
				authorised, whole, chargeback(3, "CHARGEBACK"), chargeback(4, "CHARGEBACK_REVERSED"),
				chargeback(5, "ISSUER_RESPONSE_TIMEFRAME_EXPIRED"),
			},
		},
		{
			Name: "and comes again", Want: "paid 100 EUR order=o1 chargeback=100 order_paid=100",
			Events: []at.Object{authorised, whole, chargeback(3, "CHARGEBACK"), chargeback(4, "CHARGEBACK_REVERSED"),
				chargeback(5, "SECOND_CHARGEBACK")},
		},
	})
}

func TestHistoriesUnderAutomaticCapture(t *testing.T) {
	const paid = "paid 100 EUR order=o1 order_paid=100"
	about := func(second int, code string) at.Object {
		return deliver(payment.With("eventCode", at.Text(code), "eventDate", at.ISO(second)))
	}
	whole := captured(1, "C1", 10000)
	at.Run(t, at.ReaderOf(Describe()), automatically, []at.Scenario{
		{Name: "pending, then paid", Events: []at.Object{about(-1, "PENDING"), authorised}, Want: paid, Facts: at.Shipped},
		{Name: "a delayed capture is told too", Events: []at.Object{authorised, whole}, Want: paid, Facts: at.Shipped},
		{
			Name: "refused", Events: []at.Object{deliver(payment.With("success", `"false"`))}, Want: "failed 100 EUR order=o1",
			Facts: at.NotShipped,
		},
		{Name: "abandoned", Events: []at.Object{about(-1, "OFFER_CLOSED")}, Want: "expired 100 EUR order=o1", Facts: at.NotShipped},
		{Name: "paid after the offer closed", Events: []at.Object{about(-1, "OFFER_CLOSED"), authorised}, Want: paid, Facts: at.Shipped},
		{
			Name: "canceled within the capture delay", Events: []at.Object{authorised, operation(1, "CANCELLATION", "X1", 10000)},
			Want: "refunded 100 EUR order=o1 order_paid=100 refund=100",
		},
		{
			Name: "the capture fails", Events: []at.Object{authorised, operation(5, "CAPTURE_FAILED", "C1", 10000)},
			Want: "paid 100 EUR order=o1 chargeback=100 order_paid=100",
		},
		{
			Name:   "and is made again",
			Events: []at.Object{authorised, operation(5, "CAPTURE_FAILED", "C1", 10000), captured(9, "C2", 10000)}, Want: paid,
		},
		{
			Name: "an expiry shows that the setting is wrong", Events: []at.Object{authorised, operation(9, "EXPIRE", "X1", 10000)},
			Want: paid + " review=conflict", AsWritten: true,
		},
	})
}
