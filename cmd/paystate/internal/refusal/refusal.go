// Package refusal is the errors whose text is meant for the person who asked, and the HTTP status of each.
package refusal

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/streams"
)

// Kind is why a request was refused.
type Kind int

// The kinds.
const (
	// Invalid is a request that can never work as it stands.
	Invalid Kind = iota
	NotFound
	// Conflict is a request that the present state does not allow.
	Conflict
	// Unavailable is a request that may work later.
	Unavailable
	// Gone is a body that was erased, or has expired.
	Gone
)

// Error is a refusal.
type Error struct {
	Kind Kind
	text string
}

func (r *Error) Error() string { return r.text }

// New makes a refusal.
func New(kind Kind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// StoreFailed tells a person what became of their request, and logs the cause, whose words are a library's.
// An error that is already a refusal is kept.
func StoreFailed(log *slog.Logger, cause error, outcome string) error {
	if r, refused := errors.AsType[*Error](cause); refused {
		return r
	}
	log.Warn(outcome, "error", cause)
	if errors.Is(cause, streams.ErrFull) {
		return New(Unavailable, "%s. The store is full: see paystate status", outcome)
	}
	return New(Unavailable, "%s. paystate status or the node's log says why", outcome)
}

// HTTPStatus is the answer that suits an error.
func HTTPStatus(err error) int {
	if r, refused := errors.AsType[*Error](err); refused {
		return [...]int{
			Invalid: http.StatusUnprocessableEntity, NotFound: http.StatusNotFound, Conflict: http.StatusConflict,
			Unavailable: http.StatusServiceUnavailable, Gone: http.StatusGone,
		}[r.Kind]
	}
	switch {
	case errors.Is(err, view.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, audit.ErrBusy), errors.Is(err, reconcile.ErrCannotList):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
