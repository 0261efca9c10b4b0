package queues_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/queues"
)

func openStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(store.Options{
		Namespace: "paystate", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler),
	})
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	assert.NoError(t, s.Prepare(t.Context()))
	return s
}

type watchedWriter func([]byte)

func (w watchedWriter) Write(data []byte) (int, error) {
	w(data)
	return len(data), nil
}

func TestNoDeliveryIsRewrittenWhileABackupCopiesTheOutbox(t *testing.T) {
	ctx, s := t.Context(), openStore(t)
	orders := queues.Of(s.Conn(), "orders")
	assert.NoError(t, orders.Prepare(ctx))
	// It does not compress, and so is written out during the copy.
	d := queues.Delivery{FactID: "fact_1", State: "{}", JSON: make([]byte, 64<<10)}
	rand.Read(d.JSON)
	assert.NoError(t, orders.Keep(ctx, queues.Retrying, d))
	var during []error
	assert.NoError(t, s.Backup(ctx, watchedWriter(func(data []byte) {
		if len(during) == 0 && bytes.Contains(data, []byte("paystate_outbox")) {
			brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
			defer cancel()
			during = append(during, orders.Keep(brief, queues.Retrying, d))
		}
	})))
	if len(during) != 1 || !errors.Is(during[0], context.DeadlineExceeded) {
		t.Fatalf("a write during the copy gave %v", during)
	}
	assert.NoError(t, orders.Keep(ctx, queues.Retrying, d))

	err := queues.Hold(ctx, s.Conn(), func() error {
		_, err := s.Conn().JS.Publish(ctx, "paystate.outbox.orders.retrying."+d.FactID, nil)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Fatalf("a write that got past the hold gave %v", err)
	}
}

func TestABackupWaitsForWritesThatWereOnTheirWay(t *testing.T) {
	ctx, s := t.Context(), openStore(t)
	assert.NoError(t, queues.Of(s.Conn(), "orders").Prepare(ctx))
	// A stall of the disk can look like the end of the writes, so a try that fails after one is repeated.
	var err error
	for tries, stalled := 0, true; stalled && tries < 5; tries++ {
		stalled = false
		landed := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < 100 && err == nil; i++ {
				began := time.Now()
				time.Sleep(10 * time.Millisecond)
				_, err = s.Conn().JS.Publish(ctx, "paystate.outbox.orders.retrying.fact_1", nil)
				stalled = stalled || time.Since(began) > 200*time.Millisecond
			}
			landed <- err
		}()
		if err = queues.Hold(ctx, s.Conn(), func() error { return <-landed }); err == nil {
			return
		}
	}
	t.Fatal(err)
}
