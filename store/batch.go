package store

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// A lone server syncs once for a publish and about a dozen times for an atomic batch, whatever its size.
	minBatch      = 12
	maxBatch      = 1000 // JetStream's limit
	maxBatchBytes = 8 << 20
	// With this many senders waiting at once, a batch's fixed cost matters more than a little delay.
	busySenders = 96
	maxLinger   = 20 * time.Millisecond

	maxAsks       = 50
	askAgainAfter = 5 * time.Millisecond
)

var ackOnlyCommit = jetstreamext.BatchFlowControl{AckFirst: false, AckTimeout: publishTimeout}

// crowd is the senders that are expected back once they are answered. Waiting for them makes one batch instead of two.
type crowd struct {
	size  int
	until time.Time
}

func expectBack(senders int) crowd {
	if senders < busySenders {
		return crowd{}
	}
	return crowd{size: senders * 15 / 16, until: time.Now().Add(maxLinger)} // stragglers are not worth the wait
}

// followers gives the events that go to disk together with first.
func (a *appender) followers(first *pending, expected crowd) iter.Seq[*pending] {
	return func(yield func(*pending) bool) {
		for count, size := 1, len(first.message.Data); count < maxBatch && size < maxBatchBytes; {
			switch {
			case len(a.queue) > 0:
				p := <-a.queue
				if count, size = count+1, size+len(p.message.Data); !yield(p) {
					return
				}
			case count < expected.size && time.Now().Before(expected.until):
				time.Sleep(time.Millisecond)
			default:
				return
			}
		}
	}
}

// write gives the events that it took, each with its result.
func (a *appender) write(ctx context.Context, first *pending, expected crowd) []*pending {
	if err := a.store.checkRoom(); err != nil {
		return withResult(a.queued(first), err)
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if 1+len(a.queue) < minBatch && time.Now().After(expected.until) {
		return a.writeSingly(ctx, a.queued(first))
	}
	group, err := a.writeBatch(ctx, first, expected)
	// The refusal does not say which id the stream already has, and single publishes do.
	if hasCode(err, codeDuplicateInBatch, codeDuplicateInFlight) {
		return a.writeSingly(ctx, group)
	}
	return withResult(group, err)
}

func (a *appender) queued(first *pending) []*pending {
	return slices.AppendSeq([]*pending{first}, a.followers(first, crowd{}))
}

func withResult(group []*pending, err error) []*pending {
	for _, p := range group {
		p.err = err
	}
	return group
}

// writeBatch sends each event as it comes, so that the server sets the batch up while the rest are still arriving.
func (a *appender) writeBatch(ctx context.Context, first *pending, expected crowd) (group []*pending, err error) {
	group = append(make([]*pending, 0, expected.size), first)
	batch, err := jetstreamext.NewBatchPublisher(a.store.js, ackOnlyCommit)
	if err != nil {
		return group, err
	}
	last := first // held back, since the last message is the one that commits
	for p := range a.followers(first, expected) {
		group = append(group, p)
		if err := batch.AddMsg(last.message); err != nil {
			return group, err
		}
		last = p
	}
	_, err = batch.CommitMsg(ctx, last.message)
	return group, err
}

// writeSingly asks again about an event whose copy another node is storing at that moment, since the server cannot yet say.
func (a *appender) writeSingly(ctx context.Context, group []*pending) []*pending {
	unsure := slices.Clone(group)
	for range maxAsks {
		a.publishEach(ctx, unsure)
		unsure = slices.DeleteFunc(unsure, func(p *pending) bool { return !hasCode(p.err, codeDuplicateInFlight) })
		if len(unsure) == 0 || pause(ctx, askAgainAfter) != nil {
			break
		}
	}
	return group
}

func (a *appender) publishEach(ctx context.Context, group []*pending) {
	acks := make([]jetstream.PubAckFuture, len(group))
	for i, p := range group {
		acks[i], p.err = a.store.js.PublishMsgAsync(p.message, jetstream.WithRetryAttempts(0))
	}
	for i, p := range group {
		if p.err != nil {
			continue
		}
		select {
		case ack := <-acks[i].Ok():
			p.repeat = ack.Duplicate
		case p.err = <-acks[i].Err():
		case <-ctx.Done():
			p.err = ctx.Err()
		}
	}
}

// publishAtomically stores all the messages or none, and gives the last one's sequence.
func (s *Store) publishAtomically(ctx context.Context, messages []*nats.Msg) (uint64, error) {
	if len(messages) == 1 {
		ack, err := s.js.PublishMsg(ctx, messages[0], jetstream.WithRetryAttempts(0))
		if err != nil {
			return 0, err
		}
		return ack.Sequence, nil
	}
	ack, err := jetstreamext.PublishMsgBatch(ctx, s.js, messages, ackOnlyCommit)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
