package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/record"
)

// Forever as the end of a read waits for new messages.
const Forever = record.Forever

const (
	readAheadBytes = 4 << 20
	// idleCheck is how long a read waits in silence before it asks whether there should have been more.
	idleCheck = time.Second
)

var (
	// ErrDiverged means that a stream no longer holds the message last read from it: it lost its tail, or was restored.
	ErrDiverged = record.ErrDiverged
	// ErrHole means that a stream has lost a message from its middle, or holds one that does not belong.
	ErrHole = record.ErrHole
)

// Position names a message. A sequence alone can lie after a restore, so it has the id and, where known, the time.
type Position = record.Position

type message struct {
	Position
	subject string
	header  nats.Header
	data    []byte
}

// passing marks a fault after which reading can start again from the last position.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

func fetch(ctx context.Context, stream jetstream.Stream, seq uint64) (message, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m, err := stream.GetMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return message{}, fmt.Errorf("%w: message %d of %s is missing", ErrHole, seq, nameOf(stream))
	} else if err != nil {
		return message{}, fmt.Errorf("fetch message %d of %s: %w", seq, nameOf(stream), err)
	}
	return message{Position{Seq: seq, ID: m.Header.Get(jetstream.MsgIDHeader), Time: m.Time.UnixNano()}, m.Subject, m.Header, m.Data}, nil
}

func nameOf(stream jetstream.Stream) string { return stream.CachedInfo().Config.Name }

func (s *Store) checkPosition(ctx context.Context, stream jetstream.Stream, at Position) error {
	if at.Seq == 0 {
		return nil
	}
	info, err := s.info(ctx, nameOf(stream))
	if err != nil {
		return err
	}
	if info.State.LastSeq < at.Seq {
		return fmt.Errorf("%w: %s ends at %d, before %d", ErrDiverged, nameOf(stream), info.State.LastSeq, at.Seq)
	}
	m, err := fetch(ctx, stream, at.Seq)
	if err == nil && (m.ID != at.ID || at.Time != 0 && m.Time != at.Time) {
		return fmt.Errorf("%w: message %d of %s is another one", ErrDiverged, at.Seq, nameOf(stream))
	}
	return err
}

// read does not use the client's ordered consumer, which resumes by sequence alone.
func (s *Store) read(ctx context.Context, pick func(*prepared) jetstream.Stream, at Position, through uint64, each func(message) error) error {
	for at.Seq < through {
		p, err := s.handles()
		if err != nil {
			err = passing{err}
		} else {
			err = s.readOnce(ctx, pick(p), &at, through, each)
		}
		if fault, ok := errors.AsType[passing](err); !ok {
			return err
		} else if errors.Is(fault.error, ErrDiverged) || errors.Is(fault.error, ErrHole) {
			return fault.error
		}
		s.options.Log.Debug("reading a stream again", "after", at.Seq, "cause", err)
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) readOnce(ctx context.Context, stream jetstream.Stream, at *Position, through uint64, each func(message) error) error {
	disconnects := s.disconnects.Load()
	if err := s.checkPosition(ctx, stream, *at); err != nil {
		return passing{err}
	}
	incoming, stop, err := s.consume(ctx, stream, at.Seq+1)
	if err != nil {
		return passing{err}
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
			if err != nil || s.disconnects.Load() != disconnects {
				return passing{errors.New("reconnected")}
			}
			if meta.Sequence.Stream != at.Seq+1 {
				return passing{skipped(ctx, stream, at.Seq+1)}
			}
			header := delivery.Headers()
			m := message{Position{Seq: at.Seq + 1, ID: header.Get(jetstream.MsgIDHeader), Time: meta.Timestamp.UnixNano()}, delivery.Subject(), header, delivery.Data()}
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
				return passing{skipped(ctx, stream, at.Seq+1)}
			}
			info, err := s.info(ctx, nameOf(stream))
			if err != nil || info.State.LastSeq < at.Seq || s.disconnects.Load() != disconnects {
				return passing{errors.New("the stream is out of reach or shorter")}
			}
			knownEnd = info.State.LastSeq
		}
	}
	return nil
}

// skipped tells a message that is gone from one that was only lost on the way.
func skipped(ctx context.Context, stream jetstream.Stream, seq uint64) error {
	if _, err := fetch(ctx, stream, seq); err != nil {
		return err
	}
	return fmt.Errorf("message %d was not delivered", seq)
}

func (s *Store) consume(ctx context.Context, stream jetstream.Stream, from uint64) (<-chan jetstream.Msg, func(), error) {
	createCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := stream.CreateConsumer(createCtx, jetstream.ConsumerConfig{
		Name: readerPrefix + rand.Text(), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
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
	}, jetstream.PullMaxBytes(readAheadBytes), jetstream.PullExpiry(5*time.Second))
	if err != nil {
		return nil, nil, err
	}
	return incoming, func() {
		close(done)
		consuming.Stop()
		// Nobody waits for the answer: a consumer that this misses expires.
		_ = s.conn.PublishRequest("$JS.API.CONSUMER.DELETE."+nameOf(stream)+"."+consumer.CachedInfo().Name, nats.NewInbox(), nil)
	}, nil
}
