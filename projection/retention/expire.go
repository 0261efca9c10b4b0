package retention

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/kv"
	"github.com/paystate/paystate/store/streams"
)

const scheduleKey = "expiry"

// Expiry is how this node's expiry of bodies stands.
type Expiry struct {
	// Retention is that of the last round, which ended at RoundAt, with Err.
	Retention time.Duration
	RoundAt   time.Time
	Err       error
	// Reached is the time up to which stored bodies have gone.
	Reached time.Time
	// Unreadable counts the unreadable events that still have their bodies. The first loses it at UnreadableDue.
	Unreadable    int
	UnreadableDue time.Time
	// Misread counts the bodies that are kept past their time because they were booked and can no longer be read.
	Misread int

	countedAt time.Time
	schedule  schedule
	// dropped says that no retention is set, and the shared schedule is known to be gone.
	dropped bool
}

// Expiry gives how it stands.
func (k *Remover) Expiry() Expiry { return *k.expiry.Load() }

// schedule is shared by the nodes. Losing it only gives unreadable events more time.
type schedule struct {
	// Retention is that of the last round, and Since is when it was last set or shortened.
	Retention time.Duration `json:"retention"`
	Since     time.Time     `json:"since"`
	// Clock is the time by which the last round judged.
	Clock time.Time `json:"clock"`
}

// unreadableDue gives an event that nobody has booked some days of warnings, even if it was old when retention was set.
func (s schedule) unreadableDue(storedAt time.Time, retention time.Duration) time.Time {
	due, noticeEnds := storedAt.Add(retention), s.Since.Add(min(retention, limits.UnreadableNotice))
	if due.Before(noticeEnds) {
		return noticeEnds
	}
	return due
}

func roundPause(retention time.Duration) time.Duration {
	return min(retention/24, tuning.Store.ExpiryRound)
}

// bytesMayStay is how long an expired body's bytes may wait for the rest of their block file to expire.
// With a retention of 90 days it is 14 days, and with 30 it is 5.
func bytesMayStay(retention time.Duration) time.Duration {
	return min(max(retention/limits.ExpiredBytesShare, limits.ExpiredBytesLeast), limits.ExpiredBytesMost, retention)
}

// expireIfDue runs a round if one is due, and counts the unreadable events.
func (k *Remover) expireIfDue(ctx context.Context) {
	x, retention := k.Expiry(), k.Retention()
	if retention == 0 {
		k.expiry.Store(&Expiry{dropped: x.dropped || k.dropSchedule(ctx) == nil})
		return
	}
	pause := roundPause(retention)
	if x.Err != nil {
		pause = min(pause, tuning.Store.ExpiryRetry)
	}
	if retention != x.Retention || time.Since(x.RoundAt) >= pause {
		x.Retention, x.countedAt, x.dropped = retention, time.Time{}, false
		x.Err = k.expire(ctx, &x)
		x.RoundAt = time.Now()
		if x.Err != nil && ctx.Err() == nil {
			k.Log.Warn("bodies are not expiring", "error", x.Err)
		}
	}
	if x.Err == nil && time.Since(x.countedAt) >= tuning.Store.ExpiryRetry {
		x.Err = k.countUnreadable(ctx, &x)
	}
	k.expiry.Store(&x)
}

// dropSchedule makes the next retention give its notice afresh, since nothing is warned of while none is set.
func (k *Remover) dropSchedule(ctx context.Context) error {
	_, err := kv.Update(ctx, k.Conn, scheduleKey, func(s *schedule) (changed bool, _ error) {
		changed, *s = !s.Since.IsZero(), schedule{}
		return changed, nil
	})
	return err
}

func (k *Remover) countUnreadable(ctx context.Context, x *Expiry) error {
	v, err := k.View(ctx)
	if err != nil {
		return err
	}
	if err := k.archive.Refresh(ctx); err != nil {
		return err
	}
	x.Unreadable, x.countedAt = 0, time.Now()
	return eachEvent(ctx, v, view.EventFilter{Outcome: input.Unreadable}, func(e view.Event) error {
		if k.archive.Packed(*e.Seq) {
			return nil
		}
		if x.Unreadable == 0 {
			x.UnreadableDue = x.schedule.unreadableDue(e.ReceivedAt, x.Retention)
		}
		x.Unreadable++
		return nil
	})
}

// advance moves the shared clock on by a day at most, so that a wrong clock cannot expire everything at once.
func (k *Remover) advance(ctx context.Context, retention time.Duration) (schedule, error) {
	return kv.Update(ctx, k.Conn, scheduleKey, func(s *schedule) (bool, error) {
		now := time.Now().UTC()
		if s.Since.IsZero() {
			*s = schedule{Since: now, Clock: now}
		}
		if retention < s.Retention || s.Since.After(now) {
			s.Since = now
		}
		s.Retention, s.Clock = retention, s.Clock.Add(min(now.Sub(s.Clock), limits.ExpiryStep))
		return true, nil
	})
}

func (k *Remover) expire(ctx context.Context, x *Expiry) error {
	if err := k.archive.CheckDeletable(ctx); err != nil {
		return err
	}
	v, err := k.View(ctx)
	if err != nil {
		return err
	}
	x.schedule, err = k.advance(ctx, x.Retention)
	if err != nil {
		return err
	}
	r := &round{Remover: k, schedule: x.schedule, view: v, retention: x.Retention, moves: mover{archive: k.archive}}
	r.cutoff = x.schedule.Clock.Add(-x.Retention)
	err = k.archive.ReadBodies(ctx, v.Head().Event.Seq, func(m streams.Message) error { return r.take(ctx, m) })
	if err == nil || errors.Is(err, errEnough) {
		err = r.end(ctx)
	}
	if r.moves.moved > 0 {
		k.Log.Info("bodies expired", "events", r.moves.moved)
	}
	if err == nil {
		x.Reached, x.Misread = r.cutoff, r.misread
	}
	return err
}

// round is one pass over the oldest events.
//
// A plain delete is cheap, but leaves the bytes in their block file until all its events have gone. So it is used only
// for an event that is followed by a block's worth of others that have expired or soon will, or by none that stays.
// The rest are overwritten, for which the server writes the whole block anew each time. It has no call that overwrites
// several at once, or that ends a block early.
type round struct {
	*Remover
	schedule  schedule
	view      *view.View
	retention time.Duration
	cutoff    time.Time

	// waiting have expired, and are not yet known to be followed by enough. read counts the bytes met so far.
	waiting []expired
	read    int
	// overwriteUntil is the count of bytes from which no kept body can share a block.
	overwriteUntil int
	moves          mover
	misread        int

	// aheadUntil is the event after the last that a clock which was ahead is known to have stamped.
	aheadUntil uint64
	// ending says that the round has met an event which is rightly not due.
	ending bool
	// lastDue is the last event that was due.
	lastDue uint64
}

type expired struct {
	archive.Move
	endsAt int
}

func (r *round) take(ctx context.Context, m streams.Message) error {
	storedAt := time.Unix(0, m.Time)
	due := !storedAt.After(r.cutoff)
	var err error
	if !due && !r.ending && m.Seq >= r.aheadUntil {
		r.aheadUntil, err = r.endOfClockAhead(ctx, m)
		if err != nil {
			return err
		}
		r.ending = r.aheadUntil == 0
	}
	switch {
	case due:
		r.lastDue, err = m.Seq, r.judge(ctx, m)
	case m.Seq < r.aheadUntil: // it must not shield the events after it
		return r.keep(ctx)
	case len(r.waiting) == 0 || storedAt.Sub(r.cutoff) > bytesMayStay(r.retention):
		return errEnough
	default:
		r.read += len(m.Data)
	}
	for err == nil && len(r.waiting) > 0 && r.read-r.waiting[0].endsAt >= tuning.Store.BlockBytes {
		err = r.moves.add(ctx, r.waiting[0].Move)
		r.waiting = r.waiting[1:]
	}
	return err
}

func (r *round) judge(ctx context.Context, m streams.Message) error {
	move, folded, err := r.moveOf(ctx, r.view, m)
	if err != nil {
		return err
	}
	if move.Stays != nil && move.Stays.Unreadable != "" {
		switch folded.Outcome {
		case input.Duplicate, input.Ignored:
		case input.Unreadable:
			if r.schedule.unreadableDue(time.Unix(0, m.Time), r.retention).After(r.schedule.Clock) {
				return r.keep(ctx)
			}
			r.Log.Warn("an unreadable event is losing its body", "source", folded.Source, "event_id", folded.ID, "seq", m.Seq)
		default:
			r.misread++
			return r.keep(ctx)
		}
	}
	r.read += len(m.Data)
	// A body that stays keeps its block file, so those near it are overwritten.
	move.Overwrite = r.read < r.overwriteUntil
	r.waiting = append(r.waiting, expired{move, r.read})
	return nil
}

// keep passes over an event whose body stays.
func (r *round) keep(ctx context.Context) error {
	r.overwriteUntil = r.read + tuning.Store.BlockBytes
	return r.moveWaiting(ctx, true)
}

func (r *round) moveWaiting(ctx context.Context, overwrite bool) error {
	for _, e := range r.waiting {
		e.Overwrite = e.Overwrite || overwrite
		if err := r.moves.add(ctx, e.Move); err != nil {
			return err
		}
	}
	r.waiting = nil
	return nil
}

func (r *round) end(ctx context.Context) error {
	if err := r.moves.flush(ctx); err != nil {
		return err
	}
	info, err := r.Conn.Info(ctx, r.Conn.Events())
	if err != nil {
		return err
	}
	// The server deletes a block file with its last message, so bodies that nothing follows need no overwriting.
	if err := r.moveWaiting(ctx, info.State.LastSeq != r.lastDue); err != nil {
		return err
	}
	return r.moves.flush(ctx)
}
