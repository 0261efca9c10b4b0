package node

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// webhookDrain covers a body that has just begun to arrive, and its wait for the disk.
	webhookDrain = readTimeout + 6*time.Second
	// adminDrain covers a write. Longer requests, such as verify, are cut.
	adminDrain = 2 * time.Second

	maxWebhookConnections = 16384
	maxAdminConnections   = 1024
)

// WebhookURL is where deliveries go, before /webhooks/{source}.
func (n *Node) WebhookURL() string { return n.webhookPort.url() }

// AdminURL is where the API and the console are.
func (n *Node) AdminURL() string { return n.adminPort.url() }

// Webhooks serves POST /webhooks/{source}.
func (n *Node) Webhooks() http.Handler { return n.Monitor.NoteUnknownSources(n.receiver) }

// Run serves webhooks and the admin port until ctx ends. It then answers the deliveries under way, and closes the node.
func (n *Node) Run(ctx context.Context, admin http.Handler) error {
	n.Log.Info("listening", "webhooks", n.WebhookURL(), "admin", n.AdminURL())
	group, ctx := errgroup.WithContext(ctx)
	workCtx, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return n.webhookPort.serve(n.Webhooks()) })
	group.Go(func() error { return n.adminPort.serve(admin) })
	group.Go(func() error { return n.work(workCtx) })
	group.Go(func() error {
		n.reloader.watchFiles(ctx)
		return nil
	})
	group.Go(func() error {
		defer stopWork()
		<-ctx.Done()
		n.Log.Info("draining")
		// Load balancers are told to send nothing more. What still arrives is stored.
		n.draining.Store(true)
		n.webhookPort.drain(webhookDrain)
		n.adminPort.drain(adminDrain)
		return nil
	})
	return errors.Join(group.Wait(), n.close())
}

// work waits for the streams and runs the loops until ctx ends. It fails only if NATS is unfit to keep money in, or
// lacks this node's books.
func (n *Node) work(ctx context.Context) error {
	if err := n.Store.Prepare(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if err := checkBooksWereMoved(ctx, n); err != nil {
		return err
	}
	defer n.outbox.Close()
	awaitStarts(ctx, n)
	n.startOutbox(ctx)
	if ctx.Err() != nil {
		return nil
	}
	n.started.Store(true)
	n.Log.Info("ready", "node", n.Name)
	var running sync.WaitGroup
	for _, loop := range n.loops {
		running.Go(func() { loop(ctx) })
	}
	running.Wait()
	return nil
}
