package remote

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// Join is Path for an id that is known not to be empty. No id can lead out of the collection.
func Join(collection, id string) string {
	if id == "." || id == ".." {
		return collection + "/" + strings.Repeat("%2E", len(id))
	}
	return collection + "/" + url.PathEscape(id)
}

// Query is a copy of a query, with pairs of name and value added. An empty value is left out.
func Query(query url.Values, pairs ...string) url.Values {
	all := url.Values{}
	maps.Copy(all, query)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all.Set(pair[0], pair[1])
		}
	}
	return all
}

// Cursor takes one parameter from the address of a next page, or gives "". The address itself is never followed, since
// the source's key would go with the request.
func Cursor(address, parameter string) string {
	next, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return next.Query().Get(parameter)
}

// WalkByOffset fetches pages of the given size until one is short, and gives each item with the start of its request.
func WalkByOffset(size int, each func(item []byte, startedAt time.Time) error, page func(skip int) ([]json.RawMessage, error)) error {
	skip, previous := 0, [sha256.Size]byte{}
	return Walk(func(string) (string, bool, error) {
		startedAt := time.Now()
		items, err := page(skip)
		if err != nil {
			return "", false, err
		}
		digest := sha256.Sum256(Array(items))
		if digest == previous {
			return "", false, errors.New("the provider's list gives the same page again")
		}
		for _, item := range items {
			if err := each(item, startedAt); err != nil {
				return "", false, err
			}
		}
		skip, previous = skip+len(items), digest
		return strconv.Itoa(skip), len(items) >= size, nil
	})
}

// Older reports whether an item's field holds a time before since. A time that cannot be read ends no walk.
func Older(item []byte, field string, since time.Time) bool {
	at := new(payload.Reader).Time(field, payload.Of(item).Member(field))
	return !at.IsZero() && at.Before(since.Truncate(time.Second))
}

// Answer is a listed item that ReadLookup reads.
func Answer(body []byte, startedAt time.Time) ingest.Listed {
	return ingest.Listed{Origin: input.FromLookup, Body: body, StartedAt: startedAt}
}

// Attach adds a member to a JSON object that has some already, and leaves the rest as the provider wrote it.
// The name begins with an underscore, to set it apart from the provider's.
func Attach(object []byte, name string, value []byte) []byte {
	open := bytes.TrimSuffix(bytes.TrimSpace(object), []byte("}"))
	return slices.Concat(open, []byte(`,"`+name+`":`), value, []byte("}"))
}

// Array writes items that were decoded from JSON as a JSON array.
func Array[T any](items []T) []byte {
	text, _ := json.Marshal(append([]T{}, items...)) // what was decoded encodes
	return text
}
