package projection

import (
	"context"

	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store/record"
)

// closeTorn appends an empty commit if all that JOURNAL holds between head and end is the first part of a commit, which
// nothing would ever finish. Its events are then folded again, and give the same facts under the same ids.
func (p *Projector) closeTorn(ctx context.Context, head journal.Head, end uint64) {
	if torn, err := p.streams.Torn(ctx, head.Journal, end); err != nil || !torn {
		return
	}
	if err := p.commit(ctx, record.Position{Seq: end, ID: head.Journal.ID}, &journal.Commit{Head: head, Abandons: true}); err == nil {
		p.log.Warn("the journal ended in half a commit, which is set aside; subscribers may get its facts twice",
			"from", head.Journal.Seq+1, "to", end)
	}
}
