package razorpay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const (
	pageSize       = 100
	reportPageSize = 1000
	// settlingDays is how many days a settlement may take from its creation to the bank.
	settlingDays = 7
)

var (
	// india is the zone of the settlement report's days.
	india = time.FixedZone("IST", 5*3600+1800)
	// earliest is the least that Razorpay takes for `from`.
	earliest = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// period has a fixed end, or new items would shift the pages.
func period(from, to time.Time) url.Values {
	return url.Values{
		"from": {strconv.FormatInt(max(from.Unix(), earliest.Unix()), 10)}, "to": {strconv.FormatInt(to.Unix(), 10)},
	}
}

// list gives each payment that was made, refunded or disputed since then, whole, so that none ships for want of its
// refund or its dispute. Then come the settlements with their contents, and every subscription.
func list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	began := time.Now()
	created := period(since, began)
	if err := listPayments(ctx, client, since, began, found); err != nil {
		return err
	}
	err := walk(ctx, client, settlements, created, pageSize, func(item []byte, startedAt time.Time) error {
		if err := found(remote.Answer(item, startedAt)); err != nil {
			return err
		}
		return listLines(ctx, client, item, startedAt, found)
	})
	if err != nil {
		return err
	}
	listed := false
	err = walk(ctx, client, subscriptions, period(earliest, began), pageSize, func(item []byte, startedAt time.Time) error {
		listed = true
		return found(remote.Answer(item, startedAt))
	})
	if !listed && remote.Answered(err, http.StatusBadRequest) { // the account does not have Subscriptions
		return nil
	}
	return err
}

func listPayments(ctx context.Context, client provider.Client, since, began time.Time, found provider.Found) error {
	// returns holds the disputes of each payment that has a dispute or a refund.
	returns, created := map[string][]json.RawMessage{}, period(since, began)
	var returned []string
	note := func(item []byte) string {
		id := payload.Of(item).Member("payment_id").Text()
		if _, noted := returns[id]; !noted {
			returns[id], returned = nil, append(returned, id)
		}
		return id
	}
	err := walk(ctx, client, "/v1/disputes", nil, pageSize, func(item []byte, _ time.Time) error {
		if !remote.Older(item, "created_at", since) {
			id := note(item)
			returns[id] = append(returns[id], item)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = walk(ctx, client, "/v1/refunds", created, pageSize, func(item []byte, _ time.Time) error {
		note(item)
		return nil
	})
	if err != nil {
		return err
	}
	for _, id := range returned {
		startedAt := time.Now()
		body, err := lookup(ctx, client, input.Ref{Type: string(domain.Charge), ID: id})
		if err != nil {
			return err
		}
		if len(returns[id]) > 0 { // dated at their listing, so they do not overrule what a webhook has said since
			body, startedAt = remote.Attach(body, "_disputes", remote.Array(returns[id])), began
		}
		if err := found(remote.Answer(body, startedAt)); err != nil {
			return err
		}
	}
	return walk(ctx, client, payments, created, pageSize, func(item []byte, startedAt time.Time) error {
		if _, done := returns[payload.ID(item)]; done {
			return nil
		}
		body, err := complete(ctx, client, item, false)
		if err != nil {
			return err
		}
		return found(remote.Answer(body, startedAt))
	})
}

// recentSettlements gives the settlements alone, in a request or two. One that is news then asks for its contents.
func recentSettlements(ctx context.Context, client provider.Client, from, to time.Time, found provider.Found) error {
	created := period(from.AddDate(0, 0, -settlingDays), to)
	return walk(ctx, client, settlements, created, pageSize, func(item []byte, startedAt time.Time) error {
		return found(remote.Answer(remote.Attach(item, "_contents_wanted", []byte("true")), startedAt))
	})
}

// contents gives a settlement's lines.
var contents = remote.PayoutContents(fetch, listLines)

// listLines looks for a settlement's lines in the report of the day of its creation, and of the days after it, since
// the report cannot be asked for by settlement.
func listLines(ctx context.Context, client provider.Client, body []byte, startedAt time.Time, found provider.Found) error {
	var t settlement
	r, err := payload.Decode(body, &t)
	if err != nil || settlementStatuses[t.Status.Word()] != domain.Paid {
		return err
	}
	first := r.Time("created_at", t.CreatedAt).In(india)
	if first.IsZero() {
		return fmt.Errorf("settlement %.40q has no readable created_at", t.ID.Text())
	}
	var lines []line
	for n := 0; n <= settlingDays && len(lines) == 0 && err == nil; n++ {
		if day := first.AddDate(0, 0, n); n == 0 || day.Before(startedAt.AddDate(0, 0, 1)) {
			lines, err = linesOfDay(ctx, client, day, t.ID.Text())
		}
	}
	if err != nil {
		return err
	}
	for part := range slices.Chunk(lines, limits.OtherObjects) {
		if err := found(remote.Answer(remote.Attach(body, "_lines", remote.Array(part)), startedAt)); err != nil {
			return err
		}
	}
	return nil
}

func linesOfDay(ctx context.Context, client provider.Client, day time.Time, settlementID string) (lines []line, err error) {
	query := url.Values{"year": {day.Format("2006")}, "month": {day.Format("01")}, "day": {day.Format("02")}}
	err = walk(ctx, client, settlements+"/recon/combined", query, reportPageSize, func(item []byte, _ time.Time) error {
		var l line
		_, err := payload.Decode(item, &l)
		if l.SettlementID.Text() == settlementID && l.EntityID.Text() != settlementID {
			lines = append(lines, l)
		}
		return err
	})
	return lines, err
}

// walk pages by count and skip, until a page is short.
func walk(
	ctx context.Context, client provider.Client, path string, filter url.Values, size int, each func([]byte, time.Time) error,
) error {
	return remote.WalkByOffset(size, each, func(skip int) ([]json.RawMessage, error) {
		return page(ctx, client, path, remote.Query(filter, "count", strconv.Itoa(size), "skip", strconv.Itoa(skip)))
	})
}

func page(ctx context.Context, client provider.Client, path string, query url.Values) ([]json.RawMessage, error) {
	body, err := client.Get(ctx, path, query)
	if err != nil {
		return nil, err
	}
	var collection struct {
		Items []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &collection); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if collection.Items == nil {
		return nil, errors.New(path + ": items is missing")
	}
	return collection.Items, nil
}
