package outbox

import (
	"errors"
	"net/http"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store/queues"
)

func TestADestinationIsRemovedOnlyOnceNoNodeHasIt(t *testing.T) {
	for name, paused := range map[string]bool{"working": false, "paused": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newReceiver(t, always(http.StatusOK)).destination()
			r := newRig(t, d)
			assert.NoError(t, r.Pause(t.Context(), "shop", paused))
			r = r.restart(d) // no request for tasks is left from before the pause
			other := New(r.store, booktest.Silent)
			if _, err := other.Remove(t.Context(), "shop", true); !errors.Is(err, ErrInUse) {
				t.Fatalf("removing what another node has: %v", err)
			}

			r.Close()
			r.book(3)
			// The server counts a message for its consumers only after it has acknowledged it.
			until(t, "the facts are counted", func() bool {
				backlog, err := queues.Of(r.store.Conn(), "shop").Backlog(t.Context(), queues.Fresh)
				assert.NoError(t, err)
				return backlog.Count == 3
			})
			var err error
			until(t, "the other node has let go", func() bool {
				_, err = other.Remove(t.Context(), "shop", false)
				return !errors.Is(err, ErrInUse)
			})
			if !errors.Is(err, ErrUndelivered) {
				t.Fatalf("removing facts that have had no attempt: %v", err)
			}
			dropped, err := other.Remove(t.Context(), "shop", true)
			assert.NoError(t, err)
			assert.Same(t, "dropped", dropped, 3)
		})
	}
}
