// Package kv is the small state that the nodes of a cluster share, and the lease by which one of them takes a task.
//
// Values are JSON of up to 64 KiB. A read can be stale and nothing here is backed up, so no money may depend on it.
package kv

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/wait"
)

// maxTries bounds how often Update may lose to other writers.
const maxTries = 200

// Bucket holds the values. *store.Store is one.
type Bucket interface {
	// Shared reads a value. A key that was never written has revision 0.
	Shared(ctx context.Context, key string) (value []byte, revision uint64, err error)
	// SwapShared writes a value if its revision is still the one given.
	SwapShared(ctx context.Context, key string, value []byte, revision uint64) (swapped bool, err error)
}

// Load reads a value. One that is missing, or does not decode, is the zero value.
func Load[T any](ctx context.Context, bucket Bucket, key string) (T, error) {
	value, _, err := load[T](ctx, bucket, key)
	return value, err
}

func load[T any](ctx context.Context, bucket Bucket, key string) (value T, revision uint64, err error) {
	data, revision, err := bucket.Shared(ctx, key)
	if err != nil {
		return value, 0, fmt.Errorf("read %s: %w", key, err)
	}
	var decoded T
	if json.Unmarshal(data, &decoded) == nil {
		value = decoded
	}
	return value, revision, nil
}

// Update calls edit with the current value, and stores the result if edit says that it changed. If another node wrote
// in between, it reads again and calls edit again. It returns the value as edit last left it.
func Update[T any](ctx context.Context, bucket Bucket, key string, edit func(*T) (changed bool, err error)) (T, error) {
	for try := 1; ; try++ {
		value, revision, err := load[T](ctx, bucket, key)
		if err != nil {
			return value, err
		}
		if changed, err := edit(&value); err != nil || !changed {
			return value, err
		}
		data, err := json.Marshal(value)
		if err != nil {
			return value, fmt.Errorf("write %s: %w", key, err)
		}
		switch swapped, err := bucket.SwapShared(ctx, key, data, revision); {
		case err != nil:
			return value, fmt.Errorf("write %s: %w", key, err)
		case swapped:
			return value, nil
		case try == maxTries:
			return value, fmt.Errorf("write %s: other nodes wrote first %d times", key, maxTries)
		}
		if err := wait.Sleep(ctx, rand.N(10*time.Millisecond)); err != nil {
			return value, err
		}
	}
}

// Save stores a value, whatever was there.
func Save[T any](ctx context.Context, bucket Bucket, key string, value T) error {
	_, err := Update(ctx, bucket, key, func(stored *T) (bool, error) {
		*stored = value
		return true, nil
	})
	return err
}

// Memory is a Bucket for one process, such as a test. Its zero value is ready.
type Memory struct {
	mu      sync.Mutex
	entries map[string]memoryEntry
}

type memoryEntry struct {
	value    []byte
	revision uint64
}

// Shared implements Bucket.
func (m *Memory) Shared(_ context.Context, key string) ([]byte, uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key].value, m.entries[key].revision, nil
}

// SwapShared implements Bucket.
func (m *Memory) SwapShared(_ context.Context, key string, value []byte, revision uint64) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries[key].revision != revision {
		return false, nil
	}
	if m.entries == nil {
		m.entries = map[string]memoryEntry{}
	}
	m.entries[key] = memoryEntry{value, revision + 1}
	return true, nil
}
