package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// stripeEvent wraps the fields of an object, which is in USD.
func stripeEvent(second int, eventType, fields string) []byte {
	id := regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(fields)[1]
	return fmt.Appendf(nil, `{"id":"evt_%s_%d_%s","object":"event","type":%[3]q,"created":%d,"livemode":true,`+
		`"data":{"object":{%s,"currency":"usd","livemode":true,"created":%d}}}`,
		id, second, eventType, rig.Epoch.Unix()+int64(second), fields, rig.Epoch.Unix())
}

func cardPayment(id, ref string, cents int) []byte {
	return stripeEvent(1, "payment_intent.succeeded", fmt.Sprintf(
		`"id":%q,"object":"payment_intent","status":"succeeded","amount":%d,"amount_received":%[2]d,"metadata":{"order_id":%q}`, id, cents, ref))
}

func cardDispute(second int, payment, status string) []byte {
	return stripeEvent(second, "charge.dispute.updated", fmt.Sprintf(
		`"id":"du_%s","object":"dispute","payment_intent":%[1]q,"charge":"ch_%[1]s","amount":10000,"status":%q`, payment, status))
}

func postStripe(t *testing.T, n *rig.Node, bodies ...[]byte) {
	t.Helper()
	for _, body := range bodies {
		status, err := n.Post(t.Context(), "stripe", body)
		assert.NoError(t, err)
		assert.Equal(t, "the answer to a delivery", status, http.StatusOK)
	}
	assert.NoError(t, n.Settle(t.Context()))
}
