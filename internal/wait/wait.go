// Package wait holds the waits that a context can cut short.
package wait

import (
	"context"
	"time"
)

// Sleep waits for d. It returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Outlast gives a context that ends d after ctx, for work that should not be cut off halfway.
func Outlast(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(d, cancel) })
	return longer, func() {
		forget()
		cancel()
	}
}

// Send puts a value on a channel. It returns the context's error if that ends first.
func Send[T any](ctx context.Context, channel chan<- T, value T) error {
	select { // much cheaper than the select below, and nearly always enough
	case channel <- value:
		return nil
	default:
	}
	select {
	case channel <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
