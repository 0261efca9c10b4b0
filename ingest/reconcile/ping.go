package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/record"
)

var (
	// ErrTooMany refuses a ping or a confirmation, since strangers can cause them.
	ErrTooMany      = errors.New("too many ids are waiting for the provider, or have named nothing new")
	errListedEnough = errors.New("enough charges are listed")
)

// pings bounds what strangers can cause by naming objects. Each ping takes a token, and one that brings news gives it
// back. Charges that the books hold or the provider has listed have tokens of their own, so a flood of invented ids does
// not keep them waiting.
type pings struct {
	known, unknown *rate.Limiter
	listings       *rate.Limiter
	listed         *lru.Cache[string, struct{}]
	// confirmed holds the objects that confirmed ids have led to, once nothing more is to be learnt by asking.
	confirmed *lru.Cache[string, domain.Key]
	// missed are pings of objects that the provider did not know yet.
	missed chan missedPing
}

type missedPing struct {
	ref input.Ref
	at  time.Time
}

// pingRetryAfter is when such a ping is looked up once more. An object that takes longer to appear is left to the backfill.
const pingRetryAfter = 10 * time.Second

func newPings(perMinute int) *pings {
	refill := rate.Limit(perMinute) / 60 / limits.PingShare
	listed, _ := lru.New[string, struct{}](maxRemembered) // fails only for a size below 1
	confirmed, _ := lru.New[string, domain.Key](maxRemembered)
	return &pings{
		confirmed: confirmed, missed: make(chan missedPing, limits.PingsInFlight),
		known: rate.NewLimiter(refill, limits.PingsInFlight), unknown: rate.NewLimiter(refill, limits.PingsInFlight),
		listings: rate.NewLimiter(min(refill, rate.Every(limits.PingListEvery)), 1), listed: listed,
	}
}

// admitPing takes a token for a ping, and says which sort.
func (s *source) admitPing(ctx context.Context, id string) (*rate.Limiter, error) {
	charge, err := s.view.Charge(ctx, s.Name, id)
	exists := err == nil && charge.Status != "" || s.pings.listed.Contains(id)
	if !exists && s.pings.unknown.Allow() {
		return s.pings.unknown, nil
	}
	if !exists && s.API.Newest != nil && s.pings.listings.Allow() {
		if err := s.listNewest(ctx); err != nil {
			return nil, fmt.Errorf("%w, and the newest charges cannot be listed: %w", ErrTooMany, withAdvice(err))
		}
		exists = s.pings.listed.Contains(id)
	}
	if exists && s.pings.known.Allow() {
		return s.pings.known, nil
	}
	return nil, ErrTooMany
}

// listNewest notes the ids of the newest charges. It stores nothing, so a stranger cannot ship a payment that no ping has named.
func (s *source) listNewest(ctx context.Context) error {
	count := 0
	err := s.API.Newest(ctx, &requester{source: s, priority: routine}, func(item ingest.Listed) error {
		if _, reading := s.eventOf(item); reading.Kind == domain.Charge {
			s.pings.listed.Add(reading.ObjectID, struct{}{})
		}
		count++
		if count == limits.PingListed {
			return errListedEnough
		}
		return nil
	})
	if errors.Is(err, errListedEnough) {
		return nil
	}
	return err
}

// Ping looks up an object that an unsigned delivery named, and stores the answer if it is news. It needs no lease.
// An object that the provider does not know is no error.
func (r *Reconciler) Ping(ctx context.Context, source string, ref input.Ref) (stored bool, err error) {
	s := r.sources[source]
	if s == nil {
		return false, fmt.Errorf("the source %.40q has no api.key", source)
	}
	stored, err = s.ping(ctx, ref)
	if isNotFound(err) {
		select {
		case s.pings.missed <- missedPing{ref, time.Now()}:
		default:
		}
	}
	if err == nil || isFinal(err) {
		return stored, nil
	}
	return false, s.failure(ref, err)
}

func (s *source) retryPings(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case missed := <-s.pings.missed:
			if wait.Sleep(ctx, time.Until(missed.at.Add(min(pingRetryAfter, s.Every)))) == nil {
				_, _ = s.ping(ctx, missed.ref) // nobody waits for it
			}
		}
	}
}

func (s *source) ping(ctx context.Context, ref input.Ref) (stored bool, err error) {
	tokens, err := s.admitPing(ctx, ref.ID)
	if err != nil {
		return false, err
	}
	e, err := (&requester{source: s, priority: routine}).lookUp(ctx, ref)
	if err != nil {
		return false, err
	}
	return s.storeUnasked(ctx, planned(e), tokens)
}

// storeUnasked stores the answer to a stranger's question if it is news, and then gives the token back.
func (s *source) storeUnasked(ctx context.Context, e input.Event, tokens *rate.Limiter) (stored bool, err error) {
	preview, err := s.preview(ctx, e)
	if preview.Outcome == input.Unreadable { // it is kept for a fixed adapter, under an id that its repeats share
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
	case preview.Outcome != input.Unreadable:
		return false, nil
	}
	err = s.store(ctx, e, e.Answers.ID, preview)
	return err == nil, err
}
