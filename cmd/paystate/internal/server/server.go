// Package server gives a node its admin port: the API and the console.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/console"
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
)

// Server is a node with its admin port.
type Server struct {
	*node.Node
}

// Open opens a node.
func Open(c *config.Config, log *slog.Logger) (*Server, error) {
	n, err := node.Open(c, log)
	if err != nil {
		return nil, err
	}
	moved, backups := n.Jobs.Jobs, newSchedule(n).Jobs
	n.Jobs.Jobs = func() []jobs.Job {
		return append(slices.DeleteFunc(backups(), func(j jobs.Job) bool { return j.Kind != "backup" }), moved()...)
	}
	return &Server{n}, nil
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	n := s.Node
	mux, routes := http.NewServeMux(), api.New(n, n.Gate, n.Jobs)
	for _, path := range api.Paths {
		mux.Handle(path, routes)
	}
	mux.Handle("/", console.New(n, n.Gate))
	return n.Run(ctx, mux)
}
