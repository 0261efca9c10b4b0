package paypal

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

const (
	day = 24 * time.Hour
	// window is within the 31 days that one request may span.
	window = 30 * day
	// transactionsKept and disputesKept are a little short of how far back PayPal lets those lists be asked.
	transactionsKept = 3*365*day - day
	disputesKept     = 179 * day
	// searchDelay is how late Transaction Search lists a transaction. It refuses a range that starts within that time.
	searchDelay = 3 * time.Hour
	// shortestRange is where halving a range that PayPal refuses ends.
	shortestRange = time.Minute
)

// history lists for one source.
type history struct{ settings input.Settings }

// list gives the app's events, since captures and refunds have no list of their own. Disputes and withdrawals follow
// from their own lists, which reach further back.
func (h history) list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	now := time.Now()
	within := func(kept time.Duration) time.Time {
		return slices.MaxFunc([]time.Time{since, now.Add(-kept)}, time.Time.Compare)
	}
	report := func(a answer, startedAt time.Time) error {
		body, err := json.Marshal(a)
		if err != nil {
			return err
		}
		return found(remote.Answer(body, startedAt))
	}
	err := windows(within(transactionsKept), now, func(from, to time.Time) error {
		query := url.Values{"start_time": {timeText(from)}, "end_time": {timeText(to)}, "page_size": {"100"}}
		return walk(ctx, client, events, query, func(e payload.Value) error {
			if a, paid := h.paymentIn(e); paid && confirms(h.settings) {
				return report(a, now)
			}
			return found(ingest.Listed{Origin: input.FromBackfill, Body: []byte(e)})
		})
	})
	if err != nil {
		return fmt.Errorf("list of events: %w", err)
	}
	startedAt := time.Now()
	changed := url.Values{"update_time_after": {within(disputesKept).UTC().Format("2006-01-02T15:04:05.000Z")}}
	err = eachDispute(ctx, client, changed, func(d payload.Value) error {
		return report(answer{Disputes: []payload.Value{d}}, startedAt)
	})
	if err != nil {
		return fmt.Errorf("list of disputes: %w", err)
	}
	early := slices.MinFunc([]time.Time{within(transactionsKept), now.Add(-searchDelay - time.Hour)}, time.Time.Compare)
	err = windows(early, now, func(from, to time.Time) error {
		return eachWithdrawal(ctx, client, from, to, func(info payload.Value) error {
			if remote.Older([]byte(info), "transaction_initiation_date", since) {
				return nil
			}
			return report(answer{Withdrawal: info}, startedAt)
		})
	})
	if err != nil && !remote.Answered(err, http.StatusForbidden) { // Transaction Search is off for an app until it is turned on
		return fmt.Errorf("list of withdrawals: %w", err)
	}
	return nil
}

// paymentIn turns a listed event that proves payment into an answer, since the API's own word needs no confirming.
// Stored as a webhook, it would be booked by a later lookup, and would ship even if the backfill is an import.
func (h history) paymentIn(e payload.Value) (a answer, paid bool) {
	reading, _ := readEvent([]byte(e), h.settings) // what is wrong with it is reported when it is stored
	if strings.HasPrefix(reading.Type, "CHECKOUT.ORDER.") {
		return answer{Order: e.Member("resource")}, provesPayment(reading)
	}
	a.Capture = e.Member("resource")
	if isCompletion(reading.Type) {
		a.Completions = []payload.Value{e}
	}
	return a, provesPayment(reading)
}

// windows cuts a period into parts that one request may span.
func windows(since, until time.Time, each func(from, to time.Time) error) error {
	for to := until; to.After(since); to = to.Add(-window) {
		from := slices.MaxFunc([]time.Time{since, to.Add(-window)}, time.Time.Compare)
		if err := each(from, to); err != nil {
			return err
		}
	}
	return nil
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// page is any of PayPal's lists.
type page struct {
	Events       []payload.Value `json:"events"`
	Items        []payload.Value `json:"items"`
	Transactions []payload.Value `json:"transaction_details"`
	TotalPages   int             `json:"total_pages"`
	Links        links           `json:"links"`
}

func getPage(ctx context.Context, client provider.Client, path string, query url.Values) (page, error) {
	var p page
	body, err := client.Get(ctx, path, query)
	if err != nil {
		return p, err
	}
	fields, err := payload.Decode(body, &p)
	if err != nil {
		return p, err
	}
	return p, fields.Err()
}

// walk follows a list of events or disputes by its links.
func walk(ctx context.Context, client provider.Client, path string, query url.Values, each func(payload.Value) error) error {
	return remote.Walk(func(cursor string) (string, bool, error) {
		asked := query
		if cursor != "" {
			var err error
			if asked, err = url.ParseQuery(cursor); err != nil {
				return "", false, fmt.Errorf("the link to the next page: %w", err)
			}
		}
		p, err := getPage(ctx, client, path, asked)
		if err != nil {
			return "", false, err
		}
		for _, item := range slices.Concat(p.Events, p.Items) {
			if err := each(item); err != nil {
				return "", false, err
			}
		}
		next, more := p.Links.next()
		return next, more, nil
	})
}

// eachWithdrawal halves a range that PayPal refuses, as it does any that holds over 10,000 transactions.
func eachWithdrawal(ctx context.Context, client provider.Client, from, to time.Time, each func(payload.Value) error) error {
	err := searchWithdrawals(ctx, client, from, to, each)
	refused := remote.Answered(err, http.StatusBadRequest)
	switch {
	case remote.Answered(err, http.StatusNotFound), refused && time.Since(from) < searchDelay:
		return nil // PayPal has no data from that start yet, and a later backfill asks again
	case !refused || to.Sub(from) <= shortestRange:
		return err
	}
	middle := from.Add(to.Sub(from) / 2)
	if err := eachWithdrawal(ctx, client, from, middle, each); err != nil {
		return err
	}
	return eachWithdrawal(ctx, client, middle, to, each)
}

func searchWithdrawals(ctx context.Context, client provider.Client, from, to time.Time, each func(payload.Value) error) error {
	number := 0
	return remote.Walk(func(string) (string, bool, error) {
		number++
		query := remote.Query(nil, "start_date", timeText(from), "end_date", timeText(to), "page_size", "500", "page", strconv.Itoa(number))
		p, err := getPage(ctx, client, transactions, query)
		if err != nil {
			return "", false, err
		}
		for _, item := range p.Transactions {
			if info := item.Member("transaction_info"); isWithdrawal(info) {
				if err := each(info); err != nil {
					return "", false, err
				}
			}
		}
		return strconv.Itoa(number), number < p.TotalPages, nil
	})
}
