package vault

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store/backup"
)

func section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

func day(n int) time.Time { return time.Date(2026, time.March, n, 0, 0, 0, 0, time.UTC) }

func idOn(n int) string { return strings.ToLower(ulid.MustNew(ulid.Timestamp(day(n)), nil).String()) }

// take stores a backup, prunes to two, and gives the days of all that are left.
func take(t *testing.T, v *Vault, h backup.HistoryID, at time.Time, events uint64) string {
	t.Helper()
	stored, err := v.Put(t.Context(), backup.Summary{TakenAt: at, History: h, Mark: backup.Mark{Events: events}}, section([]byte("zip")))
	assert.NoError(t, err)
	assert.NoError(t, v.Prune(t.Context(), 2, stored))
	var days []int
	assert.NoError(t, v.place.list(t.Context(), v.prefix(), "", func(name string, _ int64) error {
		if b, ours := v.parseBackup(name, 0); ours {
			days = append(days, b.TakenAt.Day())
		}
		return nil
	}))
	return fmt.Sprint(days)
}

func TestAStorePrunesOnlyItsOwnBackups(t *testing.T) {
	inEachPlace(t, func(t *testing.T, at Location) {
		v := open(t, at)
		first, emptied := backup.HistoryID{Store: idOn(5), Branch: "0"}, backup.HistoryID{Store: idOn(14), Branch: "0"}
		restored, trial := backup.HistoryID{Store: first.Store, Branch: "r" + idOn(17)}, backup.HistoryID{Store: first.Store, Branch: "r" + idOn(21)}
		for _, name := range []string{"pay-20260302T000000.000Z-3.zip", "pay-20260310T000000.000Z-4.zip", "pay-test-20260301T000000.000Z-1.zip"} {
			assert.NoError(t, v.place.put(t.Context(), name, section([]byte("zip"))))
		}
		for _, step := range []struct {
			what    string
			history backup.HistoryID
			at      time.Time
			events  uint64
			left    string
		}{
			{"the first after an upgrade", first, day(11), 5, "[2 10 11]"},
			{"its own unnamed one goes, and that from before it began stays", first, day(12), 5, "[2 11 12]"},
			{"one too many", first, day(13), 9, "[2 12 13]"},
			{"the disk is lost", emptied, day(14), 0, "[2 12 13 14]"},
			{"and the new store grows", emptied, day(15), 20, "[2 12 13 14 15]"},
			{"and prunes", emptied, day(16), 30, "[2 12 13 15 16]"},
			{"too old a backup is restored", restored, day(18), 6, "[2 13 15 16 18]"},
			{"what it left out stays", restored, day(19), 7, "[2 13 15 16 18 19]"},
			{"until it is outgrown", restored, day(20), 10, "[2 15 16 19 20]"},
			{"a clock is ahead", restored, day(1).AddDate(50, 0, 0), 11, "[2 15 16 20 1]"},
			{"and is set right", restored, day(22), 12, "[2 15 16 22 1]"},
			{"which prunes that one in its turn", restored, day(23), 13, "[2 15 16 22 23]"},
			{"a trial restore beside the live store", trial, day(24), 50, "[2 15 16 22 23 24]"},
		} {
			assert.Equal(t, step.what, take(t, v, step.history, step.at, step.events), step.left)
		}
		neighbour, err := v.place.get(t.Context(), "pay-test-20260301T000000.000Z-1.zip")
		assert.NoError(t, err)
		neighbour.Close()
	})
}

func TestPruningLeavesNoCopyOfAnErasedBodyInAVersionedBucket(t *testing.T) {
	t.Parallel()
	server := startS3(t)
	assert.NoError(t, server.backend.SetVersioningConfiguration("shop", gofakes3.VersioningConfiguration{Status: gofakes3.VersioningEnabled}))
	s := newSite(t, server.Location)
	s.deliver(2)
	s.takeFull(1)
	s.erase(1)
	s.deliver(1)
	last := s.takeFull(1)
	versions, err := server.backend.ListBucketVersions("shop", nil, nil)
	assert.NoError(t, err)
	if len(versions.Versions) != 1 || !strings.HasSuffix(last.Address, versions.Versions[0].(*gofakes3.Version).Key) {
		t.Fatalf("the bucket has %d versions, and should have only %s", len(versions.Versions), last.Address)
	}
	s.deliver(1)
	_, events, _ := restore(t, s.vault, Choice{})
	assert.Equal(t, "the events", events, eventsOf(t, s.Store))
}

func TestADirectoryLosesOnlyItsOwnAbandonedFiles(t *testing.T) {
	dir, h := t.TempDir(), backup.HistoryID{Store: idOn(1), Branch: "0"}
	stays := map[string]bool{"pay-20260301T000000.000Z-1.0.0-" + h.String() + ".zip.partial-1": false, "pay-2026-01-01.zip": true, "notes.partial-1": true}
	for name := range stays {
		assert.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	take(t, open(t, Location{Dir: dir}), h, day(2), 1)
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnObjectOfSeveralPartsComesBackWhole(t *testing.T) {
	t.Parallel()
	c, content := startS3(t).S3, make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	assert.NoError(t, WriteNewObject(t.Context(), c, "s3://shop/by hand.zip", section(content)))
	refused(t, WriteNewObject(t.Context(), c, "s3://shop/by hand.zip", section(nil)), "not overwritten")
	refused(t, WriteNewObject(t.Context(), c, "s3://shop/", section(nil)), "must name a bucket and a file")
	refused(t, WriteNewObject(t.Context(), c, "s3://misspelt/a.zip", section(nil)), "bucket does not exist")
	object, err := ReadObject(t.Context(), c, "s3://shop/by hand.zip")
	assert.NoError(t, err)
	defer object.Close()
	if got, err := io.ReadAll(object); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes came back (%v)", len(got), err)
	}
	c.CAFile = ""
	_, err = open(t, Location{S3: c}).Histories(t.Context())
	refused(t, err, "certificate")
}
