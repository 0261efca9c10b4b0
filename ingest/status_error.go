package ingest

import (
	"fmt"
	"net/http"
	"time"
)

// StatusError is an answer from a provider's API other than 200. It never becomes payment state.
type StatusError struct {
	Status int
	// RetryAfter is zero if the provider named no wait.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the provider answered %d %s", e.Status, http.StatusText(e.Status))
}
