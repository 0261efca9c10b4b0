package fold

import (
	"cmp"
	"time"
)

// instant is Unix time in microseconds. Zero, which is older than any event, stands for no time.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMicro())
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

func (i instant) orNull() *time.Time {
	if i == 0 {
		return nil
	}
	return new(i.time())
}

// The units in which the rules count time.
const (
	second = instant(time.Second / time.Microsecond)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// clock is the stored time of the event that is being folded. The rules read no other clock. It remembers each time that
// it was compared with, so that a node can append a timer event when the next one comes.
type clock struct {
	now instant
	// passed is the latest such time that has come, and next the earliest that has not.
	passed, next instant
	// lookUpAt is the latest time, of those that have come, at which the provider should be asked.
	lookUpAt instant
}

// reached reports whether a time has come. Zero, which is no time, never does.
func (c *clock) reached(t instant) bool {
	switch {
	case t == 0:
		return false
	case t <= c.now:
		c.passed = max(c.passed, t)
		return true
	}
	c.next = min(cmp.Or(c.next, t), t)
	return false
}

// askAt has the provider asked about the object when a time comes.
func (c *clock) askAt(t instant) {
	if c.reached(t) {
		c.lookUpAt = max(c.lookUpAt, t)
	}
}

// clockFor starts a clock for one object. A clock that is a little behind does not undo what has passed. One that is far
// behind does, because that means that the earlier one had jumped ahead, and nobody should lose access to that for good.
func (s *step) clockFor(a *announced) clock {
	now := instantOf(cmp.Or(s.event.Clock, s.event.StoredAt))
	if a.Passed > now && a.Passed-now <= minute {
		now = a.Passed
	}
	return clock{now: now}
}

// Timer gives the two times between which the state is right. Outside them the object needs an input.Command with Wake.
// Either is zero if there is no such bound.
func (s State) Timer() (judgedAt, wakeAt time.Time) {
	if !s.Exists() {
		return time.Time{}, time.Time{}
	}
	return s.held.announced.Passed.time(), s.held.announced.WakeAt.time()
}
