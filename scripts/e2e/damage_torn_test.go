package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func jetStreamAt(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	var conn *nats.Conn
	eventually(t, "NATS listens", func() bool {
		conn, _ = nats.Connect(url)
		return conn != nil
	})
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	assert.NoError(t, err)
	return js
}

func TestHalfACommitIsSetAside(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, rig.Sources)
	n, js := c.Nodes[0], jetStreamAt(t, c.URL())
	var ids []string
	// The first begins the journal, and the second ends within a checkpoint.
	for i, subjects := range [][]string{{"facts.krokopay.charge.paid"}, {"facts.krokopay.charge.paid", "checkpoint.part"}} {
		for _, subject := range subjects {
			_, err := js.Publish(t.Context(), "paystate.commit."+subject, []byte(`{"id":`))
			assert.NoError(t, err)
		}
		ids = append(ids, fmt.Sprint("ch_", i))
		deliver(t, n, paid(ids[i]))
	}
	expectText(t, n.Log(), "half a commit")
	expectText(t, run(t, n, 0, "verify"), "agree")
	run(t, n, 0, "replay")
	expectBookedOnce(t, n, ids)
}

func TestAFullStoreRefusesAndTearsNoCommit(t *testing.T) {
	t.Parallel()
	n := newNode(t, "")
	var all []string
	for round := range 3 {
		assert.NoError(t, n.Configure(fmt.Sprintf("nats: {max_bytes: %d}", 100_000+round*300_000)+rig.Sources))
		assert.NoError(t, n.Launch())
		_, stop := flood(t, n, fmt.Sprint("ch_", round, "_"))
		eventually(t, "the node says that it is full", func() bool {
			status, answer, _ := n.Call(t.Context(), http.MethodGet, "/readyz", nil)
			return status == http.StatusServiceUnavailable && strings.Contains(string(answer), "the store is full")
		})
		ids, _ := stop()
		all = append(all, ids...)
		status, _ := n.Post(t.Context(), "krokopay", paid("ch_refused"))
		assert.Equal(t, "the answer while full", status, http.StatusServiceUnavailable)
		n.Kill()
	}
	assert.NoError(t, n.Configure(rig.Sources))
	assert.NoError(t, n.Start(t.Context()))
	expectBookedOnce(t, n, all)
	for _, sign := range []string{"half a commit", "resource limits exceeded"} {
		if strings.Contains(n.Log(), sign) {
			t.Errorf("the server reached its own limit: the log holds %q", sign)
		}
	}
}

func TestANewerEventStopsProjectionAndNotDeliveries(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, rig.Sources)
	newer := &nats.Msg{Subject: "paystate.events.krokopay", Header: nats.Header{jetstream.MsgIDHeader: {"krokopay:evt_1"}, "Paystate": {"format=99"}}}
	_, err := jetStreamAt(t, c.URL()).PublishMsg(t.Context(), newer)
	assert.NoError(t, err)
	expectText(t, halted(t, c.Nodes[0]), "written by a newer paystate: upgrade this node")
	deliverSomehow(t, c.Nodes[0], "ch_1")
}
