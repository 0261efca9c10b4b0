package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/archive"
)

// ErrBusy means that this node is searching or erasing for somebody else.
var ErrBusy = errors.New("this node is busy with another erasure: try again when it has finished")

// ErrUnfinished means that an erasure failed after it was recorded.
var ErrUnfinished = errors.New("the erasure is recorded but has not finished, and a node will finish it")

// Erase finds the bodies that a request is about. If it is confirmed, it returns once they are overwritten.
// The record comes first, so that any node can finish an erasure that was cut short.
func (k *Remover) Erase(ctx context.Context, by string, r ErasureRequest) (ErasurePlan, error) {
	selector, err := r.selector()
	if err != nil {
		return ErasurePlan{}, err
	}
	if err := k.archive.CheckDeletable(ctx); err != nil {
		return ErasurePlan{}, err
	}
	if !k.erasing.TryLock() {
		return ErasurePlan{}, ErrBusy
	}
	defer k.erasing.Unlock()
	v, err := k.View(ctx)
	if err != nil {
		return ErasurePlan{}, err
	}
	plan, err := k.plan(ctx, v, r)
	if err != nil || !r.Confirm {
		return plan, err
	}
	if err := k.archive.CheckReplicas(ctx); err != nil {
		return plan, err
	}
	var seqs archive.Ranges
	for _, e := range plan.Bodies {
		seqs = seqs.Add(*e.Seq)
	}
	erasure := archive.Erasure{
		ID: ulid.Make().String(), By: by, At: time.Now().UTC(), Selector: selector, Bodies: len(plan.Bodies), Events: seqs.String(),
	}
	if err := k.archive.Record(ctx, erasure); err != nil {
		return plan, err
	}
	if err := k.finish(ctx, erasure); err != nil {
		// The cause is not wrapped, since whatever it is, the caller has nothing more to do.
		return plan, fmt.Errorf("%w: %s: %s", ErrUnfinished, erasure.ID, err.Error())
	}
	erasure.Done = true
	plan.Erasure = &erasure
	return plan, nil
}

// finish removes those of an erasure's bodies that are still there.
func (k *Remover) finish(ctx context.Context, erasure archive.Erasure) error {
	seqs, err := archive.ParseRanges(erasure.Events)
	if err != nil {
		return err
	}
	v, err := k.View(ctx)
	if err != nil {
		return err
	}
	moves := mover{archive: k.archive}
	for seq := range seqs.All() {
		m, err := k.archive.Fetch(ctx, seq)
		if err != nil {
			return err
		} else if m.Archived != nil {
			continue
		}
		move, _, err := k.moveOf(ctx, v, m)
		if err != nil {
			return err
		}
		move.Overwrite = true
		if err := moves.add(ctx, move); err != nil {
			return err
		}
	}
	if err := moves.flush(ctx); err != nil || erasure.Done {
		return err
	}
	erasure.Done = true
	if err := k.archive.Record(ctx, erasure); err != nil {
		return err
	}
	k.Log.Info("erased", "erasure", erasure.ID, "by", erasure.By, "selector", erasure.Selector, "bodies", erasure.Bodies)
	return nil
}

func (k *Remover) resumeErasures(ctx context.Context) {
	for first := true; ; {
		err := k.resume(ctx, first)
		if err != nil && ctx.Err() == nil && k.Conn.Connected() == nil {
			k.Log.Warn("could not check or finish the erasures, and will try again", "error", err)
		}
		first = first && err != nil
		if wait.Sleep(ctx, tuning.Store.ErasureCheck) != nil {
			return
		}
	}
}

// resume finishes the erasures that are not done. At a start it may go over the others too: a backup taken during an
// erasure can hold both a body and the record that it is gone.
func (k *Remover) resume(ctx context.Context, atStart bool) error {
	erasures, err := k.Erasures(ctx)
	if err != nil || len(erasures) == 0 {
		return err
	}
	again := false
	if atStart {
		again, err = k.archive.Overlaps(ctx)
	}
	for _, erasure := range erasures {
		if (again || !erasure.Done) && k.erasing.TryLock() {
			err = errors.Join(err, k.finish(ctx, erasure))
			k.erasing.Unlock()
		}
	}
	return err
}
