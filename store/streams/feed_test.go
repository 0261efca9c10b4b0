package streams_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/streams"
)

func TestHeadersAreReadOnWhenAPullFindsNoConsumer(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(store.Options{
		Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if err := s.Prepare(ctx); err != nil {
		t.Fatal(err)
	}
	conn := s.Conn()
	// Several pulls' worth, so that the first consumer cannot have sent them all.
	padding := nats.Header{"Padding": {strings.Repeat("x", 32<<10)}}
	messages := uint64(3 * tuning.Store.ReadAheadBytes / (32 << 10))
	for range messages {
		if _, err := conn.JS.PublishMsg(ctx, &nats.Msg{Subject: conn.Subject("events", "shop"), Header: padding}); err != nil {
			t.Fatal(err)
		}
	}
	events, err := conn.JS.Stream(ctx, conn.Events())
	if err != nil {
		t.Fatal(err)
	}

	var read uint64
	err = conn.ReadHeaders(ctx, conn.Events(), 0, func(m streams.Message) (err error) {
		read++
		if m.Seq != read {
			t.Fatalf("message %d came in place %d", m.Seq, read)
		}
		if read == 1 {
			for name := range events.ConsumerNames(ctx).Name() {
				err = errors.Join(err, events.DeleteConsumer(ctx, name))
			}
		}
		return err
	})
	if err != nil || read != messages {
		t.Fatalf("read %d of %d messages: %v", read, messages, err)
	}
}
