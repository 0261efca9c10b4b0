package node

import (
	"context"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/storage"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/projection/view"
)

// storageParts are the parts of a Node that send facts on, erase bodies and keep backups.
type storageParts struct {
	Outbox  *storage.Deliveries
	Erasure *storage.Erasure
	Backups *storage.Backups
}

func wireStorage(n *Node) {
	remover := retention.New(retention.Options{
		Conn: n.Store.Conn(), Read: n.Projector.Archive, Log: n.Log,
		View:      func(ctx context.Context) (*view.View, error) { return n.Query.Books(ctx, view.Range{}) },
		Retention: func() time.Duration { return n.Config().Retention.OfBodies() },
	})
	n.Outbox = &storage.Deliveries{Outbox: n.outbox, Log: n.Log, View: n.Query.View, Started: n.started.Load}
	n.Erasure = &storage.Erasure{Remover: remover, Store: n.Store, Started: n.started.Load}
	n.Backups = storage.NewBackups(n.Store, n.Config, n.Jobs, n.Log)
	n.outbox.OnChange = n.Backups.Request
	n.Monitor.Add(n.Erasure.Report)
	n.Monitor.Add(n.Backups.Report)
	n.addLoop(n.Backups.Run)
}
