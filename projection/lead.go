package projection

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

const soundnessEvery = 2 * time.Second

// lead folds new events and commits them, until a commit fails or is refused.
func (p *Projector) lead(ctx context.Context) error {
	if err := p.upgrade(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.foldInto(ctx, p.view, record.Forever, true, nil) })
	group.Go(func() error {
		for wait.Sleep(ctx, soundnessEvery) == nil {
			head := p.view.Head()
			extent, err := p.streams.Extent(ctx)
			switch {
			case err != nil:
			case extent.Damage != nil:
				return extent.Damage
			case extent.Journal < head.Journal.Seq:
				return fmt.Errorf("%w: the journal has become shorter", record.ErrDiverged)
			case extent.Events == head.Event.Seq:
				p.halt(nil)
			}
		}
		return nil
	})
	return group.Wait()
}

// foldInto folds the events after a view's head into it. Reading, folding, committing and applying overlap.
// Without publish, nothing goes to JOURNAL: the view is a scratch one that shows what the journal should hold.
func (p *Projector) foldInto(ctx context.Context, v *view.Memory, through uint64, publish bool, report func(done, total uint64)) error {
	items := make(chan item, tuning.Projection.ReadAheadEvents)
	folded, committed := make(chan *journal.Commit), commitQueue(through)
	head := v.Head()
	var readErr error
	var lastRead atomic.Uint64
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(items)
		// The events before a fault are sound, so the fault waits until they are committed.
		readErr = p.streams.ReadEvents(ctx, head.Event, through, func(e input.Event, at record.Position) error {
			it, err := p.read(ctx, e, at)
			if err != nil {
				return err
			}
			lastRead.Store(at.Seq)
			return wait.Send(ctx, items, it)
		})
		return nil
	})
	group.Go(func() error {
		defer close(folded)
		return newFolder(p, v, folded, publish).run(ctx, items)
	})
	group.Go(func() error {
		defer close(committed)
		last := head.Journal
		for c := range folded {
			c.MoreSoon = len(c.Events) >= tuning.Busy
			if publish {
				if err := p.commit(ctx, last, c); err != nil {
					return err
				}
				last, c.MoreSoon = c.Head.Journal, c.MoreSoon && lastRead.Load() != c.Head.Event.Seq
			} else { // the view tells facts apart by their sequences
				c.FirstSeq, last.Seq = last.Seq+1, last.Seq+uint64(len(c.Facts))
				c.Head.Journal = last
			}
			if err := wait.Send(ctx, committed, c); err != nil {
				return err
			}
			if report != nil {
				report(c.Head.Event.Seq, through)
			}
		}
		return nil
	})
	group.Go(func() error { return p.applyAll(v, committed) })
	if err := group.Wait(); err != nil {
		return err
	}
	return readErr
}

// Refold folds the events after a scratch view's head into it, which then shows what the journal should hold.
func (p *Projector) Refold(ctx context.Context, scratch *view.Memory, through uint64, report func(done, total uint64)) error {
	return p.foldInto(ctx, scratch, through, false, report)
}

// commit is only ever sent after the one before it was acknowledged. Were it sent sooner, another node's commit of
// the same length could satisfy its expected sequence.
func (p *Projector) commit(ctx context.Context, after record.Position, c *journal.Commit) error {
	c.Previous, c.Head.Node, c.Head.Journal, c.FirstSeq = after.ID, p.node, record.Position{}, after.Seq+1
	stored, err := c.Encode(ulid.Make().String())
	if err != nil {
		return err
	}
	c.Head.Journal, err = p.streams.Commit(ctx, after, stored)
	return err
}
