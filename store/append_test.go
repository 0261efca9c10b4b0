package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

func unprepared(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(Options{Namespace: "test", Replicas: 1, DuplicateWindow: time.Hour, Dir: dir, Log: slog.New(slog.DiscardHandler)})
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func ready(t *testing.T) *Store {
	t.Helper()
	s := unprepared(t, t.TempDir())
	assert.NoError(t, s.Prepare(t.Context()))
	return s
}

func webhook(id string) input.Event {
	return input.Event{Source: "shop", ID: id, Origin: input.FromWebhook, Settings: input.Settings{Provider: "test"}, Body: []byte(id)}
}

func storedEvents(t *testing.T, s *Store) (events []input.Event) {
	t.Helper()
	extent, err := s.Extent(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, s.ReadEvents(t.Context(), record.Position{}, extent.Events, func(e input.Event, _ record.Position) error {
		events = append(events, e)
		return nil
	}))
	return events
}

func TestCopiesSentAtOnceAreStoredOnce(t *testing.T) {
	t.Parallel()
	const ids, copies = 300, 4
	s := ready(t)
	var firsts atomic.Int64
	sendAll := func(from, to int) {
		var senders sync.WaitGroup
		for i := from * copies; i < to*copies; i++ {
			senders.Go(func() {
				repeat, err := s.Append(t.Context(), webhook(fmt.Sprint("evt_", i/copies)))
				if err != nil {
					t.Error(err)
				} else if !repeat {
					firsts.Add(1)
				}
			})
		}
		senders.Wait()
	}
	sendAll(0, ids/2)
	// Now only the stream knows the first half, as when another node stored them. They fail the batches that hold them.
	s.appender.forget()
	sendAll(0, ids)

	stored := map[string]bool{}
	for _, e := range storedEvents(t, s) {
		assert.Equal(t, e.ID+" was stored before", stored[e.ID], false)
		stored[e.ID] = true
	}
	assert.Equal(t, "events stored", len(stored), ids)
	assert.Equal(t, "appends that were told they were first", firsts.Load(), ids)
}

func TestAnEventComesBackAsItWasStored(t *testing.T) {
	t.Parallel()
	s, hostile := ready(t), "a b\r\nNats-Rollup: all\r\n\r\n.*>&format=9%zz\x00\xff"
	longest := strings.Repeat("\n", domain.MaxText)
	want := []input.Event{
		{Source: "shop", ID: hostile, Origin: input.FromLookup, Body: []byte("\x00\xff"), Imported: true, StartedAt: time.Unix(1, 2).UTC(), Answers: input.Ref{Type: hostile, ID: hostile},
			Settings: input.Settings{Provider: "test", Test: true, Currency: "USDT", OrderKey: hostile, FulfillOnSettled: true, CanLookUp: true}},
		{Source: "shop", ID: longest, Origin: input.FromWebhook, Body: make([]byte, limits.Body), Answers: input.Ref{Type: longest, ID: longest}, Settings: input.Settings{OrderKey: longest}},
	}
	for _, e := range want {
		_, err := s.Append(t.Context(), e)
		assert.NoError(t, err)
	}
	for i, got := range storedEvents(t, s) {
		want[i].Seq, want[i].StoredAt = uint64(i+1), got.StoredAt
		assert.Equal(t, "the event", got, want[i])
	}
}

func TestAFullStoreRefusesAndIsNotReady(t *testing.T) {
	t.Parallel()
	s, err := Open(Options{Namespace: "test", Replicas: 1, DuplicateWindow: time.Hour, Dir: t.TempDir(), MaxBytes: 1 << 20, Log: slog.New(slog.DiscardHandler)})
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	assert.NoError(t, s.Prepare(t.Context()))
	accepted := 0
	for ; err == nil && accepted < 100; accepted++ {
		e := webhook(fmt.Sprint(accepted))
		e.Body = make([]byte, 100_000)
		_, err = s.Append(t.Context(), e)
	}
	if err == nil || s.Ready(t.Context()) == nil {
		t.Fatalf("after %d appends: %v, and Ready gives %v", accepted, err, s.Ready(t.Context()))
	}
	assert.Equal(t, "events stored", len(storedEvents(t, s)), accepted-1)
}

func FuzzDecodeEvent(f *testing.F) {
	f.Add("shop:evt_1", "format=1&origin=webhook&provider=stripe&started_at=2026-01-01T00%3A00%3A00Z")
	f.Add("shop:%zz", "format=2")
	f.Fuzz(func(t *testing.T, id, header string) {
		e, err := streams.DecodeEvent(streams.Message{
			Position: record.Position{Seq: 1, ID: id, Time: 1}, Subject: "test.events.shop", Header: nats.Header{streams.EventHeader: {header}},
		})
		if err != nil && !errors.Is(err, record.ErrNewerFormat) || err == nil && (e.ID == "" || len(e.ID) > domain.MaxText) {
			t.Fatalf("got %+v, %v", e, err)
		}
	})
}

func TestStreamsThatCouldLoseHistoryAreRefused(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*jetstream.StreamConfig){
		"max_age":              func(c *jetstream.StreamConfig) { c.MaxAge = 24 * time.Hour },
		"discard":              func(c *jetstream.StreamConfig) { c.Discard = jetstream.DiscardOld },
		"storage":              func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"retention":            func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"deny_purge":           func(c *jetstream.StreamConfig) { c.DenyPurge = false },
		"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 1000 },
	} {
		s := unprepared(t, t.TempDir())
		config := s.conn.EventsConfig()
		spoil(&config)
		_, err := s.conn.JS.CreateStream(t.Context(), config)
		assert.NoError(t, err)
		if err := s.Prepare(t.Context()); !errors.Is(err, streams.ErrUnfit) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: Prepare gave %v", cause, err)
		}
	}
	for version, fit := range map[string]bool{"2.11.9": false, "2.12.0": false, "2.12.1": true, "2.15.3-RC.1": true, "3.0.0": true} {
		assert.Equal(t, version+" is fit", streams.CheckServer(version, 1<<20) == nil, fit)
	}
}

// The senders' number falls from round to round, so the appender waits for some that never come.
func TestABatchThatWaitsForSendersStoresAllWhoCame(t *testing.T) {
	t.Parallel()
	s, sent := ready(t), 0
	for _, size := range []int{limits.Batch + 200, 1, 3 * tuning.Busy, tuning.Store.MinBatch - 1, tuning.Busy, 2} {
		var senders sync.WaitGroup
		for i := range size {
			senders.Go(func() {
				if repeat, err := s.Append(t.Context(), webhook(fmt.Sprint(size, "_", i))); repeat || err != nil {
					t.Errorf("sender %d of %d: repeat %v, error %v", i, size, repeat, err)
				}
			})
		}
		senders.Wait()
		sent += size
		assert.Equal(t, "events stored", len(storedEvents(t, s)), sent)
	}
}

func TestCloseFailsWaitingAppends(t *testing.T) {
	t.Parallel()
	s := ready(t)
	const senders = 2000
	results := make(chan error, senders)
	for i := range senders {
		go func() {
			_, err := s.Append(context.Background(), webhook(fmt.Sprint(i)))
			results <- err
		}()
	}
	assert.NoError(t, <-results)
	s.Close()
	for range senders - 1 {
		select {
		case <-results: //nolint:errcheck // only that each returns matters
		case <-time.After(30 * time.Second):
			t.Fatal("an append still waits after Close")
		}
	}
}
