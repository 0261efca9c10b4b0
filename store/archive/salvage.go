package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// Lost is why an event that RecordLoss has given up is unreadable.
const Lost = "the store was damaged, and this event was recorded as lost"

func isLost(m streams.Message) bool { return m.Archived != nil && m.Archived.Unreadable == Lost }

// Holes reads all of EVENTS, and gives the sequences that neither stream can supply.
func (a *Archive) Holes(ctx context.Context) ([]uint64, error) {
	info, err := a.conn.Info(ctx, a.conn.Events())
	if err != nil {
		return nil, err
	}
	holes := map[uint64]bool{}
	fill := func(ctx context.Context, seq uint64) (streams.Message, error) {
		m, err := a.archived(ctx, seq)
		if errors.Is(err, record.ErrHole) {
			m, err = a.Fetch(ctx, seq)
		}
		if errors.Is(err, record.ErrHole) {
			holes[seq] = true
			return streams.Message{Position: record.Position{Seq: seq}}, nil
		}
		return m, err
	}
	source := streams.Source{Pick: pickEvents, Fill: fill}
	err = a.conn.Read(ctx, source, record.Position{}, info.State.LastSeq, func(streams.Message) error { return nil })
	return slices.Sorted(maps.Keys(holes)), err
}

// Salvage fills a hole, or undoes a recorded loss, with a recovered event. It is then read, erased and expired like any
// other. An event that is archived already is left as it is, so that a body cannot replace its reading.
func (a *Archive) Salvage(ctx context.Context, m streams.Message) error {
	subject := salvagedSubject
	if m.Archived != nil {
		subject = packSubject
	}
	return a.write(ctx, func() ([]*nats.Msg, error) {
		present, err := a.lookUp(ctx, m.Seq)
		if err == nil && (isLost(m) || !isLost(present)) {
			return nil, nil
		}
		if err != nil && !errors.Is(err, record.ErrHole) {
			return nil, err
		}
		return encodePacks(a.conn.Subject("archive", subject), []streams.Message{m})
	})
}

// RecordLoss fills a hole with an event that is unreadable because it is Lost. The position's id and time, and the
// source, may be empty where they are not known.
func (a *Archive) RecordLoss(ctx context.Context, at record.Position, source string) error {
	e := input.Event{Source: cmp.Or(source, "unknown"), ID: fmt.Sprint("lost_", at.Seq), Origin: input.FromWebhook}
	at.ID = cmp.Or(at.ID, streams.EventMessageID(e))
	m := a.conn.EventMessage(e, at.ID)
	return a.Salvage(ctx, streams.Message{Position: at, Subject: m.Subject, Header: m.Header, Archived: &input.Archived{Unreadable: Lost}})
}
