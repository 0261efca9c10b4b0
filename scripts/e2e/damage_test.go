package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	eventsFile  = "nats/jetstream/paystate/streams/paystate_events/msgs/1.blk"
	journalFile = "nats/jetstream/paystate/streams/paystate_journal/msgs/1.blk"
	viewFile    = "view/view.db"
)

func editFile(t *testing.T, path string, edit func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(path, edit(content), 0o600))
}

// flipAfter changes bits of the byte that follows the marks. A mask of 6 turns an amount of 10 into 70.
func flipAfter(mask byte, marks ...string) func([]byte) []byte {
	return func(content []byte) []byte {
		at := 0
		for _, mark := range marks {
			at += bytes.Index(content[at:], []byte(mark)) + len(mark)
		}
		content[at] ^= mask
		return content
	}
}

func cutAt(mark string) func([]byte) []byte {
	return func(content []byte) []byte { return content[:bytes.LastIndex(content, []byte(mark))] }
}

// soundBooks gives a way to start nodes on damaged copies of nine payments of 10 BRL.
func soundBooks(t *testing.T) func(t *testing.T, file string, damage func([]byte) []byte, keepView bool) *rig.Node {
	sound := startNode(t, rig.Sources)
	for i := range 9 {
		deliver(t, sound, paid(fmt.Sprint("ch_", i)))
	}
	assert.NoError(t, sound.Stop())
	return func(t *testing.T, file string, damage func([]byte) []byte, keepView bool) *rig.Node {
		n := newNode(t, rig.Sources)
		assert.NoError(t, os.CopyFS(n.DataDir(), os.DirFS(sound.DataDir())))
		editFile(t, filepath.Join(n.DataDir(), file), damage)
		if !keepView {
			assert.NoError(t, os.RemoveAll(filepath.Join(n.DataDir(), "view")))
		}
		assert.NoError(t, n.Start(t.Context()))
		return n
	}
}

func halted(t *testing.T, n *rig.Node) (cause string) {
	t.Helper()
	eventually(t, "projection has stopped", func() bool {
		cause = get[rig.Status](t, n, "/v1/status").Projection.Halted
		return cause != ""
	})
	return cause
}

func TestADamagedStreamGivesAnErrorAndNoWrongBooks(t *testing.T) {
	t.Parallel()
	startDamaged := soundBooks(t)
	flipEvent, flipEntry, cut := flipAfter(6, "evt_ch_4", `"amount":`), flipAfter(6, "ch_4", `"entry"`, `"amount":"`), cutAt("evt_ch_7")
	for name, c := range map[string]struct {
		file     string
		damage   func([]byte) []byte
		keepView bool
	}{
		"two bits of EVENTS":                {eventsFile, flipEvent, false},
		"the tail of EVENTS":                {eventsFile, cut, true},
		"two bits of JOURNAL":               {journalFile, flipEntry, true},
		"two bits of JOURNAL, and the view": {journalFile, flipEntry, false},
		"the tail of JOURNAL":               {journalFile, cut, true},
		"the tail of JOURNAL, and the view": {journalFile, cut, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startDamaged(t, c.file, c.damage, c.keepView)
			eventually(t, "the view is built or given up", func() bool {
				status := get[rig.Status](t, n, "/v1/status")
				return status.Pending != nil && *status.Pending == 0 || status.Projection.Halted != ""
			})
			expectText(t, run(t, n, 1, "verify"), "the stream is damaged", strings.Split(c.file, "/")[4])
			if status, _, _ := n.Call(t.Context(), http.MethodGet, "/v1/balances", nil); status == http.StatusServiceUnavailable {
				expectText(t, halted(t, n), "the stream is damaged")
			} else {
				assert.Equal(t, "sales", balances(t, n)["krokopay sales BRL"], "-90")
			}
			deliverSomehow(t, n, "ch_new")
			if c.file == eventsFile {
				return
			}
			// The runbook's remedy: a journal can be folded anew from whole events.
			assert.NoError(t, n.Stop())
			expectText(t, run(t, n, 1, "mend"), "Add --refold")
			expectText(t, run(t, n, 0, "mend", "--refold"), "folds it anew")
			assert.NoError(t, n.Start(t.Context()))
			assert.NoError(t, n.Settle(t.Context()))
			expectText(t, run(t, n, 0, "verify"), "agree: 10 events")
			assert.Equal(t, "sales from a new journal", balances(t, n)["krokopay sales BRL"], "-100")
		})
	}
}

func TestAFlippedBitIsCorrected(t *testing.T) {
	t.Parallel()
	startDamaged := soundBooks(t)
	for _, file := range []string{eventsFile, journalFile} {
		n := startDamaged(t, file, flipAfter(2, "ch_4", `"amount":`), false)
		expectStatus(t, n, true, "1 flipped bit was corrected")
		deliver(t, n, paid("ch_new"))
		n.Kill()
		editFile(t, filepath.Join(n.DataDir(), file), flipAfter(64, "ch_2"))
		assert.NoError(t, n.Start(t.Context()))
		assert.NoError(t, n.Settle(t.Context()))
		expectText(t, run(t, n, 0, "verify"), "agree: 10 events")
		assert.Equal(t, "sales", balances(t, n)["krokopay sales BRL"], "-100")
	}
}

func TestADamagedViewIsRebuiltOrRefused(t *testing.T) {
	t.Parallel()
	startDamaged := soundBooks(t)
	refund := rig.KrokoCharge("ch_4", 2, "refunded", 1000, 1000)
	right := map[string]string{"krokopay provider BRL": "80", "krokopay refunds BRL": "10", "krokopay sales BRL": "-90"}
	for name, damage := range map[string]func([]byte) []byte{
		"its header": flipAfter(2, "SQLite"),
		"its tail":   func(content []byte) []byte { return content[:len(content)/2] },
	} {
		n := startDamaged(t, viewFile, damage, true)
		deliver(t, n, refund)
		assert.Equal(t, "balances after damage to "+name, balances(t, n), right)
		expectText(t, n.Log(), "is rebuilt from the journal")
	}

	// SQLite cannot see this one, and the refund would be booked in another currency.
	n := startDamaged(t, viewFile, func(content []byte) []byte { return bytes.ReplaceAll(content, []byte("BRL"), []byte("BRM")) }, true)
	status, _ := n.Post(t.Context(), "krokopay", refund)
	assert.Equal(t, "the answer to a delivery", status, http.StatusOK)
	expectText(t, halted(t, n), "checksum")
	run(t, n, 0, "replay")
	assert.NoError(t, n.Settle(t.Context()))
	assert.Equal(t, "balances after replay", balances(t, n), right)
	expectText(t, run(t, n, 0, "verify"), "agree")
}

func TestAJournalThatOutlivedLostEventsIsNotGivenUpUnasked(t *testing.T) {
	t.Parallel()
	n := soundBooks(t)(t, eventsFile, flipAfter(6, "evt_ch_4", `"amount":`), true)
	assert.NoError(t, n.Stop())
	editFile(t, filepath.Join(n.DataDir(), journalFile), flipAfter(6, "ch_4", `"entry"`, `"amount":"`))
	expectText(t, run(t, n, 1, "mend", "--refold", "--accept-loss"), "recorded as lost", "so it is kept")
	expectText(t, run(t, n, 1, "mend", "--refold"), "what the lost events booked")
	expectText(t, run(t, n, 0, "mend", "--refold", "--accept-loss"), "folds it anew")
}
