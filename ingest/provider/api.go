package provider

import (
	"context"
	"net/url"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
)

// API is how a provider is asked. Only Lookup is required of its functions.
type API struct {
	// URL and PerMinute are the defaults for api.url and api.per_minute. With no URL, api.url is required.
	URL       string
	PerMinute int
	// Headers go with every request, such as the API version that the adapter reads.
	Headers map[string]string
	Auth    Auth
	// KeyFor, if set, gives the credentials for a path that api.key does not open, and "" for the others.
	KeyFor func(path string) string

	// Lookup fetches all that the provider knows of one object, as the body of one lookup event. A 404, or
	// errors.ErrUnsupported for a type that cannot be asked about, ends the question.
	Lookup func(ctx context.Context, client Client, ref input.Ref) ([]byte, error)
	// Contents lists what is too much for one lookup event, such as the transactions of a payout. It is called before the
	// Lookup of each Reading.Ask, and finds nothing for a type that has no contents.
	Contents func(ctx context.Context, client Client, ref input.Ref, found Found) error
	// Newest walks the charges, newest first, until found fails. A provider with pings needs it, to tell real ids from
	// invented ones during a flood.
	Newest func(ctx context.Context, client Client, found Found) error
	// List walks everything since the given time, for a backfill.
	List func(ctx context.Context, client Client, since time.Time, found Found) error
	// Transactions walks the movements of the balance that were created from one time up to the other, in any order, for
	// reconcile.transactions. Each item is FromLookup. The caller keeps the position, and lists a period again for late ones.
	Transactions func(ctx context.Context, client Client, from, to time.Time, found Found) error
	// ListsOnPayout says that Transactions finds a movement only once a payout has carried it.
	ListsOnPayout bool
	// EventID gives the id that the webhook would have, for an item that List finds FromBackfill.
	EventID func(body []byte) string
	// Streams is set if the provider reports a charge's changes as server-sent events.
	Streams Streamer
}

// Asking is what the reconciler needs of a provider.
type Asking struct {
	API  *API
	Read func(input.Event) (input.Reading, error)
}

// Found takes one item of a list. An error ends the walk.
type Found = func(ingest.Listed) error

// Streamer describes a provider's server-sent events.
type Streamer interface {
	// Stream gives the escaped path of a charge's stream, and the name of the events whose data ReadLookup reads.
	Stream(id string) (path, event string)
	MaxStreams() int
}

// Client makes authorised requests within the source's budget. It serves one goroutine, and paths are already escaped.
// Each method returns the body
// of a 200, and any other answer as an *ingest.StatusError.
type Client interface {
	Get(ctx context.Context, path string, query url.Values) ([]byte, error)
	// Post sends JSON. It may be repeated after a failure, so it is only for searches and the like.
	Post(ctx context.Context, path string, body []byte) ([]byte, error)
}

// Auth is how requests are authorised. The zero value sends api.key as a bearer token.
type Auth struct {
	// Header, if set, holds Prefix and then api.key.
	Header, Prefix string
	// Basic sends api.id and api.key as the user and the password.
	Basic bool
	// TokenPath, if set, is where api.id and api.key get a bearer token, by OAuth's client credentials grant.
	TokenPath string
}

// NeedsID reports whether the credentials have two parts. They are then written id:key.
func (a Auth) NeedsID() bool { return a.Basic || a.TokenPath != "" }

// APIOf describes an adapter that implements the interfaces of the package ingest.
func APIOf(adapter ingest.API) *API {
	endpoint := adapter.Endpoint()
	api := &API{
		URL: endpoint.URL, PerMinute: endpoint.PerMinute, Headers: endpoint.Headers, EventID: adapter.EventID,
		Lookup: func(ctx context.Context, client Client, ref input.Ref) ([]byte, error) {
			return adapter.Lookup(ctx, client, ref)
		},
	}
	if lister, ok := adapter.(ingest.Lister); ok {
		api.List = func(ctx context.Context, client Client, since time.Time, found Found) error {
			return lister.List(ctx, client, since, found)
		}
	}
	api.Streams, _ = adapter.(Streamer)
	return api
}
