package view

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
)

// EventKey identifies an event for deduplication.
type EventKey struct{ Source, ID string }

// Stored is an object's state with its number.
type Stored struct {
	Number int64
	State  fold.State
	// Size is the bytes of the encoded state.
	Size int
}

// CROSS JOIN keeps SQLite from choosing to scan the table.
var (
	selectSeen = newBulk("SELECT e.source, e.id FROM (VALUES ", 2,
		") AS k CROSS JOIN events AS e ON e.id = k.column1 AND e.source = k.column2 AND e.outcome != 'duplicate' AND NOT e.resendable")
	selectStates = newBulk("SELECT "+storedColumns+" FROM (VALUES ", 3,
		") AS k CROSS JOIN objects ON id = k.column1 AND source = k.column2 AND kind = k.column3")
)

const storedColumns = "number, checksum, state"

func scanStored(rows *sql.Rows) (Stored, error) { return scanStoredAnd(rows) }

// scanStoredAnd also reads further columns.
func scanStoredAnd(rows *sql.Rows, more ...any) (Stored, error) {
	var number, sum int64
	var packed sql.RawBytes
	if err := rows.Scan(append([]any{&number, &sum, &packed}, more...)...); err != nil {
		return Stored{}, err
	}
	return decodeState(number, sum, packed)
}

// Recall finds which of the events have been seen, and the states of those objects that are known.
func (v *Memory) Recall(events []EventKey, objects []domain.Key) (seen []EventKey, states []Stored, err error) {
	// A context that can end costs a goroutine for each statement, and these are short.
	ctx := context.Background()
	v.mu.RLock()
	defer v.mu.RUnlock()
	// The writer's cache outlasts each commit, and its pages are the ones that the next will need.
	v.writing.Lock()
	defer v.writing.Unlock()
	defer func() { err = classify(err) }()
	db := v.file.writer
	// Apply may have a transaction open. What it has written so far is in JOURNAL, and its objects are in the fold's memory.
	if !v.inTransaction {
		if err := db.begin("BEGIN"); err != nil {
			return nil, nil, err
		}
		defer func() { err = errors.Join(err, db.exec("COMMIT")) }()
	}
	ids := v.file.ids
	if len(events) >= tuning.Projection.FilterAbove {
		if err := ids.readMore(db); err != nil {
			return nil, nil, err
		}
	}
	var values []any
	for _, key := range events {
		if ids.mayHold(key.ID) {
			values = append(values, key.ID, key.Source)
		}
	}
	err = selectSeen.run(values, func(query string, args ...any) error {
		return db.each(ctx, func(rows *sql.Rows) error {
			var key EventKey
			err := rows.Scan(&key.Source, &key.ID)
			seen = append(seen, key)
			return err
		}, query, args...)
	})
	if err != nil {
		return nil, nil, err
	}
	values = values[:0]
	for _, key := range objects {
		if ids.mayHold(key.ID) {
			values = append(values, key.ID, key.Source, string(key.Kind))
		}
	}
	err = selectStates.run(values, func(query string, args ...any) error {
		return db.each(ctx, func(rows *sql.Rows) error {
			found, err := scanStored(rows)
			states = append(states, found)
			return err
		}, query, args...)
	})
	if err != nil {
		return nil, nil, err
	}
	return seen, states, db.each(ctx, func(*sql.Rows) error {
		return fmt.Errorf("%w: rows were deleted from it", ErrDamaged)
	}, "SELECT 1 FROM head WHERE edited")
}

// Owners gives the ids of a source's charges that have the alias.
func (v *Memory) Owners(source, alias string) ([]string, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	var ids []string
	err := v.file.writer.each(context.Background(), func(rows *sql.Rows) error {
		id, err := scanValue[string](rows)
		ids = append(ids, id)
		return err
	}, "SELECT id FROM aliases CROSS JOIN objects ON number = object WHERE alias = ? AND source = ? AND kind = 'charge'", alias, source)
	return ids, classify(err)
}

// Origin is an object, and where its events begin.
type Origin struct {
	Stored
	// Seq is that of the first event from its provider that was folded, or else of its last command. It is 0 if the log
	// has lost them all.
	Seq uint64
}

// Origins gives the objects with numbers above the one and up to the other, in order.
func (v *Memory) Origins(ctx context.Context, after, through int64) ([]Origin, error) {
	const folded = "FROM events WHERE object = number AND seq > 0 AND outcome NOT IN ('duplicate', 'ignored', 'unreadable')"
	return all(ctx, v.View, func(rows *sql.Rows) (o Origin, err error) {
		o.Stored, err = scanStoredAnd(rows, &o.Seq)
		return o, err
	}, "SELECT "+storedColumns+", coalesce((SELECT min(seq) "+folded+" AND origin != 'operator'), (SELECT max(seq) "+folded+"), 0) "+
		"FROM objects WHERE number > ? AND number <= ? ORDER BY number", after, through)
}

// Timeline is the events that name one object, without duplicates.
type Timeline struct {
	// Outcomes are by sequence.
	Outcomes map[uint64]input.Outcome
	// Lost counts those that EVENTS no longer holds and that have not been delivered again.
	Lost int
}

// Timeline gives what an object can be worked out again from.
func (v *Memory) Timeline(ctx context.Context, key domain.Key) (Timeline, error) {
	t, lost := Timeline{Outcomes: map[uint64]input.Outcome{}}, map[string]bool{}
	err := v.each(ctx, func(rows *sql.Rows) error {
		var seq int64
		var id string
		var outcome input.Outcome
		err := rows.Scan(&seq, &id, &outcome)
		switch {
		case seq < 0 && outcome != input.Duplicate:
			lost[id] = true
		case seq > 0 && (outcome != input.Duplicate || lost[id]):
			t.Outcomes[uint64(seq)] = outcome
			delete(lost, id)
		}
		return err
	}, `SELECT seq, id, outcome FROM events WHERE object = (SELECT number FROM objects WHERE id = ?1 AND source = ?2 AND kind = ?3)
		UNION ALL SELECT e.seq, e.id, outcome FROM mentions AS m CROSS JOIN events AS e ON e.seq = m.seq
		WHERE m.object = (SELECT number FROM objects WHERE id = ?1 AND source = ?2 AND kind = ?3)
		UNION ALL SELECT seq, id, outcome FROM events INDEXED BY events_without_object
		WHERE object = 0 AND object_id = ?1 AND source = ?2 AND kind = ?3
		ORDER BY 1`, key.ID, key.Source, string(key.Kind))
	t.Lost = len(lost)
	return t, err
}

// Exactly gives the state under exactly that key, shown or not.
func (v *Memory) Exactly(key domain.Key) (fold.State, error) {
	_, found, err := v.Recall(nil, []domain.Key{key})
	if len(found) == 0 {
		return fold.State{}, err
	}
	return found[0].State, err
}
