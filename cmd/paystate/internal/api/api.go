// Package api is the HTTP API on the admin port. Its OpenAPI document comes from the types here.
package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/paystate/paystate/cmd/paystate/internal/build"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
)

const maxRequestBody = 64 << 10

// Paths are the patterns that the handler serves. The rest of the port is the console's.
var Paths = []string{"/v1/", "/healthz", "/readyz", "/metrics", "/openapi.json", "/openapi.yaml"}

func init() { huma.DefaultArrayNullable = false }

type api struct {
	huma.API
	node *node.Node
	mux  *http.ServeMux
}

func newAPI(n *node.Node) *api {
	config := huma.DefaultConfig("paystate", build.Version())
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	// A misspelt filter would otherwise list everything.
	config.RejectUnknownQueryParameters = true
	config.Components.Schemas = newRegistry()
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}

	a := &api{node: n, mux: http.NewServeMux()}
	a.API = humago.New(a.mux, config)
	a.healthRoutes()
	a.objectRoutes()
	a.searchRoutes()
	a.confirmRoute()
	a.eventRoutes()
	a.ledgerRoutes()
	a.reviewRoutes()
	a.outboxRoutes()
	a.jobRoutes()
	a.reportRoutes()
	a.scheduleRoutes()
	a.clockRoutes()
	return a
}

// ServeHTTP checks access before any handler runs, so that no route can be left open by mistake.
func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, pattern := a.mux.Handler(r)
	if r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
		who, allowed := a.authorize(w, r, pattern)
		if !allowed {
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), callerKey{}, who))
	}
	if pattern == "" {
		w = unrouted{w}
	} else if err := checkQuery(r.URL.RawQuery); err != nil {
		writeProblem(w, huma.Error422UnprocessableEntity(err.Error()))
		return
	}
	// Every body is JSON, though curl -d calls it a form. CheckOrigin is what keeps other sites' forms out.
	r.Header.Set("Content-Type", "application/json")
	a.mux.ServeHTTP(w, r)
}

// answer is a response with a JSON body.
type answer[T any] struct{ Body T }

// route serves one JSON operation.
func route[In, Out any](a *api, op huma.Operation, handle func(context.Context, *In) (Out, error)) {
	op.MaxBodyBytes = cmp.Or(op.MaxBodyBytes, maxRequestBody)
	huma.Register(a.API, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			if _, isAnswer := errors.AsType[huma.StatusError](err); isAnswer {
				return nil, err
			}
			return nil, a.problem(op, err)
		}
		return &answer[Out]{out}, nil
	})
}

func get(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary}
}

func post(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary}
}

// command is an operation that appends an event, and answers once that is on disk.
func command(method, id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, DefaultStatus: http.StatusAccepted}
}
