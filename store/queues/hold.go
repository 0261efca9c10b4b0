package queues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/streams"
)

const (
	holdKey   = "outbox_hold"
	holdLease = 5 * time.Second
	// holdSettle lets the writes that had already passed the hold land.
	holdSettle = 500 * time.Millisecond
)

// Hold keeps every node from writing to the outbox's stream while snapshot runs. A snapshot is not of one moment:
// it would miss a delivery whose old record is replaced before it is copied, since the new one lies beyond its end.
func Hold(ctx context.Context, conn *streams.Conn, snapshot func() error) error {
	if _, err := conn.Info(ctx, conn.Outbox()); err != nil {
		return err
	}
	hold := func(ctx context.Context, d time.Duration) error {
		return conn.PutShared(ctx, holdKey, strconv.AppendInt(nil, time.Now().Add(d).UnixMilli(), 10))
	}
	if err := hold(ctx, holdLease); err != nil {
		return fmt.Errorf("hold the outbox: %w", err)
	}
	holding, release := context.WithCancel(ctx)
	released := make(chan struct{})
	go func() {
		defer close(released)
		// A hold that fails shows in the comparison below, and one that is not released runs out.
		for wait.Sleep(holding, time.Second) == nil {
			_ = hold(ctx, holdLease)
		}
		_ = hold(context.WithoutCancel(ctx), 0)
	}()
	defer func() { release(); <-released }()
	if err := wait.Sleep(ctx, holdSettle); err != nil {
		return err
	}
	before, err := conn.Info(ctx, conn.Outbox())
	if err != nil {
		return err
	}
	snapshotErr := snapshot()
	after, err := conn.Info(ctx, conn.Outbox())
	if err == nil && after.State.LastSeq != before.State.LastSeq {
		err = errors.New("the outbox changed while it was being copied: try again")
	}
	return cmp.Or(snapshotErr, err)
}

// awaitHold returns once no backup holds the outbox.
func awaitHold(ctx context.Context, conn *streams.Conn) error {
	for {
		value, _, err := conn.Shared(ctx, holdKey)
		// A hold from the future comes from a wrong clock, and would otherwise stop retries until then.
		until, _ := strconv.ParseInt(string(value), 10, 64)
		if left := time.Until(time.UnixMilli(until)); err != nil || left <= 0 || left > time.Minute {
			return err
		}
		if err := wait.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
