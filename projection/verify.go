package projection

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

// ErrBusy means that a verify, replay or repair is already running on this node.
var ErrBusy = errors.New("a verify or replay is already running on this node")

// verifyWait is how long Verify waits for the view to hold every stored event.
const verifyWait = 10 * time.Second

// Place is where a fault lies.
type Place string

// The places.
const (
	// InStreams is a hole, or a journal that is ahead of its events.
	InStreams Place = "streams"
	// InJournal is a difference between JOURNAL and what EVENTS gives when folded today.
	InJournal Place = "journal"
	// InView is a difference between this node's view and JOURNAL.
	InView Place = "view"
)

// Difference is one thing that is not as it should be.
type Difference struct {
	Place    Place       `json:"place"`
	Source   string      `json:"source,omitempty"`
	Kind     domain.Kind `json:"kind,omitempty"`
	ObjectID string      `json:"object_id,omitempty"`
	Detail   string      `json:"detail"`
}

func (d Difference) key() domain.Key {
	return domain.Key{Source: d.Source, Kind: d.Kind, ID: d.ObjectID}
}

func differenceOf(place Place, key domain.Key, detail string) Difference {
	return Difference{place, key.Source, key.Kind, key.ID, detail}
}

// Progress is how far one stage of a long job has come.
type Progress struct {
	Stage string `json:"stage"`
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

// Observer hears of a long job as it goes, so that nothing piles up in memory. Calls may come from several goroutines.
type Observer interface {
	Progress(Progress)
	Difference(Difference)
	// Note is something done or left undone, in plain words.
	Note(text string)
}

func stage(o Observer, name string) func(done, total uint64) {
	return func(done, total uint64) { o.Progress(Progress{name, done, total}) }
}

// Summary is what a long job covered and found.
type Summary struct {
	Events      uint64 `json:"events"`
	Objects     int64  `json:"objects"`
	Differences int    `json:"differences" doc:"Found by verify, or left by a repair."`
	Rereads     int    `json:"rereads" doc:"Objects that a repair had worked out again, or that a dry run would."`
	WouldShip   int    `json:"would_ship,omitempty" doc:"Dry runs only: the orders that the repair would ship."`
}

// Verify folds EVENTS from nothing, copies JOURNAL afresh, and compares the two with each other and with the view.
// It changes nothing, and works on disk in the view's directory.
func (p *Projector) Verify(ctx context.Context, o Observer) (Summary, error) {
	if !p.maintenance.TryLock() {
		return Summary{}, ErrBusy
	}
	defer p.maintenance.Unlock()
	if err := p.awaitViewBriefly(ctx, o); err != nil {
		return Summary{}, err
	}
	return p.verify(ctx, o, func(d Difference, _ compared) error {
		o.Difference(d)
		return nil
	})
}

// awaitViewBriefly lets the view catch up. A projector that has stopped is left for the comparison to report.
func (p *Projector) awaitViewBriefly(ctx context.Context, o Observer) error {
	waitCtx, cancel := context.WithTimeout(ctx, verifyWait)
	defer cancel()
	if err := p.CatchUp(waitCtx); errors.Is(err, context.DeadlineExceeded) {
		o.Note("Some stored events have not reached this node's view yet, and are left out.")
	}
	return ctx.Err()
}

// compared are the two views in which a difference was found: what JOURNAL has, and what EVENTS says that it should.
type compared struct{ has, should *view.Memory }

// verify calls found for each difference.
func (p *Projector) verify(ctx context.Context, o Observer, found func(Difference, compared) error) (summary Summary, err error) {
	copied, err := p.view.Scratch("journal")
	if err != nil {
		return summary, err
	}
	defer copied.Close()
	refolded, err := p.view.Scratch("events")
	if err != nil {
		return summary, err
	}
	defer refolded.Close()
	differs := func(d Difference) error {
		summary.Differences++
		return found(d, compared{copied, refolded})
	}

	err = p.compare(ctx, o, copied, refolded, differs)
	for _, damage := range []error{record.ErrHole, record.ErrDiverged, journal.ErrDamaged, errJournalAhead} {
		if errors.Is(err, damage) {
			err = differs(Difference{Place: InStreams, Detail: err.Error()})
		}
	}
	summary.Events, summary.Objects = copied.Head().Event.Seq, copied.Head().Objects
	return summary, err
}

func (p *Projector) compare(ctx context.Context, o Observer, copied, refolded *view.Memory, differs func(Difference) error) error {
	if err := p.checkStreams(ctx); err != nil {
		return err
	}
	if err := refolded.IndexForFold(ctx); err != nil {
		return err
	}
	advance := func(to journal.Head) error {
		// Reading up to a head that was edited past the end of a stream would wait for ever.
		if extent, err := p.streams.Extent(ctx); err != nil {
			return err
		} else if to.Journal.Seq > extent.Journal || to.Event.Seq > extent.Events {
			return fmt.Errorf("%w: its head is past the end of the streams", view.ErrDamaged)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return p.copyJournal(ctx, copied, to.Journal.Seq, stage(o, "reading the journal")) })
		group.Go(func() error { return p.foldInto(ctx, refolded, to.Event.Seq, false, stage(o, "folding events")) })
		return group.Wait()
	}
	// The view is held still only for the last stretch, since its write-ahead log grows meanwhile.
	if err := advance(p.view.Head()); err != nil {
		return err
	}
	o.Progress(Progress{Stage: "comparing"})
	err := p.view.CompareWithCopy(ctx, copied, advance, func(key domain.Key, detail string) error {
		return differs(differenceOf(InView, key, detail))
	})
	if errors.Is(err, view.ErrDamaged) {
		err = errors.Join(differs(Difference{Place: InView, Detail: err.Error()}), advance(p.view.Head()))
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
func (p *Projector) checkStreams(ctx context.Context) error {
	extent, err := p.streams.Extent(ctx)
	if err != nil || extent.Damage != nil {
		return errors.Join(err, extent.Damage)
	}
	status := p.Status()
	if status.Halted != nil && !errors.Is(status.Halted, view.ErrDamaged) {
		return fmt.Errorf("projection has stopped: %w", status.Halted)
	}
	if p.view.Head().Upgrading() {
		return errors.New("the store is still being upgraded: paystate status shows how far that has come")
	}
	if !status.Readable && status.Halted == nil {
		return errors.New("the view is still being built, at event " + strconv.FormatUint(p.view.Head().Event.Seq, 10))
	}
	if err := p.streams.CheckEvents(ctx, p.view.Head().Event); errors.Is(err, record.ErrDiverged) {
		return fmt.Errorf("%w: %w", errJournalAhead, err)
	} else if err != nil {
		return err
	}
	return nil
}
