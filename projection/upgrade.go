package projection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

var errFormatRaised = errors.New("the journal has this release's format")

// raiseFormat stops the nodes of an earlier format with an empty commit. A busy one commits faster than the view follows
// or a chunk is upgraded, so this reads the journal apart from the view, and tries straight after each of their commits.
func (p *Projector) raiseFormat(ctx context.Context) error {
	head := p.view.Head()
	try := func() error {
		if head.Format >= journal.Format {
			return errFormatRaised
		}
		extent, err := p.streams.Extent(ctx)
		if err != nil || !head.Upgrading() || head.Journal.Seq < extent.Journal {
			return err
		}
		c := &journal.Commit{Head: inThisFormat(head)}
		if err := p.commit(ctx, head.Journal, c); !errors.Is(err, store.ErrFenced) {
			return err
		}
		return nil
	}
	err := try()
	if err == nil {
		err = p.streams.ReadJournal(ctx, head.Journal, store.Forever, func(stored store.Commit, first uint64, last store.Position) error {
			c, err := journal.Decode(stored.Checkpoint, stored.Facts, first, last, head)
			if err != nil {
				return err
			}
			head = c.Head
			return try()
		})
	}
	if errors.Is(err, errFormatRaised) {
		return nil
	}
	return err
}

// inThisFormat is the head of this release's first commit, which leaves every object still to be upgraded.
func inThisFormat(head journal.Head) journal.Head {
	if head.Format < journal.Format {
		head.Format, head.ToUpgrade = journal.Format, head.Objects
	}
	return head
}

// upgrade works out the orders of a history that was folded in format 1. Each commit holds one chunk of objects and says
// how far the work has come, so memory is bounded and any node can go on after a crash.
func (p *Projector) upgrade(ctx context.Context) error {
	progress := rate.Sometimes{Interval: 5 * time.Second}
	for p.view.Head().Upgrading() {
		f := newFolder(p, p.view, nil, true)
		progress.Do(func() {
			p.log.Info("working out the orders of history", "done", f.head.Upgraded, "objects", f.head.ToUpgrade)
		})
		if err := f.upgradeChunk(ctx); err != nil {
			return fmt.Errorf("upgrade object %d: %w", f.head.Upgraded+1, err)
		}
		f.open.Head = f.head
		if err := p.commit(ctx, f.head.Journal, f.open); err != nil {
			return err
		}
		if err := p.view.Apply(slices.Values([]*journal.Commit{f.open})); err != nil {
			return err
		}
		if !f.head.Upgrading() {
			p.log.Info("the store is upgraded; paystate replay --repair --no-fulfill brings in what today's adapters read",
				"objects", f.head.ToUpgrade)
		}
	}
	return nil
}

func (f *folder) upgradeChunk(ctx context.Context) error {
	through := min(f.head.Upgraded+int64(tuning.Projection.UpgradeObjects), f.head.ToUpgrade)
	objects, err := f.view.Origins(ctx, f.head.Upgraded, through)
	if err != nil {
		return err
	}
	if int64(len(objects)) != through-f.head.Upgraded {
		return fmt.Errorf("%w: objects are missing from it", view.ErrDamaged)
	}
	test, err := f.projector.fromTestSource(ctx, objects)
	if err != nil {
		return err
	}
	var orders []domain.Key
	for i, object := range objects {
		o := object.State.Object()
		f.memory.rememberObject(o.Key(), cached{Stored: object.Stored})
		if o.OrderRef != nil {
			orders = append(orders, domain.OrderKey(*o.OrderRef, test[i]))
		}
	}
	if err := f.memory.load(nil, orders); err != nil {
		return err
	}
	for i := 0; i < len(objects) && f.size < tuning.Projection.CommitBytes; i++ {
		result, err := fold.Upgrade(&f.memory, objects[i].State.Object().Key(), test[i])
		if err = errors.Join(err, f.keepResult(&journal.Event{}, &result)); err != nil {
			return err
		}
		f.head.Upgraded++
	}
	return nil
}

// fromTestSource reads each object's environment from the settings of its first event. One whose events are lost is live.
func (p *Projector) fromTestSource(ctx context.Context, objects []view.Origin) ([]bool, error) {
	test := make([]bool, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tuning.Projection.UpgradeReads)
	for i, object := range objects {
		if object.Seq == 0 {
			continue
		}
		group.Go(func() error {
			e, _, err := p.streams.Event(ctx, object.Seq)
			test[i] = e.Settings.Test
			if errors.Is(err, store.ErrHole) {
				return nil
			}
			return err
		})
	}
	return test, group.Wait()
}
