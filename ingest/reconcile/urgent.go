package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

const (
	// viewPatience is how long a stored answer has to reach the view and close its question, before that is asked again.
	viewPatience = 15 * time.Second
	// notFoundTries allows for an API that lags behind its webhooks by up to two minutes. After that many, a 404 ends an ask.
	notFoundTries = 8
	// notFoundWait follows those tries for a conflict, which only an answer ends.
	notFoundWait = 24 * time.Hour
)

// answerer looks up conflicts and asks as soon as the view shows them.
type answerer struct {
	*worker
	lookups   errgroup.Group
	tried     *lru.Cache[input.Ref, attempts]
	givenUp   []givenUp
	scannedAt time.Time
}

func (w *worker) answerQuestions(ctx context.Context) {
	// Asks come first: a lookup made for one is always stored, and so also serves a conflict about the same charge.
	a := &answerer{worker: w, tried: newAttempts(), givenUp: []givenUp{{queue: OpenAsks}, {queue: Conflicts}}, scannedAt: time.Now()}
	a.lookups.SetLimit(concurrentLookups)
	w.onChange(ctx, func() int {
		waiting, err := a.scan(ctx)
		w.reportError(ctx, "the view", err)
		return waiting
	})
	_ = a.lookups.Wait()
}

// scan reads only the questions that were not yet given up at the last scan.
func (a *answerer) scan(ctx context.Context) (waiting int, err error) {
	now, givenUp := time.Now(), 0
	for i := range a.givenUp {
		old := &a.givenUp[i]
		err := a.walk(ctx, old.queue, Question{Since: a.scannedAt.Add(-a.GiveUp)}, func(page []Question) {
			for _, q := range page {
				if now.Sub(q.Since) > a.GiveUp {
					a.logGivingUp(q)
					continue
				}
				waiting++
				a.lookUpIfDue(ctx, q, old.queue == OpenAsks)
			}
		})
		if err := cmp.Or(err, old.recount(ctx, a.source, now)); err != nil {
			return waiting, err
		}
		givenUp += old.count
	}
	a.scannedAt = now
	a.update(func() { a.status.Urgent, a.urgentGivenUp = waiting, givenUp })
	return waiting, nil
}

func (a *answerer) lookUpIfDue(ctx context.Context, q Question, asked bool) {
	now := time.Now()
	tries, _ := a.tried.Get(q.Ref)
	// A lookup settles only what was raised before it began, by the log's clock, which may be ahead of this one.
	raisedAgain := !q.Since.Before(tries.began)
	if tries.running || !now.After(q.Since) || !raisedAgain && now.Before(tries.next) {
		return
	}
	if raisedAgain {
		tries = attempts{}
	}
	tries.count, tries.began, tries.running = tries.count+1, now, true
	a.tried.Add(q.Ref, tries)
	a.lookups.Go(func() error {
		lastTry := tries.count >= notFoundTries
		began, err := a.ask(ctx, q.Ref, asked, lastTry)
		a.record(ctx, q.Ref, urgent, err)
		wait := backoff(min(firstRetry, max(a.Every, minRetry)), tries.count)
		switch {
		case isNotFound(err) && !lastTry:
		case isFinal(err) && !asked:
			wait = notFoundWait
		case err == nil || isFinal(err):
			tries.began, wait = later(began, now), max(wait, viewPatience)
		}
		tries.running, tries.next = false, time.Now().Add(wait)
		a.tried.Add(q.Ref, tries)
		return nil
	})
}

// ask looks one thing up, and says when the question went out. An ask that will get no answer is ended by an event.
func (a *answerer) ask(ctx context.Context, ref input.Ref, asked, lastTry bool) (began time.Time, err error) {
	began = time.Now()
	var e input.Event
	if asked {
		l := &listing{source: a.source, retries: 3}
		err = l.contents(ctx, ref)
		a.reportError(ctx, "the contents of "+a.named(ref), l.unreadable)
	}
	if err == nil || isForbidden(err) {
		e, err = (&requester{source: a.source, priority: urgent}).lookUp(ctx, ref)
	}
	var ending []byte
	switch {
	case err == nil && asked:
		_, err = a.storeIfNews(ctx, planned(e), true)
		return e.StartedAt, err
	case err == nil:
		_, err = a.storeIfNews(ctx, e, false)
		return e.StartedAt, err
	case asked && isNotFound(err) && lastTry:
		ending = []byte(provider.NotFound)
	case asked && errors.Is(err, errors.ErrUnsupported):
		ending = []byte(provider.Unsupported)
	default:
		return began, err
	}
	a.logger.Warn("a question ends with no answer", "about", a.named(ref), "reason", a.reason(ref, err))
	return began, cmp.Or(a.store(ctx, planned(a.answer(ref, ending, began)), ref.ID, Preview{}), err)
}
