package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// flood delivers new payments from several senders until stopped, and gives the ids that were answered 200 and how many were not.
func flood(t *testing.T, n *rig.Node, prefix string) (answered func() int64, stop func() (ids []string, refused int)) {
	var mu sync.Mutex
	var ids []string
	var refused int
	var serial, count atomic.Int64
	var stopped atomic.Bool
	var senders sync.WaitGroup
	for range 24 {
		senders.Go(func() {
			for !stopped.Load() && t.Context().Err() == nil {
				id := fmt.Sprint(prefix, serial.Add(1))
				status, _ := n.Post(t.Context(), "krokopay", paid(id))
				mu.Lock()
				if status == http.StatusOK {
					ids = append(ids, id)
					count.Add(1)
				} else {
					refused++
				}
				mu.Unlock()
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	return count.Load, func() ([]string, int) {
		stopped.Store(true)
		senders.Wait()
		return ids, refused
	}
}

func expectBookedOnce(t *testing.T, n *rig.Node, ids []string) {
	t.Helper()
	assert.NoError(t, n.Settle(t.Context()))
	entries := map[string]int{}
	for _, e := range list[domain.Entry](t, n, "/v1/ledger") {
		entries[e.ObjectID]++
	}
	for _, id := range ids {
		assert.Equal(t, "entries of "+id, entries[id], 1)
	}
}

func TestWhatWasAnswered200SurvivesEitherSignal(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	var all []string
	for round, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		answered, stop := flood(t, n, fmt.Sprint("ch_", round, "_"))
		eventually(t, "deliveries are answered", func() bool { return answered() > 300 })
		if signal == syscall.SIGTERM {
			assert.NoError(t, n.Stop())
		} else {
			n.Kill()
		}
		ids, _ := stop()
		all = append(all, ids...)
		assert.NoError(t, n.Start(t.Context()))
	}
	expectBookedOnce(t, n, all)
	expectText(t, run(t, n, 0, "verify"), "agree")
}

func TestASecondProcessIsRefusedTheDataDirectory(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	expectText(t, run(t, n, 1, "serve"), "in use by another paystate process")
	deliver(t, n, paid("ch_1"))
}

func TestSecretsAreReloadedWithoutDroppingADelivery(t *testing.T) {
	t.Parallel()
	n := newNode(t, `sources: {krokopay: {provider: krokopay, secrets: [`+rig.Secret+`]}, klappay: {provider: klappay, secrets: ["${file:secret}"]}}`)
	rotate := func(text string) {
		assert.NoError(t, os.WriteFile(filepath.Join(n.Dir, "secret"), []byte(text), 0o600))
	}
	signedWith := func(secret string) int {
		body, scheme := []byte(`{"id":"ev_1","event":"webhook.test"}`), rig.Schemes["klappay"]
		status, _, err := rig.Request(t.Context(), http.MethodPost, "http://"+n.Listen+"/webhooks/klappay", http.Header{scheme.Header: {scheme.Sign(body, secret, time.Now())}}, body)
		assert.NoError(t, err)
		return status
	}
	rotate("first_secret\n")
	assert.NoError(t, n.Start(t.Context()))
	answered, stop := flood(t, n, "ch_")

	rotate("\ufeffsecond_secret\r\n")
	n.Signal(syscall.SIGHUP)
	eventually(t, "the new secret is accepted", func() bool { return signedWith("second_secret") == http.StatusOK })
	assert.Equal(t, "the answer to the old secret", signedWith("first_secret"), http.StatusBadRequest)

	rotate("")
	n.Signal(syscall.SIGHUP)
	eventually(t, "the empty secret is refused", func() bool { return strings.Contains(n.Log(), "was not reloaded") })
	assert.Equal(t, "the answer after a failed reload", signedWith("second_secret"), http.StatusOK)

	eventually(t, "deliveries are answered", func() bool { return answered() > 50 })
	ids, refused := stop()
	assert.Equal(t, "deliveries refused meanwhile", refused, 0)
	expectBookedOnce(t, n, ids)
	for _, private := range []string{"first_secret", "second_secret", rig.Secret, "amount_refunded"} {
		if strings.Contains(n.Log(), private) {
			t.Errorf("the log holds %q", private)
		}
	}
}
