package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/record"
)

// idleCheck is how long a read waits in silence before it asks whether there should have been more.
const idleCheck = time.Second

// transient marks a fault after which reading can start again from the last position.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// retryable marks a fault as transient, unless it is one that waiting will not fix.
func retryable(err error) error {
	if errors.Is(err, record.ErrDiverged) || errors.Is(err, record.ErrHole) || errors.Is(err, record.ErrNewerFormat) {
		return err
	}
	return transient{err}
}

// Read calls each for every message after the position, in order, up to and including the sequence through. It rides out
// NATS's outages, and ends on ErrDiverged or ErrHole. The client's ordered consumer will not do: it resumes by sequence alone.
func (c *Conn) Read(ctx context.Context, source Source, after record.Position, through uint64, each func(Message) error) error {
	r := &reader{conn: c, source: source, at: after, through: through, each: each}
	for r.at.Seq < through {
		err := r.readOnce(ctx)
		if _, isTransient := errors.AsType[transient](err); !isTransient {
			return err
		}
		c.Log.Debug("reading a stream again", "after", r.at.Seq, "cause", err)
		if err := wait.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

type reader struct {
	conn    *Conn
	source  Source
	at      record.Position
	through uint64
	each    func(Message) error
}

// readOnce reads through one consumer.
func (r *reader) readOnce(ctx context.Context) error {
	disconnects := r.conn.Disconnects()
	handles, err := r.conn.Handles()
	if err != nil {
		return transient{err}
	}
	stream := r.source.Pick(handles)
	end, err := r.conn.checkPosition(ctx, r.source, r.at)
	if err != nil {
		return retryable(err)
	}
	feed, err := r.conn.openFeed(ctx, nameOf(stream), r.at.Seq, false)
	if err != nil {
		return transient{err}
	}
	defer feed.close()
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	var lastChecked, knownEnd uint64
	for r.at.Seq < r.through {
		if feed.drained && r.at.Seq < end && r.source.Fill != nil {
			// The stream's last messages seem to have left it. If one is only late, it still comes.
			if err := r.fill(ctx, end); err != nil && !errors.Is(err, errNotFilled) {
				return err
			}
			feed.drained = false
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-feed.lost:
			return transient{errNoConsumer}
		case delivery := <-feed.incoming:
			m, err := feed.accept(delivery)
			if err != nil || r.conn.Disconnects() != disconnects {
				return transient{errors.New("reconnected, or a message was lost on the way")}
			}
			if err := r.take(ctx, m); err != nil {
				return err
			}
		case <-idle.C:
			if moved := r.at.Seq != lastChecked || len(feed.incoming) > 0; moved {
				lastChecked, knownEnd = r.at.Seq, 0
				continue
			}
			if knownEnd > r.at.Seq {
				return r.stepOver(ctx)
			}
			info, err := r.conn.Info(ctx, nameOf(stream))
			if err != nil || info.State.LastSeq < r.at.Seq || r.conn.Disconnects() != disconnects {
				return transient{errors.New("the stream is out of reach or shorter")}
			}
			knownEnd = info.State.LastSeq
		}
	}
	return nil
}

// take passes on a delivered message, after those that the stream has skipped before it.
func (r *reader) take(ctx context.Context, m Message) error {
	if m.Seq > r.at.Seq+1 {
		err := r.fill(ctx, m.Seq-1)
		if errors.Is(err, errNotFilled) {
			return r.stepOver(ctx)
		} else if err != nil {
			return err
		}
	}
	if m.Seq != r.at.Seq+1 || m.Seq > r.through {
		return nil
	}
	return r.pass(m)
}

func (r *reader) pass(m Message) error {
	if err := r.each(m); err != nil {
		return err
	}
	r.at = m.Position
	return nil
}

var errNotFilled = errors.New("the message is not known to have left the stream")

func (r *reader) fill(ctx context.Context, through uint64) error {
	if r.source.Fill == nil {
		return errNotFilled
	}
	for r.at.Seq < min(through, r.through) {
		if err := ctx.Err(); err != nil {
			return err
		}
		m, err := r.source.Fill(ctx, r.at.Seq+1)
		if err != nil {
			return errNotFilled
		}
		if err := r.pass(m); err != nil {
			return err
		}
	}
	return nil
}

// stepOver fetches the message that the consumer did not deliver, and asks for a new consumer. One stalls at a damaged message.
func (r *reader) stepOver(ctx context.Context) error {
	m, err := r.conn.Fetch(ctx, r.source, r.at.Seq+1)
	if err != nil {
		return retryable(err)
	}
	if err := r.pass(m); err != nil {
		return err
	}
	return transient{fmt.Errorf("message %d was not delivered", m.Seq)}
}
