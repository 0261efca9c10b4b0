package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/record"
)

var errTooManyPings = errors.New("too many pings are waiting, or have named nothing new")

// pings bounds what strangers can cause by naming objects. Each ping takes a token, and one that brings news gives it
// back. Charges that the books hold have tokens of their own, so a flood of invented ids does not keep them waiting.
type pings struct {
	known, unknown *rate.Limiter
}

func newPings(perMinute int) pings {
	refill := rate.Limit(perMinute) / 60 / limits.PingShare
	return pings{rate.NewLimiter(refill, limits.PingsInFlight), rate.NewLimiter(refill, limits.PingsInFlight)}
}

// Ping looks up an object that an unsigned delivery named, and stores the answer if it is news. It needs no lease.
// An object that the provider does not know is no error.
func (r *Reconciler) Ping(ctx context.Context, source string, ref domain.Ref) (stored bool, err error) {
	s := r.sources[source]
	if s == nil {
		return false, fmt.Errorf("the source %.40q has no api.key", source)
	}
	tokens := s.pings.unknown
	if charge, err := s.books.Charge(ctx, source, ref.ID); err == nil && charge.Status != "" {
		tokens = s.pings.known
	}
	if !tokens.Allow() {
		return false, errTooManyPings
	}
	e, err := (&requester{source: s, priority: routine}).lookUp(ctx, ref)
	if isFinal(err) {
		return false, nil
	} else if err != nil {
		return false, withAdvice(err)
	}
	e = planned(e)
	preview, err := s.preview(ctx, e)
	if preview.Outcome == domain.Unreadable { // it is kept for a mended adapter, under an id that its repeats share
		e.ID = record.PlannedPrefix + ingest.Payload{Body: e.Body}.StoredID()
		preview, err = s.preview(ctx, e)
	}
	switch {
	case err != nil:
		return false, err
	case len(e.Body) > limits.Body:
		return false, preview.err()
	case preview.isNews():
		tokens.AllowN(time.Now(), -1)
	case preview.Outcome != domain.Unreadable:
		return false, nil
	}
	err = s.store(ctx, e, ref.ID, preview)
	return err == nil, err
}
