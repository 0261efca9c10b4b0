package reconcile

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
)

// viewPatience is how long a stored answer has to reach the view and close its question, before that is asked again.
const viewPatience = 15 * time.Second

// An id that still gets 404 after this many tries was most likely mistyped, and is asked about only once a day.
const (
	notFoundTries = 6
	notFoundWait  = 24 * time.Hour
)

// answerQuestions looks up conflicts and asks as soon as the view shows them.
func (sh *shift) answerQuestions(ctx context.Context) {
	var lookups errgroup.Group
	lookups.SetLimit(workers)
	tried := newMemory()
	sh.onChange(ctx, func() int {
		var waiting, givenUp int
		visit := func(asked bool) func([]Question) {
			return func(page []Question) {
				for _, q := range page {
					if sh.pursue(ctx, &lookups, tried, q, asked) {
						waiting++
					} else {
						givenUp++
					}
				}
			}
		}
		// Asks come first: a lookup made for one is always stored, and so also serves a conflict about the same charge.
		err := lister(sh.asks).walk(ctx, domain.Ref{}, visit(true))
		if err == nil {
			err = sh.doubts(domain.Contested).walk(ctx, domain.Ref{}, visit(false))
		}
		if sh.complain(ctx, "the view", err); err == nil {
			sh.update(func() { sh.status.Urgent, sh.askGivenUp = waiting, givenUp })
		}
		return waiting + givenUp
	})
	_ = lookups.Wait()
}

// pursue starts a lookup if the question is due one. It reports false if the question is given up.
func (sh *shift) pursue(ctx context.Context, lookups *errgroup.Group, tried *lru.Cache[domain.Ref, attempts], q Question, asked bool) bool {
	now := time.Now()
	a, _ := tried.Get(q.Ref)
	if now.Sub(q.Since) >= sh.GiveUp {
		if !a.givenUp && !a.running {
			sh.logGivingUp(q)
			a.givenUp = true
			tried.Add(q.Ref, a)
		}
		return false
	}
	// A lookup settles only what was raised before it began, by the log's clock, which may be ahead of this one.
	if raisedAgain := !q.Since.Before(a.began); a.running || !now.After(q.Since) || !raisedAgain && now.Before(a.next) {
		return true
	} else if raisedAgain {
		a = attempts{}
	}
	a.count, a.began, a.running = a.count+1, now, true
	tried.Add(q.Ref, a)
	lookups.Go(func() error {
		began, err := sh.lookUp(ctx, q.Ref, urgent, asked)
		wait := backoff(firstRetry, a.count)
		if err == nil {
			a.began, wait = began, max(wait, viewPatience)
		} else if isNotFound(err) && a.count >= notFoundTries {
			wait = notFoundWait
		}
		a.running, a.next = false, time.Now().Add(wait)
		tried.Add(q.Ref, a)
		return nil
	})
	return true
}
