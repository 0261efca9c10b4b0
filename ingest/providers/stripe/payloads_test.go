package stripe

import (
	"strconv"
	"strings"

	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

// The objects are parts of one payment of 80 USD, pi_1, unless a test says otherwise.
func objectOf(k kind, id, status string) at.Object {
	return at.Object{"id": at.Text(id), "object": at.Text(string(k)), "status": at.Text(status), "currency": `"usd"`, "created": at.Unix(0)}
}

func intent(status string, received int, fields ...string) at.Object {
	return objectOf(kindIntent, "pi_1", status).With("amount", "8000", "amount_received", strconv.Itoa(received)).With(fields...)
}

func charge(captured, refunded int, fields ...string) at.Object {
	return objectOf(kindCharge, "ch_1", "succeeded").With(
		"payment_intent", `"pi_1"`, "amount", "8000", "captured", strconv.FormatBool(captured > 0), "amount_captured", strconv.Itoa(captured),
		"amount_refunded", strconv.Itoa(refunded), "refunded", strconv.FormatBool(refunded == 8000)).With(fields...)
}

func declined(id string, fields ...string) at.Object {
	return charge(0, 0, "id", at.Text(id), "status", `"failed"`).With(fields...)
}

func part(k kind, id, status string, amount int) at.Object {
	return objectOf(k, id, status).With("payment_intent", `"pi_1"`, "charge", `"ch_1"`, "amount", strconv.Itoa(amount))
}

func refund(id string, created, amount int, fields ...string) at.Object {
	return part(kindRefund, id, "succeeded", amount).With("created", at.Unix(created)).With(fields...)
}

func dispute(id, status string, amount int) at.Object { return part(kindDispute, id, status, amount) }

func session(status, paymentStatus string, fields ...string) at.Object {
	return objectOf(kindSession, "cs_1", status).With("mode", `"payment"`, "payment_intent", `"pi_1"`, "amount_total", "8000",
		"payment_status", at.Text(paymentStatus), "client_reference_id", `"o1"`).With(fields...)
}

func renewal(id string, fields ...string) at.Object {
	return objectOf(kindInvoice, id, "paid").With("billing_reason", `"subscription_cycle"`,
		"parent", `{"subscription_details":{"subscription":"sub_1"}}`).With(fields...)
}

func payout(status string) at.Object {
	return objectOf(kindPayout, "po_1", status).With("amount", "8000")
}

func item(price string, periodEnd int) string {
	return at.Object{"price": `{"id":"` + price + `"}`, "quantity": "2", "current_period_end": at.Unix(periodEnd)}.String()
}

func subscription(status string, fields ...string) at.Object {
	return objectOf(kindSubscription, "sub_1", status).With("customer", `"cus_1"`, "items", `{"data":[`+item("small", 30)+`]}`).With(fields...)
}

// paying ties pi_1 to an invoice.
func paying(invoice string) at.Object {
	return objectOf(kindInvoicePayment, "inpay_1", "paid").With("invoice", at.Text(invoice), "payment", `{"payment_intent":"pi_1"}`)
}

func array(objects ...at.Object) string {
	texts := make([]string, len(objects))
	for i, o := range objects {
		texts[i] = o.String()
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func lookedUp(subject at.Object) at.Object {
	return at.Object{"format": "1", "subject": subject.String()}
}

// lone takes an object out of its intent.
var lone = []string{"payment_intent", "null"}

func hook(second int, name string, o at.Object) at.Object {
	return at.Object{
		"id": `"evt_1"`, "object": `"event"`, "type": at.Text(name), "created": at.Unix(second), "livemode": "true",
		"api_version": at.Text(apiVersion), "data": `{"object":` + o.String() + `}`,
	}
}

// old is hook under a version before basil.
func old(second int, name string, o at.Object) at.Object {
	return hook(second, name, o).With("api_version", `"2020-08-27"`)
}

func thin(name string, k kind, id string) at.Object {
	return at.Object{
		"id": `"evt_1"`, "object": `"v2.core.event"`, "type": at.Text(name), "created": at.ISO(0), "livemode": "true", "context": "null",
		"related_object": at.Object{"id": at.Text(id), "type": at.Text(string(k)), "url": `"/elsewhere"`}.String(),
	}
}
