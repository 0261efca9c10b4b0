package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// deliverSomehow retries as a provider does, and does not wait for the booking.
func deliverSomehow(t *testing.T, n *rig.Node, id string) string {
	t.Helper()
	eventually(t, id+" is answered 200", func() bool {
		status, _ := n.Post(t.Context(), "krokopay", paid(id))
		return status == http.StatusOK
	})
	return id
}

// The cases share one cluster, in this order.
func TestThreeServersAndThreeNodes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 3, rig.Sources)
	t.Run("copies sent to every node at once are all answered 200", func(t *testing.T) { sendCopiesToEveryNode(t, c) })
	t.Run("projection moves, and lost quorum is ridden out", func(t *testing.T) { loseNodesAndQuorum(t, c) })
}

func sendCopiesToEveryNode(t *testing.T, c *rig.Cluster) {
	ids := []string{deliverSomehow(t, c.Nodes[0], "ch_first")}
	for i := range 30 {
		id := fmt.Sprint("ch_copied_", i)
		ids = append(ids, id)
		var copies errgroup.Group
		for _, n := range c.Nodes {
			copies.Go(func() error {
				status, err := n.Post(t.Context(), "krokopay", paid(id))
				if err == nil && status != http.StatusOK {
					err = fmt.Errorf("%s answered %d for %s", n.Name, status, id)
				}
				return err
			})
		}
		assert.NoError(t, copies.Wait())
	}
	expectBookedOnce(t, c.Nodes[0], ids)
}

func loseNodesAndQuorum(t *testing.T, c *rig.Cluster) {
	var ids []string
	// book gives the node that committed a new payment.
	book := func(n *rig.Node) *rig.Node {
		ids = append(ids, deliverSomehow(t, n, fmt.Sprint("ch_", len(ids))))
		assert.NoError(t, n.Settle(t.Context()))
		name := get[rig.Status](t, n, "/v1/status").Projection.Node
		return c.Nodes[slices.IndexFunc(c.Nodes, func(n *rig.Node) bool { return n.Name == name })]
	}
	other := func(but ...*rig.Node) *rig.Node {
		return c.Nodes[slices.IndexFunc(c.Nodes, func(n *rig.Node) bool { return !slices.Contains(but, n) })]
	}
	killed := book(c.Nodes[0])
	killed.Kill()
	paused := book(other(killed))
	paused.Pause()
	last := other(killed, paused)
	assert.Equal(t, "the projector once two are gone", book(last).Name, last.Name)
	paused.Signal(syscall.SIGCONT)
	assert.NoError(t, killed.Start(t.Context()))
	book(paused)

	sales := balances(t, paused)["krokopay sales BRL"]
	assert.Equal(t, "there are sales", sales != "", true)
	c.Servers[0].Kill()
	c.Servers[1].Kill()
	for _, n := range c.Nodes {
		eventually(t, n.Name+" is not ready", func() bool {
			status, _, _ := n.Call(t.Context(), http.MethodGet, "/readyz", nil)
			return status == http.StatusServiceUnavailable
		})
	}
	status, _ := paused.Post(t.Context(), "krokopay", paid("ch_unsure"))
	assert.Equal(t, "the answer with no quorum", status, http.StatusServiceUnavailable)
	assert.Equal(t, "sales, read with no quorum", balances(t, paused)["krokopay sales BRL"], sales)

	assert.NoError(t, c.Servers[0].Launch())
	ids = append(ids, deliverSomehow(t, killed, "ch_unsure"))
	for _, n := range c.Nodes {
		assert.NoError(t, n.AwaitReady(t.Context()))
		expectBookedOnce(t, n, ids)
	}
	expectText(t, run(t, last, 0, "verify"), "agree")
}

func TestABackupUnderLoadIsRestoredIntoAFreshCluster(t *testing.T) {
	t.Parallel()
	old, fresh := newCluster(t, 3, 2, rig.Sources), newCluster(t, 3, 2, rig.Sources)
	for _, s := range fresh.Servers {
		assert.NoError(t, s.Launch())
	}
	assert.NoError(t, old.Start(t.Context()))
	var before []string
	for i := range 20 {
		before = append(before, deliverSomehow(t, old.Nodes[0], fmt.Sprint("ch_before_", i)))
	}
	assert.NoError(t, old.Nodes[0].Settle(t.Context()))
	answered, stop := flood(t, old.Nodes[1], "ch_")
	eventually(t, "deliveries are answered", func() bool { return answered() > 200 })
	file, storedBefore := filepath.Join(t.TempDir(), "backup.zip"), len(before)+int(answered())
	expectText(t, run(t, old.Nodes[0], 0, "backup", file), "checked")
	during, _ := stop()
	all := slices.Concat(before, during, []string{deliverSomehow(t, old.Nodes[0], "ch_after")})
	assert.NoError(t, old.Nodes[0].Settle(t.Context()))
	old.Kill()

	// One node keeps a view that is ahead of the backup, and the one that restores has none.
	stale := fresh.Nodes[0]
	assert.NoError(t, os.Rename(old.Nodes[0].DataDir(), stale.DataDir()))
	expectText(t, run(t, fresh.Nodes[1], 0, "restore", file), "Restored")
	expectText(t, run(t, fresh.Nodes[1], 1, "restore", file), "overwrites nothing")
	assert.NoError(t, errors.Join(fresh.Nodes[1].Start(t.Context()), stale.Start(t.Context())))
	expectBookedOnce(t, stale, before)
	expectText(t, stale.Log(), "the view belongs to another journal")
	if restored := len(list[struct{}](t, stale, "/v1/ledger")); restored < storedBefore || restored >= len(all) {
		t.Fatalf("%d payments after the restore, of %d when the backup began and %d in the end", restored, storedBefore, len(all))
	}

	var resent errgroup.Group
	resent.SetLimit(64)
	for _, id := range all {
		resent.Go(func() error {
			return rig.Until(t.Context(), time.Minute, func() error {
				if status, err := stale.Post(t.Context(), "krokopay", paid(id)); status != http.StatusOK {
					return errors.Join(fmt.Errorf("%s is answered %d", id, status), err)
				}
				return nil
			})
		})
	}
	assert.NoError(t, resent.Wait())
	for _, n := range fresh.Nodes {
		expectBookedOnce(t, n, all)
	}
	expectText(t, run(t, stale, 0, "verify"), "agree")
}

func TestASingleNodeDoesNotCarryOnInAnEmptyCluster(t *testing.T) {
	t.Parallel()
	single, c := startNode(t, rig.Sources), newCluster(t, 1, 1, rig.Sources)
	assert.NoError(t, c.Servers[0].Launch())
	deliver(t, single, paid("ch_1"))
	file := filepath.Join(t.TempDir(), "backup.zip")
	run(t, single, 0, "backup", file)
	assert.NoError(t, single.Stop())

	moved := c.Nodes[0]
	assert.NoError(t, os.Rename(single.DataDir(), moved.DataDir()))
	expectText(t, run(t, moved, 1, "serve"), "the books are still in")
	run(t, moved, 0, "restore", file)
	assert.NoError(t, moved.Start(t.Context()))
	expectBookedOnce(t, moved, []string{"ch_1"})
}
