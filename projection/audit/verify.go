package audit

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

// verifyWait is how long Verify waits for the view to hold every stored event.
const verifyWait = 10 * time.Second

// Verify folds EVENTS from nothing, copies JOURNAL afresh, and compares the two with each other and with the view.
// It changes nothing, and works on disk in the view's directory.
func (a *Auditor) Verify(ctx context.Context, o Observer) (Summary, error) {
	if !a.maintenance.TryLock() {
		return Summary{}, ErrBusy
	}
	defer a.maintenance.Unlock()
	if err := a.awaitViewBriefly(ctx, o); err != nil {
		return Summary{}, err
	}
	views, err := a.scratch()
	if err != nil {
		return Summary{}, err
	}
	defer views.close()
	return a.verify(ctx, o, views, func(d Difference) error {
		o.Difference(d)
		return nil
	})
}

// awaitViewBriefly lets the view catch up. A projector that has stopped is left for the comparison to report.
func (a *Auditor) awaitViewBriefly(ctx context.Context, o Observer) error {
	waitCtx, cancel := context.WithTimeout(ctx, verifyWait)
	defer cancel()
	if err := a.projector.CatchUp(waitCtx); errors.Is(err, context.DeadlineExceeded) {
		o.Note("Some stored events have not reached this node's view yet, and are left out.")
	}
	return ctx.Err()
}

// compared are the two views in which a difference was found: what JOURNAL has, and what EVENTS says that it should.
type compared struct{ has, should *view.Memory }

func (a *Auditor) scratch() (views compared, err error) {
	if views.has, err = a.view.Scratch("journal"); err != nil {
		return views, err
	}
	if views.should, err = a.view.Scratch("events"); err != nil {
		views.has.Close()
	}
	return views, err
}

func (c compared) close() {
	c.has.Close()
	c.should.Close()
}

// verify brings the two views up to date from wherever they stand, and calls found for each difference.
func (a *Auditor) verify(ctx context.Context, o Observer, views compared, found func(Difference) error) (summary Summary, err error) {
	differs := func(d Difference) error {
		summary.Differences++
		return found(d)
	}
	copied := views.has
	err = a.compare(ctx, o, copied, views.should, differs)
	for _, damage := range []error{record.ErrHole, record.ErrDiverged, journal.ErrDamaged, projection.ErrJournalAhead} {
		if errors.Is(err, damage) {
			err = differs(Difference{Place: InStreams, Detail: err.Error()})
		}
	}
	summary.Events, summary.Objects = copied.Head().Event.Seq, copied.Head().Objects
	return summary, err
}

func (a *Auditor) compare(ctx context.Context, o Observer, copied, refolded *view.Memory, differs func(Difference) error) error {
	if err := a.checkStreams(ctx); err != nil {
		return err
	}
	if err := refolded.OnlyForFold(ctx); err != nil {
		return err
	}
	advance := func(to journal.Head) error {
		// Reading up to a head that was edited past the end of a stream would wait for ever.
		if extent, err := a.streams.Extent(ctx); err != nil {
			return err
		} else if to.Journal.Seq > extent.Journal || to.Event.Seq > extent.Events {
			return fmt.Errorf("%w: its head is past the end of the streams", view.ErrDamaged)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return a.projector.Copy(ctx, copied, to.Journal.Seq, stage(o, "reading the journal")) })
		group.Go(func() error { return a.projector.Refold(ctx, refolded, to.Event.Seq, stage(o, "folding events")) })
		return group.Wait()
	}
	// The view is held still only for the last stretch, since its write-ahead log grows meanwhile.
	if err := advance(a.view.Head()); err != nil {
		return err
	}
	err := a.view.CompareWithCopy(ctx, copied, advance, stage(o, "comparing"), func(key domain.Key, detail string) error {
		return differs(differenceOf(InView, key, detail))
	})
	if errors.Is(err, view.ErrDamaged) {
		err = errors.Join(differs(Difference{Place: InView, Detail: err.Error()}), advance(a.view.Head()))
	}
	if err != nil {
		return err
	}
	found, err := compared{copied, refolded}.exceptLost(ctx, o, func(key domain.Key, detail string) error {
		return differs(differenceOf(InJournal, key, detail))
	})
	if err != nil {
		return err
	}
	return copied.CompareStates(ctx, refolded, found)
}

// checkStreams finds what would make a comparison meaningless.
func (a *Auditor) checkStreams(ctx context.Context) error {
	extent, err := a.streams.Extent(ctx)
	if err != nil || extent.Damage != nil {
		return errors.Join(err, extent.Damage)
	}
	status := a.projector.Status()
	if status.Halted != nil && !errors.Is(status.Halted, view.ErrDamaged) {
		return fmt.Errorf("projection has stopped: %w", status.Halted)
	}
	if a.view.Head().Upgrading() {
		return errors.New("the store is still being upgraded: paystate status shows how far that has come")
	}
	if !status.Readable && status.Halted == nil {
		return errors.New("the view is still being built, at event " + strconv.FormatUint(a.view.Head().Event.Seq, 10))
	}
	if err := a.streams.CheckEvents(ctx, a.view.Head().Event); errors.Is(err, record.ErrDiverged) {
		return fmt.Errorf("%w: %w", projection.ErrJournalAhead, err)
	} else if err != nil {
		return err
	}
	return nil
}
