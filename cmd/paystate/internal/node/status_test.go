package node_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func stripeEvent(name string, at time.Time, live bool, object string) string {
	return fmt.Sprintf(`{"id":"evt_%s","object":"event","type":%q,"created":%d,"livemode":%t,"data":{"object":%s}}`,
		rand.Text(), name, at.Unix(), live, object)
}

func stripePayment(id string, at time.Time, metadata string) string {
	return stripeEvent("payment_intent.succeeded", at, true, fmt.Sprintf(`{"id":%q,"object":"payment_intent","status":"succeeded",
		"amount":1000,"amount_received":1000,"currency":"usd","created":%d,"metadata":{%s}}`, id, at.Unix(), metadata))
}

func TestTheStatusSaysWhatHasNotShippedAndWhy(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, `sources:
  shop: {provider: stripe, secrets: secret}
  late: {provider: stripe, secrets: secret, fulfill_from: 2020-01-01}
  idle: {provider: stripe, secrets: secret}`)
	now := time.Now()
	n.Deliver(t, "shop",
		stripePayment("pi_lost", now.Add(-2*time.Hour), `"cart":"7"`),
		stripePayment("pi_mail", now, `"order_id":"ana@shop.example"`),
		stripeEvent("teleport.completed", now, true, `{"id":"tp_1"}`))
	n.Deliver(t, "late", stripePayment("pi_old", time.Date(2019, time.May, 1, 0, 0, 0, 0, time.UTC), `"order_id":"A-1"`))
	n.Deliver(t, "idle", stripeEvent("payment_intent.created", now, false, `{"id":"pi_test","object":"payment_intent","status":"processing"}`))

	s := n.Monitor.Status(t.Context())
	for _, want := range []string{
		`shop: 1 live payment has no order reference, so nothing ships. Their metadata has the keys "cart"`,
		"looks like an email address", `"teleport.completed"`, "only on this node's disk",
	} {
		if !strings.Contains(strings.Join(s.Warnings, "\n"), want) {
			t.Errorf("no warning has %q: %q", want, s.Warnings)
		}
	}
	if !s.Healthy || s.HeldOrders[domain.HoldBeforeStart] != 1 || s.Sources[0].Health != status.WrongEnvironment {
		t.Errorf("problems %q, held %v, and the source idle is %s", s.Problems, s.HeldOrders, s.Sources[0].Health)
	}

	assert.Must(n.Commands.ExpectOrder(t.Context(), "shop", "", "A-2", input.Expectation{Amount: assert.Must(domain.ParseAmount("5")), Currency: "USD"}))
	store := domain.StoreKey()
	for _, stage := range []input.RestoreStage{input.Restored, input.Finished} {
		assert.Must(n.Commands.Append(t.Context(), store.Source, input.Command{Kind: store.Kind, ObjectID: store.ID, By: "ops", Restore: stage}))
		books(t, n)
		if s := n.Monitor.Status(t.Context()); s.Healthy != (stage == input.Finished) {
			t.Errorf("at the stage %s, the problems are %q", stage, s.Problems)
		}
	}
}
