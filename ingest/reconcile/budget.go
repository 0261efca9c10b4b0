package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

const (
	maxBurst = 10
	// sharedTimeout bounds one update of the budget.
	sharedTimeout = 5 * time.Second
)

// priority decides how much of the burst a request may use, and so who waits when the budget is short.
type priority int

const (
	routine priority = iota
	urgent
)

// spending is a source's budget as the cluster shares it.
type spending struct {
	// PaidUntil is when the requests so far would all have been made at the even rate.
	PaidUntil time.Time `json:"paid_until"`
	HeldUntil time.Time `json:"held_until"`
}

// budget spaces a source's requests, across all nodes.
type budget struct {
	shared   kv.Bucket
	key      string
	interval time.Duration
	burst    int

	// turn keeps this node's requests from making each other's swaps fail.
	turn chan struct{}

	mu sync.Mutex
	// heldUntil repeats the shared hold, so that it binds this node even if it could not be written.
	heldUntil time.Time
}

func newBudget(shared kv.Bucket, source string, perMinute int) *budget {
	interval, burst := time.Minute/time.Duration(perMinute), min(max(perMinute/10, 2), maxBurst)
	return &budget{shared: shared, key: "reconcile.budget." + source, interval: interval, burst: burst, turn: make(chan struct{}, 1)}
}

// take waits until one request may be made.
func (b *budget) take(ctx context.Context, p priority) error {
	for {
		pause, err := b.try(ctx, p)
		if err != nil || pause <= 0 {
			return err
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// try spends one request, or says how long to wait. Nothing is reserved ahead, so an urgent request never queues.
func (b *budget) try(ctx context.Context, p priority) (pause time.Duration, err error) {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	burst := b.burst
	if p == routine {
		burst /= 2
	}
	_, err = kv.Update(ctx, b.shared, b.key, func(s *spending) (bool, error) {
		now := time.Now()
		if s.PaidUntil.After(now.Add(2*limits.APIHold)) || s.HeldUntil.After(now.Add(2*limits.APIHold)) {
			*s = spending{} // written by a node whose clock was far ahead
		}
		s.HeldUntil = b.holdUntil(s.HeldUntil)
		pause = max(s.HeldUntil.Sub(now), later(s.PaidUntil, now).Sub(now)-time.Duration(burst-1)*b.interval)
		s.PaidUntil = later(s.PaidUntil, now).Add(b.interval)
		return pause <= 0, nil
	})
	return pause, err
}

// hold stops all of the source's requests for a time. It binds this node even if the others cannot be told.
func (b *budget) hold(ctx context.Context, d time.Duration) {
	until := b.holdUntil(time.Now().Add(min(d, limits.APIHold)))
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	_, _ = kv.Update(ctx, b.shared, b.key, func(s *spending) (bool, error) {
		longer := s.HeldUntil.Before(until)
		s.HeldUntil = until
		return longer, nil
	})
}

// holdUntil extends this node's hold to t, if that is later, and gives its end.
func (b *budget) holdUntil(t time.Time) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.heldUntil = later(b.heldUntil, t)
	return b.heldUntil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
