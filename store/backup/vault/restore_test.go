package vault

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

func TestARestoreGivesEveryEventWithItsTimeAndNoErasedBody(t *testing.T) {
	inEachPlace(t, func(t *testing.T, at Location) {
		s := newSite(t, at)
		s.deliver(3)
		_, events, _ := restore(t, s.vault, Choice{})
		assert.Equal(t, "the events, from segments alone", events, eventsOf(t, s.Store))

		s.takeFull(2)
		s.deliver(2)
		noon := time.Now()
		s.deliver(1)
		started, err := s.SourceStart(t.Context(), "later")
		assert.NoError(t, err)
		s.deliver(1)
		for _, seq := range []uint64{2, 4, 7} { // in the full backup, before noon, and after it
			s.erase(seq)
		}
		s.append(1)
		s.stop()
		want := eventsOf(t, s.Store)

		restored, events, _ := restore(t, s.vault, Choice{})
		assert.Equal(t, "the events", events, want)
		before, _ := backup.HistoryOf(t.Context(), s.Conn())
		after, err := backup.HistoryOf(t.Context(), restored.Conn())
		if err != nil || after.Store != before.Store || !after.Restored() {
			t.Fatalf("the store %s was restored as %s (%v)", before, after, err)
		}

		runSite(t, restored, at).deliver(1)

		restored, events, notes := restore(t, s.vault, Choice{Until: noon})
		assert.Equal(t, "the events until noon", events, want[:5])
		assert.Equal(t, "the later branch is named", strings.Contains(notes, "ERASED BODIES MAY BE BACK"), true)
		start, err := restored.Conn().SourceStart(t.Context(), "later", time.Time{})
		assert.NoError(t, err)
		assert.Equal(t, "the start of a source that was added after noon", start, started)
		erasures, err := archive.Of(restored.Conn()).Erasures(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, "what the last erasure would take from the new event 7", erasures[2].Events, "")
	})
}

func TestAMissingCutOrDamagedSegmentIsNamed(t *testing.T) {
	t.Parallel()
	at := folderAt(t)
	s := newSite(t, at)
	s.deliver(1)
	s.takeFull(2)
	s.deliver(1)
	s.deliver(1)
	s.deliver(1)
	s.erase(1)
	s.stop()
	want := eventsOf(t, s.Store)
	third, err := filepath.Glob(filepath.Join(at.Dir, "*", "000000000003.*-2.*.seg"))
	assert.NoError(t, err)
	whole, err := os.ReadFile(third[0])
	assert.NoError(t, err)

	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for _, content := range [][]byte{whole[:len(whole)-1], flipped, nil} {
		assert.NoError(t, os.WriteFile(third[0], content, 0o600))
		refused(t, assembleError(t, s.vault, Choice{}), third[0], "cut short or damaged", "first 2 of the 4")
	}
	assert.NoError(t, os.Remove(third[0]))
	refused(t, assembleError(t, s.vault, Choice{}), "comes after event 2", "is missing")
	_, events, notes := restore(t, s.vault, Choice{AllowDamage: true})
	assert.Equal(t, "the events before the gap, with the erasure after it", events, want[:2])
	assert.Equal(t, "the loss is told", strings.Contains(notes, "Only the first 2 of the 4 events"), true)
	_, events, _ = restore(t, s.vault, Choice{Until: want[1].StoredAt})
	assert.Equal(t, "the events until a time before the gap", events, want[:2])
}

func TestADamagedFullBackupIsPassedOverForTheOneBefore(t *testing.T) {
	t.Parallel()
	s := newSite(t, folderAt(t))
	s.deliver(1)
	s.takeFull(2)
	s.deliver(1)
	newest := s.takeFull(2)
	s.deliver(1)
	assert.NoError(t, os.Truncate(newest.Address, 100))
	_, events, notes := restore(t, s.vault, Choice{})
	assert.Equal(t, "the events", events, eventsOf(t, s.Store))
	assert.Equal(t, "the file is named", strings.Contains(notes, newest.Address+" is cut short"), true)
}

func TestAnIdleStoreAsksNothingAndAnAbsentBucketLosesNothing(t *testing.T) {
	t.Parallel()
	server := startS3(t)
	s := newSite(t, server.Location)
	s.deliver(1)
	before := server.requests.Load()
	time.Sleep(10 * tuning.Store.CopyEvery)
	assert.Equal(t, "requests while idle", server.requests.Load(), before)

	server.down.Store(true)
	for id := range strings.FieldsSeq("a b c d e f g h i j k l m n o p q r s t") { // more than the copier keeps in memory
		_, err := s.Append(t.Context(), input.Event{Source: "shop", ID: id, Origin: input.FromWebhook, Body: make([]byte, limits.Body)})
		assert.NoError(t, err)
	}
	until(t, "the failure shows", func() bool { return s.progress().Error != "" })
	server.down.Store(false)
	s.deliver(1)
	_, events, _ := restore(t, s.vault, Choice{})
	assert.Equal(t, "events", len(events), 22)
}

func TestAnEmptyNodeRaisesTheAlarmAndPrunesNothingOfTheLostStore(t *testing.T) {
	inEachPlace(t, func(t *testing.T, at Location) {
		lost := newSite(t, at)
		lost.deliver(1)
		lost.takeFull(1)
		lost.deliver(1)
		lost.stop()
		want := eventsOf(t, lost.Store)

		empty := newSite(t, at)
		empty.takeFull(1)
		until(t, "the alarm is raised", func() bool { rivals := empty.progress().Rivals; return len(rivals) == 1 && rivals[0].Older })
		_, events, _ := restore(t, lost.vault, Choice{})
		assert.Equal(t, "the events, while the new store has none", events, want)
		empty.deliver(5)
		empty.takeFull(1)
		id := empty.progress().Rivals[0].Store
		empty.stop()
		refused(t, assembleError(t, lost.vault, Choice{}), "several stores", "--store "+id+" (events: 2")

		store, events, notes := restore(t, lost.vault, Choice{Store: strings.ToUpper(id[:26])})
		assert.Equal(t, "what is left out is named", strings.Contains(notes, "(events: 5,"), true)
		assert.Equal(t, "the events", events, want)
		restored := runSite(t, store, at)
		restored.deliver(1)
		assert.Equal(t, "rivals once a person has chosen", restored.progress().Rivals, nil)
		current := restored.takeFull(1)
		_, events, _ = restore(t, lost.vault, Choice{})
		assert.Equal(t, "the events after a second loss", events, eventsOf(t, store))
		histories, err := lost.vault.Histories(t.Context())
		assert.NoError(t, err)
		if len(histories) != 2 || histories[0].Backups[0] != current || histories[1].Events != 5 {
			t.Fatalf("the vault has %v, and should have the restored store and the other one", histories)
		}
	})
}

func TestAStoreThatWasSetBackLeavesItsLaterCopiesWhole(t *testing.T) {
	t.Parallel()
	at, dir, snapshot := folderAt(t), t.TempDir(), t.TempDir()
	s := runSite(t, openStore(t, dir), at)
	s.deliver(2)
	assert.NoError(t, os.CopyFS(snapshot, os.DirFS(dir)))
	s.deliver(2)
	s.stop()

	older := openStore(t, snapshot)
	assert.NoError(t, older.Prepare(t.Context()))
	(&site{T: t, Store: older}).append(3) // its own events 3 and 4
	setBack := runSite(t, older, at)
	until(t, "the alarm is raised", func() bool { rivals := setBack.progress().Rivals; return len(rivals) == 1 && rivals[0].Older })
	_, events, _ := restore(t, s.vault, Choice{Store: setBack.progress().Rivals[0].Store})
	assert.Equal(t, "the events that it lost", events, eventsOf(t, s.Store))
}

func FuzzASegmentIsWholeOrRefused(f *testing.F) {
	whole := &backup.Segment{To: backup.Mark{Events: 1}}
	whole.Events = append(whole.Events, streams.Message{Position: record.Position{Seq: 1, Time: 5}, Subject: "pay.events.shop", Data: []byte("a body")})
	encoded, err := whole.Encode()
	assert.NoError(f, err)
	for at := range len(encoded) {
		f.Add(uint16(8*at+at%8), uint16(len(encoded)))
	}
	f.Fuzz(func(t *testing.T, bit, length uint16) {
		file := bytes.Clone(encoded)
		file[int(bit/8)%len(file)] ^= 1 << (bit % 8)
		if got, err := backup.DecodeSegment(bytes.NewReader(file[:min(int(length), len(file))])); err == nil {
			assert.Equal(t, "a segment that was accepted", got, whole)
		}
	})
}
