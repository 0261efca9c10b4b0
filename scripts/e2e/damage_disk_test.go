package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func mountDisk(t *testing.T, dir string, user *rig.Process) *rig.Disk {
	t.Helper()
	d, err := rig.NewDisk(dir, 1<<30)
	if errors.Is(err, rig.ErrNoMounts) {
		t.Skip(err)
	}
	assert.NoError(t, err)
	t.Cleanup(func() {
		user.Kill()
		assert.NoError(t, d.Close())
	})
	return d
}

func expectStatus(t *testing.T, n *rig.Node, healthy bool, text string) {
	t.Helper()
	eventually(t, "the status says "+text, func() bool {
		s := get[rig.Status](t, n, "/v1/status")
		return s.Healthy == healthy && strings.Contains(strings.Join(slices.Concat(s.Problems, s.Warnings), "\n"), text)
	})
}

func TestAFullDiskIsAnnouncedAndOutlived(t *testing.T) {
	t.Parallel()
	n := newNode(t, rig.Sources)
	d := mountDisk(t, n.DataDir(), &n.Process)
	assert.NoError(t, d.Fill(80<<20))
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, paid("ch_first"))
	expectStatus(t, n, false, "Space is nearly gone: the disk under "+n.DataDir())
	assert.NoError(t, d.Fill(150<<20))
	expectStatus(t, n, true, "Space is running low")
	assert.NoError(t, d.Empty())

	// The node stops short of a full disk, so a write fails only if the disk fills under it.
	_, stop := flood(t, n, "ch_")
	eventually(t, "a write has failed", func() bool {
		assert.NoError(t, d.Empty())
		assert.NoError(t, n.AwaitReady(t.Context()))
		assert.NoError(t, d.Fill(0))
		status, answer, _ := n.Call(t.Context(), http.MethodGet, "/readyz", nil)
		assert.Equal(t, "readiness on a full disk", status, http.StatusServiceUnavailable)
		expectText(t, string(answer), "the disk under "+n.DataDir())
		return strings.Contains(n.Log(), "ritical write error")
	})
	assert.NoError(t, d.Empty())
	deliverSomehow(t, n, "ch_last")
	ids, _ := stop()
	expectBookedOnce(t, n, append(ids, "ch_first", "ch_last"))
	expectStatus(t, n, true, "")
	expectText(t, run(t, n, 0, "verify"), "agree")
}

func TestWorkThatCanWaitLeavesRoomForDeliveries(t *testing.T) {
	t.Parallel()
	n := newNode(t, rig.Sources+"backup: {dir: data/backups}")
	d := mountDisk(t, n.DataDir(), &n.Process)
	assert.NoError(t, n.Start(t.Context()))
	awaitStatus(t, n, 0, "succeeded")
	deliverBulk(t, n, 24) // a backup of about 12 MB
	for _, c := range []struct {
		free    uint64
		command []string
		want    string
	}{
		{50 << 20, []string{"verify"}, "too little room"},
		{50 << 20, []string{"replay"}, "too little room"},
		{65 << 20, []string{"jobs", "run", "backup"}, "read the new backup: there is too little room"},
		{82 << 20, []string{"jobs", "run", "backup"}, ".zip: there is too little room"},
	} {
		assert.NoError(t, d.Fill(c.free))
		expectText(t, run(t, n, 1, c.command...), c.want, "the disk under "+n.DataDir())
		deliver(t, n, paid(fmt.Sprint("ch_", c.free, c.command[0])))
	}
	run(t, n, 0, "backup", filepath.Join(t.TempDir(), "elsewhere.zip"))
	assert.NoError(t, d.Empty())
	run(t, n, 0, "jobs", "run", "backup")
	run(t, n, 0, "verify")
}

func TestANodeIsNotReadyWhileItsServerRefusesEvents(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 1, rig.Sources)
	n, server := c.Nodes[0], c.Servers[0]
	d := mountDisk(t, server.StoreDir(), &server.Process)
	assert.NoError(t, c.Start(t.Context()))
	assert.NoError(t, d.Fill(0))
	sent := 0
	eventually(t, "a delivery is refused", func() bool {
		sent++
		status, _ := n.Post(t.Context(), "krokopay", append(paid(fmt.Sprint("ch_", sent)), strings.Repeat(" ", 200_000)...))
		return status == http.StatusServiceUnavailable
	})
	assert.NoError(t, d.Empty())
	// There is room again, and the other streams take writes. A failure is remembered for 3 s in any case.
	if err := rig.Until(t.Context(), 4*time.Second, func() error { return errorOf(rig.Get[struct{}](t.Context(), n, "/readyz")) }); err == nil {
		t.Fatal("the node is ready, though its server stores no event until it is restarted")
	}
	server.Kill()
	assert.NoError(t, server.Launch())
	assert.NoError(t, n.AwaitReady(t.Context()))
	deliver(t, n, paid("ch_after"))
}

func errorOf[T any](_ T, err error) error { return err }
