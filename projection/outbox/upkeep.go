package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/queues"
)

const upkeepEvery = 5 * time.Second

// upkeep undoes what a crash or a damaged file can do to a destination's queues, and records its progress.
func (w *worker) upkeep(ctx context.Context) {
	suspects := map[queues.Queue]uint64{}
	for {
		err := w.rebuildConsumers(ctx, suspects)
		if err == nil {
			err = errors.Join(w.state.DropFinished(ctx), w.state.SaveProgress(ctx), w.shareAcceptance(ctx))
		}
		if err != nil {
			w.warnOfNATS(ctx, err)
		}
		if wait.Sleep(ctx, upkeepEvery) != nil {
			return
		}
	}
}

// rebuildConsumers replaces a consumer that is gone, or whose state has been impossible in the same way for two rounds.
func (w *worker) rebuildConsumers(ctx context.Context, suspects map[queues.Queue]uint64) error {
	missing := false
	for _, queue := range []queues.Queue{queues.Fresh, queues.Retrying, queues.Dead} {
		at, err := w.state.ImpossibleAt(ctx, queue)
		if at != 0 && at == suspects[queue] {
			at, missing, err = 0, true, w.state.DeleteConsumer(ctx, queue)
		}
		suspects[queue] = at
		if errors.Is(err, queues.ErrNoOutbox) {
			missing = true
		} else if err != nil {
			return err
		}
	}
	if !missing {
		return nil
	}
	agreed, err := w.settings.since(ctx, time.Now())
	if err != nil {
		return err
	}
	w.log.Warn("a consumer of the destination was lost or damaged, and is rebuilt; some facts may be sent again")
	return errors.Join(w.state.Prepare(ctx), w.follow(ctx, agreed, disjoint(w.Types)))
}

// acceptance is the last time that a receiver took a fact, on any node.
type acceptance struct {
	// Receiver is a hash of the URL and the secrets, since what worked with others shows nothing.
	Receiver string    `json:"receiver"`
	At       time.Time `json:"at"`
}

func (d Destination) receiverHash() string {
	sum := sha256.Sum256(fmt.Append(nil, d.URL, d.Secrets))
	return hex.EncodeToString(sum[:8])
}

// lastAccepted gives the zero time if no fact is known to have been accepted, and says whether only this node knows.
func (w *worker) lastAccepted(ctx context.Context) (at time.Time, onlyHere bool, err error) {
	value, err := w.state.Acceptance(ctx)
	var shared acceptance
	if json.Unmarshal(value, &shared) == nil && shared.Receiver == w.receiverHash() {
		at = shared.At
	}
	if here := w.acceptedAt.Load(); here != nil && here.After(at) {
		return *here, true, err
	}
	return at, false, err
}

func (w *worker) shareAcceptance(ctx context.Context) error {
	at, onlyHere, err := w.lastAccepted(ctx)
	if err != nil || !onlyHere {
		return err
	}
	value, _ := json.Marshal(acceptance{w.receiverHash(), at}) // the time came from the clock
	return w.state.SetAcceptance(ctx, value)
}
