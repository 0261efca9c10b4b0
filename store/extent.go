package store

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Extent is how far the streams reach, as their leaders say.
type Extent struct {
	Events, Journal           uint64
	EventsBytes, JournalBytes uint64
	// Damage wraps ErrHole if a stream holds fewer messages than it has numbered.
	Damage error
}

// Extent asks for JOURNAL first, so that in a sound store Events covers every event that JOURNAL names.
func (s *Store) Extent(ctx context.Context) (Extent, error) {
	if _, err := s.conn.Handles(); err != nil {
		return Extent{}, err
	}
	journal, err := s.conn.Info(ctx, s.conn.Journal())
	if err != nil {
		return Extent{}, err
	}
	events, err := s.conn.Info(ctx, s.conn.Events())
	if err != nil {
		return Extent{}, err
	}
	extent := Extent{Events: events.State.LastSeq, Journal: journal.State.LastSeq}
	extent.EventsBytes, extent.JournalBytes = events.State.Bytes, journal.State.Bytes
	for _, info := range []*jetstream.StreamInfo{events, journal} {
		if state := info.State; state.Msgs != state.LastSeq {
			extent.Damage = fmt.Errorf("%w: %s holds %d of its %d messages", ErrHole, info.Config.Name, state.Msgs, state.LastSeq)
		}
	}
	return extent, nil
}
