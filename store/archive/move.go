package archive

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// ErrDeletesForbidden means that EVENTS was created by a release that could not remove a body.
var ErrDeletesForbidden = errors.New("this store was created to forbid deletes: stop every node, and run paystate convert once")

// Move is an event that is to leave EVENTS.
type Move struct {
	streams.Message
	// Stays takes the place of the body. If it is nil, the body goes into the pack, and stays for ever.
	Stays *input.Archived
	// Overwrite destroys the body's bytes at once, for which the server writes their whole block file anew. Otherwise
	// they stay in that file until its other events have gone too.
	Overwrite bool
}

// CheckDeletable returns ErrDeletesForbidden if no event can leave EVENTS.
func (a *Archive) CheckDeletable(ctx context.Context) error {
	info, err := a.conn.Info(ctx, a.conn.Events())
	if err == nil && info.Config.DenyDelete {
		return ErrDeletesForbidden
	}
	return err
}

// Move packs the events, which are in order, and then deletes them from EVENTS. After a failure it can be repeated.
func (a *Archive) Move(ctx context.Context, moves []Move) error {
	handles, err := a.conn.Handles()
	if err != nil {
		return err
	}
	if len(moves) == 0 {
		return a.dropReplaced(ctx)
	}
	return a.withReplicas(ctx, func() error {
		if err := a.write(ctx, func() ([]*nats.Msg, error) { return a.packsFor(ctx, moves) }); err != nil {
			return err
		}
		for _, m := range moves {
			if err := deleteMessage(ctx, handles.Events, m.Position, m.Overwrite); err != nil {
				return fmt.Errorf("delete event %d: %w", m.Seq, err)
			}
		}
		return a.dropReplaced(ctx)
	})
}

// packsFor leaves out what another node, or an attempt that was cut short, has packed already.
func (a *Archive) packsFor(ctx context.Context, moves []Move) ([]*nats.Msg, error) {
	var events []streams.Message
	for _, move := range moves {
		if a.index.packed(move.Seq) {
			packed, err := a.lookUp(ctx, move.Seq)
			if err == nil && packed.Position == move.Position && !isLost(packed) {
				continue
			}
		}
		m := move.Message
		if move.Stays != nil {
			m.Data, m.Archived = nil, move.Stays
		}
		events = append(events, m)
	}
	if len(events) == 0 {
		return nil, nil
	}
	return encodePacks(a.conn.Subject("archive", packSubject), events)
}

// write appends what compose makes of a fresh index, and composes again if another node has written meanwhile.
func (a *Archive) write(ctx context.Context, compose func() ([]*nats.Msg, error)) error {
	for {
		err := a.withIndex(ctx, func(x *index) error {
			messages, err := compose()
			for i := 0; err == nil && i < len(messages); i++ {
				err = a.publish(ctx, x, messages[i])
			}
			return err
		})
		if !streams.LostRace(err) {
			return err
		}
		if err := wait.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

func (a *Archive) publish(ctx context.Context, x *index, m *nats.Msg) error {
	m.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(x.through, 10))
	seq, err := a.conn.PublishAtomically(ctx, []*nats.Msg{m})
	if err != nil {
		return fmt.Errorf("write to %s: %w", a.conn.Archive(), streams.NameFull(err))
	}
	return x.add(streams.Message{Position: record.Position{Seq: seq}, Subject: m.Subject, Header: m.Header})
}

// dropReplaced destroys the whole copies of salvaged events that have since been packed.
func (a *Archive) dropReplaced(ctx context.Context) error {
	handles, err := a.conn.Handles()
	if err != nil {
		return err
	}
	var replaced []uint64
	err = a.withIndex(ctx, func(x *index) error {
		for message, seq := range x.salvaged {
			if x.find(seq) != message {
				replaced = append(replaced, message)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, message := range replaced {
		if err := deleteMessage(ctx, handles.Archive, record.Position{Seq: message}, true); err != nil {
			return fmt.Errorf("delete message %d of %s: %w", message, a.conn.Archive(), err)
		}
		a.mu.Lock()
		delete(a.index.salvaged, message)
		a.mu.Unlock()
	}
	return nil
}

// deleteMessage takes a message that is gone, or whose sequence now belongs to one of another time, as deleted. It asks
// first also because a server that is told to delete a damaged message stops taking writes.
func deleteMessage(ctx context.Context, stream jetstream.Stream, at record.Position, overwrite bool) error {
	ctx, cancel := context.WithTimeout(ctx, limits.Delete)
	defer cancel()
	gone := func() (bool, error) {
		m, err := stream.GetMsg(ctx, at.Seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return true, nil
		}
		return err == nil && at.Time != 0 && m.Time.UnixNano() != at.Time, err
	}
	if done, err := gone(); done || err != nil {
		return err
	}
	remove := stream.DeleteMsg
	if overwrite {
		remove = stream.SecureDeleteMsg
	}
	err := remove(ctx, at.Seq)
	if err == nil {
		return nil
	}
	if done, _ := gone(); done { // another node was quicker
		return nil
	}
	return err
}
