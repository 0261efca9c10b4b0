// Package node joins the store, the projector, the receiver and the reconciler into one running engine.
package node

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

// readableWait is how long a read waits for a view that is being checked or built.
const readableWait = 2 * time.Second

// Node is one engine. Open it, Run it, and Close it once Run has returned.
type Node struct {
	Name      string
	Log       *slog.Logger
	Store     *store.Store
	Projector *projection.Projector

	view       *view.View
	receiver   *ingest.Receiver
	mappings   *mappings
	readings   *readings
	reconciler *reconciler
	outbox     *outbox.Outbox
	keeper     *retention.Keeper
	metrics    *metrics
	config     atomic.Pointer[config.Config]
	unlock     func() error

	started, draining atomic.Bool
	syncDoubt         atomic.Pointer[error]
	outboxFault       atomic.Pointer[error]
}

// Lock takes the data directory for this process alone. The lock ends with the process, however that ends.
func Lock(dir config.Path) (unlock func() error, err error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, fmt.Errorf("data_dir: %w", err)
	}
	lock := flock.New(filepath.Join(string(dir), "lock"))
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	} else if !held {
		return nil, fmt.Errorf("the data directory %s is in use by another paystate process: stop that one, or set another data_dir", dir)
	}
	return lock.Close, nil
}

// StoreOptions says where a configuration's streams are.
func StoreOptions(c *config.Config, log *slog.Logger) store.Options {
	n := c.NATS
	return store.Options{
		Namespace: n.Namespace, Replicas: n.Replicas, DuplicateWindow: n.DuplicateWindow, Log: log,
		Dir: filepath.Join(string(c.DataDir), "nats"), MaxBytes: n.MaxBytes, Listen: n.Listen, SubscriberToken: string(n.SubscriberToken),
		SubscriberTLS: n.SubscriberTLS.Enabled(),
		URL:           string(n.URL), CredentialsFile: string(n.CredentialsFile), User: n.User,
		Password: string(n.Password), Token: string(n.Token),
		CAFile: string(n.TLS.CAFile), CertFile: string(n.TLS.CertFile), KeyFile: string(n.TLS.KeyFile), MonitorURLs: n.MonitorURLs,
	}
}

// Open takes the data directory, and opens the store and the view. It does not wait for NATS.
func Open(c *config.Config, log *slog.Logger) (_ *Node, err error) {
	n := &Node{Name: c.Node, Log: log, readings: &readings{seed: maphash.MakeSeed()}}
	if n.Name == "" {
		host, _ := os.Hostname()
		n.Name = fmt.Sprintf("%s/%d", host, os.Getpid())
	}
	n.config.Store(c)
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	if n.unlock, err = Lock(c.DataDir); err != nil {
		return nil, err
	}
	if n.Store, err = store.Open(StoreOptions(c, log)); err != nil {
		return nil, err
	}
	if n.view, err = view.Open(filepath.Join(string(c.DataDir), "view"), log); err != nil {
		return nil, err
	}
	n.Projector = projection.New(projection.Options{
		Streams: n.Store, View: n.view, Node: n.Name, Log: log, Read: n.readings.taking(c.Providers.Read), Knows: c.Providers.Knows,
	})
	n.outbox = outbox.New(n.Store, log)
	n.metrics = newMetrics(n)
	n.keeper = newKeeper(n)
	n.AddPart(n.reportUpgrade)
	n.mappings = &mappings{node: n}
	sources, err := n.receiving(c)
	if err != nil {
		return nil, err
	}
	n.receiver = ingest.NewReceiver(n.mappings, sources, log, n.metrics.observe)
	n.reconciler, err = newReconciler(n, c)
	return n, err
}

func (n *Node) receiving(c *config.Config) (map[string]ingest.Source, error) {
	sources := make(map[string]ingest.Source, len(c.Sources))
	for name, s := range c.Sources {
		source, err := s.Receiving()
		if err != nil {
			return nil, fmt.Errorf("sources.%s.%w", name, err)
		}
		source.Read = n.readings.leaving(source.Read)
		if len(s.Secrets) > 0 {
			source.Accept = n.metrics.webhooks.noteSignatures(name, source.Accept)
		}
		source.Ping = func(ctx context.Context, ref input.Ref) (bool, error) { return n.Reconciler().Ping(ctx, name, ref) }
		if mapping := s.Mapping(); mapping != nil {
			settings := input.Settings{Provider: source.Settings.Provider, Test: source.Settings.Test}
			n.mappings.add(input.Event{Source: name, ID: source.Settings.Mapping, Origin: input.FromMapping, Settings: settings, Body: mapping})
		}
		sources[name] = source
		n.metrics.addSource(name)
	}
	return sources, nil
}

// Run waits for the streams and works until ctx ends. It fails only if NATS is unfit to keep money in.
func (n *Node) Run(ctx context.Context) error {
	if err := n.Store.Prepare(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer n.outbox.Close()
	n.startOutbox(ctx)
	if ctx.Err() != nil {
		return nil
	}
	n.started.Store(true)
	n.Log.Info("ready", "node", n.Name)
	var running sync.WaitGroup
	running.Go(func() { n.Projector.Run(ctx) })
	running.Go(func() { n.reconciler.run(ctx) })
	running.Go(func() { n.keeper.Run(ctx) })
	running.Go(func() { n.watchSync(ctx) })
	running.Go(func() { n.watchClock(ctx) })
	running.Go(func() { n.shareWebhookStats(ctx) })
	running.Go(func() { n.runMirror(ctx) })
	running.Go(func() { n.watchTieOut(ctx) })
	running.Wait()
	return nil
}

// Close releases the files and the data directory.
func (n *Node) Close() (err error) {
	if n.view != nil {
		err = n.view.Close()
	}
	if n.Store != nil {
		n.Store.Close()
	}
	if n.unlock != nil {
		err = errors.Join(err, n.unlock())
	}
	return err
}

// Config is the configuration in force. Nobody may change it.
func (n *Node) Config() *config.Config { return n.config.Load() }

// Webhooks serves POST /webhooks/{source}.
func (n *Node) Webhooks() http.Handler { return n.noteUnknownSources(n.receiver) }

// View waits briefly for the view to be whole and known to belong to the journal. Nothing reads it otherwise.
func (n *Node) View(ctx context.Context) (*view.View, error) {
	for deadline := time.Now().Add(readableWait); ; {
		status := n.Projector.Status()
		switch {
		case status.Readable:
			return n.view, nil
		case status.Halted != nil:
			return nil, Refuse(Unavailable, "this node's view cannot be built: %s", status.Halted)
		case time.Now().After(deadline) || ctx.Err() != nil:
			return nil, Refuse(Unavailable, "this node's view is being checked or built, and has reached event %d", n.view.Head().Event.Seq)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
