package node

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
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
	return reconcile.New(reconcile.Config{Sources: sources, View: reconcilerView{n}, Log: reconcilerStore{n}, Shared: reconcilerStore{n}, Logger: n.Log})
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

func (s reconcilerStore) Append(ctx context.Context, e domain.Event) error {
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

func (r reconcilerView) Changed() <-chan struct{} { return r.node.view.Changed() }

func (r reconcilerView) Doubts(ctx context.Context, source string, doubt domain.Doubt, after domain.Ref, limit int) ([]reconcile.Question, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return nil, err
	}
	charges, err := v.InDoubt(ctx, source, doubt, after.ID, limit)
	questions := make([]reconcile.Question, len(charges))
	for i, c := range charges {
		questions[i] = reconcile.Question{Ref: domain.Ref{Type: string(domain.Charge), ID: c.ID}, Since: c.Since}
	}
	return questions, err
}

func (r reconcilerView) Asks(ctx context.Context, source string, after domain.Ref, limit int) ([]reconcile.Question, error) {
	v, err := r.node.View(ctx)
	if err != nil {
		return nil, err
	}
	asks, err := v.Asks(ctx, source, after, limit)
	questions := make([]reconcile.Question, len(asks))
	for i, a := range asks {
		questions[i] = reconcile.Question{Ref: a.Ref, Since: a.AskedAt}
	}
	return questions, err
}

func (r reconcilerView) Preview(ctx context.Context, e domain.Event) (reconcile.Preview, error) {
	_, result, err := r.node.Projector.Preview(ctx, e)
	preview := reconcile.Preview{Outcome: result.Outcome, Reason: result.Reason}
	for _, fact := range result.Facts {
		preview.Facts = append(preview.Facts, fact.Type)
	}
	return preview, err
}
