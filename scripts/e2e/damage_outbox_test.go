package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const consumerState = "jetstream/%s/streams/paystate_%s/obs/%s/o.dat"

func destination(t *testing.T, n *rig.Node) outbox.Status {
	t.Helper()
	return list[outbox.Status](t, n, "/v1/destinations")[0]
}

// failOnce leaves the charge's fact retrying. Retry-After keeps it from being sent again as a probe, or at the next success.
func failOnce(t *testing.T, s *shop, n *rig.Node, charge string, retrying uint64) {
	t.Helper()
	s.answerOnce(charge, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "3600")
		fail(w, r)
	})
	deliver(t, n, paid(charge))
	awaitOutbox(t, n, 0, retrying, 0)
}

// awaitStateOnDisk outlasts the tenth of a second for which the server puts off writing a consumer's state.
// A temporary file shows a write that a slow disk is still holding up.
func awaitStateOnDisk(t *testing.T, storeDir string) {
	t.Helper()
	quiet := 0
	eventually(t, "no consumer's state is being written", func() bool {
		time.Sleep(100 * time.Millisecond)
		writes, err := filepath.Glob(filepath.Join(storeDir, fmt.Sprintf(consumerState, "*", "*", "*")+".tmp"))
		if quiet++; err != nil || len(writes) > 0 {
			quiet = 0
		}
		return quiet == 5
	})
}

func TestADeliveredFactStaysDeliveredAfterAKill(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	n := startNode(t, s.settings("node", s.secret, "[1h, 1h]"))
	assert.Equal(t, "health before any fact", destination(t, n).Health, outbox.Untried)
	// While an earlier delivery is retrying, the consumer's floor says nothing of the later one.
	failOnce(t, s, n, "ch_stuck", 1)
	failOnce(t, s, n, "ch_done", 2)
	run(t, n, 0, "outbox", "redrive", "orders", s.attempts("ch_done")[0])
	awaitOutbox(t, n, 0, 1, 0)
	for _, want := range []int{1, 0} {
		awaitStateOnDisk(t, filepath.Join(n.DataDir(), "nats"))
		n.Kill()
		assert.NoError(t, n.Start(t.Context()))
		assert.Equal(t, "deliveries listed", len(list[outbox.Delivery](t, n, "/v1/outbox")), want)
		if d := destination(t, n); want == 1 {
			assert.Equal(t, "the destination after a restart", fmt.Sprint(d.Health, ": ", d.LastError), "failing: HTTP 500 Internal Server Error")
		}
		expectText(t, run(t, n, 0, "outbox", "redrive", "orders", "--retrying"), fmt.Sprint("now due: ", want))
		awaitOutbox(t, n, 0, 0, 0)
	}
	assert.Equal(t, "attempts", len(s.attempts("ch_done"))+len(s.attempts("ch_stuck")), 4)
}

func TestADamagedConsumerIsRebuilt(t *testing.T) {
	t.Parallel()
	cutShort := func(state []byte) []byte { return state[:6] }
	for name, damage := range map[string]func([]byte) []byte{
		"zeroed": func(state []byte) []byte { return make([]byte, len(state)) }, "cut short": cutShort,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			n := startNode(t, s.settings("node", s.secret, "[1h]"))
			failOnce(t, s, n, "ch_retrying", 1)
			assert.NoError(t, n.Stop())
			for stream, consumer := range map[string]string{"journal": "outbox_orders", "outbox": "retrying_orders"} {
				editFile(t, filepath.Join(n.DataDir(), "nats", fmt.Sprintf(consumerState, "paystate", stream, consumer)), damage)
			}
			assert.NoError(t, n.Start(t.Context()))
			expectText(t, n.Log(), "a consumer's files are damaged")
			deliver(t, n, paid("ch_new"))
			s.await(t, "ch_new")
			eventually(t, "the retrying fact is counted", func() bool { return destination(t, n).Retrying == 1 })
			run(t, n, 0, "outbox", "redrive", "orders", "--retrying")
			s.await(t, "ch_retrying")
		})
	}
	t.Run("on another server", func(t *testing.T) {
		t.Parallel()
		s := newShop(t)
		c := startCluster(t, 1, 1, s.settings("node", s.secret, "[1h]"))
		n, server := c.Nodes[0], c.Servers[0]
		failOnce(t, s, n, "ch_retrying", 1)
		awaitStateOnDisk(t, server.StoreDir())
		server.Kill()
		editFile(t, filepath.Join(server.StoreDir(), fmt.Sprintf(consumerState, "$G", "outbox", "retrying_orders")), cutShort)
		assert.NoError(t, errors.Join(server.Launch(), n.AwaitReady(t.Context())))
		eventually(t, "the retrying fact is counted again", func() bool { return destination(t, n).Retrying == 1 })
	})
}

func TestALostConsumerResumesAndARemovedOneIsGone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	settings := s.settings("node", s.secret, "[1h]")
	c := startCluster(t, 1, 1, settings)
	n, js := c.Nodes[0], jetStreamAt(t, c.URL())
	deliver(t, n, paid("ch_sent"))
	shared, err := js.KeyValue(t.Context(), "paystate_shared")
	assert.NoError(t, err)
	eventually(t, "the progress is saved", func() bool { return errorOf(shared.Get(t.Context(), "outbox_progress.orders")) == nil })
	assert.Equal(t, "health", destination(t, n).Health, outbox.Working)
	assert.NoError(t, js.DeleteConsumer(t.Context(), "paystate_journal", "outbox_orders"))
	failOnce(t, s, n, "ch_failed", 1)
	assert.Equal(t, "attempts at what had been sent", len(s.attempts("ch_sent")), 1)

	expectText(t, run(t, n, 1, "outbox", "remove", "orders"), "still configured")
	restart := func(settings string) {
		assert.NoError(t, errors.Join(n.Stop(), n.Configure(c.NATSSettings()+settings), n.Start(t.Context())))
	}
	restart(rig.Sources)
	deliver(t, n, paid("ch_missed"))
	expectStatus(t, n, true, "paystate outbox remove orders")
	expectText(t, run(t, n, 1, "outbox", "remove", "order"), "no such destination")
	expectText(t, run(t, n, 1, "outbox", "remove", "orders"), "1 with no attempt and 1 failed would be dropped")
	expectText(t, run(t, n, 0, "outbox", "remove", "orders", "--discard"), "had not accepted: 2")
	for stream, consumer := range map[string]string{"paystate_journal": "outbox_orders", "paystate_outbox": "retrying_orders"} {
		assert.Equal(t, consumer+" is gone", errors.Is(errorOf(js.Consumer(t.Context(), stream, consumer)), jetstream.ErrConsumerNotFound), true)
	}

	restart(settings)
	assert.Equal(t, "health when it is put back", destination(t, n).Health, outbox.Untried)
	deliver(t, n, paid("ch_later"))
	s.await(t, "ch_later")
	awaitOutbox(t, n, 0, 0, 0)
	assert.Equal(t, "attempts at the earlier facts", len(s.attempts("ch_missed"))+len(s.attempts("ch_failed")), 1)
}
