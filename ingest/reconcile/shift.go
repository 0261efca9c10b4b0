package reconcile

import (
	"context"
	"fmt"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/paystate/paystate/domain"
)

const (
	// workers is how many urgent lookups of a source run at once, and how many routine ones.
	workers  = 8
	pageSize = 200
	// maxRemembered bounds each memory of attempts. What it forgets is tried sooner, within the budget.
	maxRemembered = 50_000
	// complainEvery keeps a failure that repeats from filling the log.
	complainEvery = time.Minute
	maxErrorText  = 500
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
	PollsChanged  int64     `json:"polls_changed" doc:"Routine lookups that found a change which no webhook had brought. Many mean that webhooks are being lost."`
	Failures      int64     `json:"failures"`
	Failing       bool      `json:"failing" doc:"Whether the latest lookup failed."`
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	LastError     string    `json:"last_error,omitempty"`
	LastErrorAt   time.Time `json:"last_error_at,omitzero"`
	HeldUntil     time.Time `json:"held_until,omitzero" doc:"The end of a wait that the provider asked for."`
}

// shift is one node's work on a source, for as long as it holds the lease.
type shift struct {
	*source

	mu                      sync.Mutex
	status                  Status
	sweep                   sweep
	openGivenUp, askGivenUp int
	complaint               string
	complainedAt            time.Time
}

func newShift(s *source, l lease) *shift {
	l.Status.Streams = 0
	return &shift{source: s, status: l.Status, sweep: l.Sweep}
}

func (sh *shift) update(change func()) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	change()
}

func (sh *shift) lease(holder string) lease {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	l := lease{holder, sh.status, sh.sweep}
	l.Status.ReportedAt, l.Status.GivenUp, l.Status.HeldUntil = time.Now().UTC(), sh.openGivenUp+sh.askGivenUp, time.Time{}
	if until := sh.budget.holdUntil(time.Time{}); until.After(time.Now()) {
		l.Status.HeldUntil = until.UTC()
	}
	return l
}

// record counts a lookup, unless it was only cut short.
func (sh *shift) record(ctx context.Context, ref domain.Ref, err error) {
	if ctx.Err() != nil {
		return
	}
	sh.update(func() {
		sh.status.Lookups++
		if sh.status.Failing = err != nil; err != nil {
			sh.status.Failures++
		} else {
			sh.status.LastSuccessAt = time.Now().UTC()
		}
	})
	sh.complain(ctx, named(ref), err)
}

// named quotes the id, which is the provider's or the merchant's text and ends up on terminals.
func named(ref domain.Ref) string { return fmt.Sprintf("%s %.80q", ref.Type, ref.ID) }

// complain puts an error, if there is one, in the status and the log.
func (sh *shift) complain(ctx context.Context, about string, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	cause := advised(err).Error()
	cause = fmt.Sprintf("%.*s", maxErrorText, cause)
	sh.status.LastError, sh.status.LastErrorAt = about+": "+cause, time.Now().UTC()
	if since := time.Since(sh.complainedAt); since > complainEvery || cause != sh.complaint && since > time.Second {
		sh.complaint, sh.complainedAt = cause, time.Now()
		sh.logger.Warn("reconciliation failed, and will try again", "about", about, "error", cause, "failures", sh.status.Failures)
	}
}

func (sh *shift) logGivingUp(q Question) {
	sh.logger.Warn("reconciliation gives up: refresh asks again", "type", q.Ref.Type, "id", q.Ref.ID, "since", q.Since, "give_up", sh.GiveUp.String())
}

// lister gives the page of questions that follows a Ref.
type lister func(ctx context.Context, after domain.Ref) ([]Question, error)

func (s *source) doubts(doubt domain.Doubt) lister {
	return func(ctx context.Context, after domain.Ref) ([]Question, error) {
		return s.view.Doubts(ctx, s.Name, doubt, after, pageSize)
	}
}

func (s *source) asks(ctx context.Context, after domain.Ref) ([]Question, error) {
	return s.view.Asks(ctx, s.Name, after, pageSize)
}

// walk visits each page that follows a Ref.
func (list lister) walk(ctx context.Context, after domain.Ref, visit func([]Question)) error {
	for ctx.Err() == nil {
		page, err := list(ctx, after)
		if err != nil || len(page) == 0 {
			return err
		}
		if visit(page); len(page) < pageSize {
			break
		}
		after = page[len(page)-1].Ref
	}
	return ctx.Err()
}

// onChange calls scan now, after each change of the view, and at least once a second. The more questions scan says
// it saw, the longer the pause before the next, so that a busy view is not read without end.
func (s *source) onChange(ctx context.Context, scan func() (seen int)) {
	for {
		changed := s.view.Changed()
		if !sleep(ctx, min(50*time.Millisecond+time.Duration(scan())*100*time.Microsecond, 5*time.Second)) {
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

// attempts is what a shift remembers of trying one question.
type attempts struct {
	count       int
	began, next time.Time
	running     bool
	givenUp     bool
}

func newMemory() *lru.Cache[domain.Ref, attempts] {
	memory, _ := lru.New[domain.Ref, attempts](maxRemembered) // fails only for a size below 1
	return memory
}
