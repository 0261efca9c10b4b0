package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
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

// idleServer gives one that neither leads a stream nor serves the node, since only such a server can stop unnoticed.
func idleServer(t *testing.T, c *rig.Cluster) *rig.Server {
	t.Helper()
	js, busy := jetStreamAt(t, c.URL()), map[string]bool{get[struct{ NATS struct{ Server string } }](t, c.Nodes[0], "/v1/status").NATS.Server: true}
	events, err := js.Stream(t.Context(), "paystate_events")
	assert.NoError(t, err)
	busy[events.CachedInfo().Cluster.Leader] = true
	idle := c.Servers[slices.IndexFunc(c.Servers, func(s *rig.Server) bool { return !busy[s.Name] })]
	for _, name := range []string{"paystate_journal", "paystate_archive", "KV_paystate_shared"} {
		eventually(t, name+" is led by another server", func() bool {
			stream, err := js.Stream(t.Context(), name)
			if err == nil && stream.CachedInfo().Cluster.Leader == idle.Name {
				_, _ = js.Conn().Request("$JS.API.STREAM.LEADER.STEPDOWN."+name, nil, time.Second)
				return false
			}
			return err == nil && stream.CachedInfo().Cluster.Leader != ""
		})
	}
	return idle
}

// killDuringErasure erases the body of a new event, and reports whether the kill came within the second for which an erasure
// goes on watching the servers. On a busy machine it can come later.
func killDuringErasure(t *testing.T, c *rig.Cluster) (away *rig.Server, inTime bool) {
	t.Helper()
	n := c.Nodes[0]
	deliver(t, n, paidBy("ana", "ana@example.com"))
	away = idleServer(t, c)
	done, stillThere := make(chan struct{}), time.Now()
	go func() {
		defer close(done)
		_, _, _ = n.Call(t.Context(), http.MethodPost, "/v1/erasures", []byte(`{"containing":"ana@example.com","confirm":true}`))
	}()
	eventually(t, "the erasure has begun", func() bool {
		asked := time.Now()
		status, _, _ := n.Call(t.Context(), http.MethodGet, "/v1/events/1/body", nil)
		if status == http.StatusOK {
			stillThere = asked
		}
		return status == http.StatusGone
	})
	away.Kill()
	inTime = time.Since(stillThere) < time.Second
	<-done
	return away, inTime
}

func TestAServerThatGoesAwayDuringAnErasureIsNamedUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1, rig.Sources)
	away, inTime := killDuringErasure(t, c)
	for tries := 1; !inTime && tries < 4; tries++ {
		c.Kill()
		c = startCluster(t, 3, 1, rig.Sources)
		away, inTime = killDuringErasure(t, c)
	}
	n := c.Nodes[0]
	awaitStatus(t, n, 1, "erase --replaced "+away.Name)
	expectText(t, run(t, n, 1, "erase", "--containing", "nobody", "--yes"), "would keep the bytes")
	expectText(t, run(t, n, 1, "erase", "--replaced", "misspelt"), "no server named")
	run(t, n, 0, "erase", "--replaced", away.Name)
	expectText(t, scrape(t, n, ""), "paystate_servers_with_removed_bodies 0")
}
