package queues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
	"github.com/paystate/paystate/store/streams"
)

const (
	holdTerm = 5 * time.Second
	// holdSettle with no write shows that those which had already passed the hold have landed.
	holdSettle = 500 * time.Millisecond
	holdCheck  = 100 * time.Millisecond
)

func holdLease(conn *streams.Conn) *kv.Lease { return kv.NewLease(conn, "outbox_hold", holdTerm) }

// Hold keeps every node from writing to the outbox's stream while snapshot runs. A snapshot is not of one moment:
// it would miss a delivery whose old record is replaced before it is copied, since the new one lies beyond its end.
func Hold(ctx context.Context, conn *streams.Conn, snapshot func() error) error {
	if _, err := conn.Info(ctx, conn.Outbox()); err != nil {
		return err
	}
	var outcome error
	for lease := holdLease(conn); ; {
		// A lease that is lost shows as a write to the stream.
		ran, err := lease.TryHold(ctx, func(context.Context) { outcome = whileUnchanged(ctx, conn, snapshot) })
		if ran {
			return outcome
		}
		if err = cmp.Or(err, wait.Sleep(ctx, holdCheck)); err != nil {
			return fmt.Errorf("hold the outbox: %w", err)
		}
	}
}

func whileUnchanged(ctx context.Context, conn *streams.Conn, snapshot func() error) error {
	before, err := awaitQuiet(ctx, conn)
	if err != nil {
		return err
	}
	snapshotErr := snapshot()
	after, err := conn.Info(ctx, conn.Outbox())
	if err == nil && after.State.LastSeq != before {
		err = errors.New("the outbox changed while it was being copied: try again")
	}
	return cmp.Or(snapshotErr, err)
}

// awaitQuiet gives the stream's last sequence once that stands still. A busy outbox has many writes queued for the disk.
func awaitQuiet(ctx context.Context, conn *streams.Conn) (last uint64, err error) {
	for giveUpAt, first := time.Now().Add(2*limits.Publish), true; time.Now().Before(giveUpAt); first = false {
		info, err := conn.Info(ctx, conn.Outbox())
		if err != nil || !first && info.State.LastSeq == last {
			return last, err
		}
		last = info.State.LastSeq
		if err := wait.Sleep(ctx, holdSettle); err != nil {
			return 0, err
		}
	}
	return 0, errors.New("the outbox is still being written to, and cannot be copied: try again")
}

// awaitHold returns once no backup holds the outbox.
func awaitHold(ctx context.Context, conn *streams.Conn) error {
	for lease := holdLease(conn); ; {
		if held, err := lease.Held(ctx); err != nil || !held {
			return err
		}
		if err := wait.Sleep(ctx, holdCheck); err != nil {
			return err
		}
	}
}
