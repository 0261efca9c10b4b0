package queues

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
)

// finished holds a mark for each fact that has lately left the retrying queue, with the sequence of its last record.
//
// The server does not write down that a record was replaced by a later one for the same fact. Once that later one is
// deleted, an unclean stop brings the earlier one back. Such a record is known by its fact's mark or, when the consumer's
// floor has passed it, by that.
const finished Queue = "finished"

// Finish takes a delivery out of the retrying queue for good, unless it has since been replaced.
func (o Outbox) Finish(ctx context.Context, d Delivery) error {
	if err := o.Keep(ctx, finished, Delivery{FactID: d.FactID, State: strconv.FormatUint(d.Seq, 10)}); err != nil {
		return err
	}
	return o.Remove(ctx, d.Seq)
}

// DropFinished deletes the records that an unclean stop has brought back, and the marks that are no longer needed.
func (o Outbox) DropFinished(ctx context.Context) error {
	end, err := o.End(ctx, Retrying)
	if err != nil {
		return err
	}
	backlog, err := o.Backlog(ctx, Retrying)
	// A floor beyond the end is damaged, or has only just moved.
	if err != nil || backlog.Floor > end {
		return err
	}
	if err := o.purge(ctx, Retrying, backlog.Floor); err != nil {
		return err
	}
	if backlog.Count == 0 {
		return o.purge(ctx, finished, end)
	}
	if err := o.purge(ctx, finished, backlog.Floor); err != nil {
		return err
	}
	return o.dropMarked(ctx, backlog.Count)
}

// dropMarked reads the marks only if the stream holds more records than the consumer has work.
func (o Outbox) dropMarked(ctx context.Context, unfinished uint64) error {
	if _, marked, err := o.next(ctx, finished, 0); err != nil || !marked {
		return err
	}
	records, err := o.count(ctx, Retrying)
	for after := uint64(0); err == nil && records > unfinished; {
		var mark Delivery
		var found bool
		mark, found, err = o.next(ctx, finished, after)
		if !found {
			break
		}
		after = mark.Seq
		through, _ := strconv.ParseUint(mark.State, 10, 64) // 0 drops nothing
		var d Delivery
		d, found, err = o.Find(ctx, Retrying, mark.FactID)
		if found && d.Seq <= through {
			records, err = records-1, o.Remove(ctx, d.Seq)
		}
	}
	return err
}

func (o Outbox) count(ctx context.Context, queue Queue) (uint64, error) {
	reader, done, err := o.reader(ctx, o.conn.Outbox(), []string{o.subject(queue, "*")}, 0, false)
	if err != nil {
		return 0, err
	}
	defer done()
	return reader.CachedInfo().NumPending, nil
}

// next gives a queue's first record after a sequence.
func (o Outbox) next(ctx context.Context, queue Queue, after uint64) (d Delivery, found bool, err error) {
	stream, err := o.conn.OutboxHandle()
	if err != nil {
		return Delivery{}, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	m, err := stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(o.subject(queue, "*")))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Delivery{}, false, nil
	} else if err != nil {
		return Delivery{}, false, err
	}
	return o.delivery(m.Sequence, m.Subject, m.Header, m.Data), true, nil
}

// purge deletes a queue's records up to a sequence. It looks first, since a purge costs a sync even if it finds none.
func (o Outbox) purge(ctx context.Context, queue Queue, through uint64) error {
	first, found, err := o.next(ctx, queue, 0)
	if !found || first.Seq > through {
		return err
	}
	stream, err := o.conn.OutboxHandle()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	return stream.Purge(ctx, jetstream.WithPurgeSubject(o.subject(queue, "*")), jetstream.WithPurgeSequence(through+1))
}
