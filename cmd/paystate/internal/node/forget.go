package node

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/archive"
)

func newKeeper(n *Node) *retention.Keeper {
	n.AddPart(n.reportExpiry)
	n.AddPart(n.reportErasures)
	return retention.New(retention.Options{
		Conn: n.Store.Conn(), Read: n.Projector.Archive, Log: n.Log,
		View:      func(ctx context.Context) (*view.View, error) { return n.Books(ctx, view.Range{}) },
		Retention: func() time.Duration { return n.Config().Retention.OfBodies() },
	})
}

// Erase lists the bodies that a request is about and, if it is confirmed, removes them.
func (n *Node) Erase(ctx context.Context, by string, r retention.ErasureRequest) (retention.ErasurePlan, error) {
	plan, err := n.keeper.Erase(ctx, by, r)
	plan.Damaged = []string{}
	if server := n.Store.EmbeddedServer(); server != nil && err == nil {
		files, listErr := server.KeptAside()
		plan.Damaged, err = append(plan.Damaged, files...), listErr
	}
	switch {
	case errors.Is(err, retention.ErrInvalid):
		err = Refuse(Invalid, "%s", err)
	case errors.Is(err, retention.ErrBusy), errors.Is(err, archive.ErrDeletesForbidden):
		err = Refuse(Conflict, "%s", err)
	case err != nil:
		err = Refuse(Unavailable, "%s", err)
	}
	return plan, err
}

// Erasures gives the record of every erasure, oldest first.
func (n *Node) Erasures(ctx context.Context) ([]archive.Erasure, error) {
	erasures, err := n.keeper.Erasures(ctx)
	if err != nil {
		return nil, Refuse(Unavailable, "%s", err)
	}
	return append([]archive.Erasure{}, erasures...), nil
}

// bodyOf refuses with Gone, and the cause, for an event that has lost its body.
func (n *Node) bodyOf(ctx context.Context, e input.Event) ([]byte, error) {
	if e.Archived == nil {
		return e.Body, nil
	}
	why, err := n.keeper.WhyGone(ctx, e)
	if err != nil {
		return nil, Refuse(Unavailable, "%s", err)
	}
	return nil, Refuse(Gone, "%s", why)
}

func (n *Node) reportExpiry(_ context.Context, r Report) {
	retention, x := n.Config().Retention.OfBodies(), n.keeper.Expiry()
	if retention == 0 {
		return
	}
	if errors.Is(x.Err, archive.ErrDeletesForbidden) {
		r.Problem("retention.bodies is set, and no body expires: %s", x.Err)
	} else if x.Err != nil {
		r.Warn("bodies are not expiring: %s", x.Err)
	}
	failing := 0.0
	if x.Err != nil {
		failing = 1
	}
	r.Gauge("expiry_failing", "This node's last round of expiry failed.", failing, nil)
	if x.Reached.IsZero() {
		r.Line("Bodies", "kept for %s; no round of expiry has finished here yet", retention)
	} else {
		r.Line("Bodies", "kept for %s; expired up to %s", retention, x.Reached.Format(time.RFC3339))
		r.Gauge("expiry_lag_seconds", "How far the expiry of bodies is behind retention.bodies.",
			max(0, time.Since(x.Reached)-retention).Seconds(), nil)
	}
	r.Gauge("unreadable_bodies", "Unreadable events whose bodies have yet to expire.", float64(x.Unreadable), nil)
	if x.Unreadable > 0 {
		r.Warn("unreadable events that can never be booked once their bodies expire: %d, the first at %s",
			x.Unreadable, x.UnreadableDue.Format(time.RFC3339))
	}
	if x.Misread > 0 {
		r.Warn("bodies kept past retention.bodies, since they were booked and can no longer be read: %d; run paystate verify", x.Misread)
	}
}

func (n *Node) reportErasures(ctx context.Context, r Report) {
	if !n.started.Load() {
		return
	}
	erasures, _ := n.keeper.Erasures(ctx) // the status says elsewhere that NATS is out of reach
	late := 0.0
	for _, e := range erasures {
		if e.Done {
			continue
		}
		r.Line("Erasure", "%s is under way", e.ID)
		if time.Since(e.At) > limits.ErasureLate {
			r.Warn("erasure %s began at %s, and has not finished", e.ID, e.At.Format(time.RFC3339))
			late++
		}
	}
	r.Gauge("late_erasures", "Erasures that should have finished by now.", late, nil)
}
