package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store/streams"
)

var errClosed = errors.New("the store was closed before the event was known to be on disk")

// appender is the group commit: whatever queued while the last write was being synced goes in the next one.
type appender struct {
	store *Store
	queue chan *pending

	mu      sync.Mutex
	waiting map[idHash]*pending
	// recent and older hold when ids were known to be on disk. One repeat fails a whole batch, so they are kept out.
	// They hold no pointer, so the collector need not look into them.
	recent, older map[idHash]time.Duration
	began         time.Time // which their times count from

	failure atomic.Pointer[failure] // of the last write, if it failed
}

// idHash stands for an event's id. No two ids are known to share one.
type idHash [16]byte

func hashOf(id string) idHash {
	sum := sha256.Sum256([]byte(id))
	return idHash(sum[:16])
}

type failure struct {
	err     error
	at      time.Time
	message *nats.Msg
}

// pending is one event on its way to disk. Copies that arrive meanwhile wait for the same one.
type pending struct {
	id       idHash
	message  *nats.Msg
	queuedAt time.Time
	done     chan struct{}
	repeat   bool
	err      error
}

func newAppender(s *Store) *appender {
	queue := make(chan *pending, limits.WaitingAppends)
	return &appender{store: s, queue: queue, waiting: map[idHash]*pending{}, recent: map[idHash]time.Duration{}, began: time.Now()}
}

// Append returns nil once the event, or an earlier copy of it, is on disk. After an error it may or may not be.
// Repeat says that a copy was seen within the duplicate window; later repeats are the fold's to find.
func (s *Store) Append(ctx context.Context, e input.Event) (repeat bool, err error) {
	if len(e.Body) > limits.Body || e.ID == "" || len(e.ID) > domain.MaxText {
		return false, fmt.Errorf("an event needs an id of 1 to %d bytes and a body of at most %d", domain.MaxText, limits.Body)
	}
	if _, err := s.conn.Handles(); err != nil {
		return false, err
	}
	id := streams.EventMessageID(e)
	mine := &pending{id: hashOf(id), message: s.conn.EventMessage(e, id), queuedAt: time.Now(), done: make(chan struct{})}
	p, err := s.appender.enqueue(mine)
	if p == nil {
		return err == nil, err
	}
	select {
	case <-p.done:
		return p.repeat || p != mine, p.err
	case <-s.closed:
		return false, errClosed
	case <-ctx.Done():
		return false, fmt.Errorf("not known to be on disk in time: %w", ctx.Err())
	}
}

// enqueue returns what to wait for, or nil if the event is already on disk.
func (a *appender) enqueue(p *pending) (*pending, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	storedAt, known := a.recent[p.id]
	if !known {
		storedAt, known = a.older[p.id]
	}
	if known && p.queuedAt.Sub(a.began)-storedAt < a.store.conn.DuplicateWindow {
		return nil, nil
	}
	if first := a.waiting[p.id]; first != nil {
		return first, nil
	}
	select {
	case a.queue <- p:
		a.waiting[p.id] = p
		return p, nil
	default:
		return nil, fmt.Errorf("%d events are already waiting for the disk", limits.WaitingAppends)
	}
}

// forget drops the recent ids, since the server that comes back may not hold them.
func (a *appender) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent, a.older = map[idHash]time.Duration{}, nil
}

func (a *appender) run(ctx context.Context) {
	var hint batchHint
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-a.queue:
			group := a.write(ctx, first, hint)
			hint = hintAfter(len(group) + len(a.queue))
			a.finish(group)
		}
	}
}

func (a *appender) finish(group []*pending) {
	var failed *failure
	now := time.Now()
	a.mu.Lock()
	if len(a.recent) >= tuning.Store.RecentIDs {
		a.recent, a.older = make(map[idHash]time.Duration, tuning.Store.RecentIDs), a.recent
	}
	for _, p := range group {
		delete(a.waiting, p.id)
		if p.err == nil {
			a.recent[p.id] = now.Sub(a.began)
			continue
		}
		p.err = streams.NameFull(p.err)
		if !streams.HasCode(p.err, streams.CodeDuplicateInFlight) {
			failed = &failure{p.err, now, p.message}
		}
		p.err = fmt.Errorf("append to %s: %w", a.store.conn.Events(), p.err)
	}
	a.mu.Unlock()
	a.failure.Store(failed)
	for _, p := range group {
		close(p.done)
	}
}
