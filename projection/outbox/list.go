package outbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/store/queues"
)

// Filter picks failed deliveries. An empty field matches all.
type Filter struct {
	Destination string
	// State is Retrying or Dead.
	State State
}

func (f Filter) queues() []queues.Queue {
	return map[State][]queues.Queue{"": {queues.Retrying, queues.Dead}, Retrying: {queues.Retrying}, Dead: {queues.Dead}}[f.State]
}

func (o *Outbox) matching(f Filter) ([]*worker, error) {
	if f.Destination == "" {
		return o.all(), nil
	}
	w, err := o.worker(f.Destination)
	return []*worker{w}, err
}

// List gives up to limit failed deliveries, in the order of their last change, and the cursor for the next page or 0.
func (o *Outbox) List(ctx context.Context, f Filter, after uint64, limit int) (page []Delivery, next uint64, err error) {
	workers, err := o.matching(f)
	if err != nil {
		return nil, 0, err
	}
	page, limit = []Delivery{}, min(max(limit, 1), queues.MaxDeliveries)
	for _, w := range workers {
		if err := w.state.DropFinished(ctx); err != nil {
			return nil, 0, err
		}
		for _, queue := range f.queues() {
			enough := len(page) + limit + 1
			if err := w.state.Scan(ctx, queue, after, limit+1, false, func(found []queues.Delivery) (bool, error) {
				for _, d := range found {
					page = append(page, w.describe(queue, d))
				}
				return len(page) < enough, nil
			}); err != nil {
				return nil, 0, err
			}
		}
	}
	slices.SortFunc(page, func(a, b Delivery) int { return cmp.Compare(a.seq, b.seq) })
	if len(page) > limit {
		page, next = page[:limit], page[limit-1].seq
	}
	return page, next, nil
}

// Booked is a fact and its place in JOURNAL.
type Booked struct {
	Seq      uint64
	ID       string
	Type     domain.FactType
	Source   string
	ObjectID string
	At       time.Time
	Test     bool
}

// Deliveries says, by fact id, where each fact stands at each destination that takes it. One that was accepted while an
// earlier one is still in its first attempt shows as waiting until that attempt ends.
func (o *Outbox) Deliveries(ctx context.Context, facts []Booked) (map[string][]Delivery, error) {
	byFact := map[string][]Delivery{}
	for _, w := range o.all() {
		s, err := w.settings.since(ctx, time.Now())
		if err != nil {
			return nil, err
		}
		if err := w.state.DropFinished(ctx); err != nil {
			return nil, err
		}
		// Read before the records: a failure is recorded before its task is done.
		fresh, err := w.state.Backlog(ctx, queues.Fresh)
		if err != nil {
			return nil, err
		}
		for _, fact := range facts {
			if !s.wants(fact.Seq, string(fact.Type), fact.Test) {
				continue
			}
			d := Delivery{
				FactID: fact.ID, Destination: w.name, State: Waiting, Type: fact.Type, Source: fact.Source, ObjectID: fact.ObjectID, BookedAt: fact.At,
			}
			if f, found, err := w.find(ctx, fact.ID); err != nil {
				return nil, err
			} else if found {
				d = w.describe(f.queue, f.Delivery)
			} else if fact.Seq <= doneThrough(fresh) {
				d.State = Delivered
			}
			byFact[fact.ID] = append(byFact[fact.ID], d)
		}
	}
	return byFact, nil
}

func doneThrough(b queues.Backlog) uint64 {
	if b.Busy {
		return b.Floor
	}
	return b.Taken
}
