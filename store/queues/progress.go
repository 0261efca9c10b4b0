package queues

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

func (o Outbox) progressKey() string { return "outbox_progress." + o.name }

func (o Outbox) acceptanceKey() string { return "outbox_accepted." + o.name }

// Acceptance reads what SetAcceptance wrote. It may be stale, or empty.
func (o Outbox) Acceptance(ctx context.Context) ([]byte, error) {
	value, _, err := o.conn.Shared(ctx, o.acceptanceKey())
	return value, err
}

// SetAcceptance tells the other nodes when the receiver last took a fact.
func (o Outbox) SetAcceptance(ctx context.Context, value []byte) error {
	return o.conn.PutShared(ctx, o.acceptanceKey(), value)
}

func (o Outbox) savedProgress(ctx context.Context) (at record.Position, err error) {
	value, _, err := o.conn.Shared(ctx, o.progressKey())
	if json.Unmarshal(value, &at) != nil {
		return record.Position{}, err
	}
	return at, nil
}

// SaveProgress copies the fresh queue's floor to the shared bucket, so that a consumer which is lost need not start
// from the beginning. A stale or missing copy only sends more facts again.
func (o Outbox) SaveProgress(ctx context.Context) error {
	backlog, err := o.Backlog(ctx, Fresh)
	if err != nil || backlog.Floor == 0 {
		return err
	}
	saved, err := o.savedProgress(ctx)
	if err != nil || saved.Seq == backlog.Floor {
		return err
	}
	m, err := o.conn.Fetch(ctx, streams.JournalSource, backlog.Floor)
	if err != nil {
		return err
	}
	value, _ := json.Marshal(m.Position) // numbers and strings always encode
	return o.conn.PutShared(ctx, o.progressKey(), value)
}

// Progress is the sequence through which the fresh queue was last known to be done, or 0 if that was in another journal.
func (o Outbox) Progress(ctx context.Context) (uint64, error) {
	saved, err := o.savedProgress(ctx)
	if err == nil {
		err = o.conn.CheckPosition(ctx, streams.JournalSource, saved)
	}
	if errors.Is(err, record.ErrDiverged) || errors.Is(err, record.ErrHole) {
		return 0, nil
	}
	return saved.Seq, err
}

// ImpossibleAt gives 0 for a sound consumer. One whose state has lost the tasks that were out, or lies beyond the stream's
// end, would pass over facts in silence: for that it gives how far it claims to have come.
func (o Outbox) ImpossibleAt(ctx context.Context, queue Queue) (uint64, error) {
	consumer, err := o.consumer(ctx, queue)
	if err != nil {
		return 0, err
	}
	end, err := o.End(ctx, queue)
	info := consumer.CachedInfo()
	forgotten := info.NumAckPending == 0 && info.AckFloor.Consumer < info.Delivered.Consumer
	if err != nil || !forgotten && info.Delivered.Stream <= end {
		return 0, err
	}
	return info.Delivered.Stream, nil
}

// DeleteConsumer leaves the queue's records. Prepare and Follow create the consumer again.
func (o Outbox) DeleteConsumer(ctx context.Context, queue Queue) error {
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	stream, name := o.consumerOf(queue)
	err := o.conn.JS.DeleteConsumer(ctx, stream, name)
	if isAbsent(err) {
		return nil
	}
	return err
}
