package paddle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// eventsKept is a day short of the 90 for which Paddle lists events.
const eventsKept = 89 * 24 * time.Hour

// api leaves half of an address's 240 requests a minute to the merchant's own programs.
func api(test bool) *provider.API {
	a := &provider.API{
		URL: "https://api.paddle.com", PerMinute: 120, Headers: map[string]string{"Paddle-Version": "1"},
		Lookup: lookup, List: list, EventID: eventID, Identify: identify,
	}
	if test {
		a.URL = "https://sandbox-api.paddle.com"
	}
	return a
}

// idForm fits a transaction's id, which Paddle puts in a return address as _ptxn, and a subscription's.
var idForm = regexp.MustCompile(`^(txn|sub)_[a-zA-Z0-9]{1,64}$`)

func identify(text string) (input.Ref, bool) {
	kind := domain.Charge
	if strings.HasPrefix(text, "sub_") {
		kind = domain.Subscription
	}
	return input.Ref{Type: string(kind), ID: text}, idForm.MatchString(text)
}

func lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	switch domain.Kind(ref.Type) {
	case domain.Charge:
		return remote.GetWith(ctx, unwrapping{client}, "/transactions", ref.ID, url.Values{"include": {"adjustments"}})
	case domain.Subscription:
		return remote.Get(ctx, unwrapping{client}, "/subscriptions", ref.ID)
	default:
		return nil, remote.Unsupported(ref)
	}
}

// unwrapping is a client that gives the data of an answer.
type unwrapping struct{ client provider.Client }

func (u unwrapping) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	body, err := u.client.Get(ctx, path, query)
	return []byte(payload.Of(body).Member("data")), err
}

// list walks Paddle's events. History that is older than those comes from the entities themselves.
func list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	if time.Since(since) > eventsKept {
		if err := listEntities(ctx, client, since, found); err != nil {
			return err
		}
	}
	events := listing{path: "/events", perPage: "200", timeField: "occurred_at", since: since}
	return events.walk(ctx, client, func(item []byte, _ time.Time) error {
		return found(ingest.Listed{Origin: input.FromBackfill, Body: item})
	})
}

func listEntities(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	answer := func(item []byte, startedAt time.Time) error { return found(remote.Answer(item, startedAt)) }
	transactions := listing{path: "/transactions", perPage: "30", filter: url.Values{"include": {"adjustments"}}}
	if !since.IsZero() {
		transactions.filter.Set("updated_at[GTE]", since.UTC().Format(time.RFC3339))
	}
	if err := transactions.walk(ctx, client, answer); err != nil {
		return err
	}
	// An adjustment leaves its transaction unchanged, so that of an older one is not in the list above.
	adjustments := listing{path: "/adjustments", perPage: "50", timeField: "created_at", since: since}
	err := adjustments.walk(ctx, client, func(item []byte, _ time.Time) error {
		id, startedAt := payload.Of(item).Member("transaction_id").Text(), time.Now()
		body, err := lookup(ctx, client, input.Ref{Type: string(domain.Charge), ID: id})
		if err != nil {
			return err
		}
		return answer(body, startedAt)
	})
	if err != nil {
		return err
	}
	return listing{path: "/subscriptions", perPage: "200"}.walk(ctx, client, answer)
}

// listing is one of Paddle's lists. Its ids sort by time.
type listing struct {
	path, perPage string
	filter        url.Values
	// timeField, if set, ends the walk with the first page that holds an item from before since.
	timeField string
	since     time.Time
}

func (l listing) walk(ctx context.Context, client provider.Client, each func(item []byte, startedAt time.Time) error) error {
	return remote.Walk(func(cursor string) (string, bool, error) {
		query := remote.Query(l.filter, "per_page", l.perPage, "order_by", "id[DESC]", "after", cursor)
		startedAt := time.Now()
		body, err := client.Get(ctx, l.path, query)
		if err != nil {
			return "", false, err
		}
		var page struct {
			Data []json.RawMessage `json:"data"`
			Meta struct {
				Pagination struct {
					Next    string `json:"next"`
					HasMore *bool  `json:"has_more"`
				} `json:"pagination"`
			} `json:"meta"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return "", false, fmt.Errorf("%s: %w", l.path, err)
		}
		if page.Data == nil || page.Meta.Pagination.HasMore == nil {
			return "", false, errors.New(l.path + ": data or meta.pagination is missing")
		}
		more := *page.Meta.Pagination.HasMore
		for _, item := range page.Data {
			if l.timeField != "" && remote.Older(item, l.timeField, l.since) {
				more = false
			} else if err := each(item, startedAt); err != nil {
				return "", false, err
			}
		}
		return remote.Cursor(page.Meta.Pagination.Next, "after"), more, nil
	})
}
