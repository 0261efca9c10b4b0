// Package retention removes events' bodies, when they expire or when somebody asks. Their readings stay in ARCHIVE.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/streams"
)

// Options are what a Remover needs of its node.
type Options struct {
	Conn *streams.Conn
	// View gives the view once it holds every stored event.
	View func(context.Context) (*view.View, error)
	// Read gives what must stay of a provider's event.
	Read func(context.Context, input.Event) (input.Archived, error)
	// Retention is how long bodies are kept at present, or 0 for ever.
	Retention func() time.Duration
	Log       *slog.Logger
}

// Remover erases and expires bodies. Every node has one, and they may work on the same events at once.
type Remover struct {
	Options
	archive *archive.Archive
	// erasing is held for one erasure at a time.
	erasing sync.Mutex
	expiry  atomic.Pointer[Expiry]
	// searched belongs to the rounds of expiry, and keeps each from reading the same headers again.
	searched searched
}

// New does nothing until Run or Erase is called.
func New(o Options) *Remover {
	k := &Remover{Options: o, archive: archive.Of(o.Conn)}
	k.expiry.Store(&Expiry{})
	return k
}

// Run finishes erasures that were cut short, and expires bodies, until ctx ends.
func (k *Remover) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { k.resumeErasures(ctx) })
	running.Go(func() {
		for {
			k.expireIfDue(ctx)
			if wait.Sleep(ctx, tuning.Store.ExpiryCheck) != nil {
				return
			}
		}
	})
	running.Wait()
}

// Erasures gives every erasure, oldest first.
func (k *Remover) Erasures(ctx context.Context) ([]archive.Erasure, error) {
	return k.archive.Erasures(ctx)
}

// AbsentServers gives the cluster's servers that may still hold removed bodies, and when each last missed a removal.
func (k *Remover) AbsentServers(ctx context.Context) (map[string]time.Time, error) {
	return k.archive.AbsentServers(ctx)
}

// ServerReplaced forgets that a server missed a removal, and reports whether it had.
func (k *Remover) ServerReplaced(ctx context.Context, name string) (bool, error) {
	return k.archive.ServerReplaced(ctx, name)
}

// WhyGone says in a sentence what became of an archived event's body.
func (k *Remover) WhyGone(ctx context.Context, e input.Event) (string, error) {
	if e.Archived.Unreadable == archive.Lost {
		return archive.Lost, nil
	}
	erasures, err := k.Erasures(ctx)
	for _, erasure := range erasures {
		if seqs, _ := archive.ParseRanges(erasure.Events); seqs.Has(e.Seq) {
			return fmt.Sprintf("the body was erased at %s by %s", erasure.At.Format(time.RFC3339), erasure.By), nil
		}
	}
	return "the body has expired", err
}

// isOwn reports whether paystate made the body. It is then read as it is for ever, and holds nothing from a provider.
func isOwn(e input.Event) bool {
	return e.Origin == input.FromOperator || e.Origin == input.FromMapping
}

// moveOf works out what stays of an event, and gives what the view says of it.
func (k *Remover) moveOf(ctx context.Context, v *view.View, m streams.Message) (archive.Move, view.Event, error) {
	move := archive.Move{Message: m}
	e, err := streams.DecodeEvent(m)
	if err != nil || isOwn(e) {
		return move, view.Event{}, err
	}
	folded, err := v.Event(ctx, m.Seq)
	if err != nil {
		return move, folded, fmt.Errorf("event %d: %w", m.Seq, err)
	}
	e.Settings, err = k.settingsInForce(ctx, v, e, folded)
	if err != nil {
		return move, folded, err
	}
	stays, err := k.Read(ctx, e)
	move.Stays = &stays
	return move, folded, err
}

// settingsInForce are those under which the books have an event: its own, unless a later repair brought others.
func (k *Remover) settingsInForce(ctx context.Context, v *view.View, e input.Event, folded view.Event) (input.Settings, error) {
	settings := e.Settings
	err := eachOfObject(ctx, v, folded, func(other view.Event) error {
		if other.Origin != input.FromOperator || other.Type != "reread" || *other.Seq < e.Seq {
			return nil
		}
		m, err := k.archive.Fetch(ctx, *other.Seq)
		if err != nil {
			return err
		}
		reread, err := streams.DecodeEvent(m)
		if err != nil {
			return err
		}
		if r, err := input.ReadCommand(reread.Body); err == nil && r.Command.Reread != nil && r.Command.Reread.WithSettings {
			settings = reread.Settings
			settings.Provider = e.Settings.Provider
		}
		return nil
	})
	return settings, err
}

// eachOfObject visits, in order, the log's events about the same object as one event, if that names any.
func eachOfObject(ctx context.Context, v *view.View, e view.Event, each func(view.Event) error) error {
	if e.Kind == nil || e.ObjectID == nil || *e.ObjectID == "" {
		return nil
	}
	return eachEvent(ctx, v, view.EventFilter{Source: e.Source, Kind: *e.Kind, ObjectID: *e.ObjectID}, each)
}

func eachEvent(ctx context.Context, v *view.View, filter view.EventFilter, each func(view.Event) error) error {
	return eachItem(func(w view.Window) (view.Page[view.Event], error) { return v.Events(ctx, filter, w) }, func(e view.Event) error {
		if e.Seq == nil {
			return nil
		}
		return each(e)
	})
}

func eachItem[T any](list func(view.Window) (view.Page[T], error), each func(T) error) error {
	for window := (view.Window{Limit: view.MaxLimit}); ; {
		page, err := list(window)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := each(item); err != nil {
				return err
			}
		}
		if page.Next == 0 {
			return nil
		}
		window.After = page.Next
	}
}

// mover gathers events, and moves them a group at a time.
type mover struct {
	archive *archive.Archive
	group   []archive.Move
	bytes   int
	moved   int
}

func (m *mover) add(ctx context.Context, move archive.Move) error {
	m.group, m.bytes = append(m.group, move), m.bytes+len(move.Data)
	if len(m.group) < tuning.Store.MoveEvents && m.bytes < tuning.Store.MoveBytes {
		return nil
	}
	return m.flush(ctx)
}

func (m *mover) flush(ctx context.Context) error {
	if err := m.archive.Move(ctx, m.group); err != nil {
		return err
	}
	m.group, m.bytes, m.moved = nil, 0, m.moved+len(m.group)
	return nil
}

// errEnough ends a read early.
var errEnough = errors.New("enough was read")
