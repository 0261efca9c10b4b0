package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
	"github.com/paystate/paystate/store/archive"
)

func ninePayments(t *testing.T, prefix string) (n *rig.Node, backup string) {
	n, backup = startNode(t, rig.Sources), filepath.Join(t.TempDir(), "backup.zip")
	for i := range 9 {
		deliver(t, n, paid(fmt.Sprint(prefix, i)))
	}
	run(t, n, 0, "backup", backup)
	return n, backup
}

// expectAllWorks takes a node whose sales are those of ten payments.
func expectAllWorks(t *testing.T, n *rig.Node) {
	t.Helper()
	assert.NoError(t, os.RemoveAll(filepath.Join(n.DataDir(), "nats", "damaged")))
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, paid("ch_4"), rig.KrokoCharge("ch_4", 2, "refunded", 1000, 1000))
	expectStatus(t, n, true, "")
	expectText(t, run(t, n, 0, "verify"), "agree")
	run(t, n, 0, "replay", "--repair")
	run(t, n, 0, "ledger", "export")
	right := map[string]string{"krokopay provider BRL": "90", "krokopay refunds BRL": "10", "krokopay sales BRL": "-100"}
	assert.Equal(t, "balances", balances(t, n), right)

	backup, restored := filepath.Join(t.TempDir(), "mended.zip"), newNode(t, rig.Sources)
	run(t, n, 0, "backup", backup)
	run(t, restored, 0, "restore", backup)
	assert.NoError(t, errors.Join(restored.Start(t.Context()), restored.Settle(t.Context())))
	expectText(t, run(t, restored, 0, "verify"), "agree")
	assert.Equal(t, "balances after a restore", balances(t, restored), right)
}

func TestAHoleIsMendedOrGivenUp(t *testing.T) {
	t.Parallel()
	n, backup := ninePayments(t, "ch_")
	n.Kill()
	editFile(t, filepath.Join(n.DataDir(), eventsFile), flipAfter(6, "evt_ch_4", `"amount":`))
	assert.NoError(t, n.Start(t.Context()))
	expectText(t, halted(t, n), "holds 8 of its 9 messages")
	expectStatus(t, n, false, "Run paystate mend")
	deliverSomehow(t, n, "ch_meanwhile")
	expectText(t, run(t, n, 1, "mend"), "in use by another paystate process")
	assert.NoError(t, n.Stop())
	expectText(t, run(t, n, 1, "mend"), "Missing: event 5, stored between")
	copyOfNode := func(t *testing.T) *rig.Node {
		t.Parallel()
		twin := newNode(t, rig.Sources)
		assert.NoError(t, os.CopyFS(twin.DataDir(), os.DirFS(n.DataDir())))
		return twin
	}

	t.Run("from a backup", func(t *testing.T) {
		twin := copyOfNode(t)
		_, foreign := ninePayments(t, "ch_")
		expectText(t, run(t, twin, 1, "mend", "--from", foreign, "--accept-loss"), "of another store")
		expectText(t, run(t, twin, 0, "mend", "--from", backup), "put back from the backup: 1", "no hole")
		expectAllWorks(t, twin)
	})
	t.Run("as a loss", func(t *testing.T) {
		twin := copyOfNode(t)
		expectText(t, run(t, twin, 0, "mend", "--accept-loss"), "recorded as lost")
		expectText(t, run(t, twin, 0, "mend"), "no hole")
		expectAllWorks(t, twin)
	})
}

func TestBodiesThatAMendBringsBackAreErasedAgain(t *testing.T) {
	t.Parallel()
	n, backup := startNode(t, rig.Sources), filepath.Join(t.TempDir(), "backup.zip")
	deliver(t, n, paid("ch_1"), paidBy("ana", "ana@example.com"), paid("ch_3"))
	run(t, n, 0, "backup", backup)
	run(t, n, 0, "erase", "--containing", "ana@example.com", "--yes")
	want := books(t, n)
	n.Kill()
	archiveFile := strings.Replace(eventsFile, "paystate_events", "paystate_archive", 1)
	editFile(t, filepath.Join(n.DataDir(), archiveFile), flipAfter(6, "archive.pack", "Paystate-Format"))

	said := run(t, n, 0, "mend", "--from", backup)
	assert.NoError(t, errors.Join(n.Start(t.Context()), n.Settle(t.Context())))
	eventually(t, "the erasure is done", func() bool { return list[archive.Erasure](t, n, "/v1/erasures")[0].Done })
	assert.Equal(t, "gone", goneBodies(t, n), "2")
	expectText(t, said, "put back from the backup: 1", "had been erased: 1")
	assert.Equal(t, "whole copies", filesHolding(t, filepath.Join(n.DataDir(), archiveFile), "archive.mended"), nil)
	expectBooksSurvive(t, n, want)
}
