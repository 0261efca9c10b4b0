// Package server puts a node on its two ports, and takes it off them without losing a request.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/auth"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/console"
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
)

const (
	// webhookDrain covers a body that has just begun to arrive, and its wait for the disk.
	webhookDrain = readTimeout + 6*time.Second
	// adminDrain covers a write. Longer requests, such as verify, are cut.
	adminDrain = 2 * time.Second

	maxWebhookConnections = 16384
	maxAdminConnections   = 1024
)

// Server is a node with its listeners.
type Server struct {
	Node            *node.Node
	webhooks, admin *port
	schedule        *jobs.Schedule

	reloading sync.Mutex
	reloaded  atomic.Pointer[reloadState]
}

// Open takes the data directory and both ports. Requests are answered once Run is called.
func Open(c *config.Config, log *slog.Logger) (*Server, error) {
	certificates, err := loadCertificates(c)
	if err != nil {
		return nil, err
	}
	n, err := node.Open(c, log)
	if err != nil {
		return nil, err
	}
	s := &Server{Node: n, schedule: newSchedule(n)}
	if s.webhooks, err = listen("listen", c.Listen, c.TLS, maxWebhookConnections, n.Webhooks(), log); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	if s.admin, err = listen("admin.listen", c.Admin.Listen, c.Admin.TLS, maxAdminConnections, s.adminHandler(), log); err != nil {
		return nil, errors.Join(err, s.webhooks.listener.Close(), n.Close())
	}
	s.putInForce(c, certificates)
	s.reloaded.Store(&reloadState{inputs: c.Inputs, certificates: certificates, loadedAt: time.Now()})
	n.AddPart(s.reportConfiguration)
	n.AddPart(s.reportJobs)
	n.AddPart(s.reportOldestReview)
	return s, nil
}

func (s *Server) adminHandler() http.Handler {
	n := s.Node
	gate := auth.NewGate(n.Store, n.Log)
	mux, routes := http.NewServeMux(), api.New(n, gate, s.schedule)
	for _, path := range api.Paths {
		mux.Handle(path, routes)
	}
	mux.Handle("/", console.New(n, gate))
	return mux
}

// WebhookURL is where deliveries go, before /webhooks/{source}.
func (s *Server) WebhookURL() string { return s.webhooks.url() }

// AdminURL is where the API and the console are.
func (s *Server) AdminURL() string { return s.admin.url() }

// Run serves until ctx ends, then answers the deliveries under way and closes the node.
func (s *Server) Run(ctx context.Context) error {
	s.Node.Log.Info("listening", "webhooks", s.WebhookURL(), "admin", s.AdminURL())
	group, ctx := errgroup.WithContext(ctx)
	nodeCtx, stopNode := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(s.webhooks.serve)
	group.Go(s.admin.serve)
	group.Go(func() error { return s.Node.Run(nodeCtx) })
	group.Go(func() error {
		s.watchFiles(ctx)
		return nil
	})
	group.Go(func() error {
		s.schedule.Run(ctx)
		return nil
	})
	group.Go(func() error {
		defer stopNode()
		<-ctx.Done()
		s.Node.Log.Info("draining")
		s.Node.Drain()
		s.webhooks.drain(webhookDrain)
		s.admin.drain(adminDrain)
		return nil
	})
	return errors.Join(group.Wait(), s.Node.Close())
}
