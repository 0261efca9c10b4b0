package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/paystate/paystate/store/queues"
)

var (
	// ErrInUse means that a node still has the destination in its configuration.
	ErrInUse = errors.New("the destination is still configured")
	// ErrUndelivered means that removing a destination would drop facts that it has not accepted.
	ErrUndelivered = errors.New("the destination has undelivered facts")
)

// Unconfigured names the destinations that have a consumer on JOURNAL and are not in this node's configuration.
func (o *Outbox) Unconfigured(ctx context.Context) (names []string, err error) {
	all, err := queues.Destinations(ctx, o.store.Conn())
	configured := *o.workers.Load()
	for _, name := range all {
		if configured[name] == nil {
			names = append(names, name)
		}
	}
	return names, err
}

// Remove deletes all that NATS holds of a destination which no node has any more, and says how many undelivered facts
// that dropped. Any are dropped only with discard. After an error, calling it again does the rest.
func (o *Outbox) Remove(ctx context.Context, destination string, discard bool) (dropped uint64, err error) {
	o.changing.Lock()
	defer o.changing.Unlock()
	if (*o.workers.Load())[destination] != nil {
		return 0, fmt.Errorf("%w on this node: take %s out of every node's configuration first", ErrInUse, destination)
	}
	state := queues.Of(o.store.Conn(), destination)
	left, err := state.Leftovers(ctx)
	switch {
	case errors.Is(err, queues.ErrNoOutbox):
		return 0, fmt.Errorf("%w: %.80q", ErrNoDestination, destination)
	case err != nil:
		return 0, err
	case left.Served:
		return 0, fmt.Errorf("%w on another node, or was until a few seconds ago", ErrInUse)
	case left.Waiting+left.Failed > 0 && !discard:
		return 0, fmt.Errorf("%w: %d with no attempt and %d failed would be dropped (--discard allows that)",
			ErrUndelivered, left.Waiting, left.Failed)
	}
	return left.Waiting + left.Failed, state.Delete(ctx, fmt.Appendf(nil, `{"format":%d}`, format))
}
