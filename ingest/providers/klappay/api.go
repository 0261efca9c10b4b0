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
	"github.com/paystate/paystate/ingest/provider"
)

const charges = "/v1/charges"

// lookUp fetches one object. Klappay has only charges.
func lookUp(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	if ref.Type != string(domain.Charge) {
		return nil, remote.Unsupported(ref)
	}
	return remote.Get(ctx, client, charges, ref.ID)
}

// listSince gives each charge created since the given time, as it now stands.
func listSince(ctx context.Context, client provider.Client, since time.Time, found func(ingest.Listed) error) error {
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
