package queues

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/streams"
)

func isAbsent(err error) bool {
	return errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound)
}

// Destinations names, in order, those that have a consumer on JOURNAL.
func Destinations(ctx context.Context, conn *streams.Conn) (names []string, err error) {
	handles, err := conn.Handles()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	consumers := handles.Journal.ConsumerNames(ctx)
	for consumer := range consumers.Name() {
		if name, isOurs := strings.CutPrefix(consumer, streams.OutboxPrefix); isOurs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, consumers.Err()
}

// servedSubject is in no stream.
func (o Outbox) servedSubject() string { return o.conn.Subject("served", o.name) }

// Announce tells any node that asks that this one has the destination, until stop is called. Requests for tasks cannot
// show that: a worker that is paused, busy or waiting out an outage makes none.
func (o Outbox) Announce() (stop func()) {
	// These fail only on a closed connection, and such a node serves nothing.
	subscription, _ := o.conn.NATS.Subscribe(o.servedSubject(), func(m *nats.Msg) { _ = m.Respond(nil) })
	return func() { _ = subscription.Unsubscribe() }
}

// announced fails if a node listens and does not answer, as a frozen one does.
func (o Outbox) announced(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	_, err := o.conn.NATS.RequestWithContext(ctx, o.servedSubject(), nil)
	if err != nil && !errors.Is(err, nats.ErrNoResponders) {
		return false, fmt.Errorf("ask whether another node has %s: %w", o.name, err)
	}
	return err == nil, nil
}

// Leftovers is what a destination still has in NATS.
type Leftovers struct {
	// Waiting facts have had no attempt, and Failed ones are retrying or dead.
	Waiting, Failed uint64
	// Served says that some node announces it, or asks for its tasks, which is all that the first release does.
	Served bool
}

// Leftovers takes any name, and gives ErrNoOutbox if no destination has it.
func (o Outbox) Leftovers(ctx context.Context) (left Leftovers, err error) {
	names, err := Destinations(ctx, o.conn)
	if err != nil {
		return left, err
	} else if !slices.Contains(names, o.name) {
		return left, ErrNoOutbox
	}
	left.Served, err = o.announced(ctx)
	if err != nil {
		return left, err
	}
	for queue, count := range map[Queue]*uint64{Fresh: &left.Waiting, Retrying: &left.Failed, Dead: &left.Failed} {
		consumer, err := o.consumer(ctx, queue)
		if isAbsent(err) {
			continue
		} else if err != nil {
			return left, err
		}
		info := consumer.CachedInfo()
		*count += info.NumPending + uint64(info.NumAckPending)
		left.Served = left.Served || info.NumWaiting > 0
	}
	return left, nil
}

// Delete removes the destination's records and consumers, that on JOURNAL last. Its settings are replaced by blank ones:
// were they deleted, an unclean stop could bring earlier ones back.
func (o Outbox) Delete(ctx context.Context, blankSettings []byte) error {
	if err := o.prepareStream(ctx); err != nil {
		return err
	}
	if err := awaitHold(ctx, o.conn); err != nil {
		return err
	}
	if _, err := o.conn.PublishAtomically(ctx, []*nats.Msg{{Subject: o.settingsSubject(), Data: blankSettings}}); err != nil {
		return err
	}
	end, err := o.End(ctx, Dead)
	if err != nil {
		return err
	}
	err = errors.Join(
		o.purge(ctx, Retrying, end), o.purge(ctx, Dead, end), o.purge(ctx, finished, end),
		o.conn.PutShared(ctx, o.progressKey(), nil), o.SetAcceptance(ctx, nil),
		o.DeleteConsumer(ctx, Retrying), o.DeleteConsumer(ctx, Dead),
	)
	if err != nil {
		return err
	}
	return o.DeleteConsumer(ctx, Fresh)
}
