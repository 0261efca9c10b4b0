package projection

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

const (
	watchEvery = 200 * time.Millisecond
	// A follower takes over when events have waited this long, and up to half as long again, with no commit.
	takeOverAfter = time.Second

	logProgressEvery = 5 * time.Second
)

var errMyTurn = errors.New("it is this node's turn to project")

// follow applies other nodes' commits, and returns nil when this node should try to project.
func (p *Projector) follow(ctx context.Context) error {
	err := p.streams.CheckJournal(ctx, p.view.Head().Journal)
	if errors.Is(err, record.ErrDiverged) {
		p.log.Warn("the view belongs to another journal, and is rebuilt", "cause", err)
		err = p.discardView()
	}
	if err != nil {
		return err
	}
	if !p.view.Complete() {
		began, progress := time.Now(), rate.Sometimes{Interval: logProgressEvery}
		err := p.build(ctx, p.view, func(done, total uint64) {
			if time.Since(began) > logProgressEvery {
				progress.Do(func() { p.log.Info("building the view", "done", done, "messages", total) })
			}
		})
		if err != nil {
			return err
		}
	}
	p.update(func(s *Status) { s.Readable = true })

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.Copy(ctx, p.view, record.Forever, nil) })
	group.Go(func() error { return p.watch(ctx) })
	if !p.streams.Embedded() {
		group.Go(func() error { return p.raiseFormat(ctx) })
	}
	if err := group.Wait(); !errors.Is(err, errMyTurn) {
		return err
	}
	return nil
}

func (p *Projector) discardView() error {
	p.update(func(s *Status) { s.Readable = false })
	empty, err := p.view.Scratch("empty")
	if err != nil {
		return err
	}
	return p.view.Replace(empty)
}

// build brings a view to the journal's present end, and completes it.
func (p *Projector) build(ctx context.Context, v *view.Memory, report func(done, total uint64)) error {
	extent, err := p.streams.Extent(ctx)
	if err != nil {
		return err
	}
	if err := p.Copy(ctx, v, extent.Journal, report); err != nil {
		return err
	}
	return v.Finish(ctx)
}

// watch returns errMyTurn once the view is at the journal's end and nobody else is projecting.
func (p *Projector) watch(ctx context.Context) error {
	var checked record.Position // the commit whose last event was last found in EVENTS
	var stuckSince time.Time
	var behind [2]uint64 // the view's end and the journal's, when they last differed
	patience := takeOverAfter + rand.N(takeOverAfter/2)
	for ended := ctx.Err(); ended == nil; ended = wait.Sleep(ctx, watchEvery) {
		extent, err := p.streams.Extent(ctx)
		head := p.view.Head()
		if extent.Damage != nil {
			return extent.Damage
		}
		if err != nil || head.Journal.Seq < extent.Journal {
			ends := [2]uint64{head.Journal.Seq, extent.Journal}
			if ends == behind {
				p.closeTorn(ctx, head, extent.Journal)
			}
			behind = ends
			stuckSince = time.Time{}
			continue
		}
		if head.Journal != checked || extent.Events < head.Event.Seq {
			stuckSince = time.Time{}
			if err := p.streams.CheckEvents(ctx, head.Event); errors.Is(err, record.ErrDiverged) {
				return fmt.Errorf("%w: %w", ErrJournalAhead, err)
			} else if err != nil {
				continue
			}
			checked = head.Journal
		}
		switch waiting := extent.Events > head.Event.Seq || head.Upgrading(); {
		case p.streams.Embedded(), head.Upgrading() && head.Node == p.node:
			return errMyTurn
		case !waiting:
			stuckSince = time.Time{}
			p.halt(nil)
		case stuckSince.IsZero():
			stuckSince = time.Now()
		case time.Since(stuckSince) >= patience:
			return errMyTurn
		}
	}
	return ctx.Err()
}
