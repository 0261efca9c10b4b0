package queues

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/streams"
)

const (
	stateHeader = "Paystate-Delivery"
	pullWait    = 5 * time.Second
	// MaxDeliveries is the most that one call reads or writes.
	MaxDeliveries = limits.Batch
)

// Delivery is a fact on its way to one destination. A failed one carries its own copy of the fact, since a restore can
// give a position in JOURNAL to another.
type Delivery struct {
	// Seq is in JOURNAL for a fresh delivery, and otherwise in the outbox's stream.
	Seq    uint64
	FactID string
	// Type is known for a fresh delivery, and State, one line of text, for the others.
	Type  string
	State string
	JSON  []byte
}

func (o Outbox) delivery(seq uint64, subject string, header nats.Header, data []byte) Delivery {
	d := Delivery{Seq: seq, JSON: data}
	if rest, isFact := strings.CutPrefix(subject, o.conn.Subject("facts", "")); isFact {
		_, d.Type, _ = strings.Cut(rest, ".")
		d.FactID = header.Get(jetstream.MsgIDHeader)
	} else {
		d.FactID, d.State = subject[strings.LastIndexByte(subject, '.')+1:], header.Get(stateHeader)
	}
	return d
}

// Task is a delivery that this node has taken. Unless it is done, postponed or extended, it comes back after TaskLease.
type Task struct {
	Delivery
	// Again says that the task has been handed out before.
	Again   bool
	message jetstream.Msg
}

// Extend starts the lease afresh.
func (t Task) Extend() error { return t.message.InProgress() }

// Postpone gives the task back, for any node to take after the wait.
func (t Task) Postpone(wait time.Duration) error { return t.message.NakWithDelay(wait) }

// Done takes the task out of its queue.
func (t Task) Done(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	return t.message.DoubleAck(ctx)
}

// Taker takes tasks from one queue, for one goroutine.
type Taker struct {
	outbox   Outbox
	queue    Queue
	consumer jetstream.Consumer
}

// Taker is for the fresh or the retrying queue.
func (o Outbox) Taker(queue Queue) *Taker { return &Taker{outbox: o, queue: queue} }

// Take calls each for up to limit tasks as they come, and returns within a few seconds.
func (t *Taker) Take(ctx context.Context, limit int, each func(Task)) (err error) {
	if t.consumer == nil {
		if t.consumer, err = t.outbox.consumer(ctx, t.queue); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	batch, err := t.consumer.Fetch(limit, jetstream.FetchContext(ctx))
	if err == nil {
		err = t.outbox.each(batch, each)
	}
	if err != nil {
		t.consumer = nil
	}
	return err
}

func (o Outbox) each(batch jetstream.MessageBatch, each func(Task)) error {
	for m := range batch.Messages() {
		meta, err := m.Metadata()
		if err != nil {
			return err
		}
		each(Task{o.delivery(meta.Sequence.Stream, m.Subject(), m.Headers(), m.Data()), meta.NumDelivered > 1, m})
	}
	return batch.Error()
}

// Keep puts deliveries in the retrying or the dead queue, all or none, in place of any that it has for the same facts.
func (o Outbox) Keep(ctx context.Context, queue Queue, deliveries ...Delivery) error {
	messages := make([]*nats.Msg, len(deliveries))
	for i, d := range deliveries {
		messages[i] = o.message(queue, d)
	}
	return o.write(ctx, messages...)
}

// Reschedule rewrites retrying deliveries that have been read. It passes over any that was finished or rewritten since,
// which would otherwise be sent once more.
func (o Outbox) Reschedule(ctx context.Context, deliveries ...Delivery) error {
	messages := make([]*nats.Msg, len(deliveries))
	for i, d := range deliveries {
		messages[i] = o.message(Retrying, d)
		messages[i].Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(d.Seq, 10))
	}
	if err := o.write(ctx, messages...); !streams.LostRace(err) {
		return err
	}
	for _, m := range messages { // the server does not say which one it refused
		if err := o.write(ctx, m); err != nil && !streams.LostRace(err) {
			return err
		}
	}
	return nil
}

func (o Outbox) message(queue Queue, d Delivery) *nats.Msg {
	return &nats.Msg{Subject: o.subject(queue, d.FactID), Header: nats.Header{stateHeader: {d.State}}, Data: d.JSON}
}

func (o Outbox) write(ctx context.Context, messages ...*nats.Msg) error {
	if err := awaitHold(ctx, o.conn); err != nil || len(messages) == 0 {
		return err
	}
	if _, err := o.conn.PublishAtomically(ctx, messages); err != nil {
		return fmt.Errorf("write to %s: %w", o.conn.Outbox(), err)
	}
	return nil
}

// Find looks for a fact in the retrying or the dead queue.
func (o Outbox) Find(ctx context.Context, queue Queue, factID string) (d Delivery, found bool, err error) {
	breaksSubject := func(r rune) bool { return r <= ' ' || strings.ContainsRune(".*>", r) }
	if factID == "" || len(factID) > 128 || strings.ContainsFunc(factID, breaksSubject) {
		return Delivery{}, false, nil
	}
	return o.latest(ctx, o.subject(queue, factID))
}

// Latest gives the delivery that was last put in the retrying or the dead queue.
func (o Outbox) Latest(ctx context.Context, queue Queue) (d Delivery, found bool, err error) {
	return o.latest(ctx, o.subject(queue, "*"))
}

func (o Outbox) latest(ctx context.Context, subject string) (d Delivery, found bool, err error) {
	m, err := o.last(ctx, subject)
	if m == nil {
		return Delivery{}, false, err
	}
	return o.delivery(m.Sequence, m.Subject, m.Header, m.Data), true, nil
}

// Remove deletes a retrying or dead delivery, unless it has since been replaced.
func (o Outbox) Remove(ctx context.Context, seq uint64) error {
	stream, err := o.conn.OutboxHandle()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	if err = stream.DeleteMsg(ctx, seq); err != nil {
		// The client does not say why, and a message that is gone is no fault.
		if _, getErr := stream.GetMsg(ctx, seq); errors.Is(getErr, jetstream.ErrMsgNotFound) {
			return nil
		}
	}
	return err
}

// RemoveDead deletes the dead deliveries up to a sequence.
func (o Outbox) RemoveDead(ctx context.Context, through uint64) error {
	return o.purge(ctx, Dead, through)
}

// reader is a consumer for one reading, which done deletes.
func (o Outbox) reader(ctx context.Context, stream string, filters []string, after uint64, withJSON bool,
) (reader jetstream.Consumer, done func(), err error) {
	name := streams.ReaderPrefix + rand.Text()
	reader, err = o.conn.JS.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		Name: name, FilterSubjects: filters, HeadersOnly: !withJSON,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, nil, fmt.Errorf("read %s: %w", stream, err)
	}
	return reader, func() { o.conn.DropReader(stream, name) }, nil
}

// Scan reads a queue in order from after a sequence, and calls each with pages of up to limit deliveries until it says
// to stop or those that were there at the start have been read. For the fresh queue it reads JOURNAL, done or not.
func (o Outbox) Scan(ctx context.Context, queue Queue, after uint64, limit int, withJSON bool,
	each func([]Delivery) (more bool, err error),
) error {
	counting, err := o.consumer(ctx, queue)
	if err != nil {
		return err
	}
	stream, _ := o.consumerOf(queue)
	reader, done, err := o.reader(ctx, stream, filtersOf(counting.CachedInfo().Config), after, withJSON)
	if err != nil {
		return err
	}
	defer done()
	var read uint64
	for left := reader.CachedInfo().NumPending; left > 0; {
		batch, err := reader.FetchNoWait(int(min(left, uint64(limit))))
		if err != nil {
			return err
		}
		var page []Delivery
		lost := false
		if err := o.each(batch, func(t Task) {
			read++
			meta, _ := t.message.Metadata() // each has read it
			page, lost = append(page, t.Delivery), lost || meta.Sequence.Consumer != read
		}); err != nil {
			return err
		}
		if len(page) == 0 {
			// An empty page is the end, or a request that was lost.
			info, err := reader.Info(ctx)
			if err != nil || info.NumPending == 0 && info.Delivered.Consumer == read {
				return err
			}
			lost = info.Delivered.Consumer != read
		}
		if lost {
			return fmt.Errorf("read %s: a message was lost on the way", stream)
		}
		left -= uint64(len(page))
		if len(page) > 0 {
			if more, err := each(page); err != nil || !more {
				return err
			}
		}
	}
	return nil
}

// End is the last sequence of the queue's stream.
func (o Outbox) End(ctx context.Context, queue Queue) (uint64, error) {
	stream, _ := o.consumerOf(queue)
	info, err := o.conn.Info(ctx, stream)
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq, nil
}
