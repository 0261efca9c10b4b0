package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestErasingFollowsSubscriptionsAndCustomers(t *testing.T) {
	t.Parallel()
	n, seq := startNode(t, rig.Sources), 0
	send := func(eventType, object string) {
		seq++
		status, err := n.Post(t.Context(), "stripe", fmt.Appendf(nil,
			`{"id":"evt_%d","object":"event","type":%q,"livemode":true,"created":%d,"data":{"object":{"created":1790000000,"currency":"usd",%s}}}`,
			seq, eventType, 1790000000+seq, object))
		assert.NoError(t, errors.Join(err, n.Settle(t.Context())))
		assert.Equal(t, "the answer to a delivery", status, http.StatusOK)
	}
	pay := func(id, customer, more string) {
		send("payment_intent.succeeded", fmt.Sprintf(
			`"id":%q,"object":"payment_intent","status":"succeeded","amount":500,"amount_received":500,"customer":%q,%s`, id, customer, more))
	}
	invoice := func(id, intent, reason string) {
		send("invoice.paid", fmt.Sprintf(`"id":%q,"object":"invoice","status":"paid","customer":"cus_ana","subscription":"sub_1",`+
			`"payment_intent":%q,"billing_reason":%q,"amount_paid":500,"total":500`, id, intent, reason))
	}
	pay("pi_first", "cus_ana", `"metadata":{"order_id":"A-1","user_id":"42"}`)
	invoice("in_1", "pi_first", "subscription_create")
	pay("pi_renewal", "cus_ana", `"metadata":{}`)
	invoice("in_2", "pi_renewal", "subscription_cycle")
	pay("pi_book", "cus_ana", `"receipt_email":"ana@example.com","metadata":{"order_id":"A-2","user_id":"42"}`)
	pay("pi_guest", "cus_guest", `"metadata":{"order_id":"A-3","user_id":"42"}`)
	send("customer.updated", `"id":"cus_guest","object":"customer","name":"Ana"`)
	pay("pi_other", "cus_bo", `"description":"42","metadata":{"order_id":"B-1","user_id":"7"}`)

	expectText(t, run(t, n, 0, "erase", "--customer", "B-1"), "No stored body matches")
	expectText(t, run(t, n, 0, "erase", "--containing", "ana@example.com"), "would be erased: 1", "erase --customer 42", "pi_guest")
	expectText(t, run(t, n, 0, "erase", "--order", "A-1", "--yes"), "erase --customer 42", "pi_book")
	assert.Equal(t, "gone by order", goneBodies(t, n), "1-4")
	if output := run(t, n, 0, "erase", "--customer", "42", "--yes"); strings.Contains(output, "too") {
		t.Errorf("something is left:\n%s", output)
	}
	assert.Equal(t, "gone by customer", goneBodies(t, n), "1-7")
}

func TestAServerThatGoesAwayDuringAnErasureIsNamedUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1, rig.Sources)
	n := c.Nodes[0]
	deliver(t, n, paidBy("ana", "ana@example.com"))
	// Only a server that neither leads a stream nor serves the node can stop unnoticed just as the erasure begins.
	js, busy := jetStreamAt(t, c.URL()), map[string]bool{get[struct{ NATS struct{ Server string } }](t, n, "/v1/status").NATS.Server: true}
	events, err := js.Stream(t.Context(), "paystate_events")
	assert.NoError(t, err)
	busy[events.CachedInfo().Cluster.Leader] = true
	away := c.Servers[slices.IndexFunc(c.Servers, func(s *rig.Server) bool { return !busy[s.Name] })]
	for _, name := range []string{"paystate_journal", "paystate_archive", "KV_paystate_shared"} {
		eventually(t, name+" is led by another server", func() bool {
			stream, err := js.Stream(t.Context(), name)
			if err == nil && stream.CachedInfo().Cluster.Leader == away.Name {
				_, _ = js.Conn().Request("$JS.API.STREAM.LEADER.STEPDOWN."+name, nil, time.Second)
				return false
			}
			return err == nil && stream.CachedInfo().Cluster.Leader != ""
		})
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _, _ = n.Call(t.Context(), http.MethodPost, "/v1/erasures", []byte(`{"containing":"ana@example.com","confirm":true}`))
	}()
	eventually(t, "the erasure has begun", func() bool {
		status, _, _ := n.Call(t.Context(), http.MethodGet, "/v1/events/1/body", nil)
		return status == http.StatusGone
	})
	away.Signal(syscall.SIGKILL)
	<-done
	awaitStatus(t, n, 1, "erase --replaced "+away.Name)
	expectText(t, run(t, n, 1, "erase", "--containing", "nobody", "--yes"), "would keep the bytes")
	expectText(t, run(t, n, 1, "erase", "--replaced", "misspelt"), "no server named")
	run(t, n, 0, "erase", "--replaced", away.Name)
	expectText(t, scrape(t, n, ""), "paystate_servers_with_removed_bodies 0")
}
