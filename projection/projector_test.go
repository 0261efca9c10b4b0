package projection_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

// faulty is the real store, with a hook around each commit and a way to break reads.
type faulty struct {
	projection.Streams
	commit      func(n int64, send func() error) error
	commits     atomic.Int64
	breakReadAt atomic.Uint64
}

var errInjected = errors.New("injected")

func (f *faulty) Commit(ctx context.Context, after record.Position, c record.Commit) (at record.Position, err error) {
	send := func() (err error) {
		at, err = f.Streams.Commit(context.WithoutCancel(ctx), after, c)
		return err
	}
	if f.commit == nil {
		err = send()
	} else {
		err = f.commit(f.commits.Add(1), send)
	}
	return at, err
}

func (f *faulty) ReadEvents(ctx context.Context, after record.Position, through uint64, each func(input.Event, record.Position) error) error {
	return f.Streams.ReadEvents(ctx, after, through, func(e input.Event, at record.Position) error {
		if f.breakReadAt.CompareAndSwap(e.Seq, 0) {
			return errInjected
		}
		return each(e, at)
	})
}

func TestAFailureAtAnyStepBooksOnce(t *testing.T) {
	t.Parallel()
	const charges = 80 // several commits
	for name, inject := range map[string]func(f *faulty){
		"reading the events breaks off": func(f *faulty) { f.breakReadAt.Store(charges / 2) },
		"a commit is lost on its way": func(f *faulty) {
			f.commit = func(n int64, send func() error) error {
				if n%2 == 1 {
					return errInjected
				}
				return send()
			}
		},
		"a commit lands and its answer is lost": func(f *faulty) {
			f.commit = func(_ int64, send func() error) error { return errors.Join(send(), errInjected) }
		},
		"a commit that was given up on lands late": func(f *faulty) {
			var late func() error
			f.commit = func(n int64, send func() error) error {
				switch n {
				case 1:
					late = send
					return errInjected
				case 2:
					_ = late() // it wins the race, so the one below is refused
				}
				return send()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &faulty{Streams: openStore(t)}
			inject(f)
			appendAll(t, f, payments("ch_", charges)...)
			expectPaidOnce(t, start(t, "", projection.Options{Streams: f}), charges)
		})
	}
}

func TestACommitThatTheViewMissedIsAppliedAndNotFoldedAgain(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	r := start(t, "", projection.Options{Streams: s})
	appendAll(t, s, payment("first"))
	r.settle(t)
	r.edit(t, "CREATE TRIGGER broken BEFORE UPDATE ON head BEGIN SELECT raise(ABORT, 'injected'); END")
	appendAll(t, s, payment("second"))
	eventually(t, "projection halts", func() bool { return errors.Is(r.Status().Halted, view.ErrDamaged) })
	assert.Equal(t, "objects in the view, whose transaction failed", r.view.Head().Objects, 1)
	assert.Equal(t, "fulfilments in the journal", journalFacts(t, s)[domain.ChargeFulfill], 2)
	r.stop()

	r.edit(t, "DROP TRIGGER broken")
	expectPaidOnce(t, start(t, r.dir, projection.Options{Streams: s}), 2)
}

func TestProjectorsThatAllBelieveTheyLeadBookOnce(t *testing.T) {
	t.Parallel()
	// On an embedded store each takes over at once, so they race for every commit.
	s := openStore(t)
	var refused atomic.Int64
	var racers []running
	for range 3 {
		racers = append(racers, start(t, "", projection.Options{Streams: &faulty{Streams: s, commit: func(_ int64, send func() error) error {
			err := send()
			if errors.Is(err, store.ErrFenced) {
				refused.Add(1)
			}
			return err
		}}}))
	}
	charges := 0
	eventually(t, "ten commits are refused", func() bool {
		appendAll(t, s, payments(fmt.Sprint("ch_", charges, "_"), 5)...)
		charges += 5
		time.Sleep(30 * time.Millisecond)
		return refused.Load() >= 10
	})
	for _, r := range racers {
		expectPaidOnce(t, r, charges)
	}
}

func TestARepeatIsFoundLongAfterTheWindowAndARestart(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	r := start(t, "", projection.Options{Streams: s})
	appendAll(t, s, payment("ch"))
	r.settle(t)
	r.stop()
	assert.NoError(t, os.RemoveAll(r.dir))

	r = start(t, r.dir, projection.Options{Streams: s})
	altered := report{Charge: "ch", Status: domain.Refunded, Amount: "10", Refunded: "10"}.event("shop", "paid_ch")
	eventually(t, "the copy is stored", func() bool {
		repeat, err := s.Append(t.Context(), altered)
		return err == nil && !repeat
	})
	expectPaidOnce(t, r, 1)
	second, err := r.view.Event(t.Context(), 2)
	assert.NoError(t, err)
	assert.Equal(t, "the copy's outcome", second.Outcome, input.Duplicate)
}

func TestAViewOfAnotherJournalIsRebuilt(t *testing.T) {
	t.Parallel()
	first, second := openStore(t), openStore(t)
	appendAll(t, first, payments("a", 3)...)
	appendAll(t, second, payments("b", 9)...)
	r := start(t, "", projection.Options{Streams: first})
	r.settle(t)
	r.stop()
	other := start(t, "", projection.Options{Streams: second})
	other.settle(t)
	other.stop()

	expectPaidOnce(t, start(t, r.dir, projection.Options{Streams: second}), 9)
}

func TestAnEventFromANewerNodeIsLeftToIt(t *testing.T) {
	t.Parallel()
	s, newer := openStore(t), payment("newer")
	newer.Settings.Provider = "future"
	for _, e := range []input.Event{payment("before"), newer, payment("after")} {
		appendAll(t, s, e)
	}
	old := start(t, "", projection.Options{Streams: s})
	eventually(t, "the old node halts", func() bool { return errors.Is(old.Status().Halted, record.ErrNewerFormat) })
	assert.Equal(t, "the last event folded", old.view.Head().Event.Seq, 1)

	expectPaidOnce(t, start(t, "", projection.Options{Streams: s, Knows: func(string) bool { return true }}), 3)
	eventually(t, "the old node follows", func() bool { return old.view.Head().Event.Seq == 3 && old.Status().Halted == nil })
}

func TestNoPayloadStopsProjection(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	r := start(t, "", projection.Options{Streams: s, Read: func(e input.Event) (input.Reading, error) {
		switch e.ID {
		case "paid_panic":
			panic("a fault in the adapter")
		case "paid_wordy":
			return input.Reading{Type: strings.Repeat("\xff", 1<<20)}, errors.New(strings.Repeat("\x00", 1<<20))
		}
		return readReport(e)
	}})
	longest := strings.Repeat("\x01", domain.MaxText-8)
	events := []input.Event{payment("panic"), payment("wordy"), payment(strings.Repeat("x", domain.MaxText-len("paid_")))}
	for i := range 400 { // each of these is six times its length in JSON, so their commits are cut by bytes
		events = append(events, report{Charge: fmt.Sprint(longest, i), Status: domain.Paid, Amount: "10", Order: fmt.Sprint(longest, i)}.event("shop", fmt.Sprint(longest, i)))
	}
	appendAll(t, s, events...)
	assert.Equal(t, "sales", r.sales(t), "4010")
	assert.Equal(t, "orders shipped", journalFacts(t, s)[domain.OrderFulfill], 400)
	assert.Equal(t, "differences", r.differences(t), nil)
	unreadable, err := r.view.Events(t.Context(), view.EventFilter{Outcome: input.Unreadable}, view.Window{Limit: 10})
	assert.NoError(t, err)
	assert.Equal(t, "unreadable events", len(unreadable.Items), 2)
}
