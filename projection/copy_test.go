package projection_test

import (
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/internal/journal"
)

// counter is a reader that is faster than the journal can be read.
type counter struct {
	head                  journal.Head
	commits, transactions int
}

func (c *counter) Head() journal.Head { return c.head }

func (c *counter) Apply(commits iter.Seq[*journal.Commit]) error {
	c.transactions++
	for commit := range commits {
		c.head, c.commits = commit.Head, c.commits+1
	}
	return nil
}

// A shop that takes one payment at a time has a commit for each.
func TestAHistoryOfSmallCommitsIsCopiedInFewTransactions(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	r := start(t, "", projection.Options{Streams: s})
	const commits = 30
	for i := range commits {
		appendAll(t, s, payment(fmt.Sprint("ch_", i)))
		r.settle(t)
	}
	var copied counter
	began := time.Now()
	assert.NoError(t, r.Copy(t.Context(), &copied, r.view.Head().Journal.Seq, nil))
	assert.Equal(t, "commits", copied.commits, commits)
	// Only time ends a transaction early, so a slow machine may take more of them.
	if most := 1 + int(time.Since(began)/(200*time.Millisecond)); copied.transactions > most {
		t.Errorf("%d transactions, want at most %d", copied.transactions, most)
	}
}
