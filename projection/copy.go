package projection

import (
	"context"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store/record"
)

const (
	// maxUnapplied commits may wait for a view that keeps up with the journal.
	maxUnapplied = 4
	// nextCommitWithin is how long a reader waits for a commit that it expects.
	nextCommitWithin = 200 * time.Millisecond
)

// commitQueue leads to applyAll. History is read faster than it is applied, so there the queue is always full, and more
// than one commit in it would only be more for the collector to walk.
func commitQueue(through uint64) chan *journal.Commit {
	if through == record.Forever {
		return make(chan *journal.Commit, maxUnapplied)
	}
	return make(chan *journal.Commit, 1)
}

// Copy gives a reader the commits that follow its head, through the given sequence of JOURNAL. A slow reader holds up
// nothing else. Report may be nil.
func (p *Projector) Copy(ctx context.Context, v journal.Reader, through uint64, report func(done, total uint64)) error {
	commits := commitQueue(through)
	var readErr error
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(commits)
		head := v.Head()
		// The commits before a fault are sound, so the fault waits until they are applied.
		readErr = p.streams.ReadJournal(ctx, head.Journal, through, func(stored record.Commit, first uint64, last record.Position) error {
			c, err := journal.Decode(stored.Checkpoint, stored.Facts, first, last, head)
			if err != nil {
				return err
			}
			head, c.MoreSoon = c.Head, through != record.Forever || len(c.Events) >= tuning.Busy
			if report != nil {
				report(last.Seq, through)
			}
			return wait.Send(ctx, commits, c)
		})
		return nil
	})
	group.Go(func() error { return p.applyAll(v, commits) })
	if err := group.Wait(); err != nil {
		return err
	}
	return readErr
}

// applyAll gives commits to a reader until the channel is closed.
func (p *Projector) applyAll(v journal.Reader, commits <-chan *journal.Commit) error {
	for first := range commits {
		if err := v.Apply(commitsReadyNow(first, commits)); err != nil {
			return err
		}
		if v == p.view {
			p.halt(nil)
		}
	}
	return nil
}

// commitsReadyNow gives first and the commits that wait behind it. It also waits for any that are on their way,
// since each transaction rewrites index pages all over the file.
func commitsReadyNow(first *journal.Commit, commits <-chan *journal.Commit) iter.Seq[*journal.Commit] {
	return func(yield func(*journal.Commit) bool) {
		deadline := time.Now().Add(tuning.BusyTransaction)
		for c := first; c != nil && yield(c) && time.Now().Before(deadline); {
			if len(commits) == 0 && !c.MoreSoon {
				return
			}
			select {
			case c = <-commits:
			case <-time.After(nextCommitWithin):
				return
			}
		}
	}
}
