package projection

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store/record"
)

// Resume commits a step back to the last event that EVENTS and JOURNAL agree on, if they have parted.
// The ids folded since stay seen, so a redelivery of one is a duplicate.
func (p *Projector) Resume(ctx context.Context, note func(text string)) error {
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
		note(fmt.Sprintf("The log has lost events %d to %d, which stay booked. Folding resumes after event %d.",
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
