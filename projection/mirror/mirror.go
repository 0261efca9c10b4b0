// Package mirror copies JOURNAL into plain PostgreSQL tables. Nothing in paystate reads them, or waits for them.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

// These count rounds of tuning.MirrorEvery.
const (
	// A node writes in another's place once the tables have stood still, behind the journal, for this long.
	takeOverRounds = 3
	// Tables of another journal are emptied once no node has vouched for them for this long.
	abandonedRounds = 10
)

var (
	errFenced     = errors.New("another node wrote first")
	errOtherStore = errors.New("the tables hold another journal, whose node was at work a moment ago; " +
		"they are rebuilt once it has stopped, and two stores need two schemas")
)

// Journal is the store, as the mirror uses it.
type Journal interface {
	Extent(ctx context.Context) (store.Extent, error)
	CheckJournal(ctx context.Context, at record.Position) error
}

// Options are what a mirror is made of.
type Options struct {
	Journal Journal
	// Projector reads the commits. It need not be the one that folds.
	Projector *projection.Projector
	// Postgres is a connection string.
	Postgres, Schema string
	// Node is this node's name.
	Node string
	Log  *slog.Logger
}

// Mirror keeps the tables up with JOURNAL. Every node runs one, and one at a time writes.
type Mirror struct {
	options Options

	mu     sync.Mutex
	status Status
}

// Status is how the tables stood when this node last saw them.
type Status struct {
	// CheckedAt is when that was. It is zero until PostgreSQL has answered.
	CheckedAt time.Time
	// Event is the last that the tables hold.
	Event uint64
	// Writer is the node that last wrote to them.
	Writer string
	// CurrentAt is the last moment at which the tables are known to have held the whole journal, or else the mirror's start.
	CurrentAt time.Time
	// Behind says that the journal then held more.
	Behind bool
	// Fault is why the last attempt failed.
	Fault error
}

// New does not connect: Run does.
func New(o Options) *Mirror { return &Mirror{options: o, status: Status{CurrentAt: time.Now()}} }

// Status never waits for PostgreSQL.
func (m *Mirror) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status
}

// Run works until ctx ends. Whatever goes wrong, it starts again from the position that PostgreSQL holds.
func (m *Mirror) Run(ctx context.Context) {
	for {
		err := m.session(ctx)
		if ctx.Err() != nil {
			return
		}
		m.noteFault(err)
		_ = wait.Sleep(ctx, tuning.MirrorEvery) // the next session ends at once if ctx has
	}
}

func (m *Mirror) noteFault(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.status.Fault == nil {
		m.options.Log.Warn("the mirror is not being written; nothing else waits for it", "error", err)
	}
	m.status.Fault = err
}

// note records the tables' position, beside the journal's end as it was at a time.
func (m *Mirror) note(p progress, end uint64, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.status
	s.CheckedAt, s.Event, s.Writer, s.Behind = time.Now(), p.head.Event.Seq, p.writer, p.head.Journal.Seq < end
	if !s.Behind {
		s.CurrentAt = at
	}
	s.Fault = nil
}

func (m *Mirror) session(ctx context.Context) error {
	db, err := connect(ctx, m.options)
	if err != nil {
		return err
	}
	defer db.close(ctx)
	w := watch{Mirror: m, db: db}
	for {
		if err := w.round(ctx); err != nil && !errors.Is(err, errFenced) {
			return err
		}
		if err := wait.Sleep(ctx, tuning.MirrorEvery); err != nil {
			return err
		}
	}
}

// watch is one connection's memory of the rounds before.
type watch struct {
	*Mirror
	db *database
	// end is where the journal ended at the round before, and endAt when.
	end   uint64
	endAt time.Time
	// stalledAt is the position at which the tables have stood behind the journal, for stalled rounds.
	stalledAt record.Position
	stalled   int
}

func (w *watch) round(ctx context.Context) error {
	p, err := w.soundProgress(ctx)
	if err != nil {
		return err
	}
	askedAt := time.Now()
	extent, err := w.options.Journal.Extent(ctx)
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	// Under steady load another node's tables never reach the present end, but they do reach that of a round ago.
	earlierEnd, earlierAt := w.end, w.endAt
	w.end, w.endAt = extent.Journal, askedAt
	behind := p.head.Journal.Seq < w.end
	if !behind || p.head.Journal != w.stalledAt {
		w.stalledAt, w.stalled = p.head.Journal, 0
	}
	w.stalled++
	switch {
	case behind && (p.writer == "" || p.writer == w.options.Node || w.stalled > takeOverRounds):
		return w.options.Projector.Copy(ctx, &writer{w, ctx, p.head}, w.end, nil)
	case !behind || earlierAt.IsZero():
		w.note(p, w.end, w.endAt)
	default:
		w.note(p, earlierEnd, earlierAt)
	}
	return w.db.vouch(ctx, p)
}

// soundProgress gives the position of tables that are whole and belong to this journal, which may mean emptying them.
func (w *watch) soundProgress(ctx context.Context) (progress, error) {
	p, err := w.db.progress(ctx)
	if err == nil {
		err = w.options.Journal.CheckJournal(ctx, p.head.Journal)
	}
	diverged := errors.Is(err, record.ErrDiverged)
	switch {
	case diverged && p.unchecked < abandonedRounds*tuning.MirrorEvery:
		return p, errOtherStore
	case diverged || errors.Is(err, errIncomplete):
		w.options.Log.Info("the mirror is built from the start of the journal", "cause", err)
		return progress{}, w.db.reset(ctx)
	}
	return p, err
}

// writer is the tables as a reader of JOURNAL, for the length of one copy.
type writer struct {
	*watch
	ctx  context.Context
	head journal.Head
}

func (w *writer) Head() journal.Head { return w.head }

func (w *writer) Apply(commits iter.Seq[*journal.Commit]) error {
	rows, next := newBatch(), w.head
	for c := range commits {
		rows.add(c)
		next = c.Head
	}
	if err := w.db.write(w.ctx, w.head, next, rows); err != nil {
		return err
	}
	w.head = next
	w.note(progress{head: next, writer: w.options.Node}, w.end, w.endAt)
	return nil
}

// patiently bounds one exchange with PostgreSQL.
func patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, limits.MirrorWait)
}
