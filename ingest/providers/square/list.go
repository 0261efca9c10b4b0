package square

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// beginning is before any payment. Without a begin_time, a list reaches back only a year.
var beginning = time.Date(2009, 1, 1, 0, 0, 0, 0, time.UTC)

// history walks what changed since a time.
type history struct {
	client provider.Client
	since  time.Time
	found  provider.Found
}

// list gives refunds and disputes ahead of their payments, so that one which was wholly taken back does not ship.
func list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	if since.Before(beginning) {
		since = beginning
	}
	h := history{client, since.UTC(), found}
	if err := walk(ctx, client, "/v2/refunds", "refunds", h.changed(), report("refund", found)); err != nil {
		return fmt.Errorf("list of refunds: %w", err)
	}
	if err := h.disputes(ctx); err != nil {
		return fmt.Errorf("list of disputes: %w", err)
	}
	// Payments and payouts are listed for the main location alone, unless another is named.
	err := walk(ctx, client, "/v2/locations", "locations", nil, func(location payload.Value, _ time.Time) error {
		id := location.Member("id").Text()
		if err := h.payments(ctx, id); err != nil {
			return fmt.Errorf("list of payments: %w", err)
		}
		if err := h.payouts(ctx, id); err != nil {
			return fmt.Errorf("list of payouts: %w", err)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("locations: %w", err)
	}
	if err := h.subscriptions(ctx); err != nil {
		return fmt.Errorf("list of subscriptions: %w", err)
	}
	return nil
}

func (h history) changed() url.Values {
	return url.Values{
		"begin_time": {beginning.Format(time.RFC3339)}, "updated_at_begin_time": {h.since.Format(time.RFC3339)},
		"sort_field": {"UPDATED_AT"},
	}
}

func (h history) disputes(ctx context.Context) error {
	return walk(ctx, h.client, "/v2/disputes", "disputes", nil, func(object payload.Value, startedAt time.Time) error {
		if remote.Older([]byte(object), "updated_at", h.since) {
			return nil
		}
		return report("dispute", h.found)(object, startedAt)
	})
}

func (h history) payments(ctx context.Context, location string) error {
	query := remote.Query(h.changed(), "location_id", location)
	return walk(ctx, h.client, "/v2/payments", "payments", query, func(object payload.Value, startedAt time.Time) error {
		body, err := completePayment(ctx, h.client, object, listedPayment)
		if err != nil {
			return err
		}
		return h.found(remote.Answer(body, startedAt))
	})
}

func (h history) payouts(ctx context.Context, location string) error {
	query := url.Values{"begin_time": {h.since.Format(time.RFC3339)}, "location_id": {location}}
	return walk(ctx, h.client, "/v2/payouts", "payouts", query, func(object payload.Value, startedAt time.Time) error {
		if err := report("payout", h.found)(object, startedAt); err != nil {
			return err
		}
		return contents(ctx, h.client, input.Ref{Type: string(domain.Payout), ID: object.Member("id").Text()}, h.found)
	})
}

// subscriptions gives them all, since they tell no time of change. A token that may not read them has none to keep.
func (h history) subscriptions(ctx context.Context) error {
	err := pages("subscriptions", report("subscription", h.found), func(cursor string) ([]byte, error) {
		search, _ := json.Marshal(struct { // a string always encodes
			Cursor string `json:"cursor,omitempty"`
		}{cursor})
		return h.client.Post(ctx, "/v2/subscriptions/search", search)
	})
	if remote.Answered(err, http.StatusForbidden) {
		return nil
	}
	return err
}
