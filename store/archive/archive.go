// Package archive reads EVENTS and ARCHIVE as one sequence, and moves events from the first to the second.
//
// An event leaves EVENTS only once ARCHIVE has it on disk. While both hold a sequence, EVENTS counts: a stream that has
// lost its tail gives its last sequences to other events. A sequence that neither holds is a hole.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// The last words of ARCHIVE's subjects.
const (
	packSubject     = "pack"
	salvagedSubject = "mended"
	erasureSubject  = "erasure"
)

// Archive is safe for concurrent use, also beside others on the same streams.
type Archive struct {
	conn  *streams.Conn
	mu    sync.Mutex
	index *index
}

// Of reads nothing until an event is missed in EVENTS.
func Of(conn *streams.Conn) *Archive { return &Archive{conn: conn, index: newIndex(0)} }

func pickEvents(h *streams.Handles) jetstream.Stream { return h.Events }

func (a *Archive) source() streams.Source { return streams.Source{Pick: pickEvents, Fill: a.archived} }

// Fetch gives one event, from whichever stream has it.
func (a *Archive) Fetch(ctx context.Context, seq uint64) (streams.Message, error) {
	return a.conn.Fetch(ctx, a.source(), seq)
}

// Check returns ErrDiverged unless the event at that position is still the same one.
func (a *Archive) Check(ctx context.Context, at record.Position) error {
	return a.conn.CheckPosition(ctx, a.source(), at)
}

// Read calls each for every event after the position, as Conn.Read does.
func (a *Archive) Read(ctx context.Context, after record.Position, through uint64, each func(streams.Message) error) error {
	return a.conn.Read(ctx, a.source(), after, through, each)
}

// ReadBodies calls each for every event up to a sequence that is in EVENTS or was salvaged, and so can still lose its body.
func (a *Archive) ReadBodies(ctx context.Context, through uint64, each func(streams.Message) error) error {
	info, err := a.conn.Info(ctx, a.conn.Events())
	if err != nil {
		return err
	}
	first := max(1, info.State.FirstSeq)
	err = a.withIndex(ctx, func(x *index) error {
		for message, seq := range x.salvaged {
			if x.find(seq) == message {
				first = min(first, seq)
			}
		}
		return nil
	})
	if err != nil || first > through {
		return err
	}
	var after streams.Message
	if first > 1 {
		after, err = a.Fetch(ctx, first-1)
		if err != nil {
			return err
		}
	}
	// A packed event is passed over unopened: only its sequence is given.
	source := streams.Source{Pick: pickEvents, Fill: func(ctx context.Context, seq uint64) (streams.Message, error) {
		if a.Packed(seq) {
			return streams.Message{Position: record.Position{Seq: seq}}, nil
		}
		return a.archived(ctx, seq)
	}}
	return a.conn.Read(ctx, source, after.Position, through, func(m streams.Message) error {
		if m.Subject == "" || m.Archived != nil {
			return nil
		}
		return each(m)
	})
}

// Packed reports whether a pack is known to hold the event.
func (a *Archive) Packed(seq uint64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.index.packed(seq)
}

// Missing counts the events that EVENTS has numbered and neither stream holds. It can be too low while events are being moved.
func (a *Archive) Missing(ctx context.Context, events jetstream.StreamState) (missing uint64, err error) {
	gone := events.LastSeq - events.Msgs
	if gone == 0 {
		return 0, nil
	}
	err = a.withIndex(ctx, func(x *index) error {
		missing = gone - min(gone, x.count(events.LastSeq))
		return nil
	})
	return missing, err
}

// Overlaps reports whether more events are archived than have left EVENTS, as they are while a move is unfinished.
func (a *Archive) Overlaps(ctx context.Context) (overlaps bool, err error) {
	info, err := a.conn.Info(ctx, a.conn.Events())
	if err != nil {
		return false, err
	}
	err = a.withIndex(ctx, func(x *index) error {
		overlaps = x.count(info.State.LastSeq) > info.State.LastSeq-info.State.Msgs
		return nil
	})
	return overlaps, err
}

// Refresh lets Packed know of all that ARCHIVE holds.
func (a *Archive) Refresh(ctx context.Context) error {
	return a.withIndex(ctx, func(*index) error { return nil })
}

// withIndex calls use with an index that has all that ARCHIVE held when the call began.
func (a *Archive) withIndex(ctx context.Context, use func(*index) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.refresh(ctx); err != nil {
		return err
	}
	return use(a.index)
}

func (a *Archive) refresh(ctx context.Context) error {
	disconnects := a.conn.Disconnects()
	info, err := a.conn.Info(ctx, a.conn.Archive())
	if err != nil {
		return err
	}
	if a.index.disconnects != disconnects || info.State.LastSeq < a.index.through {
		a.index = newIndex(disconnects)
	}
	if info.State.LastSeq == a.index.through {
		return nil
	}
	if err := a.conn.ReadHeaders(ctx, a.conn.Archive(), a.index.through, a.index.add); err != nil {
		return err
	}
	if a.index.through >= info.State.LastSeq {
		return nil
	}
	// The last message is lost, or the replica that was read has yet to get it.
	_, err = a.fetchOwn(ctx, info.State.LastSeq)
	if errors.Is(err, record.ErrHole) {
		a.index.through = info.State.LastSeq
		return nil
	}
	return cmp.Or(err, fmt.Errorf("a replica of %s is behind", a.conn.Archive()))
}

func (a *Archive) archived(ctx context.Context, seq uint64) (streams.Message, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.index.disconnects == a.conn.Disconnects() {
		// A lost event may since have been salvaged.
		if m, err := a.lookUp(ctx, seq); err == nil && !isLost(m) {
			return m, nil
		}
	}
	if err := a.refresh(ctx); err != nil {
		return streams.Message{}, err
	}
	return a.lookUp(ctx, seq)
}

// lookUp needs the lock.
func (a *Archive) lookUp(ctx context.Context, seq uint64) (streams.Message, error) {
	message := a.index.find(seq)
	if message == 0 {
		return streams.Message{}, fmt.Errorf("%w: message %d of %s is missing", record.ErrHole, seq, a.conn.Events())
	}
	p, atHand := a.index.packs[message]
	if !atHand {
		m, err := a.fetchOwn(ctx, message)
		if err != nil {
			return streams.Message{}, err
		}
		p, err = decodePack(m)
		if err != nil {
			return streams.Message{}, err
		}
		// Another node may erase a salvaged event's body.
		if a.index.salvaged[message] == 0 {
			a.index.remember(message, p)
		}
	}
	return p.event(a.conn.Namespace, seq)
}

func (a *Archive) fetchOwn(ctx context.Context, message uint64) (streams.Message, error) {
	return a.conn.Fetch(ctx, streams.Source{Pick: func(h *streams.Handles) jetstream.Stream { return h.Archive }}, message)
}
