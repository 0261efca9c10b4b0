package reconcile

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/wait"
)

const (
	// concurrentLookups is how many urgent lookups of a source run at once, and how many routine ones.
	concurrentLookups = 8
	pageSize          = 200
	// maxRemembered bounds each memory of attempts. What it forgets is tried sooner, within the budget.
	maxRemembered = 50_000
	// repeatErrorEvery keeps a failure that repeats from filling the log.
	repeatErrorEvery = time.Minute
	maxErrorText     = 500
)

// Status is how a source's reconciliation stands.
type Status struct {
	Source        string    `json:"source"`
	Running       bool      `json:"running" doc:"Whether some node holds the source's lease."`
	ReportedAt    time.Time `json:"reported_at,omitzero" doc:"When that node last gave these figures."`
	Open          int       `json:"open" doc:"Charges that are being polled, as of the last sweep."`
	Urgent        int       `json:"urgent" doc:"Conflicts, refreshes and thin events that wait for an answer."`
	GivenUp       int       `json:"given_up" doc:"Those of either kind that are older than give_up_seconds, and no longer asked about."`
	GiveUpSeconds int64     `json:"give_up_seconds"`
	Streams       int       `json:"streams" doc:"Event streams now open."`

	Lookups       int64     `json:"lookups" doc:"Lookups so far, failed ones included."`
	PollsChanged  int64     `json:"polls_changed" doc:"Polls that found a change which no webhook had brought."`
	Failures      int64     `json:"failures"`
	Failing       bool      `json:"failing" doc:"Whether the latest lookup failed, or the latest listing of transactions."`
	NotFound      int64     `json:"not_found" doc:"Lookups of objects that the provider does not know. They are no failures."`
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	LastError     string    `json:"last_error,omitempty"`
	LastErrorAt   time.Time `json:"last_error_at,omitzero"`
	HeldUntil     time.Time `json:"held_until,omitzero" doc:"The end of a wait that the provider asked for."`

	Denied []string `json:"denied,omitempty" doc:"The parts of the provider's API that the key may not read."`

	TransactionsFrom  time.Time `json:"transactions_from,omitzero" doc:"From when the provider's transactions have been listed with no gap."`
	TransactionsUntil time.Time `json:"transactions_until,omitzero" doc:"How far the provider's transactions have been listed."`
}

// worker is one node's work on a source, for as long as it holds the lease.
type worker struct {
	*source

	mu                         sync.Mutex
	status                     Status
	sweep                      sweep
	failures                   failures
	openGivenUp, urgentGivenUp int
	lookupFailing, listFailing bool
	loggedError                string
	loggedAt                   time.Time
}

func newWorker(s *source, l progress) *worker {
	l.Status.Streams = 0
	return &worker{source: s, status: l.Status, sweep: l.Sweep, failures: l.Failures, lookupFailing: l.Status.Failing}
}

func (w *worker) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *worker) progress() progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := progress{w.status, w.sweep, w.failures}
	l.Status.ReportedAt, l.Status.GivenUp, l.Status.HeldUntil = time.Now().UTC(), w.openGivenUp+w.urgentGivenUp, time.Time{}
	l.Status.Failing = w.lookupFailing || w.listFailing
	if until := w.budget.holdUntil(time.Time{}); until.After(time.Now()) {
		l.Status.HeldUntil = until.UTC()
	}
	return l
}

// record counts a lookup, unless it was only cut short.
func (w *worker) record(ctx context.Context, ref input.Ref, p priority, err error) {
	if err != nil && ctx.Err() != nil {
		return
	}
	now, failed := time.Now().UTC(), err != nil && !isFinal(err)
	// A charge that is polled is in the books, so a provider that disowns it may have been given the wrong key.
	// The cause comes first, so that no status says that lookups fail without saying why.
	if err != nil && (failed || p == routine) {
		w.report(ctx, w.named(ref), w.reason(ref, err))
	}
	w.update(func() {
		w.status.Lookups++
		w.lookupFailing = failed
		switch {
		case failed:
			w.status.Failures++
		case isNotFound(err):
			w.status.NotFound++
		default:
			w.status.LastSuccessAt = now
		}
		if err == nil {
			w.failures = w.failures.without(ref)
			return
		}
		w.failures = w.failures.with(Failure{Ref: ref, At: now, NotFound: isNotFound(err), Reason: w.reason(ref, err), Urgent: p == urgent})
	})
}

// reason words the failure of a lookup. Adapters quote up to 40 characters of the id, so a secret one is taken out.
func (s *source) reason(ref input.Ref, err error) string {
	text := withAdvice(err).Error()
	if s.LogID != nil && ref.ID != "" {
		hidden := s.LogID(ref.ID)
		text = strings.NewReplacer(ref.ID, hidden, fmt.Sprintf("%.40s", ref.ID), hidden).Replace(text)
	}
	return fmt.Sprintf("%.*s", maxErrorText, text)
}

func (s *source) logID(id string) string {
	if s.LogID != nil {
		return s.LogID(id)
	}
	return id
}

// named quotes the id, which is the provider's or the merchant's text and ends up on terminals.
func (s *source) named(ref input.Ref) string {
	return fmt.Sprintf("%s %.80q", ref.Type, s.logID(ref.ID))
}

// reportError puts an error, if there is one, in the status and the log.
func (w *worker) reportError(ctx context.Context, about string, err error) {
	if err != nil {
		w.report(ctx, about, w.reason(input.Ref{}, err))
	}
}

func (w *worker) report(ctx context.Context, about, cause string) {
	if ctx.Err() != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status.LastError, w.status.LastErrorAt = about+": "+cause, time.Now().UTC()
	if since := time.Since(w.loggedAt); since > repeatErrorEvery || cause != w.loggedError && since > time.Second {
		w.loggedError, w.loggedAt = cause, time.Now()
		w.logger.Warn("reconciliation failed, and will try again", "about", about, "error", cause)
	}
}

func (w *worker) logGivingUp(q Question) {
	w.logger.Warn("reconciliation gives up: refresh asks again", "type", q.Ref.Type, "id", w.logID(q.Ref.ID),
		"since", q.Since, "give_up", w.GiveUp.String())
}

// onChange calls scan now, after each change of the view, and at least once a second. The more questions scan says
// it saw, the longer the pause before the next, so that a busy view is not read without end.
func (s *source) onChange(ctx context.Context, scan func() (seen int)) {
	for {
		changed := s.view.Changed()
		pause := min(50*time.Millisecond+time.Duration(scan())*100*time.Microsecond, 5*time.Second)
		if wait.Sleep(ctx, pause) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}

// attempts is what a worker remembers of trying one question.
type attempts struct {
	count       int
	began, next time.Time
	running     bool
}

func newAttempts() *lru.Cache[input.Ref, attempts] {
	memory, _ := lru.New[input.Ref, attempts](maxRemembered) // fails only for a size below 1
	return memory
}
