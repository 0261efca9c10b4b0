package storage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/archive"
)

// Erasure removes bodies for a request, and says what became of one that is gone.
type Erasure struct {
	Remover *retention.Remover
	Store   *store.Store
	// Started reports whether the streams are in place.
	Started func() bool
}

// Erase lists the bodies that a request is about and, if it is confirmed, removes them.
func (e *Erasure) Erase(ctx context.Context, by string, r retention.ErasureRequest) (retention.ErasurePlan, error) {
	plan, err := e.Remover.Erase(ctx, by, r)
	plan.Damaged = []string{}
	if server := e.Store.EmbeddedServer(); server != nil && err == nil {
		files, listErr := server.KeptAside()
		plan.Damaged, err = append(plan.Damaged, files...), listErr
	}
	switch {
	case errors.Is(err, retention.ErrInvalid):
		err = refusal.New(refusal.Invalid, "%s", err)
	case errors.Is(err, retention.ErrBusy), errors.Is(err, archive.ErrDeletesForbidden):
		err = refusal.New(refusal.Conflict, "%s", err)
	case errors.Is(err, retention.ErrUnfinished):
		err = refusal.StoreFailed(e.Remover.Log, err, retention.ErrUnfinished.Error())
	case errors.Is(err, archive.ErrServerAway):
		err = refusal.New(refusal.Unavailable, "%s", err)
	case err != nil:
		err = refusal.StoreFailed(e.Remover.Log, err, "the erasure did not get through, and it is safe to ask again")
	}
	return plan, err
}

// History gives the record of every erasure, oldest first.
func (e *Erasure) History(ctx context.Context) ([]archive.Erasure, error) {
	erasures, err := e.Remover.Erasures(ctx)
	if err != nil {
		return nil, refusal.StoreFailed(e.Remover.Log, err, "the erasures cannot be read just now")
	}
	return append([]archive.Erasure{}, erasures...), nil
}

// BodyOf refuses with Gone, and the cause, for an event that has lost its body.
func (e *Erasure) BodyOf(ctx context.Context, event input.Event) ([]byte, error) {
	if event.Archived == nil {
		return event.Body, nil
	}
	why, err := e.Remover.WhyGone(ctx, event)
	if err != nil {
		return nil, refusal.StoreFailed(e.Remover.Log, err, "the body is gone, and the record of that cannot be read just now")
	}
	return nil, refusal.New(refusal.Gone, "%s", why)
}

// Report adds erasure and expiry to the status.
func (e *Erasure) Report(ctx context.Context, r status.Report) {
	e.reportExpiry(r)
	if e.Started() {
		e.reportErasures(ctx, r)
		e.reportAbsentServers(ctx, r)
	}
}

func (e *Erasure) reportExpiry(r status.Report) {
	retention, x := e.Remover.Retention(), e.Remover.Expiry()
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
		r.Line("Bodies", "kept for %s; no round of expiry has finished here yet", terminal.Duration(retention))
	} else {
		r.Line("Bodies", "kept for %s; expired up to %s", terminal.Duration(retention), x.Reached.Format(time.RFC3339))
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

func (e *Erasure) reportErasures(ctx context.Context, r status.Report) {
	erasures, _ := e.Remover.Erasures(ctx) // the status says elsewhere that NATS is out of reach
	late := 0.0
	for _, erasure := range erasures {
		if erasure.Done {
			continue
		}
		r.Line("Erasure", "%s is under way", erasure.ID)
		if time.Since(erasure.At) > limits.ErasureLate {
			r.Warn("erasure %s began at %s, and has not finished", erasure.ID, erasure.At.Format(time.RFC3339))
			late++
		}
	}
	r.Gauge("late_erasures", "Erasures that should have finished by now.", late, nil)
}

func (e *Erasure) reportAbsentServers(ctx context.Context, r status.Report) {
	if e.Store.Embedded() {
		return
	}
	servers, err := e.Remover.AbsentServers(ctx)
	if err != nil { // the status says elsewhere that NATS is out of reach
		return
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		r.Problem("The NATS server %s went away at %s while bodies were being removed, and may still hold them. "+
			"Stop it, empty its store_dir and start it. Then run paystate erase --replaced %[1]s", name, terminal.Time(servers[name]))
	}
	r.Gauge("servers_with_removed_bodies", "NATS servers that missed an erasure or an expiry.", float64(len(servers)), nil)
}

// ServerReplaced ends the alarm about a server that missed a removal.
func (e *Erasure) ServerReplaced(ctx context.Context, by, server string) error {
	switch wasAbsent, err := e.Remover.ServerReplaced(ctx, server); {
	case err != nil:
		return refusal.StoreFailed(e.Remover.Log, err, "the replacement is not known to be recorded, and it is safe to send again")
	case !wasAbsent:
		return refusal.New(refusal.NotFound, "no server named %.80q has missed a removal: paystate status names those that have", server)
	}
	e.Remover.Log.Info("a server's store was replaced", "by", by, "server", server)
	return nil
}
