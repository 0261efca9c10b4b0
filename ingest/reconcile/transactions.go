package reconcile

import (
	"cmp"
	"context"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

// lookBacks say how far back the list of transactions is read again, and once in how many rounds. A provider may add a
// transaction under an earlier time than others that it has already listed.
var lookBacks = [...]struct {
	rounds int
	reach  time.Duration
}{{1, 10 * time.Minute}, {60, 24 * time.Hour}, {720, limits.LateTransaction}}

// idleRounds is how often a source that has stored nothing new is listed. It keeps an idle Stripe account within the
// smallest allowance of reads.
const idleRounds = 15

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
	// Restore is the time of the last restore for which the position was taken back.
	Restore time.Time `json:"restore"`
}

func (s *source) positionKey() string { return "reconcile.position." + s.Name }

// loadPosition goes on from where a release before format 3 stopped, so that an upgrade leaves no gap.
func (s *source) loadPosition(ctx context.Context) (position, error) {
	at, err := kv.Load[position](ctx, s.shared, s.positionKey())
	if err != nil || !at.Start.IsZero() {
		return at, err
	}
	old, err := kv.Load[struct {
		Value position `json:"value"`
	}](ctx, s.shared, "reconcile.transactions."+s.Name)
	return old.Value, err
}

func (s *source) earliestKey() string { return "reconcile.earliest." + s.Name }

// noteTransactionsFrom records that a backfill has listed the transactions from that time up to now.
func (s *source) noteTransactionsFrom(ctx context.Context, since time.Time) error {
	since = later(since, time.Unix(0, 0)).UTC()
	_, err := kv.Update(ctx, s.shared, s.earliestKey(), func(earliest *time.Time) (bool, error) {
		*earliest = earlier(cmp.Or(*earliest, since), since)
		return earliest.Equal(since), nil
	})
	return err
}

// transactionsListed gives the period that has been listed with no gap. It is zero until the first round has ended.
func (s *source) transactionsListed(ctx context.Context) (from, until time.Time, err error) {
	followed, positionErr := kv.Load[position](ctx, s.shared, s.positionKey())
	backfilled, err := kv.Load[time.Time](ctx, s.shared, s.earliestKey())
	return earlier(followed.Start, cmp.Or(backfilled, followed.Start)), followed.Until, cmp.Or(positionErr, err)
}

func (w *worker) followTransactions(ctx context.Context) {
	for failures := 0; ; {
		lastEvent, _ := w.view.LastEventAt(ctx, w.Name, endOfTime) // with no view, the round fails and says so
		err := w.listTransactions(ctx)
		if ctx.Err() != nil {
			return
		}
		if isForbidden(err) { // it has a warning of its own
			err = nil
		}
		w.reportError(ctx, "the list of transactions", err)
		w.update(func() { w.listFailing = err != nil })
		if err == nil {
			failures, err = 0, w.awaitNews(ctx, lastEvent)
		} else {
			failures++
			err = wait.Sleep(ctx, backoff(w.Every, min(failures, 5)))
		}
		if err != nil {
			return
		}
	}
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// awaitNews waits for the first round in which the source has stored a later event, and for idleRounds at most.
func (w *worker) awaitNews(ctx context.Context, lastEvent time.Time) error {
	for range idleRounds {
		if err := wait.Sleep(ctx, w.Every); err != nil {
			return err
		}
		if latest, err := w.view.LastEventAt(ctx, w.Name, endOfTime); err == nil && !latest.Equal(lastEvent) {
			break
		}
	}
	return nil
}

// listTransactions makes one round. An unreadable transaction does not hold the others up, and is the round's error.
func (w *worker) listTransactions(ctx context.Context) error {
	now := time.Now().UTC()
	at, err := w.loadPosition(ctx)
	if err != nil {
		return err
	}
	if at.Until, at.Restore, err = w.rewind(ctx, at.Until, at.Restore); err != nil {
		return err
	}
	at.Start = earlier(cmp.Or(at.Start, now), w.start(now))
	at.Until = later(at.Until, at.Start)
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
		if err := l.transactions(ctx, from, to); err != nil {
			return err
		}
		from, at.Until = to, earlier(later(at.Until, to), now)
		if to.Equal(now) {
			at.LookedBack = lookedBack
		}
		if err := kv.Save(ctx, w.shared, w.positionKey(), at); err != nil {
			return err
		}
	}
	return l.unreadable
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
