package reconcile

import (
	"cmp"
	"context"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

// lookBacks say how far back the list of transactions is read again, and once in how many rounds. A provider may add a
// transaction under an earlier time than others that it has already listed.
var lookBacks = [...]struct {
	rounds int
	reach  time.Duration
}{{1, 10 * time.Minute}, {20, 24 * time.Hour}, {360, limits.LateTransaction}}

// listWindow is the period after which the position is saved.
const listWindow = 24 * time.Hour

// position is how far a source's transactions have been followed. Losing it only costs requests.
type position struct {
	// Start is where following began. Nothing earlier is listed.
	Start time.Time `json:"start"`
	// Until is the time up to which every transaction that was then listed is on disk.
	Until time.Time `json:"until"`
	// LookedBack is when each of lookBacks was last done.
	LookedBack [len(lookBacks)]time.Time `json:"looked_back"`
}

func (s *source) positionKey() string { return "reconcile.transactions." + s.Name }

func (w *worker) followTransactions(ctx context.Context) {
	for failures := 0; ; {
		pause := w.Every
		err := w.listTransactions(ctx)
		if ctx.Err() != nil {
			return
		}
		w.reportError(ctx, "the list of transactions", err)
		w.update(func() { w.listFailing = err != nil })
		if err == nil {
			failures = 0
		} else {
			failures++
			pause = backoff(w.Every, min(failures, 5))
		}
		if wait.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// listTransactions makes one round. An unreadable transaction does not hold the others up, and is the round's error.
func (w *worker) listTransactions(ctx context.Context) error {
	now := time.Now().UTC()
	at, revision, err := load[position](ctx, w.shared, w.positionKey())
	if err != nil {
		return err
	}
	if revision == 0 {
		first, err := w.books.FirstEventAt(ctx, w.Name)
		if err != nil {
			return err
		}
		at.Start = cmp.Or(first, now).Add(-limits.TransactionsBeforeFirstEvent)
		at.Until = at.Start
	}
	// A node whose clock was ahead may have left the position in the future.
	from := earlier(at.Until, now).Add(-lookBacks[0].reach)
	lookedBack := at.LookedBack
	for i, back := range lookBacks {
		if now.Sub(lookedBack[i]).Abs() >= time.Duration(back.rounds)*w.Every {
			from, lookedBack[i] = earlier(from, earlier(at.Until, now).Add(-back.reach)), now
		}
	}
	l := &listing{source: w.source, retries: 3}
	for from = later(from, at.Start); from.Before(now); {
		to := earlier(from.Add(listWindow), now)
		if err := w.api.Transactions(ctx, l.requester(), from, to, l.found(ctx)); err != nil {
			return err
		}
		from, at.Until = to, earlier(later(at.Until, to), now)
		if to.Equal(now) {
			at.LookedBack = lookedBack
		}
		if err := w.savePosition(ctx, at); err != nil {
			return err
		}
		w.update(func() { w.status.TransactionsUntil = at.Until })
	}
	return l.unreadable
}

// savePosition may lose to another node, whose position is as true.
func (s *source) savePosition(ctx context.Context, at position) error {
	_, revision, err := load[position](ctx, s.shared, s.positionKey())
	if err == nil {
		_, err = swap(ctx, s.shared, s.positionKey(), at, revision)
	}
	return err
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
