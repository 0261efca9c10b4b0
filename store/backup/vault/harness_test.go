package vault

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/record"
)

var silent = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) {
	tuning.Store = tuning.TinyStore
	m.Run()
}

func refused(t *testing.T, err error, causes ...string) {
	t.Helper()
	for _, cause := range causes {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("the error is %v, and should say %q", err, cause)
		}
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// s3Server serves one bucket over TLS, under an authority of its own.
type s3Server struct {
	Location
	backend  *s3mem.Backend
	down     atomic.Bool
	requests atomic.Int64
}

func startS3(t *testing.T) *s3Server {
	s := &s3Server{backend: s3mem.New()}
	assert.NoError(t, s.backend.CreateBucket("shop"))
	fake := gofakes3.New(s.backend).Server()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.requests.Add(1); s.down.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fake.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	assert.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	s.S3 = S3{Endpoint: server.URL, Bucket: "shop", Prefix: "/a b/c/", AccessKeyID: "id", SecretAccessKey: "key", CAFile: ca}
	return s
}

func folderAt(t *testing.T) Location { return Location{Dir: filepath.Join(t.TempDir(), "backups")} }

func inEachPlace(t *testing.T, test func(*testing.T, Location)) {
	t.Parallel()
	t.Run("directory", func(t *testing.T) { test(t, folderAt(t)) })
	t.Run("bucket", func(t *testing.T) { test(t, startS3(t).Location) })
}

func open(t *testing.T, at Location) *Vault {
	v, err := Open(at, "pay")
	assert.NoError(t, err)
	return v
}

// site is a real store whose events are being copied.
type site struct {
	*testing.T
	*store.Store
	vault  *Vault
	copier *Copier
	stop   func()
	sent   int
}

func openStore(t *testing.T, dir string) *store.Store {
	s, err := store.Open(store.Options{Namespace: "pay", Replicas: 1, DuplicateWindow: time.Minute, Dir: dir, Log: silent})
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func newSite(t *testing.T, at Location) *site { return runSite(t, openStore(t, t.TempDir()), at) }

func runSite(t *testing.T, s *store.Store, at Location) *site {
	assert.NoError(t, s.Prepare(t.Context()))
	copier := &Copier{Store: s, Log: silent, Location: func() Location { return at }}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { copier.Run(ctx) })
	stop := func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return &site{T: t, Store: s, vault: open(t, at), copier: copier, stop: stop}
}

func (s *site) append(events int) {
	for range events {
		s.sent++
		id := fmt.Sprintf("evt_%p_%d", s, s.sent)
		_, err := s.Append(s.Context(), input.Event{Source: "shop", ID: id, Origin: input.FromWebhook, Body: []byte("the body of " + id)})
		assert.NoError(s, err)
	}
}

// deliver returns once the events are in the vault.
func (s *site) deliver(events int) {
	s.append(events)
	extent, err := s.Extent(s.Context())
	assert.NoError(s, err)
	until(s.T, "the events are copied", func() bool { p := s.progress(); return p.Address != "" && p.Last.Seq == extent.Events })
}

func (s *site) progress() Progress {
	p, err := s.copier.Progress(s.Context())
	assert.NoError(s, err)
	return p
}

func (s *site) erase(seq uint64) {
	log := archive.Of(s.Conn())
	m, err := log.Fetch(s.Context(), seq)
	assert.NoError(s, err)
	assert.NoError(s, log.Record(s.Context(), archive.Erasure{ID: fmt.Sprint(seq), Events: fmt.Sprint(seq), Done: true}))
	assert.NoError(s, log.Move(s.Context(), []archive.Move{{Message: m, Stays: &input.Archived{Unreadable: "erased"}, Overwrite: true}}))
}

func (s *site) takeFull(keep int) Backup {
	r, w := io.Pipe()
	go func() { w.CloseWithError(s.Backup(s.Context(), w)) }()
	file, err := backup.Read(r, "the new backup", s.TempDir())
	assert.NoError(s, err)
	defer file.Close()
	stored, err := s.vault.Put(s.Context(), file.Summary, file.Bytes())
	assert.NoError(s, err)
	assert.NoError(s, s.vault.Prune(s.Context(), keep, stored))
	return stored
}

func eventsOf(t *testing.T, s *store.Store) (events []input.Event) {
	extent, err := s.Extent(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, extent.Damage)
	assert.NoError(t, s.ReadEvents(t.Context(), record.Position{}, extent.Events, func(e input.Event, _ record.Position) error {
		events = append(events, e)
		return nil
	}))
	return events
}

// restore gives a new store, its events before the one that records the restore, and the notes.
func restore(t *testing.T, v *Vault, c Choice) (*store.Store, []input.Event, string) {
	t.Helper()
	c.Dir = t.TempDir()
	from, err := v.Assemble(t.Context(), c)
	assert.NoError(t, err)
	defer from.Close()
	s := openStore(t, t.TempDir())
	assert.NoError(t, backup.Restore(t.Context(), s.Target(), from.Source, false))
	assert.NoError(t, s.Prepare(t.Context()))
	events := eventsOf(t, s)
	last, err := input.ReadCommand(events[len(events)-1].Body)
	if err != nil || last.Command.Restore != input.Restored {
		t.Fatalf("the last event is %+v (%v)", events[len(events)-1], err)
	}
	return s, events[:len(events)-1], strings.Join(from.Notes, "\n")
}

func assembleError(t *testing.T, v *Vault, c Choice) error {
	c.Dir = t.TempDir()
	_, err := v.Assemble(t.Context(), c)
	return err
}
