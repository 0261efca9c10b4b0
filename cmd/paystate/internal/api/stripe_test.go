package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

const shopWithPlans = `
sources: {stripe: {provider: stripe, secrets: [whsec_test]}}
plans: {pro: [price_pro]}
`

var stripeEvents atomic.Int64

// stripeEvent is dated a second after the one before, starting an hour ago. The object's members are a format.
func stripeEvent(name, object string, args ...any) string {
	number := stripeEvents.Add(1)
	return fmt.Sprintf(`{"id":"evt_%d","object":"event","type":%q,"created":%d,"livemode":true,"api_version":"2024-06-20",`+
		`"data":{"object":{"created":%[3]d,"currency":"usd",%[4]s}}}`, number, name, time.Now().Unix()-3600+min(number, 3000), fmt.Sprintf(object, args...))
}

// payment takes further members of the payment intent, each with a comma before it.
func payment(id, order string, cents int, more ...string) string {
	return stripeEvent("payment_intent.succeeded", `"id":%q,"object":"payment_intent","status":"succeeded","amount":%d,"amount_received":%[2]d,`+
		`"metadata":{"order_id":%[3]q}%[4]s`, id, cents, order, strings.Join(more, ""))
}

func refund(payment string, cents int, status string) string {
	return stripeEvent("refund.updated", `"id":"re_%s","object":"refund","payment_intent":%[1]q,"amount":%d,"status":%q`, payment, cents, status)
}

func dispute(payment, status string, dueIn time.Duration) string {
	return stripeEvent("charge.dispute.created", `"id":"du_%s","object":"dispute","payment_intent":%[1]q,"amount":3000,"status":%q,`+
		`"evidence_details":{"due_by":%d}`, payment, status, time.Now().Add(dueIn).Unix())
}

// oldRefund is the only news of a payment from last year.
func oldRefund(id, order string) string {
	return stripeEvent("charge.refunded", `"id":"ch_%s","object":"charge","payment_intent":%[1]q,"status":"succeeded","paid":true,"captured":true,`+
		`"amount":10000,"amount_captured":10000,"amount_refunded":500,"metadata":{"order_id":%q}`, id, order)
}

func subscription(id, customer, metadata string, more ...string) string {
	return stripeEvent("customer.subscription.updated", `"id":%q,"object":"subscription","customer":%q,"status":"active","metadata":{%s},`+
		`"current_period_end":%d,"items":{"data":[{"id":"si_1","price":{"id":"price_pro"},"quantity":1}]}%s`,
		id, customer, metadata, time.Now().AddDate(0, 1, 0).Unix(), strings.Join(more, ""))
}

func get[T any](t *testing.T, n *nodetest.Node, address string) T {
	t.Helper()
	u, err := url.Parse(address)
	assert.NoError(t, err)
	found, err := client.Get[T](t.Context(), n.API, u.EscapedPath(), u.Query())
	assert.NoError(t, err)
	return found
}

func idsOf(objects []domain.Object) string {
	ids := make([]string, len(objects))
	for i, o := range objects {
		ids[i] = o.ID
	}
	return strings.Join(ids, " ")
}

func listed(t *testing.T, n *nodetest.Node, address string) string {
	t.Helper()
	return idsOf(get[struct{ Data []domain.Object }](t, n, address).Data)
}

// write makes a request that must be accepted.
func write(t *testing.T, n *nodetest.Node, method, path, body string) {
	t.Helper()
	if status, text := call(t, n, method, path, body); status != http.StatusAccepted {
		t.Fatalf("%s %s gave %d: %s", method, path, status, text)
	}
	n.Deliver(t, "stripe")
}

func expectText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in: %s", phrase, text)
		}
	}
}
