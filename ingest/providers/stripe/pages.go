package stripe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// listed is an item of a list, with the time at which its page was asked for.
type listed[T any] struct {
	item      T
	startedAt time.Time
}

var errStopped = errors.New("the reader of the list has stopped")

// items walks a list, newest first. An error is the last thing that it gives.
func items[T any](ctx context.Context, client provider.Client, path string, filter url.Values) iter.Seq2[listed[T], error] {
	return func(yield func(listed[T], error) bool) {
		err := remote.Walk(func(after string) (string, bool, error) {
			query := url.Values{"limit": {"100"}}
			maps.Copy(query, filter)
			if after != "" {
				query.Set("starting_after", after)
			}
			startedAt := time.Now()
			data, more, err := page(ctx, client, path, query)
			if err != nil || len(data) == 0 {
				return "", more, err
			}
			for _, text := range data {
				var item T
				if err := json.Unmarshal(text, &item); err != nil {
					return "", false, err
				}
				if !yield(listed[T]{item, startedAt}, nil) {
					return "", false, errStopped
				}
			}
			return payload.ID(data[len(data)-1]), more, nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(listed[T]{}, fmt.Errorf("%s: %w", path, err))
		}
	}
}

func page(ctx context.Context, client provider.Client, path string, query url.Values) (data []json.RawMessage, more bool, err error) {
	body, err := client.Get(ctx, path, query)
	if err != nil {
		return nil, false, err
	}
	var list struct {
		Data    []json.RawMessage `json:"data"`
		HasMore bool              `json:"has_more"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, false, err
	}
	if list.Data == nil {
		return nil, false, errors.New("the answer is not a list: data is missing")
	}
	return list.Data, list.HasMore, nil
}

// objects walks the list of a kind. Where a restricted key may not read one, the rest goes on without it, and the
// reconciler warns. Only the lists that show payments and their money are needed.
func objects(ctx context.Context, client provider.Client, k kind, filter url.Values) iter.Seq2[listed[object], error] {
	return func(yield func(listed[object], error) bool) {
		optional, missing := k != kindIntent && k != kindCharge && k != kindTransaction, []int{http.StatusForbidden}
		if k == kindSession || k == kindInvoice || k == kindInvoicePayment { // they move no money, and a stand-in may lack them
			missing = append(missing, http.StatusNotFound)
		}
		for o, err := range items[object](ctx, client, collections[k], filter) {
			if optional && remote.Answered(err, missing...) || !yield(o, err) {
				return
			}
			optional = false // a list that has begun must end
		}
	}
}
