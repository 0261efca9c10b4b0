package klappay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

const charges = "/v1/charges"

// Endpoint leaves most of the organisation's 100 requests a minute to the merchant's own programs.
func (Adapter) Endpoint() ingest.Endpoint {
	return ingest.Endpoint{URL: "https://api.klappay.com", PerMinute: 30}
}

// Lookup implements ingest.API. Klappay has only charges.
func (Adapter) Lookup(ctx context.Context, client ingest.Client, ref input.Ref) ([]byte, error) {
	if ref.Type != string(domain.Charge) {
		return nil, remote.Unsupported(ref)
	}
	return remote.Get(ctx, client, charges, ref.ID)
}

// List gives each charge created since the given time, as it now stands.
func (Adapter) List(ctx context.Context, client ingest.Client, since time.Time, found func(ingest.Listed) error) error {
	return remote.Walk(func(cursor string) (string, bool, error) {
		query := url.Values{"limit": {"100"}}
		if !since.IsZero() {
			query.Set("since", since.UTC().Format(time.RFC3339))
		}
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		startedAt := time.Now()
		body, err := client.Get(ctx, charges, query)
		if err != nil {
			return "", false, err
		}
		var page struct {
			Data       []json.RawMessage `json:"data"`
			NextCursor string            `json:"nextCursor"`
			HasMore    bool              `json:"hasMore"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return "", false, fmt.Errorf("list of charges: %w", err)
		}
		if page.Data == nil {
			return "", false, errors.New("list of charges: data is missing")
		}
		for _, item := range page.Data {
			if err := found(ingest.Listed{Origin: input.FromLookup, Body: item, StartedAt: startedAt}); err != nil {
				return "", false, err
			}
		}
		return page.NextCursor, page.HasMore, nil
	})
}
