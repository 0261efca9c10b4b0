package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestAfterAnOlderBackupRedeliveriesBookOnce(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	file := filepath.Join(n.Dir, "backup.zip")
	deliver(t, n, paid("before"))
	expectText(t, run(t, n, 0, "backup", file), "1 event,")
	expectText(t, run(t, n, 1, "backup", file), "not overwritten")
	later := [][]byte{paid("after"), rig.KrokoCharge("before", 2, "partially_refunded", 1000, 300)}
	deliver(t, n, later...)
	want, ids := balances(t, n), factIDs(t, n)

	expectText(t, run(t, n, 1, "restore", file), "in use by another paystate process")
	assert.NoError(t, n.Stop())
	expectText(t, run(t, n, 1, "restore", file), "overwrites nothing")
	// The view stays, and is now ahead of the streams.
	assert.NoError(t, os.RemoveAll(filepath.Join(n.DataDir(), "nats")))
	whole, err := os.ReadFile(file)
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(file+".cut", whole[:len(whole)-10], 0o600))
	expectText(t, run(t, n, 1, "restore", file+".cut"), "cut short")
	run(t, n, 0, "restore", file)

	assert.NoError(t, n.Start(t.Context()))
	assert.NoError(t, n.Settle(t.Context()))
	assert.Equal(t, "the books of the backup", balances(t, n), map[string]string{"krokopay provider BRL": "10", "krokopay sales BRL": "-10"})
	deliver(t, n, append(later, paid("before"))...)
	assert.Equal(t, "the books", balances(t, n), want)
	assert.Equal(t, "the ids of shipments and entries, on which receivers deduplicate", factIDs(t, n), ids)
	run(t, n, 0, "verify")
}

func factIDs(t *testing.T, n *rig.Node) (ids []string) {
	t.Helper()
	for _, f := range list[domain.Fact](t, n, "/v1/facts") {
		if f.Entry != nil || strings.HasSuffix(string(f.Type), ".fulfill") {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func TestAJournalAheadOfItsEventsStopsUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	deliver(t, n, paid("kept"))
	assert.NoError(t, n.Stop())
	found, err := filepath.Glob(filepath.Join(n.DataDir(), "nats", "jetstream", "*", "streams", "paystate_events"))
	assert.NoError(t, err)
	events, older := found[0], filepath.Join(n.Dir, "older")
	assert.NoError(t, os.CopyFS(older, os.DirFS(events)))
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, paid("lost_1"), paid("lost_2"))
	assert.NoError(t, n.Stop())
	assert.NoError(t, os.RemoveAll(events))
	assert.NoError(t, os.Rename(older, events))

	assert.NoError(t, n.Start(t.Context()))
	// These take the sequences of the lost ones, so a count alone would skip them.
	for _, id := range []string{"new_1", "lost_2", "new_2"} {
		_, err := n.Post(t.Context(), "krokopay", paid(id))
		assert.NoError(t, err)
	}
	eventually(t, "projection stops", func() bool {
		return strings.Contains(get[rig.Status](t, n, "/v1/status").Projection.Halted, "ahead of its events")
	})
	expectText(t, run(t, n, 1, "status"), "UNWELL", "replay --repair")
	expectText(t, run(t, n, 1, "verify"), "ahead of its events")

	expectText(t, run(t, n, 1, "replay", "--repair"), "lost events 2 to 3", `"lost_1" is left as booked`)
	expectBookedOnce(t, n, []string{"kept", "lost_1", "lost_2", "new_1", "new_2"})
	deliver(t, n, paid("lost_1"))
	expectBookedOnce(t, n, []string{"kept", "lost_1", "lost_2", "new_1", "new_2"})
	run(t, n, 0, "verify")
}
