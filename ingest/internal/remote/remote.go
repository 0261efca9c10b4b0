// Package remote holds what the adapters share in asking a provider's API.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// Path is the escaped path of one object of a collection such as /v1/charges.
func Path(collection, id string) (string, error) {
	if id == "" {
		return "", fmt.Errorf("%s: no id to ask about", collection)
	}
	return Join(collection, id), nil
}

// getter is the part of a provider.Client that reads.
type getter interface {
	Get(ctx context.Context, path string, query url.Values) ([]byte, error)
}

// Get fetches one object of a collection, and refuses an answer about any other.
func Get(ctx context.Context, client getter, collection, id string) ([]byte, error) {
	return GetWith(ctx, client, collection, id, nil)
}

// GetWith is Get with a query.
func GetWith(ctx context.Context, client getter, collection, id string, query url.Values) ([]byte, error) {
	path, err := Path(collection, id)
	if err != nil {
		return nil, err
	}
	body, err := client.Get(ctx, path, query)
	if err != nil {
		return nil, err
	}
	switch got := payload.ID(body); got {
	case id:
		return body, nil
	case "":
		return nil, fmt.Errorf("%s: the answer about %.40q is not a JSON object with an id", collection, id)
	default:
		return nil, fmt.Errorf("%s: asked about %.40q, but the answer is about %.40q", collection, id, got)
	}
}

// Answered reports whether an error is the provider's answer with one of the statuses.
func Answered(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*ingest.StatusError](err)
	return ok && slices.Contains(statuses, answer.Status)
}

// Unsupported is the error for a type of object that an API cannot be asked about.
func Unsupported(ref input.Ref) error {
	return fmt.Errorf("the provider's API cannot be asked about a %.40q: %w", ref.Type, errors.ErrUnsupported)
}

// maxPages ends a walk whose cursors never repeat and never run out.
const maxPages = 1_000_000

// Walk calls page with "" and then with each cursor that it returns, until it says that there is no more.
// A list that cannot be followed to its end is an error, so a part never passes for the whole.
func Walk(page func(cursor string) (next string, more bool, err error)) error {
	seen, cursor := map[string]bool{}, ""
	for range maxPages {
		next, more, err := page(cursor)
		switch {
		case err != nil || !more:
			return err
		case next == "":
			return errors.New("the provider's list has more, but gives no cursor to it")
		case seen[next]:
			return fmt.Errorf("the provider's list repeats the cursor %.40q", next)
		}
		seen[next], cursor = true, next
	}
	return fmt.Errorf("the provider's list has more than %d pages", maxPages)
}
