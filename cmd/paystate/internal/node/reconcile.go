package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/view"
)

// reconciler runs the newest reconcile.Reconciler, of which a reload makes another.
type reconciler struct {
	node     *Node
	current  atomic.Pointer[reconcile.Reconciler]
	replaced chan struct{}
}

func newReconciler(n *Node, c *config.Config) (*reconciler, error) {
	r := &reconciler{node: n, replaced: make(chan struct{}, 1)}
	first, err := r.build(c)
	r.current.Store(first)
	return r, err
}

func (r *reconciler) build(c *config.Config) (*reconcile.Reconciler, error) {
	n := r.node
	var sources []reconcile.Source
	for name, s := range c.Sources {
		if s.API == nil {
			continue
		}
		source, err := s.Reconciling(name)
		if err != nil {
			return nil, fmt.Errorf("sources.%s.%w", name, err)
		}
		sources = append(sources, source)
	}
	return reconcile.New(reconcile.Config{
		Sources: sources, View: reconcilerView{n}, Log: reconcilerStore{n}, Shared: reconcilerStore{n}, Logger: n.Log,
	})
}

func (r *reconciler) replace(next *reconcile.Reconciler) {
	r.current.Store(next)
	select {
	case r.replaced <- struct{}{}:
	default:
	}
}

func (r *reconciler) run(ctx context.Context) {
	for ctx.Err() == nil {
		termCtx, endTerm := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			r.current.Load().Run(termCtx)
		}()
		select {
		case <-ctx.Done():
		case <-r.replaced:
		}
		endTerm()
		<-ended
	}
}

// Reconciler is the one for the configuration in force.
func (n *Node) Reconciler() *reconcile.Reconciler { return n.reconciler.current.Load() }

type reconcilerStore struct{ node *Node }

func (s reconcilerStore) Append(ctx context.Context, e input.Event) error {
	_, err := gate(s).Append(ctx, e)
	return err
}

func (s reconcilerStore) Get(ctx context.Context, key string) ([]byte, uint64, error) {
	return s.node.Store.Shared(ctx, key)
}

func (s reconcilerStore) Swap(ctx context.Context, key string, value []byte, revision uint64) (bool, error) {
	return s.node.Store.SwapShared(ctx, key, value, revision)
}

type reconcilerView struct{ node *Node }

var _ reconcile.Books = reconcilerView{}

func (r reconcilerView) Changed() <-chan struct{} { return r.node.view.Changed() }

func (r reconcilerView) Doubts(
	ctx context.Context, source string, doubt fold.Doubt, after input.Ref, limit int,
) ([]reconcile.Question, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return nil, err
	}
	return chargeQuestions(v.InDoubt(ctx, source, doubt, after.ID, limit))
}

func chargeQuestions(charges []view.Doubtful, err error) ([]reconcile.Question, error) {
	questions := make([]reconcile.Question, len(charges))
	for i, c := range charges {
		questions[i] = reconcile.Question{Ref: input.Ref{Type: string(domain.Charge), ID: c.ID}, Since: c.Since}
	}
	return questions, err
}

func (r reconcilerView) Asks(ctx context.Context, source string, after input.Ref, limit int) ([]reconcile.Question, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return nil, err
	}
	return askQuestions(v.Asks(ctx, source, after, limit))
}

func askQuestions(asks []view.Ask, err error) ([]reconcile.Question, error) {
	questions := make([]reconcile.Question, len(asks))
	for i, a := range asks {
		questions[i] = reconcile.Question{Ref: a.Ref, Since: a.AskedAt}
	}
	return questions, err
}

// doubts gives the degree of doubt of each queue of charges.
var doubts = map[reconcile.Queue]fold.Doubt{reconcile.OpenCharges: fold.StillOpen, reconcile.Conflicts: fold.Contested}

func (r reconcilerView) Questions(
	ctx context.Context, source string, queue reconcile.Queue, after reconcile.Question, limit int,
) ([]reconcile.Question, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return nil, err
	}
	if queue == reconcile.OpenAsks {
		return askQuestions(v.OpenAsks(ctx, source, view.Ask{Ref: after.Ref, AskedAt: after.Since}, limit))
	}
	return chargeQuestions(v.Doubts(ctx, source, doubts[queue], view.Doubtful{ID: after.Ref.ID, Since: after.Since}, limit))
}

func (r reconcilerView) CountQuestions(ctx context.Context, source string, queue reconcile.Queue, before time.Time) (int, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return 0, err
	}
	if queue == reconcile.OpenAsks {
		return v.CountAsks(ctx, source, time.Time{}, before)
	}
	return v.CountDoubts(ctx, source, doubts[queue], time.Time{}, before)
}

func (r reconcilerView) OpenPayouts(ctx context.Context, source string) ([]reconcile.Question, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return nil, err
	}
	filter := view.ObjectFilter{Source: source, Kind: domain.Payout, Status: domain.Requested}
	payouts, err := v.Objects(ctx, filter, view.Window{Limit: view.MaxLimit, NewestFirst: true})
	questions := make([]reconcile.Question, len(payouts.Items))
	for i, p := range payouts.Items {
		questions[i] = reconcile.Question{Ref: input.Ref{Type: string(domain.Payout), ID: p.ID}, Since: p.UpdatedAt}
	}
	return questions, err
}

func (r reconcilerView) Charge(ctx context.Context, source, id string) (domain.Object, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return domain.Object{}, err
	}
	state, err := v.State(ctx, domain.Key{Source: source, Kind: domain.Charge, ID: id})
	if errors.Is(err, view.ErrNotFound) {
		return domain.Object{}, nil
	} else if err != nil {
		return domain.Object{}, err
	}
	return state.Object(), nil
}

// FirstEventAt catches up before it says that there is none, since that keeps payments from shipping.
func (r reconcilerView) FirstEventAt(ctx context.Context, source string) (time.Time, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return time.Time{}, err
	}
	first, err := v.Events(ctx, view.EventFilter{Source: source}, view.Window{Limit: 1})
	if err == nil && len(first.Items) == 0 {
		if err := r.node.Projector.CatchUp(ctx); err != nil {
			return time.Time{}, err
		}
		first, err = v.Events(ctx, view.EventFilter{Source: source}, view.Window{Limit: 1})
	}
	if err != nil || len(first.Items) == 0 {
		return time.Time{}, err
	}
	return first.Items[0].ReceivedAt, nil
}

func (r reconcilerView) Preview(ctx context.Context, e input.Event) (reconcile.Preview, error) {
	_, result, err := r.node.Projector.Preview(ctx, e)
	preview := reconcile.Preview{Outcome: result.Outcome, Reason: result.Reason}
	for _, fact := range result.Facts {
		preview.Facts = append(preview.Facts, fact.Type)
	}
	return preview, err
}
