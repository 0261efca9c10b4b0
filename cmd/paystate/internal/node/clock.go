package node

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/view"
)

const (
	clockCheckEvery = time.Second
	// leapCheckEvery bounds how often the books are searched for a leap, and an event is stored to take one back.
	leapCheckEvery = time.Minute
)

// bookingAhead is how far the last booking lies in this node's future.
func (n *Node) bookingAhead() time.Duration { return max(0, time.Until(n.view.Head().BookedAt.UTC())) }

func (n *Node) clockStatus(s *Status) {
	ahead := n.bookingAhead()
	const help = "How far the last booking lies ahead of this node's clock."
	Report{s}.Gauge("booking_time_ahead_seconds", help, ahead.Seconds(), nil)
	if ahead > limits.ClockSkew {
		s.problem("The books have reached %s, which is in this node's future. Set the clocks, and if that does not help, run paystate redate",
			n.view.Head().BookedAt.UTC().Format(time.RFC3339))
	}
}

// Redate takes all that was booked in the future back to now, and says which time the books had reached.
func (n *Node) Redate(ctx context.Context, by string) (from time.Time, err error) {
	from = n.view.Head().BookedAt.UTC()
	if n.bookingAhead() <= limits.ClockSkew {
		return from, Refuse(Conflict, "nothing is booked in the future")
	}
	n.Log.Warn("what was booked in the future is taken back to now", "by", by, "from", from)
	if err := n.Projector.Redate(ctx, by); err != nil {
		return from, Refuse(Unavailable, "%s", err)
	}
	if n.bookingAhead() > limits.ClockSkew {
		return from, Refuse(Conflict, "the NATS server's clock is still ahead of this node's: set the wrong one")
	}
	return from, nil
}

// watchClock takes back a short leap far into the future, which would otherwise date every later entry.
func (n *Node) watchClock(ctx context.Context) {
	for pause := clockCheckEvery; wait.Sleep(ctx, pause) == nil; {
		pause = clockCheckEvery
		if !n.Projector.Status().Projecting || n.bookingAhead() < limits.ClockLeap {
			continue
		}
		pause = leapCheckEvery
		before, err := n.view.LastBookedBefore(ctx, n.view.Head().BookedAt.UTC().Add(-limits.ClockLeapLasts))
		// If even the booking before the leap is in the future, or there is none, this clock may be the wrong one.
		if err == nil && before.Before(time.Now()) {
			_, err = n.Redate(ctx, n.Name)
		}
		if err != nil && !errors.Is(err, view.ErrNotFound) && ctx.Err() == nil {
			n.Log.Error("the books are in the future, and could not be taken back", "error", err)
		}
	}
}
