package node

import (
	"context"
	"path/filepath"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/payers"
)

// newQuery makes the reads. The outbox and erasure are wired later, since they read too.
func newQuery(n *Node) *query.Reads {
	index := &payers.Index{
		Dir: filepath.Join(string(n.Config().DataDir), "view"), Store: n.Store, Log: n.Log,
		Retention: func() time.Duration { return n.Config().Retention.OfBodies() },
	}
	n.addLoop(index.Run)
	return query.New(query.Options{
		View: n.view, Projector: n.Projector, Store: n.Store, Payers: index, Config: n.Config,
		Deliveries: func(ctx context.Context, facts []outbox.Booked) (map[string][]outbox.Delivery, error) {
			return n.outbox.Deliveries(ctx, facts)
		},
		BodyOf: func(ctx context.Context, e input.Event) ([]byte, error) { return n.Erasure.BodyOf(ctx, e) },
	})
}
