// Package query answers the questions that the API, the commands and the console share, such as "why has this order not
// shipped?". The figures come from the fold. This package joins them, and puts them and their advice into words.
package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/payers"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

const (
	// readableWait is how long a read waits for a view that is being checked or built.
	readableWait = 2 * time.Second
	// upgradeWait is how long a question about orders or customers waits for an upgrade to work them out.
	upgradeWait = 5 * time.Second
	// booksWait is how long a report waits for the view to hold every stored event.
	booksWait = 30 * time.Second
	// tailWait is how long a request for the next facts waits for one.
	tailWait = 2 * time.Second
	// outboxWait keeps a story from waiting long for NATS.
	outboxWait = 3 * time.Second
)

// Options are the parts of a node that reads use.
type Options struct {
	View      *view.View
	Projector *projection.Projector
	Store     *store.Store
	Payers    *payers.Index
	// Config gives the configuration in force.
	Config func() *config.Config
	// Deliveries says where each fact stands at each destination, by the fact's id.
	Deliveries func(context.Context, []outbox.Booked) (map[string][]outbox.Delivery, error)
	// BodyOf gives an event's body, or a refusal that says what became of it.
	BodyOf func(context.Context, input.Event) ([]byte, error)
}

// Reads answers questions from one node's view.
type Reads struct {
	// Now is the clock with which access is compared.
	Now  func() time.Time
	node Options
}

// New reads nothing yet.
func New(o Options) *Reads { return &Reads{Now: time.Now, node: o} }

// View waits briefly for the view to be whole and known to belong to the journal. Nothing reads it otherwise.
func (q *Reads) View(ctx context.Context) (*view.View, error) {
	for deadline := time.Now().Add(readableWait); ; {
		status := q.node.Projector.Status()
		switch {
		case status.Readable:
			return q.node.View, nil
		case status.Halted != nil:
			return nil, refusal.New(refusal.Unavailable, "this node's view cannot be built: %s", status.Halted)
		case time.Now().After(deadline) || ctx.Err() != nil:
			return nil, refusal.New(refusal.Unavailable, "this node's view is being checked or built, and has reached event %d",
				q.node.View.Head().Event.Seq)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Orders is View for a question about orders or customers, whose answer would be wrong in the middle of an upgrade.
func (q *Reads) Orders(ctx context.Context) (*view.View, error) {
	v, err := q.View(ctx)
	if err != nil || !v.Head().Upgrading() {
		return v, err
	}
	ctx, cancel := context.WithTimeout(ctx, upgradeWait)
	defer cancel()
	for changed := v.Changed(); v.Head().Upgrading(); changed = v.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			head := v.Head()
			return nil, refusal.New(refusal.Unavailable, "history's orders are being worked out: %d of %d objects are done",
				head.Upgraded, cmp.Or(head.ToUpgrade, head.Objects))
		}
	}
	return v, nil
}

// Books gives the view once it holds all that is stored, so that a range that has ended can never gain an entry.
func (q *Reads) Books(ctx context.Context, r view.Range) (*view.View, error) {
	if !r.From.IsZero() && !r.To.IsZero() && !r.From.Before(r.To) {
		return nil, refusal.New(refusal.Invalid, "the range is empty: from must be before to")
	}
	waitCtx, cancel := context.WithTimeout(ctx, booksWait)
	defer cancel()
	if err := q.node.Projector.CatchUp(waitCtx); err != nil {
		return nil, refusal.New(refusal.Unavailable, "this node's books are not known to be complete. paystate status says why")
	}
	activity, err := q.node.View.Activity(ctx)
	if err != nil {
		return nil, err
	}
	// A misspelt source would look like a month with no sales. One that is no longer configured still has its history.
	hasHistory := slices.ContainsFunc(activity, func(a view.Activity) bool { return a.Source == r.Source })
	if _, configured := q.node.Config().Sources[r.Source]; r.Source != "" && !configured && !hasHistory {
		return nil, refusal.New(refusal.NotFound, "there is no source %.80q", r.Source)
	}
	return q.node.View, nil
}

// Body gives the raw bytes of the event at a place in the log.
func (q *Reads) Body(ctx context.Context, seq uint64) ([]byte, error) {
	v, err := q.View(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := v.Event(ctx, seq); err != nil {
		return nil, err
	}
	e, _, err := q.node.Store.Event(ctx, seq)
	if err != nil {
		return nil, refusal.New(refusal.Unavailable, "the body cannot be read from the log just now. paystate status says why")
	}
	return q.node.BodyOf(ctx, e)
}

// Tail gives the facts after a window's start, and where to go on from. If there are none, it waits briefly for one.
// With fromNow it gives only the journal's present end.
func (q *Reads) Tail(ctx context.Context, f view.FactFilter, w view.Window, fromNow bool) (facts []domain.Fact, next int64, err error) {
	facts = []domain.Fact{}
	for timeout := time.After(tailWait); ; {
		v, err := q.View(ctx)
		if err != nil {
			return nil, 0, err
		}
		changed, end := v.Changed(), int64(v.Head().Journal.Seq)
		if fromNow {
			return facts, end, nil
		}
		page, err := v.NumberedFacts(ctx, f, w)
		for _, fact := range page.Items {
			facts, w.After = append(facts, fact.Fact), fact.Seq
		}
		if err != nil || len(facts) > 0 {
			return facts, w.After, err
		}
		w.After = max(w.After, end)
		select {
		case <-changed:
		case <-timeout:
			return facts, w.After, nil
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		}
	}
}

// DefaultSource is the source of the orders and customers that are meant when none is named: the live ones, unless the
// node has only test sources.
func DefaultSource(c *config.Config) string {
	for _, s := range c.Sources {
		if s.Environment != "test" {
			return domain.LiveOrders
		}
	}
	return domain.OrderKey("", len(c.Sources) > 0).Source
}

// Viewer is who a story is told to.
type Viewer struct {
	CanWrite bool
	// SeesDeliveries has a verdict say whether the shop has been told, which takes a request to NATS.
	SeesDeliveries bool
}

// teller reads the view for one viewer.
type teller struct {
	*Reads
	Viewer
	ctx  context.Context
	view *view.View
}

func (q *Reads) teller(ctx context.Context, viewer Viewer) (teller, error) {
	v, err := q.Orders(ctx)
	return teller{q, viewer, ctx, v}, err
}

// step words something that a viewer who may only read cannot do.
func (v Viewer) step(action string) string {
	if v.CanWrite {
		return action
	}
	return "have a colleague with write access " + action
}

func ignoreNotFound(err error) error {
	if errors.Is(err, view.ErrNotFound) {
		return nil
	}
	return err
}
