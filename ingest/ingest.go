// Package ingest receives webhooks: it verifies each delivery and answers 200 once the event is on disk.
// The package provider declares what an adapter must do, and reconcile asks providers about what webhooks missed.
package ingest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Endpoint is where and how often a provider's API may be asked.
type Endpoint struct {
	URL       string
	PerMinute int
	// Headers go with every request, such as the API version that the adapter reads.
	Headers map[string]string
}

// Listed is one item of a provider's history.
type Listed struct {
	// Origin is FromBackfill for a webhook payload, which Read reads, or FromLookup for what ReadLookup reads.
	Origin input.Origin
	Body   []byte
	// StartedAt is, for FromLookup, when the first request behind Body began.
	StartedAt time.Time
}

// StatusError is an answer from a provider's API other than 200. It never becomes payment state.
type StatusError struct {
	Status int
	// RetryAfter is zero if the provider named no wait.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the provider answered %d %s", e.Status, http.StatusText(e.Status))
}

// StoredID is the id under which the event is stored and deduplicated.
func (p Payload) StoredID() string {
	if p.ID != "" && len(p.ID) <= domain.MaxText {
		return p.ID
	}
	sum := sha256.Sum256(p.Body)
	return "sha256_" + hex.EncodeToString(sum[:16])
}
