package node

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
)

// Ground is why a request was refused.
type Ground int

// The grounds.
const (
	// Invalid is a request that can never work as it stands.
	Invalid Ground = iota
	NotFound
	// Conflict is a request that the present state does not allow.
	Conflict
	// Unavailable is a request that may work later.
	Unavailable
	// Gone is a body that was erased, or has expired.
	Gone
)

// Refusal is an error whose text is meant for the person who asked.
type Refusal struct {
	Ground Ground
	text   string
}

func (r *Refusal) Error() string { return r.text }

// Refuse makes a Refusal.
func Refuse(ground Ground, format string, args ...any) error {
	return &Refusal{ground, fmt.Sprintf(format, args...)}
}

// HTTPStatus is the answer that suits an error.
func HTTPStatus(err error) int {
	if r, refused := errors.AsType[*Refusal](err); refused {
		return [...]int{
			Invalid: http.StatusUnprocessableEntity, NotFound: http.StatusNotFound, Conflict: http.StatusConflict,
			Unavailable: http.StatusServiceUnavailable, Gone: http.StatusGone,
		}[r.Ground]
	}
	switch {
	case errors.Is(err, view.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, projection.ErrBusy), errors.Is(err, reconcile.ErrBusy), errors.Is(err, reconcile.ErrCannotList):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
