package retention

import (
	"context"
	"errors"

	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// searched says that the events after from, up to the sequence through, were all stamped while the clock was still ahead.
type searched struct {
	from    record.Position
	through uint64
}

// endOfClockAhead tells whether a clock that was ahead stamped an event which is not due. It gives the first later event whose
// time lies between this one's and that of the one before, or 0. One that is earlier than both had a clock that was behind.
func (r *round) endOfClockAhead(ctx context.Context, m streams.Message) (end uint64, err error) {
	// A search can read every header, so it is spared where this event is due by the next round anyway.
	slack := roundPause(r.retention).Nanoseconds()
	if m.Time-r.cutoff.UnixNano() <= slack {
		return 0, nil
	}
	var floor int64
	if m.Seq > 1 {
		before, err := r.archive.Fetch(ctx, m.Seq-1)
		if err != nil {
			return 0, err
		}
		// One that lost its body before it was due may have been stamped by the same wrong clock.
		if before.Time <= r.cutoff.UnixNano() {
			floor = before.Time
		}
	}
	progress := r.searched
	if progress.from != m.Position {
		progress = searched{m.Position, m.Seq}
	}
	err = r.Conn.ReadHeaders(ctx, r.Conn.Events(), progress.through, func(later streams.Message) error {
		if floor <= later.Time && later.Time < m.Time-slack {
			end = later.Seq
			return errEnough
		}
		progress.through = later.Seq
		return nil
	})
	if errors.Is(err, errEnough) {
		return end, nil
	}
	r.searched = progress
	return 0, err
}
