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
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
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
		err = p.streams.ReadJournal(ctx, head.Journal, record.Forever, func(stored record.Commit, first uint64, last record.Position) error {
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
		head.Format, head.ToUpgrade, head.Upgraded = journal.Format, head.Objects, 0
	}
	return head
}

// upgrade works out the orders and customers of a history that an earlier release folded.
// Each commit holds one chunk of objects and says
// how far the work has come, so memory is bounded and any node can go on after a crash.
func (p *Projector) upgrade(ctx context.Context) error {
	progress := rate.Sometimes{Interval: logProgressEvery}
	for p.view.Head().Upgrading() {
		f := newFolder(p, p.view, nil, true)
		progress.Do(func() {
			p.log.Info("upgrading the store", "done", f.head.Upgraded, "objects", f.head.ToUpgrade)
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
	origins, err := f.projector.origins(ctx, objects)
	if err != nil {
		return err
	}
	var orders []domain.Key
	for i, object := range objects {
		o := object.State.Object()
		f.memory.rememberObject(o.Key(), cached{Stored: object.Stored})
		if o.OrderRef != nil && object.State.NeedsOrigin() {
			orders = append(orders, domain.OrderKey(*o.OrderRef, origins[i].Test))
		}
	}
	if err := f.memory.load(nil, orders); err != nil {
		return err
	}
	for i := 0; i < len(objects) && f.size < tuning.Projection.CommitBytes; i++ {
		result, err := fold.Upgrade(&f.memory, objects[i].State.Object().Key(), origins[i], time.Now())
		if err = errors.Join(err, f.keepResult(&journal.Event{}, &result)); err != nil {
			return err
		}
		f.head.Upgraded++
	}
	return nil
}

// looseSamples is how many charges of one source in a chunk are read again to learn whether it takes its orders from a
// loose reference. A shop that does so does it for nearly every payment, and reading all would double the upgrade's time.
const looseSamples = 50

// origins reads the first event of the objects that need it. One whose events are lost is live.
func (p *Projector) origins(ctx context.Context, objects []view.Origin) ([]fold.Origin, error) {
	origins, sampled := make([]fold.Origin, len(objects)), map[string]int{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tuning.Projection.UpgradeReads)
	for i, object := range objects {
		source := object.State.Object().Source
		sample := object.State.MayHaveLooseOrder() && sampled[source] < looseSamples
		if object.Seq == 0 || !sample && !object.State.NeedsOrigin() {
			continue
		}
		if sample {
			sampled[source]++
		}
		group.Go(func() error {
			e, at, err := p.streams.Event(ctx, object.Seq)
			if origins[i].Test = e.Settings.Test; err == nil && sample {
				origins[i].LooseRef, err = p.looseRef(ctx, e, at)
			}
			if errors.Is(err, record.ErrHole) {
				return nil
			}
			return err
		})
	}
	return origins, group.Wait()
}

func (p *Projector) looseRef(ctx context.Context, e input.Event, at record.Position) (string, error) {
	it, err := p.read(ctx, e, at)
	for _, s := range it.reading.Snapshots {
		if s.Loose != nil {
			return s.Loose.Value, err
		}
	}
	return "", err
}
