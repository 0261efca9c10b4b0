// Package projection folds EVENTS into JOURNAL, keeps the view up with JOURNAL.
package projection

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

const (
	retryPause  = 100 * time.Millisecond
	haltedPause = 2 * time.Second
)

// ErrJournalAhead stops projection: going on by sequence would skip new deliveries in silence.
var ErrJournalAhead = errors.New("the journal is ahead of its events, which were lost or restored from an older copy " +
	"(paystate replay --repair resumes from the last event on which they agree)")

// Streams is the store, as projection uses it.
type Streams interface {
	Embedded() bool
	Extent(ctx context.Context) (store.Extent, error)
	Append(ctx context.Context, e input.Event) (repeat bool, err error)
	Event(ctx context.Context, seq uint64) (input.Event, record.Position, error)
	CheckEvents(ctx context.Context, at record.Position) error
	ReadEvents(ctx context.Context, after record.Position, through uint64, each func(input.Event, record.Position) error) error
	Commit(ctx context.Context, after record.Position, c record.Commit) (record.Position, error)
	Torn(ctx context.Context, after record.Position, end uint64) (bool, error)
	CheckJournal(ctx context.Context, at record.Position) error
	ReadJournal(ctx context.Context, after record.Position, through uint64, each func(record.Commit, uint64, record.Position) error) error
}

// Options are what a projector is made of.
type Options struct {
	Streams Streams
	View    *view.View
	// Node is this node's name, which its commits carry.
	Node string
	Log  *slog.Logger
	// Read is the providers' adapters, and Knows says for which providers there is one.
	Read  func(input.Event) (input.Reading, error)
	Knows func(provider string) bool
}

// Projector follows JOURNAL, and folds EVENTS into it when no other node does. Every node runs one.
type Projector struct {
	streams Streams
	view    *view.Memory
	node    string
	log     *slog.Logger
	adapt   func(input.Event) (input.Reading, error)
	knows   func(provider string) bool

	// interruptions are run between two terms, while nothing writes to the view.
	interruptions chan func()
	complaints    rate.Sometimes
	mappings      mappings

	mu     sync.Mutex
	status Status
}

// Status is what a projector is doing.
type Status struct {
	// Projecting says that this node is the one that folds.
	Projecting bool
	// Readable says that the view is whole and is known to belong to the journal.
	Readable bool
	// Halted, if not nil, is why projection has stopped until somebody acts.
	Halted error
}

// New does not start the projector: Run does.
func New(o Options) *Projector {
	return &Projector{
		streams: o.Streams, view: o.View.Memory(), node: o.Node, log: o.Log, adapt: o.Read, knows: o.Knows,
		interruptions: make(chan func()), complaints: rate.Sometimes{Interval: 10 * time.Second},
	}
}

// Status is what the projector is doing now.
func (p *Projector) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

func (p *Projector) update(change func(*Status)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

// Run works until ctx ends. Whatever goes wrong, it catches up with JOURNAL and folds afresh.
func (p *Projector) Run(ctx context.Context) {
	for ctx.Err() == nil {
		termCtx, endTerm := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			if err := p.term(termCtx); termCtx.Err() == nil {
				_ = wait.Sleep(termCtx, p.noteFailure(err)) // the loop asks why it ended
			}
		}()
		select {
		case <-ended:
			endTerm()
		case interruption := <-p.interruptions:
			endTerm()
			<-ended
			interruption()
		}
	}
}

// term follows until it is this node's turn, and then leads until something goes wrong.
func (p *Projector) term(ctx context.Context) error {
	if err := p.follow(ctx); err != nil {
		return err
	}
	p.log.Info("projecting", "node", p.node, "after_event", p.view.Head().Event.Seq)
	p.update(func(s *Status) { s.Projecting = true })
	defer p.update(func(s *Status) { s.Projecting = false })
	return p.lead(ctx)
}

// noteFailure reports why a term ended, and says how long to wait before the next.
func (p *Projector) noteFailure(err error) time.Duration {
	lasting := false
	for _, kind := range []error{ErrJournalAhead, record.ErrHole, record.ErrNewerFormat, journal.ErrDamaged, view.ErrDamaged} {
		lasting = lasting || errors.Is(err, kind)
	}
	switch {
	case lasting:
		p.halt(err)
		return haltedPause
	case errors.Is(err, store.ErrFenced):
		p.log.Info("another node projects now", "node", p.node)
		return 0
	}
	p.complaints.Do(func() { p.log.Warn("projection starts again from the journal", "error", err) })
	return retryPause
}

func (p *Projector) halt(cause error) {
	p.update(func(s *Status) {
		if cause != nil && (s.Halted == nil || s.Halted.Error() != cause.Error()) {
			p.log.Error("projection has stopped on this node; deliveries are still stored", "error", cause)
		}
		s.Halted = cause
	})
}

// between runs work while the projector stands still.
func (p *Projector) between(ctx context.Context, work func() error) error {
	result := make(chan error, 1)
	select {
	case p.interruptions <- func() { result <- work() }:
		return <-result
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CatchUp waits until the view is readable and holds every event that was stored when it was called.
func (p *Projector) CatchUp(ctx context.Context) error {
	extent, err := p.streams.Extent(ctx)
	if err != nil {
		return err
	}
	for {
		changed, status := p.view.Changed(), p.Status()
		if status.Halted != nil {
			return fmt.Errorf("projection has stopped: %w", status.Halted)
		}
		if head := p.view.Head(); status.Readable && head.Event.Seq >= extent.Events && !head.Upgrading() {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(retryPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
