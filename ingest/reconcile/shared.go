package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// sharedFormat is the version of the values in Shared.
	sharedFormat  = 1
	sharedTimeout = 5 * time.Second
)

type versioned[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

// load gives the zero value for a key that has none.
func load[T any](ctx context.Context, shared Shared, key string) (value T, revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	data, revision, err := shared.Get(ctx, key)
	if err != nil {
		return value, 0, fmt.Errorf("read %s: %w", key, err)
	}
	if revision == 0 {
		return value, 0, nil
	}
	var stored versioned[T]
	if err := json.Unmarshal(data, &stored); err != nil || stored.Format != sharedFormat {
		return value, 0, fmt.Errorf("%s is in a format that this version of paystate does not know", key)
	}
	return stored.Value, revision, nil
}

func swap[T any](ctx context.Context, shared Shared, key string, value T, revision uint64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	data, err := json.Marshal(versioned[T]{sharedFormat, value})
	if err != nil {
		return false, err
	}
	swapped, err := shared.Swap(ctx, key, data, revision)
	if err != nil {
		return false, fmt.Errorf("write %s: %w", key, err)
	}
	return swapped, nil
}
