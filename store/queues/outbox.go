// Package queues keeps, in JetStream, what each destination of the outbox has yet to be sent.
package queues

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/streams"
)

const (
	// TaskLease is how long a task stays with a node that gives no sign of life.
	TaskLease = 10 * time.Second
	// maxTaken tasks of one queue may be out at once. A postponed task counts, so this is far above any concurrency.
	maxTaken = 100_000
)

// Queue is where a delivery stands.
type Queue string

// Fresh is the facts in JOURNAL that have had no attempt. The other two are in the outbox's own stream.
const (
	Fresh    Queue = "fresh"
	Retrying Queue = "retrying"
	Dead     Queue = "dead"
)

// Outbox is one destination's lasting state. Only a fact that has failed has a subject, and only until soon after it is delivered.
type Outbox struct {
	conn *streams.Conn
	name string
}

// Of gives a destination's state, which exists once Prepare and Follow have returned.
func Of(conn *streams.Conn, destination string) Outbox { return Outbox{conn, destination} }

// Config is the settings of the outbox's stream.
func Config(conn *streams.Conn) jetstream.StreamConfig {
	config := conn.History(conn.Outbox(), conn.Subject("outbox", ">"), time.Second)
	config.MaxMsgsPerSubject, config.DenyDelete, config.DenyPurge = 1, false, false
	return config
}

func (o Outbox) subject(queue Queue, factID string) string {
	return o.conn.Subject("outbox", o.name, string(queue), factID)
}

func (o Outbox) settingsSubject() string { return o.conn.Subject("outbox", o.name, "settings") }

// consumerOf names a queue's stream and consumer. Nobody pulls from the dead one: the server keeps its count.
func (o Outbox) consumerOf(queue Queue) (stream, name string) {
	if queue == Fresh {
		return o.conn.Journal(), streams.OutboxPrefix + o.name
	}
	return o.conn.Outbox(), string(queue) + "_" + o.name
}

func (o Outbox) consumer(ctx context.Context, queue Queue) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	stream, name := o.consumerOf(queue)
	consumer, err := o.conn.JS.Consumer(ctx, stream, name)
	if err != nil {
		return nil, fmt.Errorf("consumer %s of %s: %w", name, stream, err)
	}
	return consumer, nil
}

// Prepare creates the outbox's stream and the destination's queues in it, where they are missing.
func (o Outbox) Prepare(ctx context.Context) error {
	if err := o.prepareStream(ctx); err != nil {
		return err
	}
	return errors.Join(o.ensure(ctx, Retrying, 1, o.subject(Retrying, "*")), o.ensure(ctx, Dead, 1, o.subject(Dead, "*")))
}

func (o Outbox) prepareStream(ctx context.Context) error {
	want := Config(o.conn)
	if _, err := o.conn.Handles(); err != nil {
		return err
	}
	stream, err := o.conn.JS.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = o.conn.JS.CreateStream(ctx, want)
	}
	if err != nil {
		return fmt.Errorf("stream %s: %w", want.Name, err)
	}
	got := stream.CachedInfo().Config
	keeps := got.Storage == want.Storage && got.Retention == want.Retention && got.Discard == want.Discard && got.MaxAge == 0
	if !keeps || got.MaxMsgsPerSubject != 1 || got.Replicas < want.Replicas {
		return fmt.Errorf("stream %s could lose deliveries: it needs file storage, limits retention, discard new, no max_age, "+
			"one message per subject and %d replicas", want.Name, want.Replicas)
	}
	o.conn.SetOutboxHandle(stream)
	return nil
}

// Follow makes the fresh queue take the facts of these types, which may not overlap and may have * as a word.
// If the queue is new, it starts at the given sequence of JOURNAL.
func (o Outbox) Follow(ctx context.Context, from uint64, types []string) error {
	filters := make([]string, len(types))
	for i, t := range types {
		filters[i] = o.conn.Subject("facts", "*", t)
	}
	return o.ensure(ctx, Fresh, from, filters...)
}

func (o Outbox) ensure(ctx context.Context, queue Queue, from uint64, filters ...string) error {
	stream, name := o.consumerOf(queue)
	config := jetstream.ConsumerConfig{
		Durable: name, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from,
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: TaskLease, MaxDeliver: -1, MaxAckPending: maxTaken,
	}
	if existing, err := o.consumer(ctx, queue); err == nil {
		config = existing.CachedInfo().Config
		if slices.Equal(filtersOf(config), filters) {
			return nil
		}
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	config.FilterSubject, config.FilterSubjects = "", filters
	if _, err := o.conn.JS.CreateOrUpdateConsumer(ctx, stream, config); err != nil {
		return fmt.Errorf("consumer %s of %s: %w", name, stream, err)
	}
	return nil
}

func filtersOf(config jetstream.ConsumerConfig) []string {
	if config.FilterSubject != "" {
		return []string{config.FilterSubject}
	}
	return config.FilterSubjects
}

// Settings reads the destination's one record. It has revision 0 if it was never written.
func (o Outbox) Settings(ctx context.Context) (value []byte, revision uint64, err error) {
	m, err := o.last(ctx, o.settingsSubject())
	if m == nil {
		return nil, 0, err
	}
	return m.Data, m.Sequence, nil
}

// SwapSettings writes the record if its revision is still the one given.
func (o Outbox) SwapSettings(ctx context.Context, value []byte, revision uint64) (swapped bool, err error) {
	if err := awaitHold(ctx, o.conn); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	_, err = o.conn.JS.Publish(ctx, o.settingsSubject(), value, jetstream.WithExpectLastSequencePerSubject(revision))
	if streams.LostRace(err) {
		return false, nil
	}
	return err == nil, err
}

// last asks the stream's leader, and gives nil if the subject has no message.
func (o Outbox) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	stream, err := o.conn.OutboxHandle()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	m, err := stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return m, err
}

// Backlog is how far a queue has come.
type Backlog struct {
	Count uint64
	// Every task up to Floor is done, and none after Taken has been handed out.
	Floor, Taken uint64
	// Busy says that some task between the two is not done.
	Busy bool
}

// Backlog asks the queue's leader.
func (o Outbox) Backlog(ctx context.Context, queue Queue) (Backlog, error) {
	consumer, err := o.consumer(ctx, queue)
	if err != nil {
		return Backlog{}, err
	}
	info := consumer.CachedInfo()
	return Backlog{info.NumPending + uint64(info.NumAckPending), info.AckFloor.Stream, info.Delivered.Stream, info.NumAckPending > 0}, nil
}

// ErrNoOutbox means that a queue's consumer does not exist.
var ErrNoOutbox = jetstream.ErrConsumerNotFound
