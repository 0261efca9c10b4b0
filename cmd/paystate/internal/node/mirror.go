package node

import (
	"context"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/mirror"
)

// mirrorSilence is how long PostgreSQL may take to answer before the status says so.
const mirrorSilence = 5 * time.Second

// runMirror keeps the configured mirror, if there is one, until ctx ends.
func (n *Node) runMirror(ctx context.Context) {
	c := n.Config().Mirror
	if c == nil {
		return
	}
	m := mirror.New(mirror.Options{
		Journal: n.Store, Projector: n.Projector, Postgres: string(c.Postgres), Schema: string(c.Schema), Node: n.Name, Log: n.Log,
		IsTest: func(source string) bool { return n.Config().Sources[source].Environment == "test" },
	})
	n.AddPart(func(_ context.Context, r Report) { reportMirror(r, m.Status()) })
	m.Run(ctx)
}

// reportMirror only warns: a mirror that is down is no reason to take a node out of service.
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
