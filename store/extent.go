package store

import (
	"context"
	"fmt"

	"github.com/paystate/paystate/store/record"
)

// Extent is how far the streams reach, as their leaders say.
type Extent struct {
	Events, Journal           uint64
	EventsBytes, JournalBytes uint64
	// Damage wraps ErrHole if a stream holds fewer messages than it has numbered. Archived events count as held.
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
	if state := journal.State; state.Msgs != state.LastSeq {
		extent.Damage = fmt.Errorf("%w: %s holds %d of its %d messages", record.ErrHole, s.conn.Journal(), state.Msgs, state.LastSeq)
	}
	missing, err := s.archive.Missing(ctx, events.State)
	if err != nil {
		return Extent{}, err
	}
	if missing > 0 {
		extent.Damage = fmt.Errorf("%w: %s holds %d of its %d messages", record.ErrHole, s.conn.Events(), extent.Events-missing, extent.Events)
	}
	return extent, nil
}
