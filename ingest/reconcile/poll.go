package reconcile

import (
	"context"
	"errors"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
)

// sweep is one walk over a source's open charges. It looks up those whose turn came between From and Until.
type sweep struct {
	From time.Time `json:"from"`
	// Until is zero between sweeps.
	Until time.Time  `json:"until"`
	After domain.Ref `json:"after"`
	// Open and GivenUp count the charges up to After.
	Open    int `json:"open"`
	GivenUp int `json:"given_up"`
}

func (sh *shift) poll(ctx context.Context) {
	failed := newMemory()
	for {
		next := time.Now().Add(sh.Every)
		if sh.complain(ctx, "the view", sh.sweepOnce(ctx, failed)); !sleep(ctx, time.Until(next)) {
			return
		}
	}
}

// sweepOnce finishes the sweep that was under way, or makes a new one.
func (sh *shift) sweepOnce(ctx context.Context, failed *lru.Cache[domain.Ref, attempts]) error {
	var sw sweep
	sh.update(func() { sw = sh.sweep })
	if sw.Until.IsZero() {
		sw.Until = time.Now()
	}
	err := sh.doubts(domain.StillOpen).walk(ctx, sw.After, func(page []Question) {
		var lookups errgroup.Group
		lookups.SetLimit(workers)
		for _, q := range page {
			tooOld := sw.Until.Sub(q.Since) >= sh.GiveUp
			if tooOld {
				sw.GivenUp++
			} else {
				sw.Open++
			}
			turnCame := sh.lookupsDue(sw.Until.Sub(q.Since)) > sh.lookupsDue(sw.From.Sub(q.Since))
			a, hasFailed := failed.Get(q.Ref)
			if ctx.Err() != nil || !turnCame && (!hasFailed || tooOld || time.Now().Before(a.next)) {
				continue
			}
			lookups.Go(func() error {
				sh.pollCharge(ctx, q, tooOld, failed)
				return nil
			})
		}
		if _ = lookups.Wait(); ctx.Err() == nil {
			sw.After = page[len(page)-1].Ref
			sh.update(func() { sh.sweep = sw })
		}
	})
	if err == nil {
		sh.update(func() { sh.status.Open, sh.openGivenUp, sh.sweep = sw.Open, sw.GivenUp, sweep{From: sw.Until} })
	}
	return err
}

// pollCharge remembers a failure, so that the charge need not wait for its next turn, which may be hours away.
// A 404 is the provider's real answer, and does wait.
func (sh *shift) pollCharge(ctx context.Context, q Question, last bool, failed *lru.Cache[domain.Ref, attempts]) {
	_, err := sh.lookUp(ctx, q.Ref, routine, false)
	if last && ctx.Err() == nil {
		sh.logGivingUp(q)
	}
	if err == nil || isNotFound(err) {
		failed.Remove(q.Ref)
		return
	}
	a, _ := failed.Get(q.Ref)
	failed.Add(q.Ref, attempts{count: a.count + 1, next: time.Now().Add(backoff(min(sh.Every, maxRetry), a.count+1))})
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*ingest.StatusError](err)
	return ok && refusal.Status == http.StatusNotFound
}
