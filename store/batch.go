package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/streams"
)

const (
	// maxAsks is how often an event is offered while another node is storing a copy of it.
	maxAsks       = 50
	askAgainAfter = 5 * time.Millisecond
)

// batchHint is how many senders are expected back once they are answered. Waiting for them makes one batch instead of two.
type batchHint struct {
	size  int
	until time.Time
}

func hintAfter(senders int) batchHint {
	if senders < tuning.Busy {
		return batchHint{}
	}
	return batchHint{size: senders * 15 / 16, until: time.Now().Add(tuning.BusyBatch)} // stragglers are not worth the wait
}

// followers gives the events that go to disk together with first.
func (a *appender) followers(first *pending, hint batchHint) iter.Seq[*pending] {
	return func(yield func(*pending) bool) {
		for count, size := 1, len(first.message.Data); count < limits.Batch && size < tuning.Store.BatchBytes; {
			switch {
			case len(a.queue) > 0:
				p := <-a.queue
				count, size = count+1, size+len(p.message.Data)
				if !yield(p) {
					return
				}
			case count < hint.size && time.Now().Before(hint.until):
				time.Sleep(time.Millisecond)
			default:
				return
			}
		}
	}
}

// write gives the events that it took, each with its result.
func (a *appender) write(ctx context.Context, first *pending, hint batchHint) []*pending {
	if err := a.store.checkRoom(); err != nil {
		return withResult(a.queued(first), err)
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	if 1+len(a.queue) < tuning.Store.MinBatch && time.Now().After(hint.until) {
		return a.writeSingly(ctx, a.queued(first))
	}
	group, err := a.writeBatch(ctx, first, hint)
	// The refusal does not say which id the stream already has, and single publishes do.
	if errors.Is(err, errAlone) || streams.HasCode(err, streams.CodeDuplicateInBatch, streams.CodeDuplicateInFlight) {
		return a.writeSingly(ctx, group)
	}
	return withResult(group, err)
}

func (a *appender) queued(first *pending) []*pending {
	return slices.AppendSeq([]*pending{first}, a.followers(first, batchHint{}))
}

func withResult(group []*pending, err error) []*pending {
	for _, p := range group {
		p.err = err
	}
	return group
}

var errAlone = errors.New("no other event came to share the batch")

// writeBatch sends each event as it comes, so that the server sets the batch up while the rest are still arriving.
func (a *appender) writeBatch(ctx context.Context, first *pending, hint batchHint) (group []*pending, err error) {
	group = append(make([]*pending, 0, hint.size), first)
	batch := a.store.conn.NewBatch()
	last := first // held back, since the last message is the one that commits
	for p := range a.followers(first, hint) {
		group = append(group, p)
		if err := batch.Add(last.message); err != nil {
			return group, err
		}
		last = p
	}
	if last == first {
		return group, errAlone
	}
	_, err = batch.Commit(ctx, last.message)
	return group, err
}

// writeSingly asks again about an event whose copy another node is storing at that moment, since the server cannot yet say.
func (a *appender) writeSingly(ctx context.Context, group []*pending) []*pending {
	unsure := slices.Clone(group)
	for range maxAsks {
		a.publishEach(ctx, unsure)
		unsure = slices.DeleteFunc(unsure, func(p *pending) bool { return !streams.HasCode(p.err, streams.CodeDuplicateInFlight) })
		if len(unsure) == 0 || wait.Sleep(ctx, askAgainAfter) != nil {
			break
		}
	}
	return group
}

func (a *appender) publishEach(ctx context.Context, group []*pending) {
	acks := make([]jetstream.PubAckFuture, len(group))
	for i, p := range group {
		acks[i], p.err = a.store.conn.JS.PublishMsgAsync(p.message, jetstream.WithRetryAttempts(0))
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
