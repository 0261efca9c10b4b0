package reconcile

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/paystate/paystate/store/kv"
)

// deniedFor is how long status goes on naming a collection that has not been asked for again.
const deniedFor = 7 * 24 * time.Hour

// denials say when each collection of a provider's API last began to answer 403.
type denials map[string]time.Time

func (s *source) denialsKey() string { return "reconcile.denied." + s.Name }

// collection matches the start of a path that holds no id, such as /v1/disputes or /transactions. Google's has the app's name first.
var collection = regexp.MustCompile(`^(/\w+/v\d+/applications/[^/]+(/purchases)?|(/api)?(/v\d+)?)/[^/?]*`)

func isForbidden(err error) bool { return hasStatus(err, http.StatusForbidden) }

// notePermission warns once when the key turns out to lack a permission, and takes the warning back when it has it.
func (s *source) notePermission(ctx context.Context, path string, err error) {
	name, forbidden := collection.FindString(path), isForbidden(err)
	if name == "" || err != nil && !forbidden {
		return
	}
	// Another node may have met the 403, so this node's first success also clears it.
	if wasForbidden, known := s.denied.Swap(name, forbidden); known && !forbidden && wasForbidden == false {
		return
	}
	var isNew bool
	_, err = kv.Update(ctx, s.shared, s.denialsKey(), func(d *denials) (bool, error) {
		since, listed := (*d)[name]
		isNew = forbidden && !listed
		if !forbidden {
			delete(*d, name)
			return listed, nil
		}
		if *d == nil {
			*d = denials{}
		}
		(*d)[name] = time.Now().UTC()
		return time.Since(since) > deniedFor/2, nil
	})
	switch {
	case err != nil:
		s.denied.Delete(name)
	case isNew:
		s.logger.Warn("api.key lacks a permission, so reconciliation goes on without this part: give the key read access", "path", name)
	}
}

func (s *source) deniedCollections(ctx context.Context) ([]string, error) {
	d, err := kv.Load[denials](ctx, s.shared, s.denialsKey())
	maps.DeleteFunc(d, func(_ string, at time.Time) bool { return time.Since(at) > deniedFor })
	return slices.Sorted(maps.Keys(d)), err
}
