package provider

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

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
	// Hosts names further base URLs that take the same credentials. On gives a path at one. They come from the
	// configuration or the code, never from a payload.
	Hosts map[string]string
	// MaxReply is the most bytes in one answer. Zero means limits.APIReply.
	MaxReply int

	// Identify says whether text has the form of one of the provider's ids, and what to look up for it. The text comes
	// from a payer's browser. Without Identify, any short word is taken for a charge's id.
	Identify func(text string) (ref input.Ref, ok bool)

	// Lookup fetches all that the provider knows of one object, as the body of one lookup event. A 404, or
	// errors.ErrUnsupported for a type that cannot be asked about, ends the question.
	Lookup func(ctx context.Context, client Client, ref input.Ref) ([]byte, error)
	// Contents lists what is too much for one lookup event, such as the transactions of a payout. It is called before the
	// Lookup of each Reading.Ask, and finds nothing for a type that has no contents.
	Contents func(ctx context.Context, client Client, ref input.Ref, found Found) error
	// Newest walks the charges, newest first, until found fails. A provider with pings needs it, to tell real ids from
	// invented ones during a flood.
	Newest func(ctx context.Context, client Client, found Found) error
	// List walks everything since the given time, in any order, for a backfill.
	List func(ctx context.Context, client Client, since time.Time, found Found) error
	// ListsByCreation says that List finds an object by when it was made, and so misses later changes to an older one.
	// The automatic backfill then looks much further back once a day.
	ListsByCreation bool
	// ListDelay is how long something may take to appear in List. Each automatic backfill looks back that much further.
	ListDelay time.Duration
	// Transactions walks the movements of the balance that were created from one time up to the other, in any order, for
	// reconcile.transactions. Each item is FromLookup. The caller keeps the position, and lists a period again for late ones.
	Transactions func(ctx context.Context, client Client, from, to time.Time, found Found) error
	// ListsOnPayout says that Transactions finds a movement only once a payout has carried it.
	ListsOnPayout bool
	// EventID gives the id that the webhook would have, for an item that List finds FromBackfill.
	EventID func(body []byte) string
	// OtherEventIDs says that a webhook is stored under an id that List does not know. A listed event is then stored
	// only if it is news.
	OtherEventIDs bool
	// Streams is set if the provider reports a charge's changes as server-sent events.
	Streams Streamer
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
// Each method returns the body of a 200, and any other answer as an *ingest.StatusError.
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
	// Token, if set, makes the bearer token, and sends any request for it through the given client. It is called again
	// once that token has expired or been refused, and never from two goroutines at once.
	Token func(ctx context.Context, client *http.Client) (*oauth2.Token, error)
}

// On gives the path for a Client that leads to one of an API's Hosts.
func On(host, path string) string { return host + ":" + path }

// NeedsID reports whether the credentials have two parts. They are then written id:key.
func (a Auth) NeedsID() bool { return a.Basic || a.TokenPath != "" }
