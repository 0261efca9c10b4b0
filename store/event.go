package store

import (
	"context"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// Event fetches one event, with its position. One whose body has gone has Archived in its place, here as in ReadEvents.
func (s *Store) Event(ctx context.Context, seq uint64) (input.Event, record.Position, error) {
	m, err := s.archive.Fetch(ctx, seq)
	if err != nil {
		return input.Event{}, record.Position{}, err
	}
	e, err := streams.DecodeEvent(m)
	return e, m.Position, err
}

// CheckEvents returns ErrDiverged unless the log still holds the event at that position.
func (s *Store) CheckEvents(ctx context.Context, at record.Position) error {
	return s.archive.Check(ctx, at)
}

// ReadEvents calls each for every event after the position, in order, up to and including the sequence through.
// With Forever, it waits for new ones. It rides out NATS's outages, and ends on ErrDiverged, ErrHole or ErrNewerFormat.
func (s *Store) ReadEvents(ctx context.Context, after record.Position, through uint64, each func(input.Event, record.Position) error) error {
	var decoder streams.EventDecoder
	return s.archive.Read(ctx, after, through, func(m streams.Message) error {
		e, err := decoder.Decode(m)
		if err != nil {
			return err
		}
		return each(e, m.Position)
	})
}
