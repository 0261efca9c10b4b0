package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/wait"
)

// sweep is one walk over a source's open charges and payouts. It looks up those whose turn came between From and Until.
type sweep struct {
	From time.Time `json:"from"`
	// Until is zero between sweeps.
	Until time.Time `json:"until"`
	// Last is the charge that the sweep has reached, and Open counts the charges up to it.
	Last Question `json:"last,omitzero"`
	Open int      `json:"open"`
}

// poller makes the routine lookups.
type poller struct {
	*worker
	failed  *lru.Cache[input.Ref, attempts]
	givenUp givenUp
}

func (w *worker) poll(ctx context.Context) {
	p := &poller{worker: w, failed: newAttempts(), givenUp: givenUp{queue: OpenCharges}}
	for {
		next := time.Now().Add(w.Every)
		w.reportError(ctx, "the view", p.sweepOnce(ctx))
		if wait.Sleep(ctx, time.Until(next)) != nil {
			return
		}
	}
}

// sweepOnce finishes the sweep that was under way, or makes a new one. It skips what the last sweep had given up.
func (p *poller) sweepOnce(ctx context.Context) error {
	var sw sweep
	p.update(func() { sw = p.sweep })
	if sw.Until.IsZero() {
		sw.Until = time.Now()
	}
	if sw.Last.Since.IsZero() && !sw.From.IsZero() {
		sw.Last, sw.Open = Question{Since: sw.From.Add(-p.GiveUp)}, 0
	}
	err := p.walk(ctx, OpenCharges, sw.Last, func(page []Question) {
		sw.Open += p.pollDue(ctx, sw, page)
		if ctx.Err() == nil {
			sw.Last = page[len(page)-1]
			p.update(func() { p.sweep = sw })
		}
	})
	if err != nil {
		return err
	}
	payouts, err := p.view.Payouts(ctx, p.Name, domain.Requested)
	open := make([]Question, len(payouts))
	for i, payout := range payouts {
		open[i] = Question{Ref: input.Ref{Type: string(domain.Payout), ID: payout.ID}, Since: payout.UpdatedAt}
	}
	p.pollDue(ctx, sw, open)
	if err := cmp.Or(err, p.givenUp.recount(ctx, p.source, sw.Until), ctx.Err()); err != nil {
		return err
	}
	p.update(func() { p.status.Open, p.openGivenUp, p.sweep = sw.Open, p.givenUp.count, sweep{From: sw.Until} })
	return nil
}

// pollDue looks up those whose turn has come, and counts those that are not given up.
func (p *poller) pollDue(ctx context.Context, sw sweep, page []Question) (open int) {
	var lookups errgroup.Group
	lookups.SetLimit(concurrentLookups)
	for _, q := range page {
		tooOld := sw.Until.Sub(q.Since) >= p.GiveUp
		if !tooOld {
			open++
		}
		turnCame := p.lookupsDue(sw.Until.Sub(q.Since)) > p.lookupsDue(sw.From.Sub(q.Since))
		tries, hasFailed := p.failed.Get(q.Ref)
		if ctx.Err() != nil || !turnCame && (!hasFailed || tooOld || time.Now().Before(tries.next)) {
			continue
		}
		lookups.Go(func() error {
			p.pollOne(ctx, q, tooOld)
			return nil
		})
	}
	_ = lookups.Wait()
	return open
}

// pollOne remembers a failure, so that the object need not wait for its next turn, which may be hours away.
// A 404 is the provider's real answer, and does wait.
func (p *poller) pollOne(ctx context.Context, q Question, last bool) {
	e, err := (&requester{source: p.source, priority: routine}).lookUp(ctx, q.Ref)
	if errors.Is(err, errors.ErrUnsupported) {
		return
	}
	var changed bool
	if err == nil {
		changed, err = p.storeIfNews(ctx, e, false)
	}
	if changed {
		p.update(func() { p.status.PollsChanged++ })
	}
	p.record(ctx, q.Ref, routine, err)
	if last && ctx.Err() == nil {
		p.logGivingUp(q)
	}
	if err == nil || isFinal(err) {
		p.failed.Remove(q.Ref)
		return
	}
	tries, _ := p.failed.Get(q.Ref)
	count := tries.count + 1
	p.failed.Add(q.Ref, attempts{count: count, next: time.Now().Add(backoff(min(p.Every, maxRetry), count))})
}
