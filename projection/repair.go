package projection

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store/record"
)

// maxRereadsInFlight lets rereads share the group commit.
const maxRereadsInFlight = 64

// maxRepairRounds is how often a repair fixes what it finds before it only counts it. One round nearly always does, but
// a note can reach its object before that has been fixed.
const maxRepairRounds = 3

// Repairs says how to repair.
type Repairs struct {
	// By is who asked.
	By string
	// Settings are today's, by source.
	Settings map[string]input.Settings
	// UseSettings reads events again under today's settings instead of those that they were stored with.
	UseSettings bool
	// NoFulfill holds whatever the repair finds ready to ship, as imported.
	NoFulfill bool
	// DryRun changes nothing, and says what the repair would book and ship.
	DryRun bool
}

// Repair rebuilds the view, resumes a journal that is ahead of its events, and appends a reread for each object that
// Verify would find different. Booked history stays: a reread books only the difference. It ends with a check that
// needs no reread, so its summary says what is really left.
func (p *Projector) Repair(ctx context.Context, repairs Repairs, o Observer) (Summary, error) {
	if !p.maintenance.TryLock() {
		return Summary{}, ErrBusy
	}
	defer p.maintenance.Unlock()
	if repairs.DryRun {
		return p.previewRepair(ctx, repairs, o)
	}
	if err := p.rebuild(ctx, o); err != nil {
		return Summary{}, err
	}
	if err := p.resume(ctx, o); err != nil {
		return Summary{}, err
	}
	if err := p.CatchUp(ctx); err != nil {
		return Summary{}, err
	}
	r := repairer{Projector: p, Repairs: repairs, observer: o}
	r.appends.SetLimit(maxRereadsInFlight)
	var summary Summary
	for round := 1; round == 1 || r.rereads > r.rereadsBefore; round++ {
		r.rereadsBefore, r.left, r.lastRound = r.rereads, 0, round > maxRepairRounds
		var err error
		summary, err = p.verify(ctx, o, func(d Difference, views compared) error { return r.repair(ctx, d, views) })
		if err = errors.Join(err, r.appends.Wait()); err == nil && repairs.UseSettings && round == 1 {
			err = errors.Join(p.CatchUp(ctx), r.rereadUnfolded(ctx), r.appends.Wait())
		}
		// The last round reads nothing again, so all that it finds is what verify would.
		summary.Differences, summary.Rereads = max(summary.Differences, r.left), r.rereads
		if err != nil {
			return summary, err
		}
		if err := p.CatchUp(ctx); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// resume commits a step back to the last event that EVENTS and JOURNAL agree on, if they have parted.
// The ids folded since stay seen, so a redelivery of one is a duplicate.
func (p *Projector) resume(ctx context.Context, o Observer) error {
	return p.between(ctx, func() error {
		head := p.view.Head()
		if err := p.streams.CheckEvents(ctx, head.Event); !errors.Is(err, record.ErrDiverged) {
			return err
		}
		agreed, err := p.lastAgreed(ctx, head.Event.Seq)
		if err != nil {
			return err
		}
		c := &journal.Commit{Head: head, Resumed: true}
		c.Head.Event = agreed
		if err := p.commit(ctx, head.Journal, c); err != nil {
			return err
		}
		o.Note(fmt.Sprintf("The log has lost events %d to %d, which stay booked. Folding resumes after event %d.",
			agreed.Seq+1, head.Event.Seq, agreed.Seq))
		p.halt(nil)
		return p.view.Apply(slices.Values([]*journal.Commit{c}))
	})
}

func (p *Projector) lastAgreed(ctx context.Context, lastFolded uint64) (record.Position, error) {
	extent, err := p.streams.Extent(ctx)
	if err != nil {
		return record.Position{}, err
	}
	for seq := min(lastFolded, extent.Events); seq > 0; seq-- {
		stored, at, err := p.streams.Event(ctx, seq)
		if err != nil {
			return record.Position{}, err
		}
		folded, err := p.view.Event(ctx, seq)
		if err != nil {
			return record.Position{}, err
		}
		// A redelivery may land on its old sequence, but not at its old time.
		if folded.Source == stored.Source && folded.ID == stored.ID && journal.TimeOf(stored.StoredAt) <= journal.TimeOf(folded.ReceivedAt) {
			return at, nil
		}
	}
	return record.Position{}, nil
}
