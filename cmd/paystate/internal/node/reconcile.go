package node

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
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
	n.Monitor.Add(status.SharedAccounts(n.Config, n.Query.View))
	return r, err
}

func (r *reconciler) build(c *config.Config) (*reconcile.Reconciler, error) {
	n := r.node
	var sources []reconcile.Source
	for name, s := range c.Sources {
		account, err := s.Account()
		source := reconcile.Source{Name: name, Settings: s.Settings(), Read: s.Reader()}
		if s.API != nil {
			source, err = s.Reconciling(name)
		}
		if err != nil {
			return nil, fmt.Errorf("sources.%s.%w", name, err)
		}
		source.Report = account.Report
		if s.Description.SecretIDs {
			source.LogID = s.Description.LogID
		}
		sources = append(sources, source)
	}
	return reconcile.New(reconcile.Config{
		Sources: sources, View: n.Query.ForReconciler(), Log: reconcilerLog{n}, Shared: n.Store, Logger: n.Log, TempDir: string(c.DataDir),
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
	select {
	case <-r.replaced: // every start replaces it once before it has run
	default:
	}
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

type reconcilerLog struct{ node *Node }

func (l reconcilerLog) Append(ctx context.Context, e input.Event) error {
	_, err := l.node.mappings.Append(ctx, e)
	return err
}

func (l reconcilerLog) MarkBackfilled(ctx context.Context) error {
	key := domain.StoreKey()
	_, err := l.node.Commands.Append(ctx, key.Source, input.Command{Kind: key.Kind, ObjectID: key.ID, By: "paystate", Restore: input.Backfilled})
	return err
}
