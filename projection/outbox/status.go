package outbox

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/paystate/paystate/store/queues"
)

// oldestAge is how long the oldest retrying delivery is taken to stay so, since finding it means reading them all.
const oldestAge = time.Minute

// Health is a destination's state in a word.
type Health string

// Only Working rests on a fact that the receiver has accepted.
const (
	Working Health = "working"
	// Untried has not accepted a fact with its present URL and secrets.
	Untried Health = "untried"
	// Failing has deliveries that are retrying or dead, or a fact that has waited for longer than an attempt may take.
	Failing Health = "failing"
	Paused  Health = "paused"
	Unknown Health = "unknown"
)

// Status is how a destination stands. The counts of deliveries are the whole cluster's.
type Status struct {
	Name     string       `json:"name"`
	Health   Health       `json:"health" enum:"working,untried,failing,paused,unknown"`
	Host     string       `json:"host" doc:"The URL's host. The rest may be secret."`
	Types    []string     `json:"types"`
	Paused   bool         `json:"paused"`
	Waiting  uint64       `json:"waiting" doc:"Facts whose first attempt has not ended."`
	Retrying uint64       `json:"retrying"`
	Dead     uint64       `json:"dead"`
	Oldest   *Undelivered `json:"oldest" doc:"The oldest fact that is waiting or retrying. Null if there is none."`

	Attempts       map[Result]int64 `json:"attempts" doc:"By result, on this node since it started."`
	LastError      string           `json:"last_error" doc:"Of this node's latest attempt if that failed, or else of a delivery that is retrying or dead."`
	LastAcceptedAt *time.Time       `json:"last_accepted_at" doc:"By any node, with the present URL and secrets."`
	Unknown        string           `json:"unknown,omitempty" doc:"Why the counts could not be read."`
}

// Undelivered names a fact that a destination has yet to accept.
type Undelivered struct {
	FactID   string    `json:"fact_id"`
	BookedAt time.Time `json:"booked_at"`
}

func older(a, b *Undelivered) *Undelivered {
	if a == nil || b != nil && b.BookedAt.Before(a.BookedAt) {
		return b
	}
	return a
}

// Status always answers, in the order of the names.
func (o *Outbox) Status(ctx context.Context) []Status {
	workers := o.all()
	statuses := make([]Status, len(workers))
	var asking sync.WaitGroup
	for i, w := range workers {
		asking.Go(func() {
			s := Status{Name: w.name, Types: disjoint(w.Types)}
			if u, err := url.Parse(w.URL); err == nil {
				s.Host = u.Host
			}
			s.Attempts, s.LastError = w.stats.read()
			if err := w.count(ctx, &s); err != nil {
				s.Unknown = err.Error()
			}
			s.Health = s.health(w.Timeout)
			statuses[i] = s
		})
	}
	asking.Wait()
	return statuses
}

func (s Status) health(timeout time.Duration) Health {
	switch {
	case s.Unknown != "":
		return Unknown
	case s.Paused:
		return Paused
	case s.Retrying+s.Dead > 0, s.Oldest != nil && time.Since(s.Oldest.BookedAt) > timeout+queues.TaskLease:
		return Failing
	case s.LastAcceptedAt == nil:
		return Untried
	}
	return Working
}

// describeAttempts adds what outlasts this node's own memory of them.
func (w *worker) describeAttempts(ctx context.Context, s *Status) error {
	acceptedAt, _, err := w.lastAccepted(ctx)
	if !acceptedAt.IsZero() {
		s.LastAcceptedAt = &acceptedAt
	}
	if s.Retrying+s.Dead == 0 && s.Waiting == 0 { // another node has got through since
		s.LastError = ""
	}
	if err != nil || s.LastError != "" || s.Retrying+s.Dead == 0 {
		return err
	}
	queue := queues.Retrying
	if s.Retrying == 0 {
		queue = queues.Dead
	}
	d, found, err := w.state.Latest(ctx, queue)
	if found {
		s.LastError = failureOf(d).LastError
	}
	return err
}

// count reads the queues in the order in which a delivery passes through them, so that none slips between two.
func (w *worker) count(ctx context.Context, s *Status) error {
	agreed, err := w.settings.since(ctx, time.Now())
	if err != nil {
		return err
	}
	var fresh, retrying, dead queues.Backlog
	if fresh, err = w.state.Backlog(ctx, queues.Fresh); err != nil {
		return err
	}
	if retrying, err = w.state.Backlog(ctx, queues.Retrying); err != nil {
		return err
	}
	if dead, err = w.state.Backlog(ctx, queues.Dead); err != nil {
		return err
	}
	s.Paused, s.Waiting, s.Retrying, s.Dead = agreed.Paused, fresh.Count, retrying.Count, dead.Count
	if err := w.describeAttempts(ctx, s); err != nil {
		return err
	}
	if s.Retrying > 0 {
		if s.Oldest, err = w.oldest.find(ctx, w.state); err != nil {
			return err
		}
	}
	if s.Waiting == 0 {
		return nil
	}
	return w.state.Scan(ctx, queues.Fresh, max(doneThrough(fresh), agreed.Spans[0].From-1), 1, true,
		func(page []queues.Delivery) (bool, error) {
			s.Oldest = older(s.Oldest, &Undelivered{page[0].FactID, failureOf(page[0]).BookedAt})
			return false, nil
		})
}

type oldestRetrying struct {
	mu      sync.Mutex
	known   *Undelivered
	foundAt time.Time
}

func (o *oldestRetrying) find(ctx context.Context, state queues.Outbox) (*Undelivered, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.known != nil && time.Since(o.foundAt) < oldestAge {
		if _, still, err := state.Find(ctx, queues.Retrying, o.known.FactID); err != nil || still {
			return o.known, err
		}
	}
	var oldest *Undelivered
	if err := state.Scan(ctx, queues.Retrying, 0, queues.MaxDeliveries, false, func(page []queues.Delivery) (bool, error) {
		for _, d := range page {
			oldest = older(oldest, &Undelivered{d.FactID, failureOf(d).BookedAt})
		}
		return true, nil
	}); err != nil {
		return nil, err
	}
	o.known, o.foundAt = oldest, time.Now()
	return oldest, nil
}
