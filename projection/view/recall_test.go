package view

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/internal/journal"
)

// history is a view with one event for each of its charges.
type history struct {
	t       *testing.T
	dir     string
	view    *Memory
	random  *rand.Rand
	events  []EventKey
	objects []domain.Key
}

func newHistory(t *testing.T) *history {
	h := &history{t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(1, 2))}
	h.open()
	t.Cleanup(func() { assert.NoError(t, h.view.Close()) })
	assert.NoError(t, h.view.Finish(t.Context()))
	return h
}

func (h *history) open() {
	h.view = assert.Must(Open(h.dir, slog.New(slog.DiscardHandler))).Memory()
}

func (h *history) add(charges int) error {
	c := &journal.Commit{Format: journal.Format, Head: h.view.Head()}
	for range charges {
		e := input.Event{Source: "shop", ID: fmt.Sprint("ev_", h.random.Uint64()), StoredAt: time.Unix(1, 0)}
		result := fold.Objects{}.Apply(e, input.Reading{
			Kind: domain.Charge, ObjectID: fmt.Sprint("ch_", h.random.Uint64()), Snapshots: []input.Snapshot{{Status: domain.Pending}},
		})
		c.Head.Objects, c.Head.Event.Seq = c.Head.Objects+1, c.Head.Event.Seq+1
		c.Events = append(c.Events, journal.Event{Seq: c.Head.Event.Seq, Source: e.Source, ID: e.ID, Outcome: input.Applied, Object: c.Head.Objects})
		c.Objects = append(c.Objects, journal.Object{Number: c.Head.Objects, State: result.State, Encoded: assert.Must(result.State.Encode(nil))})
		h.events, h.objects = append(h.events, EventKey{e.Source, e.ID}), append(h.objects, result.Key)
	}
	return h.view.Apply(slices.Values([]*journal.Commit{c}))
}

func TestEveryStoredIDIsRecalledWhileTheFilterFillsAndAfter(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	assert.NoError(t, h.add(tuning.Projection.FilterReads+10))
	assert.NoError(t, h.view.Close())
	h.open()
	for range 6 {
		assert.NoError(t, h.add(20))
		seen, states, err := h.view.Recall(h.events, h.objects)
		assert.NoError(t, err)
		assert.Equal(t, "events and objects recalled", []int{len(seen), len(states)}, []int{len(h.events), len(h.objects)})
	}
	assert.Equal(t, "a new id is looked up", h.view.file.ids.mayHold("ev_new"), false)
}

func TestARowThatTheJournalDidNotGiveStopsTheNumbering(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	assert.NoError(t, h.add(1))
	assert.NoError(t, h.view.file.writer.exec("UPDATE events SET seq = 50"))
	assert.Equal(t, "the view is damaged", errors.Is(h.add(3), ErrDamaged), true)
	assert.Equal(t, "the view's last event", h.view.Head().Event.Seq, 1)
}

func TestAQuietViewKeepsItsLogShort(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	for range 200 {
		assert.NoError(t, h.add(tuning.Busy/2))
	}
	log := assert.Must(os.Stat(h.view.file.path + "-wal"))
	if log.Size() > 2*shortLog*4096 {
		t.Errorf("the write-ahead log has %d bytes", log.Size())
	}
}

func TestAFullDiskAtAnyPointLeavesWholeCommits(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	db := h.view.file.writer.db
	failures := 0
	for room := 1; h.view.Head().Objects == 0; room++ {
		var pages, events, objects int64
		assert.NoError(t, db.QueryRow("PRAGMA page_count").Scan(&pages))
		assert.Must(db.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages+int64(room))))
		if h.add(300) != nil {
			failures++
		}
		head, _, err := readHead(t.Context(), db, "head")
		assert.NoError(t, errors.Join(err, db.QueryRow("SELECT (SELECT count(*) FROM events), count(*) FROM objects").Scan(&events, &objects)))
		assert.Equal(t, "the stored head's objects, and the rows of events and objects",
			[]int64{head.Objects, events, objects}, slices.Repeat([]int64{h.view.Head().Objects}, 3))
	}
	assert.Equal(t, "the disk was full at many points", failures > 10, true)
}
