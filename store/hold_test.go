package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"
)

type watchedWriter func([]byte)

func (w watchedWriter) Write(data []byte) (int, error) {
	w(data)
	return len(data), nil
}

func TestNoDeliveryIsRewrittenWhileABackupCopiesTheOutbox(t *testing.T) {
	p, ctx := openPort(t), t.Context()
	orders := p.store.Outbox("orders")
	p.must(orders.Prepare(ctx))
	// It does not compress, and so is written out during the copy.
	d := Delivery{FactID: "fact_1", State: "{}", JSON: make([]byte, 64<<10)}
	rand.Read(d.JSON)
	p.must(orders.Keep(ctx, Retrying, d))
	var during []error
	p.must(p.store.Backup(ctx, watchedWriter(func(data []byte) {
		if len(during) == 0 && bytes.Contains(data, []byte("paystate_outbox")) {
			brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
			defer cancel()
			during = append(during, orders.Keep(brief, Retrying, d))
		}
	})))
	if len(during) != 1 || !errors.Is(during[0], context.DeadlineExceeded) {
		t.Fatalf("a write during the copy gave %v", during)
	}
	p.must(orders.Keep(ctx, Retrying, d))

	err := p.store.holdOutbox(ctx, func() error {
		_, err := p.store.js.Publish(ctx, orders.subject(Retrying, d.FactID), nil)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Fatalf("a write that got past the hold gave %v", err)
	}
}
