package console_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// stripes are a live and a test source, for what only a card provider reports.
const stripes = "  cards: {provider: stripe, secrets: [whsec_3]}\n  trial: {provider: stripe, secrets: [whsec_4], environment: test}"

var stripeEvents atomic.Int64

func stripeEvent(eventType string, at time.Time, object string) string {
	return fmt.Sprintf(`{"id":"evt_%d","object":"event","type":%q,"created":%d,"livemode":true,"data":{"object":%s}}`,
		stripeEvents.Add(1), eventType, at.Unix(), object)
}

func inTestMode(event string) string {
	return strings.Replace(event, `"livemode":true`, `"livemode":false`, 1)
}

func paidIntent(id, order, customer string, cents int, at time.Time) string {
	return stripeEvent("payment_intent.succeeded", at, fmt.Sprintf(`{"id":%q,"object":"payment_intent","status":"succeeded","amount":%d,`+
		`"amount_received":%[2]d,"currency":"eur","customer":%q,"metadata":{"order_id":%q}}`, id, cents, customer, order))
}

func declinedIntent(id, order string, cents int) string {
	return stripeEvent("payment_intent.payment_failed", time.Now(), fmt.Sprintf(`{"id":%q,"object":"payment_intent","amount":%d,`+
		`"status":"requires_payment_method","currency":"eur","latest_charge":"ch_%[1]s","last_payment_error":{"charge":"ch_%[1]s"},`+
		`"metadata":{"order_id":%[3]q}}`, id, cents, order))
}

func dispute(intent, status string, cents int, due time.Time) string {
	return stripeEvent("charge.dispute.updated", time.Now(), fmt.Sprintf(`{"id":"dp_%s","object":"dispute","payment_intent":%[1]q,"status":%q,`+
		`"amount":%d,"currency":"eur","reason":"product_not_received","evidence_details":{"due_by":%d}}`, intent, status, cents, due.Unix()))
}

func refund(intent, status string, cents int) string {
	return stripeEvent("refund.updated", time.Now(), fmt.Sprintf(
		`{"id":"re_%s","object":"refund","payment_intent":%[1]q,"status":%q,"amount":%d,"currency":"eur"}`, intent, status, cents))
}

func cardCharge(intent, order, email, lastFour string) string {
	return stripeEvent("charge.succeeded", time.Now(), fmt.Sprintf(`{"id":"ch_%s","object":"charge","payment_intent":%[1]q,"status":"succeeded",`+
		`"paid":true,"captured":true,"amount":100,"amount_captured":100,"currency":"eur","metadata":{"order_id":%q},"billing_details":{"email":%q},`+
		`"payment_method_details":{"type":"card","card":{"last4":%q}}}`, intent, order, email, lastFour))
}

func stripePayout(id, status string, cents int, trace string, arrives time.Time) string {
	return stripeEvent("payout.updated", arrives, fmt.Sprintf(`{"id":%q,"object":"payout","status":%q,"amount":%d,"currency":"eur",`+
		`"arrival_date":%d,"trace_id":{"status":"supported","value":%q}}`, id, status, cents, arrives.Unix(), trace))
}

func ofUser(user, event string) string {
	return strings.Replace(event, `"metadata":{`, fmt.Sprintf(`"metadata":{"user_id":%q,`, user), 1)
}

func subscription(id, customer string, ends time.Time) string {
	return stripeEvent("customer.subscription.updated", time.Now(), fmt.Sprintf(`{"id":%q,"object":"subscription","status":"active",`+
		`"customer":%q,"currency":"eur","metadata":{"a":"b"},"current_period_end":%d,"cancel_at":%[3]d,"items":{"data":[{"price":{"id":"price_pro"},"quantity":3}]}}`,
		id, customer, ends.Unix()))
}
