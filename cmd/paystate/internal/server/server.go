// Package server gives a node its admin port: the API and the console.
package server

import (
	"context"
	"log/slog"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/console"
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
	return &Server{n}, nil
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	n := s.Node
	return n.Run(ctx, api.Handler(n, console.New(n, n.Gate)))
}
