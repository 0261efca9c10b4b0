package streams

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/record"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
)

// idleCheck is how long a read waits in silence before it asks whether there should have been more.
const idleCheck = time.Second

// Message is one message of a stream.
type Message struct {
	record.Position
	Subject string
	Header  nats.Header
	Data    []byte
}

// transient marks a fault after which reading can start again from the last position.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// Fetch asks the stream's leader for one message. It gives ErrHole if there is none.
func Fetch(ctx context.Context, stream jetstream.Stream, seq uint64) (Message, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	m, err := stream.GetMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Message{}, fmt.Errorf("%w: message %d of %s is missing", record.ErrHole, seq, nameOf(stream))
	} else if err != nil {
		return Message{}, fmt.Errorf("fetch message %d of %s: %w", seq, nameOf(stream), err)
	}
	at := record.Position{Seq: seq, ID: m.Header.Get(jetstream.MsgIDHeader), Time: m.Time.UnixNano()}
	return Message{at, m.Subject, m.Header, m.Data}, nil
}

func nameOf(stream jetstream.Stream) string { return stream.CachedInfo().Config.Name }

// CheckPosition returns ErrDiverged unless the stream still holds the message at that position.
func (c *Conn) CheckPosition(ctx context.Context, stream jetstream.Stream, at record.Position) error {
	if at.Seq == 0 {
		return nil
	}
	info, err := c.Info(ctx, nameOf(stream))
	if err != nil {
		return err
	}
	if info.State.LastSeq < at.Seq {
		return fmt.Errorf("%w: %s ends at %d, before %d", record.ErrDiverged, nameOf(stream), info.State.LastSeq, at.Seq)
	}
	m, err := Fetch(ctx, stream, at.Seq)
	if err == nil && (m.ID != at.ID || at.Time != 0 && m.Time != at.Time) {
		return fmt.Errorf("%w: message %d of %s is another one", record.ErrDiverged, at.Seq, nameOf(stream))
	}
	return err
}

// Read calls each for every message after the position, in order, up to and including the sequence through. It rides out
// NATS's outages, and ends on ErrDiverged or ErrHole. The client's ordered consumer will not do: it resumes by sequence alone.
func (c *Conn) Read(ctx context.Context, pick Pick, at record.Position, through uint64, each func(Message) error) error {
	for at.Seq < through {
		err := c.readOnce(ctx, pick, &at, through, each)
		fault, isTransient := errors.AsType[transient](err)
		if !isTransient {
			return err
		}
		if errors.Is(fault.error, record.ErrDiverged) || errors.Is(fault.error, record.ErrHole) {
			return fault.error
		}
		c.Log.Debug("reading a stream again", "after", at.Seq, "cause", err)
		if err := wait.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// Pick chooses a stream, which need not exist yet when a read begins.
type Pick func(*Handles) jetstream.Stream

func (c *Conn) readOnce(ctx context.Context, pick Pick, at *record.Position, through uint64, each func(Message) error) error {
	handles, err := c.Handles()
	if err != nil {
		return transient{err}
	}
	stream, disconnects := pick(handles), c.disconnects.Load()
	if err := c.CheckPosition(ctx, stream, *at); err != nil {
		return transient{err}
	}
	incoming, stop, err := c.consume(ctx, stream, at.Seq+1)
	if err != nil {
		return transient{err}
	}
	defer stop()
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	var lastChecked, knownEnd uint64
	for at.Seq < through {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case delivery := <-incoming:
			meta, err := delivery.Metadata()
			if err != nil || c.disconnects.Load() != disconnects {
				return transient{errors.New("reconnected")}
			}
			if meta.Sequence.Stream != at.Seq+1 {
				return transient{skipped(ctx, stream, at.Seq+1)}
			}
			m := Message{Subject: delivery.Subject(), Header: delivery.Headers(), Data: delivery.Data()}
			m.Position = record.Position{Seq: at.Seq + 1, ID: m.Header.Get(jetstream.MsgIDHeader), Time: meta.Timestamp.UnixNano()}
			if err := each(m); err != nil {
				return err
			}
			*at = m.Position
		case <-idle.C:
			if moved := at.Seq != lastChecked || len(incoming) > 0; moved {
				lastChecked, knownEnd = at.Seq, 0
				continue
			}
			if knownEnd > at.Seq {
				return transient{skipped(ctx, stream, at.Seq+1)}
			}
			info, err := c.Info(ctx, nameOf(stream))
			if err != nil || info.State.LastSeq < at.Seq || c.disconnects.Load() != disconnects {
				return transient{errors.New("the stream is out of reach or shorter")}
			}
			knownEnd = info.State.LastSeq
		}
	}
	return nil
}

// skipped tells a message that is gone from one that was only lost on the way.
func skipped(ctx context.Context, stream jetstream.Stream, seq uint64) error {
	if _, err := Fetch(ctx, stream, seq); err != nil {
		return err
	}
	return fmt.Errorf("message %d was not delivered", seq)
}

func (c *Conn) consume(ctx context.Context, stream jetstream.Stream, from uint64) (<-chan jetstream.Msg, func(), error) {
	createCtx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	consumer, err := stream.CreateConsumer(createCtx, jetstream.ConsumerConfig{
		Name: ReaderPrefix + rand.Text(), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	})
	if err != nil {
		return nil, nil, err
	}
	incoming, done := make(chan jetstream.Msg, 64), make(chan struct{})
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		select {
		case incoming <- m:
		case <-done:
		}
	}, jetstream.PullMaxBytes(tuning.Store.ReadAheadBytes), jetstream.PullExpiry(5*time.Second))
	if err != nil {
		return nil, nil, err
	}
	return incoming, func() {
		close(done)
		consuming.Stop()
		c.DropReader(nameOf(stream), consumer.CachedInfo().Name)
	}, nil
}

// DropReader deletes a consumer without waiting for the answer: one that this misses expires.
func (c *Conn) DropReader(stream, name string) {
	_ = c.NATS.PublishRequest("$JS.API.CONSUMER.DELETE."+stream+"."+name, nats.NewInbox(), nil)
}
