package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// ensureShared provides the bucket for leases and request budgets. Its reads can be stale, so it holds no money.
func (s *Store) ensureShared(ctx context.Context) (jetstream.KeyValue, error) {
	name := s.options.Namespace + "_shared"
	bucket, err := s.js.KeyValue(ctx, name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return s.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket: name, History: 1, MaxValueSize: 64 << 10, Storage: jetstream.FileStorage, Replicas: s.options.Replicas,
		})
	}
	return bucket, err
}

// Shared reads a small value that the nodes share. It may be stale. A key never written has revision 0.
func (s *Store) Shared(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	p, err := s.handles()
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	entry, err := p.shared.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	return entry.Value(), entry.Revision(), nil
}

// SwapShared writes a shared value of up to 64 KiB if its revision is still the one given.
func (s *Store) SwapShared(ctx context.Context, key string, value []byte, revision uint64) (swapped bool, err error) {
	p, err := s.handles()
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = p.shared.Update(ctx, key, value, revision)
	if hasCode(err, codeWrongLastSequence, codeWrongLastSequenceInFlight) {
		return false, nil
	}
	return err == nil, err
}
