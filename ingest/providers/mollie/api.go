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
	"github.com/paystate/paystate/ingest"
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

// The types of Ref for what an event may name without its payment.
const (
	refundRef     = "refund"
	chargebackRef = "chargeback"
)

func identify(text string) (input.Ref, bool) {
	kinds := map[string]domain.Kind{"tr": domain.Charge, "sub": domain.Subscription}
	match := idShape.FindStringSubmatch(text)
	if match == nil || kinds[match[1]] == "" {
		return input.Ref{}, false
	}
	return input.Ref{Type: string(kinds[match[1]]), ID: text}, true
}

// fetch gives an object without its subscription.
func fetch(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	switch domain.Kind(ref.Type) {
	case domain.Charge:
		return remote.GetWith(ctx, client, payments, ref.ID, withReturns)
	case domain.Payout:
		return fetchTransfer(ctx, client, ref.ID)
	case domain.Subscription, refundRef, chargebackRef:
		return fromList(ctx, client, "/v2/"+ref.Type+"s", ref.ID)
	default:
		return nil, remote.Unsupported(ref)
	}
}

// fromList fetches an object whose own address needs its customer or its payment. A list can begin at any id.
func fromList(ctx context.Context, client provider.Client, path, id string) ([]byte, error) {
	items, _, err := getPage(ctx, client, path, remote.Query(nil, "limit", "1", "from", id))
	switch {
	case remote.Answered(err, http.StatusBadRequest), err == nil && (len(items) == 0 || payload.ID(items[0]) != id):
		return nil, &ingest.StatusError{Status: http.StatusNotFound}
	case err != nil:
		return nil, err
	}
	return items[0], nil
}

// asker makes one source's requests.
type asker struct {
	trials           trials
	takesSettlements bool
}

func (a asker) lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	body, err := fetch(ctx, client, ref)
	switch {
	case err != nil:
		return nil, err
	case ref.Type == string(domain.Subscription):
		return a.trials.mark(ctx, client, body)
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

// list gives every subscription, and the payments and payouts since then.
func (a asker) list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	answer := func(item []byte, startedAt time.Time) error { return found(remote.Answer(item, startedAt)) }
	// Each renewal gets its subscription attached, which says how much time it pays for.
	subscriptions, subscriptionsAt := map[string][]byte{}, time.Now()
	err := walk(ctx, client, "/v2/subscriptions", time.Time{}, func(item []byte, startedAt time.Time) error {
		subscriptions[payload.ID(item)] = item
		marked, err := a.trials.mark(ctx, client, item)
		if err != nil {
			return err
		}
		return answer(marked, startedAt)
	})
	if err != nil {
		return err
	}
	err = eachPayment(ctx, client, since, func(item []byte, startedAt time.Time) error {
		if sub := subscriptions[payload.Of(item).Member("subscriptionId").Text()]; sub != nil {
			return answer(remote.Attach(item, "_subscription", sub), subscriptionsAt)
		}
		return answer(item, startedAt)
	})
	if err != nil {
		return err
	}
	if !a.takesSettlements {
		return walkTransfers(ctx, client, payouts, since, answer)
	}
	return walkTransfers(ctx, client, settlements, since, func(item []byte, startedAt time.Time) error {
		if err := answer(item, startedAt); err != nil {
			return err
		}
		return listLines(ctx, client, item, startedAt, found)
	})
}

// eachPayment gives those that were made, refunded or charged back since then. A listed payment may lack its refunds and
// chargebacks, so one that has any is fetched.
func eachPayment(ctx context.Context, client provider.Client, since time.Time, each func([]byte, time.Time) error) error {
	fetched := map[string]bool{}
	fetchOnce := func(id string) error {
		if fetched[id] {
			return nil
		}
		fetched[id] = true
		startedAt := time.Now()
		body, err := fetch(ctx, client, input.Ref{Type: string(domain.Charge), ID: id})
		if err != nil {
			return err
		}
		return each(body, startedAt)
	}
	for _, path := range []string{"/v2/chargebacks", "/v2/refunds"} {
		err := walk(ctx, client, path, since, func(item []byte, _ time.Time) error {
			return fetchOnce(payload.Of(item).Member("paymentId").Text())
		})
		if err != nil {
			return err
		}
	}
	return walk(ctx, client, payments, since, func(item []byte, startedAt time.Time) error {
		if id := payload.ID(item); fetched[id] || hasReturns(item) {
			return fetchOnce(id)
		}
		return each(item, startedAt)
	})
}

func hasReturns(payment []byte) bool {
	return slices.ContainsFunc([]string{"amountRefunded", "amountChargedBack"}, func(field string) bool {
		return strings.Trim(payload.Of(payment).Member(field).Member("value").Text(), "0.") != ""
	})
}

// recentSettlements gives the settlements alone, in a request or two. One that is news then asks for its contents.
func recentSettlements(ctx context.Context, client provider.Client, from, _ time.Time, found provider.Found) error {
	return walkTransfers(ctx, client, settlements, from.AddDate(0, 0, -settlingDays), func(item []byte, startedAt time.Time) error {
		return found(remote.Answer(remote.Attach(item, "_contents_wanted", []byte("true")), startedAt))
	})
}

func newestPayments(ctx context.Context, client provider.Client, found provider.Found) error {
	return walk(ctx, client, payments, time.Time{}, func(item []byte, startedAt time.Time) error {
		return found(remote.Answer(item, startedAt))
	})
}

// contents gives a settlement's lines.
var contents = remote.PayoutContents(fetch, listLines)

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
	return remote.Walk(func(cursor string) (string, bool, error) {
		startedAt := time.Now()
		items, next, err := getPage(ctx, client, path, remote.Query(nil, "limit", "250", "from", cursor))
		if err != nil {
			return "", false, err
		}
		more := next.Given()
		for _, item := range items {
			if remote.Older(item, "createdAt", since) {
				more = false
			} else if err := each(item, startedAt); err != nil {
				return "", false, err
			}
		}
		return remote.Cursor(next.Member("href").Text(), "from"), more, nil
	})
}

// getPage gives one page of a list, and its link to the next.
func getPage(ctx context.Context, client provider.Client, path string, query url.Values) ([]json.RawMessage, payload.Value, error) {
	body, err := client.Get(ctx, path, query)
	if err != nil {
		return nil, "", err
	}
	var page struct {
		Embedded map[string][]json.RawMessage `json:"_embedded"`
		Links    payload.Value                `json:"_links"`
	}
	if err := json.Unmarshal(body, &page); err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	name := path[strings.LastIndex(path, "/")+1:]
	if page.Embedded[name] == nil {
		return nil, "", errors.New(path + ": _embedded." + name + " is missing")
	}
	return page.Embedded[name], page.Links.Member("next"), nil
}
