// Package node wires the store, the projector, the receiver and the other parts into one running engine on two ports.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/paystate/paystate/cmd/paystate/internal/auth"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

// Node is one engine: its parts, which the API and the console use. Open it, and then Run it once.
type Node struct {
	Name        string
	Log         *slog.Logger
	Store       *store.Store
	Projector   *projection.Projector
	Commands    *operator.Commands
	Maintenance *jobs.Maintenance
	Jobs        *jobs.Schedule
	Monitor     *status.Monitor
	Gate        *auth.Gate
	Finance     *finance.Service
	storageParts
	Query *query.Reads

	view       *view.View
	receiver   *ingest.Receiver
	mappings   *mappings
	readings   *readings
	reconciler *reconciler
	outbox     *outbox.Outbox
	reloader   *reloader
	loops      []func(context.Context)

	webhookPort, adminPort *port

	config            atomic.Pointer[config.Config]
	started, draining atomic.Bool
	outboxFault       atomic.Pointer[error]
	unlock            func() error
}

// Open takes the data directory and both ports, and opens the store and the view. It does not wait for NATS.
func Open(c *config.Config, log *slog.Logger) (_ *Node, err error) {
	host, _ := os.Hostname()
	n := &Node{Name: cmp.Or(c.Node, fmt.Sprintf("%s/%d", host, os.Getpid())), Log: log}
	n.config.Store(c)
	defer func() {
		if err != nil {
			err = errors.Join(err, n.close())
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
	if err := n.wire(c); err != nil {
		return nil, err
	}
	if n.webhookPort, err = listen("listen", c.Listen, c.TLS, maxWebhookConnections, log); err != nil {
		return nil, err
	}
	if n.adminPort, err = listen("admin.listen", c.Admin.Listen, c.Admin.TLS, maxAdminConnections, log); err != nil {
		return nil, err
	}
	n.reloader, err = newReloader(n)
	return n, err
}

// wire makes the parts that stand on the store and the view.
func (n *Node) wire(c *config.Config) error {
	n.readings, n.mappings = &readings{seed: maphash.MakeSeed()}, &mappings{node: n}
	n.Projector = projection.New(projection.Options{
		Streams: n.Store, View: n.view, Node: n.Name, Log: n.Log, Read: n.readings.reusing(c.Providers.Read), Knows: c.Providers.Knows,
	})
	n.outbox = outbox.New(n.Store, n.Log)
	n.Gate = auth.NewGate(n.Store, n.Log)
	n.Query = newQuery(n)
	n.Commands = &operator.Commands{
		Log: n.Log, Projector: n.Projector, Config: n.Config, View: n.Query.View, Store: n.mappings.Append,
		CouldBeID: func(source, text string) bool { return n.Reconciler().CouldBeID(source, text) },
	}
	n.Maintenance = &jobs.Maintenance{
		Log: n.Log, Projector: n.Projector, View: n.view, Shared: n.Store,
		Started: n.started.Load, Config: n.Config, StoreMappings: n.mappings.storeAll,
	}
	n.Maintenance.Auditor = audit.New(n.Projector, n.Store, n.view)
	n.Jobs = &jobs.Schedule{
		Shared: n.Store, Node: n.Name, Log: n.Log, Jobs: n.configuredJobs, CheckEvery: limits.JobCheckEvery, Lease: limits.JobLease,
	}
	n.Monitor = status.New(status.Options{
		Node: n.Name, Log: n.Log, Store: n.Store, Projector: n.Projector, View: n.view, Outbox: n.outbox,
		Config: n.Config, Reconciler: n.Reconciler, Ready: n.Ready,
	})
	n.Monitor.Add(n.Jobs.Report)
	n.Monitor.Add(n.Maintenance.ReportUpgrade)
	wireStorage(n)
	wireMirror(n)

	sources, err := receiverSources(n, c)
	if err != nil {
		return err
	}
	n.receiver = ingest.NewReceiver(n.mappings, sources, n.Log, n.Monitor.ObserveDelivery)
	if n.reconciler, err = newReconciler(n, c); err != nil {
		return err
	}
	n.addLoop(n.Projector.Run, n.reconciler.run, n.Erasure.Remover.Run, n.Monitor.Run, n.Jobs.Run)
	n.addLoop(func(ctx context.Context) {
		n.Projector.RunTimers(ctx, func(source string) (input.Settings, bool) { return n.Config().SettingsOf(source) })
	})
	wireFinance(n)
	return nil
}

func (n *Node) configuredJobs() []jobs.Job {
	return slices.Concat(n.Backups.Jobs(), n.Maintenance.VerifyJobs(), n.Maintenance.BackfillJobs(n.Reconciler()))
}

// addLoop has work run from when the node is ready until it stops. Call it while wiring.
func (n *Node) addLoop(loops ...func(context.Context)) { n.loops = append(n.loops, loops...) }

// Config is the configuration in force. Nobody may change it.
func (n *Node) Config() *config.Config { return n.config.Load() }

func (n *Node) close() (err error) {
	n.webhookPort.close()
	n.adminPort.close()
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
