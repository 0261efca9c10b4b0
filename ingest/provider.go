// Package ingest receives webhooks: it verifies each delivery and answers 200 once the event is on disk.
// It also declares what a provider's adapter must do.
package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/signature"
)

// Provider is the adapter for one payment provider. It holds no state and does no I/O.
type Provider interface {
	// Scheme is how the provider signs its deliveries.
	Scheme() signature.Scheme
	// EventID is the provider's id for a webhook payload, or "" if it has none.
	EventID(body []byte) string
	// Read turns a webhook payload into a reading. An error makes the event unreadable: it names the field and the
	// cause, and the reading beside it keeps the type, kind and object id as far as they were understood.
	Read(body []byte, settings input.Settings) (input.Reading, error)
}

// API is a Provider that can also be asked.
type API interface {
	Provider
	// Endpoint gives the defaults for a source's api settings.
	Endpoint() Endpoint
	// Lookup fetches all that the provider knows of one object, as the body of one lookup event.
	Lookup(ctx context.Context, client Client, ref input.Ref) ([]byte, error)
	// ReadLookup is Read for what Lookup returned.
	ReadLookup(body []byte, settings input.Settings) (input.Reading, error)
}

// Lister is an API that can walk its history.
type Lister interface {
	API
	// List calls found for everything since the given time, page by page, until found returns an error.
	List(ctx context.Context, client Client, since time.Time, found func(Listed) error) error
}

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

// Client makes authenticated requests to a provider within the source's budget.
type Client interface {
	// Get returns the body of a 200. The path is already escaped. Any other answer is a *StatusError.
	Get(ctx context.Context, path string, query url.Values) ([]byte, error)
}

// EventID is the id under which a payload is stored and deduplicated.
// A payload with no usable id of its own gets one from its bytes.
func EventID(p Provider, body []byte) string { return Payload{p.EventID(body), body}.StoredID() }

// StoredID is the id under which the event is stored and deduplicated.
func (p Payload) StoredID() string {
	if p.ID != "" && len(p.ID) <= domain.MaxText {
		return p.ID
	}
	sum := sha256.Sum256(p.Body)
	return "sha256_" + hex.EncodeToString(sum[:16])
}
