package api

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
)

type health struct {
	Status string `json:"status"`
}

func (a *api) healthRoutes() {
	alive, ready := get("healthz", "/healthz", "The process is alive"), get("readyz", "/readyz", "A webhook can be stored")
	open := []map[string][]string{{}}
	alive.Security, ready.Security = open, open
	route(a, alive, func(context.Context, *struct{}) (health, error) { return health{"alive"}, nil })
	route(a, ready, func(ctx context.Context, _ *struct{}) (health, error) {
		if err := a.node.Ready(ctx); err != nil {
			return health{}, refusal.New(refusal.Unavailable, "%s", err)
		}
		return health{"ready"}, nil
	})
	route(a, get("get-status", "/v1/status", "How this node and its store stand"),
		func(ctx context.Context, _ *struct{}) (status.Status, error) {
			return a.node.Monitor.Status(ctx), nil
		})
	a.mux.Handle("GET /metrics", a.node.Monitor.Metrics())
}
