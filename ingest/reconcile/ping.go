package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

var errTooManyPings = errors.New("too many pings are waiting, or have named nothing new")

// pings bounds what strangers can cause by naming objects.
type pings struct {
	inFlight *semaphore.Weighted
	// fruitless is spent by each ping that stores nothing. It refills at a quarter of the source's budget.
	fruitless *rate.Limiter
}

func newPings(perMinute int) *pings {
	return &pings{semaphore.NewWeighted(limits.PingsInFlight), rate.NewLimiter(rate.Limit(perMinute)/60/4, limits.FruitlessPings)}
}

// Ping looks up an object that an unsigned delivery named, and stores the answer if it is news. It needs no lease.
// An object that the provider does not know is no error.
func (r *Reconciler) Ping(ctx context.Context, source string, ref domain.Ref) (stored bool, err error) {
	s := r.sources[source]
	if s == nil {
		return false, fmt.Errorf("the source %.40q has no api.key", source)
	}
	if s.pings.fruitless.Tokens() < 1 || !s.pings.inFlight.TryAcquire(1) {
		return false, errTooManyPings
	}
	defer s.pings.inFlight.Release(1)
	stored, err = s.answerPing(ctx, ref)
	if !stored {
		s.pings.fruitless.ReserveN(time.Now(), 1)
	}
	return stored, advised(err)
}

func (s *source) answerPing(ctx context.Context, ref domain.Ref) (stored bool, err error) {
	client := &requester{source: s, priority: routine}
	body, err := s.api.Lookup(ctx, client, ref)
	if isNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	e := s.answer(ref, body, client.began)
	preview, err := s.preview(ctx, e)
	if err != nil || !preview.isNews() && preview.Outcome != domain.Unreadable {
		return false, err
	}
	err = s.store(ctx, e, ref.ID, preview)
	return err == nil, err
}
