package streams

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
)

// ensureShared provides the bucket for leases and request budgets. Its reads can be stale, so it holds no money.
func (c *Conn) ensureShared(ctx context.Context) (jetstream.KeyValue, error) {
	name := c.Bucket()
	bucket, err := c.JS.KeyValue(ctx, name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return c.JS.CreateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket: name, History: 1, MaxValueSize: 64 << 10, Storage: jetstream.FileStorage, Replicas: c.Replicas,
		})
	}
	return bucket, err
}

// Shared reads a small value that the nodes share. It may be stale. A key never written has revision 0.
func (c *Conn) Shared(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	p, err := c.Handles()
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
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
func (c *Conn) SwapShared(ctx context.Context, key string, value []byte, revision uint64) (swapped bool, err error) {
	p, err := c.Handles()
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	_, err = p.shared.Update(ctx, key, value, revision)
	if LostRace(err) {
		return false, nil
	}
	return err == nil, err
}

// PutShared writes a shared value of up to 64 KiB, whatever it was.
func (c *Conn) PutShared(ctx context.Context, key string, value []byte) error {
	p, err := c.Handles()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	_, err = p.shared.Put(ctx, key, value)
	return err
}
