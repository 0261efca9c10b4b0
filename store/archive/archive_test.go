package archive_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

func TestMain(m *testing.M) {
	tuning.Store = tuning.TinyStore
	m.Run()
}

// log is a store, and the events that reading it should give.
type log struct {
	*testing.T
	dir     string
	store   *store.Store
	archive *archive.Archive
	want    []streams.Message
}

func (l *log) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *log) open() {
	var err error
	l.store, err = store.Open(store.Options{
		Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: l.dir, Log: slog.New(slog.DiscardHandler),
	})
	l.must(err)
	l.Cleanup(l.store.Close)
	l.must(l.store.Prepare(l.Context()))
	l.archive = archive.Of(l.store.Conn())
}

func newLog(t *testing.T, events int) *log {
	t.Parallel()
	l := &log{T: t, dir: t.TempDir()}
	l.open()
	for range events {
		l.append()
	}
	return l
}

func (l *log) append() {
	seq := len(l.want) + 1
	e := input.Event{Source: "shop", ID: fmt.Sprint("evt \xff", seq), Origin: input.FromWebhook, Body: fmt.Appendf(nil, "body of %d.", seq)}
	_, err := l.store.Append(l.Context(), e)
	l.must(err)
	m, err := l.archive.Fetch(l.Context(), uint64(seq))
	l.must(err)
	l.want = append(l.want, m)
}

// move takes the bodies of those events that still have one.
func (l *log) move(seqs ...int) {
	var moves []archive.Move
	for _, seq := range seqs {
		if m := &l.want[seq-1]; m.Archived == nil {
			stays := &input.Archived{Reading: input.Reading{Type: fmt.Sprint("type ", seq)}}
			moves = append(moves, archive.Move{Message: *m, Stays: stays, Overwrite: true})
			m.Data, m.Archived = nil, stays
		}
	}
	l.must(l.archive.Move(l.Context(), moves))
}

// check reads through the store, whose index is another than that of the writer.
func (l *log) check(after int) {
	l.Helper()
	extent, err := l.store.Extent(l.Context())
	l.must(errors.Join(err, extent.Damage))
	var from record.Position
	if after > 0 {
		_, from, err = l.store.Event(l.Context(), uint64(after))
		l.must(err)
	}
	l.must(l.store.ReadEvents(l.Context(), from, extent.Events, func(got input.Event, at record.Position) error {
		want, err := streams.DecodeEvent(l.want[after])
		if diff := cmp.Diff(want, got); diff != "" || at != l.want[after].Position {
			l.Fatalf("event %d at %v (-want +got):\n%s", after+1, at, diff)
		}
		after++
		return err
	}))
	if after != len(l.want) {
		l.Fatalf("read %d of %d events", after, len(l.want))
	}
}

func (l *log) onDisk(text string) (found bool) {
	l.must(filepath.WalkDir(l.dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a directory, or a file that has just gone, holds nothing
		found = found || bytes.Contains(content, []byte(text))
		return nil
	}))
	return found
}

func (l *log) lose(seqs ...uint64) {
	handles, err := l.store.Conn().Handles()
	l.must(err)
	for _, seq := range seqs {
		l.must(handles.Events.SecureDeleteMsg(l.Context(), seq))
	}
}

func TestTheTwoStreamsReadAsOneWhicheverEventsHaveMoved(t *testing.T) {
	l, random := newLog(t, 1), rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		for range random.IntN(4) {
			l.append()
		}
		var seqs []int
		for seq := range len(l.want) {
			if random.IntN(6) == 0 || round%13 == 12 {
				seqs = append(seqs, seq+1)
			}
		}
		l.move(seqs...)
		if round%10 == 2 {
			l.store.Close()
			l.open()
		}
		l.check(random.IntN(len(l.want)))
		var got, want []uint64
		l.must(l.archive.ReadBodies(t.Context(), uint64(len(l.want)), func(m streams.Message) error {
			got = append(got, m.Seq)
			return nil
		}))
		for _, m := range l.want {
			if m.Archived == nil {
				want = append(want, m.Seq)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("round %d: the events with bodies are %v, not %v", round, want, got)
		}
	}
	l.check(0)
	for _, m := range l.want {
		if l.onDisk(fmt.Sprintf("body of %d.", m.Seq)) != (m.Archived == nil) {
			t.Errorf("the disk is wrong about the body of event %d, archived as %v", m.Seq, m.Archived)
		}
	}
}

func TestAGapThatTheArchiveDoesNotAccountForIsDamageUntilItIsMended(t *testing.T) {
	l, ctx := newLog(t, 8), t.Context()
	l.move(1, 4)
	l.lose(3, 5, 8)
	extent, err := l.store.Extent(ctx)
	l.must(err)
	readErr := l.store.ReadEvents(ctx, record.Position{}, 8, func(input.Event, record.Position) error { return nil })
	holes, err := l.archive.Holes(ctx)
	l.must(err)
	if !errors.Is(extent.Damage, record.ErrHole) || !errors.Is(readErr, record.ErrHole) || !slices.Equal(holes, []uint64{3, 5, 8}) {
		t.Fatalf("the extent says %v, a read %v, and the holes are %v", extent.Damage, readErr, holes)
	}

	l.must(errors.Join(l.archive.Salvage(ctx, l.want[2]), l.archive.Salvage(ctx, l.want[7])))
	l.must(l.archive.RecordLoss(ctx, record.Position{Seq: 5}, ""))
	lost, _, err := l.store.Event(ctx, 5)
	l.must(err)
	if lost.Archived == nil || lost.Archived.Unreadable != archive.Lost {
		t.Fatalf("the lost event reads %+v", lost)
	}
	l.must(l.archive.Salvage(ctx, l.want[4]))
	l.check(0)

	whole := l.want[2]
	l.move(3)
	l.must(l.archive.Salvage(ctx, whole))
	l.check(0)
	info, err := l.store.Conn().Info(ctx, "test_archive")
	l.must(err)
	if info.State.NumDeleted != 1 {
		t.Fatalf("the whole copy of an erased event stays in the archive: %+v", info.State)
	}
}

func TestLargeBodiesThatStayAreSpreadOverPacks(t *testing.T) {
	l, random := newLog(t, 0), rand.NewChaCha8([32]byte{})
	var moves []archive.Move
	for i := range uint64(3) {
		body := make([]byte, limits.Body)
		_, _ = random.Read(body)
		_, err := l.store.Append(t.Context(), input.Event{Source: "shop", ID: fmt.Sprint(i), Origin: input.FromOperator, Body: body})
		l.must(err)
		m, err := l.archive.Fetch(t.Context(), i+1)
		l.must(err)
		l.want, moves = append(l.want, m), append(moves, archive.Move{Message: m})
	}
	l.must(l.archive.Move(t.Context(), moves))
	l.check(0)
}

func FuzzRangesComeBackAsTheyWereWritten(f *testing.F) {
	f.Add("1-40,45")
	f.Add("3-2,,-")
	f.Fuzz(func(t *testing.T, text string) {
		ranges, _ := archive.ParseRanges(text)
		again, err := archive.ParseRanges(ranges.String())
		if err != nil || !slices.Equal(ranges, again) {
			t.Fatalf("%v became %v, %v", ranges, again, err)
		}
	})
}
