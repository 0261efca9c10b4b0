package outbox

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/paystate/paystate/store"
)

// oldestAge is how long the oldest retrying delivery is taken to stay so, since finding it means reading them all.
const oldestAge = time.Minute

// Status is how a destination stands. The counts of deliveries are the whole cluster's.
type Status struct {
	Name     string       `json:"name"`
	Host     string       `json:"host" doc:"The URL's host. The rest may be secret."`
	Types    []string     `json:"types"`
	Paused   bool         `json:"paused"`
	Waiting  uint64       `json:"waiting" doc:"Facts whose first attempt has not ended."`
	Retrying uint64       `json:"retrying"`
	Dead     uint64       `json:"dead"`
	Oldest   *Undelivered `json:"oldest" doc:"The oldest fact that is waiting or retrying. Null if there is none."`

	Attempts  map[Result]int64 `json:"attempts" doc:"By result, on this node since it started."`
	LastError string           `json:"last_error" doc:"Of this node's latest attempt, if that failed."`
	Unknown   string           `json:"unknown,omitempty" doc:"Why the counts could not be read."`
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
	couriers := o.all()
	statuses := make([]Status, len(couriers))
	var asking sync.WaitGroup
	for i, c := range couriers {
		asking.Go(func() {
			s := Status{Name: c.name, Types: disjoint(c.Types)}
			if u, err := url.Parse(c.URL); err == nil {
				s.Host = u.Host
			}
			s.Attempts, s.LastError = c.tally.read()
			if err := c.count(ctx, &s); err != nil {
				s.Unknown = err.Error()
			}
			statuses[i] = s
		})
	}
	asking.Wait()
	return statuses
}

// count reads the queues in the order in which a delivery passes through them, so that none slips between two.
func (c *courier) count(ctx context.Context, s *Status) error {
	agreed, err := c.settings.since(ctx, time.Now())
	if err != nil {
		return err
	}
	var fresh, retrying, dead store.Backlog
	if fresh, err = c.state.Backlog(ctx, store.Fresh); err != nil {
		return err
	}
	if retrying, err = c.state.Backlog(ctx, store.Retrying); err != nil {
		return err
	}
	if dead, err = c.state.Backlog(ctx, store.Dead); err != nil {
		return err
	}
	s.Paused, s.Waiting, s.Retrying, s.Dead = agreed.Paused, fresh.Count, retrying.Count, dead.Count
	if s.Retrying > 0 {
		if s.Oldest, err = c.oldest.find(ctx, c.state); err != nil {
			return err
		}
	}
	if s.Waiting == 0 {
		return nil
	}
	return c.state.Scan(ctx, store.Fresh, max(doneThrough(fresh), agreed.Spans[0].From-1), 1, true, func(page []store.Delivery) (bool, error) {
		s.Oldest = older(s.Oldest, &Undelivered{page[0].FactID, recordOf(page[0]).BookedAt})
		return false, nil
	})
}

type oldestRetrying struct {
	mu      sync.Mutex
	known   *Undelivered
	foundAt time.Time
}

func (o *oldestRetrying) find(ctx context.Context, state store.Outbox) (*Undelivered, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.known != nil && time.Since(o.foundAt) < oldestAge {
		if _, still, err := state.Find(ctx, store.Retrying, o.known.FactID); err != nil || still {
			return o.known, err
		}
	}
	var oldest *Undelivered
	if err := state.Scan(ctx, store.Retrying, 0, store.MaxDeliveries, false, func(page []store.Delivery) (bool, error) {
		for _, d := range page {
			oldest = older(oldest, &Undelivered{d.FactID, recordOf(d).BookedAt})
		}
		return true, nil
	}); err != nil {
		return nil, err
	}
	o.known, o.foundAt = oldest, time.Now()
	return oldest, nil
}
