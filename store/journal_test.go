package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/record"
)

func commitOf(id string, facts int, checkpoint []byte) record.Commit {
	c := record.Commit{ID: id, Checkpoint: checkpoint}
	for i := range facts {
		c.Facts = append(c.Facts, record.Fact{ID: fmt.Sprint(id, "_", i), Source: "shop", Type: "charge.paid", JSON: []byte("{}")})
	}
	return c
}

func storedCommits(t *testing.T, s *Store) (commits []record.Commit, end record.Position) {
	t.Helper()
	extent, err := s.Extent(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, s.ReadJournal(t.Context(), record.Position{}, extent.Journal, func(c record.Commit, _ uint64, last record.Position) error {
		commits, end = append(commits, c), last
		return nil
	}))
	assert.Equal(t, "where the last whole commit ends", end.Seq, extent.Journal)
	return commits, end
}

func TestOfCommitsFromOneStateExactlyOneLands(t *testing.T) {
	t.Parallel()
	s := ready(t)
	var want []record.Commit
	var at record.Position
	for round := range 10 {
		var racers sync.WaitGroup
		var mu sync.Mutex
		from := at
		for racer := range 3 {
			racers.Go(func() {
				c := commitOf(fmt.Sprint(round, "_", racer), racer*2, []byte("state"))
				landed, err := s.Commit(t.Context(), from, c)
				mu.Lock()
				defer mu.Unlock()
				if err == nil {
					want, at = append(want, c), landed
				} else if !errors.Is(err, ErrFenced) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		assert.Equal(t, "winners so far", len(want), round+1)
	}
	got, _ := storedCommits(t, s)
	assert.Equal(t, "the journal", got, want)
}

func TestACheckpointOfAnySizeComesBackWhole(t *testing.T) {
	t.Parallel()
	s, want := ready(t), commitOf("large", 900, bytes.Repeat([]byte("0123456"), 500_000))
	_, err := s.Commit(t.Context(), record.Position{}, want)
	assert.NoError(t, err)
	got, end := storedCommits(t, s)
	assert.Equal(t, "the checkpoint is the same", len(got) == 1 && bytes.Equal(got[0].Checkpoint, want.Checkpoint), true)
	assert.Equal(t, "the facts", got[0].Facts, want.Facts)
	for _, lie := range []record.Position{{Seq: end.Seq, ID: "another"}, {Seq: end.Seq + 1, ID: end.ID}} {
		assert.Equal(t, fmt.Sprint(lie, " has diverged"), errors.Is(s.CheckJournal(t.Context(), lie), record.ErrDiverged), true)
	}
}

func backUp(t *testing.T, s *Store) string {
	t.Helper()
	var copied bytes.Buffer
	assert.NoError(t, s.Backup(t.Context(), &copied))
	path := filepath.Join(t.TempDir(), "backup.zip")
	assert.NoError(t, os.WriteFile(path, copied.Bytes(), 0o600))
	return path
}

func TestABackupNeverEndsInTheMiddleOfACommit(t *testing.T) {
	t.Parallel()
	s := ready(t)
	var stop atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		var at record.Position
		var err error
		for i := 0; !stop.Load() && i < 60; i++ {
			if at, err = s.Commit(t.Context(), at, commitOf(fmt.Sprint(i), 300, []byte("state"))); err != nil {
				t.Error(err)
				return
			}
		}
	})
	var paths []string
	for range 8 {
		paths = append(paths, backUp(t, s))
	}
	stop.Store(true)
	writer.Wait()
	for _, path := range paths {
		file, err := backup.Open(path)
		assert.NoError(t, err)
		// As for the command restore, the server does not sync each message.
		dir := t.TempDir()
		restoring, err := Open(Options{
			Namespace: "test", Replicas: 1, DuplicateWindow: time.Hour, Dir: dir, Log: slog.New(slog.DiscardHandler), RestoreOnly: true,
		})
		assert.NoError(t, err)
		err = backup.Restore(t.Context(), restoring.Target(), backup.Source{File: file}, false)
		restoring.Close()
		restored := unprepared(t, dir)
		assert.NoError(t, errors.Join(err, file.Close(), restored.Prepare(t.Context())))
		storedCommits(t, restored)
	}
}

func TestABackupThatIsCutOrAlteredIsRefused(t *testing.T) {
	t.Parallel()
	s := ready(t)
	_, err := s.Append(t.Context(), webhook("evt_1"))
	assert.NoError(t, err)
	path := backUp(t, s)
	whole, err := os.ReadFile(path)
	assert.NoError(t, err)
	spoilt := [][]byte{nil, whole[:len(whole)/2], whole[:len(whole)-1]}
	for _, member := range []string{"S2sTwO", `"namespace"`} {
		altered := bytes.Clone(whole)
		altered[bytes.LastIndex(whole, []byte(member))+3] ^= 1
		spoilt = append(spoilt, altered)
	}
	for i, content := range spoilt {
		assert.NoError(t, os.WriteFile(path, content, 0o600))
		if _, err := backup.Open(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("file %d: Open gave %v", i, err)
		}
	}
}
