package mollie

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const (
	payments    = "/v2/payments"
	settlements = "/v2/settlements"
	payouts     = "/v2/payouts"
	// settlingDays is how many days a settlement may take from its creation to the bank.
	settlingDays = 14
)

var withReturns = url.Values{"embed": {"refunds,chargebacks"}}

// fetch gives an object in one request.
func fetch(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	switch kind := domain.Kind(ref.Type); {
	case kind == domain.Charge:
		return remote.GetWith(ctx, client, payments, ref.ID, withReturns)
	case kind == domain.Payout && strings.HasPrefix(ref.ID, "stl_"):
		return remote.Get(ctx, client, settlements, ref.ID)
	case kind == domain.Payout:
		return remote.Get(ctx, client, payouts, ref.ID)
	}
	return nil, remote.Unsupported(ref) // a subscription can be fetched only under its customer
}

func lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	body, err := fetch(ctx, client, ref)
	if err != nil {
		return nil, err
	}
	customer, id := payload.Of(body).Member("customerId").Text(), payload.Of(body).Member("subscriptionId").Text()
	if customer == "" || id == "" {
		return body, nil
	}
	sub, err := remote.Get(ctx, client, remote.Join("/v2/customers", customer)+"/subscriptions", id)
	switch {
	case remote.Answered(err, http.StatusNotFound, http.StatusGone): // the customer was deleted
		return body, nil
	case err != nil:
		return nil, err
	}
	return remote.Attach(body, "_subscription", sub), nil
}

// list gives each payment that was made, refunded or charged back since then, every subscription, and the payouts.
func (k *keys) list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	answer := func(item []byte, startedAt time.Time) error { return found(remote.Answer(item, startedAt)) }
	// A listed payment may lack its refunds and chargebacks, so one that has any is looked up.
	whole := map[string]bool{}
	lookUp := func(id string) error {
		if whole[id] {
			return nil
		}
		whole[id] = true
		startedAt := time.Now()
		body, err := fetch(ctx, client, input.Ref{Type: string(domain.Charge), ID: id})
		if err != nil {
			return err
		}
		return answer(body, startedAt)
	}
	for _, path := range []string{"/v2/chargebacks", "/v2/refunds"} {
		err := walk(ctx, client, path, since, func(item []byte, _ time.Time) error {
			return lookUp(payload.Of(item).Member("paymentId").Text())
		})
		if err != nil {
			return err
		}
	}
	err := walk(ctx, client, payments, since, func(item []byte, startedAt time.Time) error {
		if id := payload.ID(item); whole[id] || hasReturns(item) {
			return lookUp(id)
		}
		return answer(item, startedAt)
	})
	if err != nil {
		return err
	}
	if err := walk(ctx, client, "/v2/subscriptions", time.Time{}, answer); err != nil {
		return err
	}
	if k.AccessToken == "" {
		return walk(ctx, client, payouts, since, answer)
	}
	return walk(ctx, client, settlements, since, func(item []byte, startedAt time.Time) error {
		if err := answer(item, startedAt); err != nil {
			return err
		}
		return listLines(ctx, client, item, startedAt, found)
	})
}

func hasReturns(payment []byte) bool {
	return slices.ContainsFunc([]string{"amountRefunded", "amountChargedBack"}, func(field string) bool {
		return strings.Trim(payload.Of(payment).Member(field).Member("value").Text(), "0.") != ""
	})
}

// recentSettlements gives the settlements alone, in a request or two. One that is news then asks for its contents.
func recentSettlements(ctx context.Context, client provider.Client, from, _ time.Time, found provider.Found) error {
	return walk(ctx, client, settlements, from.AddDate(0, 0, -settlingDays), func(item []byte, startedAt time.Time) error {
		return found(remote.Answer(remote.Attach(item, "_contents_wanted", []byte("true")), startedAt))
	})
}

func newestPayments(ctx context.Context, client provider.Client, found provider.Found) error {
	return walk(ctx, client, payments, time.Time{}, func(item []byte, startedAt time.Time) error {
		return found(remote.Answer(item, startedAt))
	})
}

func contents(ctx context.Context, client provider.Client, ref input.Ref, found provider.Found) error {
	if ref.Type != string(domain.Payout) {
		return nil
	}
	startedAt := time.Now()
	body, err := fetch(ctx, client, ref)
	if err != nil {
		return err
	}
	return listLines(ctx, client, body, startedAt, found)
}

// listLines gives a settlement again with each part of its contents. Until it is paid out, they can change.
func listLines(ctx context.Context, client provider.Client, body []byte, startedAt time.Time, found provider.Found) error {
	if payload.Of(body).Member("status").Word() != "paidout" {
		return nil
	}
	var lines []line
	for _, name := range []string{"payments", "captures", "refunds", "chargebacks"} {
		path := remote.Join(settlements, payload.ID(body)) + "/" + name
		err := walk(ctx, client, path, time.Time{}, func(item []byte, _ time.Time) error {
			var l line
			_, err := payload.Decode(item, &l)
			lines = append(lines, l)
			return err
		})
		if err != nil {
			return err
		}
	}
	for part := range slices.Chunk(lines, limits.OtherObjects-1) { // one place is for the costs
		if err := found(remote.Answer(remote.Attach(body, "_lines", remote.Array(part)), startedAt)); err != nil {
			return err
		}
	}
	return nil
}

// walk follows a list, which is newest first and has no filter by time, to the first page with an item from before since.
func walk(ctx context.Context, client provider.Client, path string, since time.Time, each func([]byte, time.Time) error) error {
	name := path[strings.LastIndex(path, "/")+1:]
	return remote.Walk(func(cursor string) (string, bool, error) {
		startedAt := time.Now()
		body, err := client.Get(ctx, path, remote.Query(nil, "limit", "250", "from", cursor))
		if err != nil {
			return "", false, err
		}
		var page struct {
			Embedded map[string][]json.RawMessage `json:"_embedded"`
			Links    struct {
				Next *struct {
					Href string `json:"href"`
				} `json:"next"`
			} `json:"_links"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return "", false, fmt.Errorf("%s: %w", path, err)
		}
		if page.Embedded[name] == nil {
			return "", false, errors.New(path + ": _embedded." + name + " is missing")
		}
		more := page.Links.Next != nil
		for _, item := range page.Embedded[name] {
			if remote.Older(item, "createdAt", since) {
				more = false
			} else if err := each(item, startedAt); err != nil {
				return "", false, err
			}
		}
		if !more {
			return "", false, nil
		}
		return remote.Cursor(page.Links.Next.Href, "from"), true, nil
	})
}
