package streams

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store/record"
)

// maxFeeds is how many consumers one read of headers may use.
const maxFeeds = 5

var errNoConsumer = errors.New("the consumer does not answer")

// feed is a consumer that lasts as long as one read.
type feed struct {
	incoming chan jetstream.Msg
	// lost says that a pull found no consumer. In a cluster the first pull can outrun the news of a new one, and the
	// client would then wait seconds for a heartbeat.
	lost chan struct{}
	// drained says that the stream held nothing more when the last message was sent, or at the start.
	drained  bool
	accepted uint64
	close    func()
}

func (c *Conn) openFeed(ctx context.Context, stream string, after uint64, headersOnly bool) (*feed, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	name := ReaderPrefix + rand.Text()
	consumer, err := c.JS.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		Name: name, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1, HeadersOnly: headersOnly,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	f := &feed{incoming: make(chan jetstream.Msg, 64), lost: make(chan struct{}), drained: consumer.CachedInfo().NumPending == 0}
	lose := sync.OnceFunc(func() { close(f.lost) })
	noteLoss := jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrConsumerDeleted) {
			lose()
		}
	})
	done := make(chan struct{})
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		select {
		case f.incoming <- m:
		case <-done:
		}
	}, jetstream.PullMaxBytes(tuning.Store.ReadAheadBytes), jetstream.PullExpiry(5*time.Second), noteLoss)
	if err != nil {
		return nil, err
	}
	f.close = func() {
		close(done)
		consuming.Stop()
		c.DropReader(stream, name)
	}
	return f, nil
}

// accept fails if a message was lost on the way, so that any gap in the sequences is one in the stream.
func (f *feed) accept(delivery jetstream.Msg) (Message, error) {
	meta, err := delivery.Metadata()
	if err != nil {
		return Message{}, err
	}
	f.accepted++
	if meta.Sequence.Consumer != f.accepted {
		return Message{}, errors.New("a message was lost on the way")
	}
	f.drained = meta.NumPending == 0
	m := Message{Subject: delivery.Subject(), Header: delivery.Headers(), Data: delivery.Data()}
	m.Position = record.Position{Seq: meta.Sequence.Stream, ID: m.Header.Get(jetstream.MsgIDHeader), Time: meta.Timestamp.UnixNano()}
	return m, nil
}

// ReadHeaders calls each for the messages that a stream holds after a sequence, without their data, and passes over gaps.
func (c *Conn) ReadHeaders(ctx context.Context, stream string, after uint64, each func(Message) error) (err error) {
	for range maxFeeds {
		err = c.readHeadersOnce(ctx, stream, &after, each)
		if !errors.Is(err, errNoConsumer) {
			break
		}
	}
	return err
}

// readHeadersOnce reads through one consumer, and moves after along.
func (c *Conn) readHeadersOnce(ctx context.Context, stream string, after *uint64, each func(Message) error) error {
	feed, err := c.openFeed(ctx, stream, *after, true)
	if err != nil {
		return fmt.Errorf("read %s: %w", stream, err)
	}
	defer feed.close()
	for !feed.drained {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(limits.Publish):
			return fmt.Errorf("read %s: the server sent nothing after message %d", stream, *after)
		case <-feed.lost:
			return fmt.Errorf("read %s: %w", stream, errNoConsumer)
		case delivery := <-feed.incoming:
			m, err := feed.accept(delivery)
			if err != nil {
				return fmt.Errorf("read %s: %w", stream, err)
			}
			if err := each(m); err != nil {
				return err
			}
			*after = m.Seq
		}
	}
	return nil
}

// DropReader deletes a consumer without waiting for the answer: one that this misses expires.
func (c *Conn) DropReader(stream, name string) {
	_ = c.NATS.PublishRequest("$JS.API.CONSUMER.DELETE."+stream+"."+name, nats.NewInbox(), nil)
}
