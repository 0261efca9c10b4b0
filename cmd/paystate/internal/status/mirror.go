package status

import (
	"context"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/mirror"
)

// mirrorSilence is how long PostgreSQL may take to answer before the status says so.
const mirrorSilence = 5 * time.Second

// Mirror checks the copy in PostgreSQL. It only warns: a mirror that is down is no reason to take a node out of service.
func Mirror(m *mirror.Mirror) Check {
	return func(_ context.Context, r Report) { reportMirror(r, m.Status()) }
}

func reportMirror(r Report, s mirror.Status) {
	lag := time.Since(s.CurrentAt)
	r.Gauge("mirror_lag_seconds", "How long ago PostgreSQL was last known to hold the whole journal.", lag.Seconds(), nil)
	switch silence := time.Since(s.CheckedAt); {
	case s.Fault != nil:
		r.Line("Mirror", "failing")
		r.Warn("The mirror in PostgreSQL is not being written: %s", s.Fault)
	case s.CheckedAt.IsZero() && lag < mirrorSilence:
		r.Line("Mirror", "connecting")
	case silence > mirrorSilence:
		r.Line("Mirror", "waiting for PostgreSQL")
		r.Warn("The mirror in PostgreSQL has made no progress for %s", min(silence, lag).Round(time.Second))
	case s.Behind:
		r.Line("Mirror", "catching up, at event %d", s.Event)
		if lag > limits.MirrorLag {
			r.Warn("The mirror in PostgreSQL has been behind for %s", lag.Round(time.Second))
		}
	default:
		r.Line("Mirror", "current, at event %d", s.Event)
	}
}
