package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
)

// problem turns an error into an RFC 9457 document.
func (a *api) problem(op huma.Operation, err error) huma.StatusError {
	status := refusal.HTTPStatus(err)
	if status == http.StatusInternalServerError && !errors.Is(err, context.Canceled) {
		a.node.Log.Error("admin request failed", "operation", op.OperationID, "error", err)
	}
	return huma.NewError(status, err.Error())
}

func writeProblem(w http.ResponseWriter, problem huma.StatusError) {
	w.Header().Del("Content-Disposition")
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // fails only if the client has gone
}

// unrouted makes problem documents of the router's own 404 and 405.
type unrouted struct{ http.ResponseWriter }

func (u unrouted) WriteHeader(status int) {
	writeProblem(u.ResponseWriter, huma.NewError(status, "there is no such route, or not with this method; /openapi.json lists them"))
}

func (unrouted) Write(text []byte) (int, error) { return len(text), nil }
