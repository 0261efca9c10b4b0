package view

import (
	"context"
	"database/sql"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
)

// Event is a stored event and what became of it.
type Event struct {
	Seq        *uint64       `json:"seq" doc:"Its place in the log, under which its body is served. Null if the log has lost it."`
	Source     string        `json:"source"`
	ID         string        `json:"id"`
	Origin     input.Origin  `json:"origin"`
	Type       string        `json:"type"`
	Kind       *domain.Kind  `json:"kind"`
	ObjectID   *string       `json:"object_id"`
	Outcome    input.Outcome `json:"outcome"`
	Reason     string        `json:"reason"`
	OccurredAt *time.Time    `json:"occurred_at" doc:"The provider's time, or the start of a lookup."`
	ReceivedAt time.Time     `json:"received_at"`
}

// EventFilter picks events. An empty field matches all.
type EventFilter struct {
	Source string
	// ID finds the first copy of an event, not its duplicates.
	ID   string
	Kind domain.Kind
	// ObjectID is an id or an alias.
	ObjectID string
	Outcome  input.Outcome
}

const selectEvents = `SELECT e.seq, e.source, e.id, origin, type, coalesce(o.kind, e.kind), coalesce(o.id, object_id), outcome, reason,
	changes, occurred_at, booked_at FROM events AS e `

const joinObject = " LEFT JOIN objects AS o ON o.number = e.object"

// Events lists events in log order.
func (v *View) Events(ctx context.Context, f EventFilter, w Window) (Page[Event], error) {
	l := listing{from: selectEvents + joinObject, key: "e.seq"}
	if f.ID == "" && f.ObjectID == "" && (f.Source != "" || f.Outcome != "") {
		l.from = selectEvents + "INDEXED BY events_by_outcome" + joinObject
		l.whereSource("e.source", f.Source)
		whereOneOf(&l, "outcome", f.Outcome, input.Outcomes())
	} else {
		if f.ObjectID != "" {
			l.where("e.seq IN (SELECT seq FROM events WHERE object IN "+objectsNamed+
				" UNION ALL SELECT seq FROM mentions WHERE object IN "+objectsNamed+
				" UNION ALL SELECT seq FROM events INDEXED BY events_without_object WHERE object = 0 AND object_id = ?)",
				f.ObjectID, f.ObjectID, f.ObjectID, f.ObjectID, f.ObjectID)
		}
		l.whereSet("e.id = ? AND outcome != 'duplicate'", f.ID)
		l.whereSet("+e.source = ?", f.Source)
		l.whereSet("+outcome = ?", string(f.Outcome))
	}
	if f.Kind != "" && f.ObjectID != "" {
		l.where(`(coalesce(o.kind, e.kind) = ? OR EXISTS (SELECT 1 FROM objects AS named CROSS JOIN mentions AS m
			ON m.object = named.number AND m.seq = e.seq WHERE named.id = ? AND named.kind = ?))`, string(f.Kind), f.ObjectID, string(f.Kind))
	} else {
		l.whereSet("coalesce(o.kind, e.kind) = ?", string(f.Kind))
	}
	return page(ctx, v, l, w, scanEvent)
}

// Event finds the event at a place in the log.
func (v *View) Event(ctx context.Context, seq uint64) (Event, error) {
	return one(ctx, v, func(rows *sql.Rows) (Event, error) { return scanEvent(rows, new(int64)) },
		selectEvents+joinObject+" WHERE e.seq = ?", int64(seq))
}

func scanEvent(rows *sql.Rows, key *int64) (e Event, err error) {
	var occurredAt time.Time
	var changes []byte
	err = rows.Scan(key, &e.Source, &e.ID, &e.Origin, &e.Type, &e.Kind, &e.ObjectID, &e.Outcome, &e.Reason,
		&changes, timeInto{&occurredAt}, timeInto{&e.ReceivedAt})
	if err == nil && len(changes) > 0 {
		changes, err = unpack(changes)
	}
	e.Reason = fold.InWords(e.Reason) + fold.InWords(string(changes))
	if *key > 0 {
		e.Seq = new(uint64(*key))
	}
	if !occurredAt.IsZero() {
		e.OccurredAt = &occurredAt
	}
	return e, err
}

// Activity counts a source's events of one origin and outcome.
type Activity struct {
	// Hour is the start of the hour of booking time, or zero for all time.
	Hour    time.Time
	Source  string
	Origin  input.Origin
	Outcome input.Outcome
	Events  int64
	LastAt  time.Time
}

// Activity gives the counts for all time.
func (v *View) Activity(ctx context.Context) ([]Activity, error) {
	return v.activity(ctx, allTime, allTime)
}

// HourlyActivity gives the counts for each hour from the one that holds since.
func (v *View) HourlyActivity(ctx context.Context, since time.Time) ([]Activity, error) {
	return v.activity(ctx, max(hourOf(journal.TimeOf(since)), 1), v.Head().BookedAt)
}

func (v *View) activity(ctx context.Context, from, to journal.Time) ([]Activity, error) {
	return all(ctx, v, func(rows *sql.Rows) (a Activity, err error) {
		err = rows.Scan(timeInto{&a.Hour}, &a.Source, &a.Origin, &a.Outcome, &a.Events, timeInto{&a.LastAt})
		return a, err
	}, "SELECT * FROM activity WHERE hour BETWEEN ? AND ? AND events > 0", int64(from), int64(to))
}

// ObjectsOf gives the objects that the events spoke of, newest first.
func (v *View) ObjectsOf(ctx context.Context, events []uint64) ([]domain.Key, error) {
	list, _ := json.Marshal(events) // numbers always encode
	return all(ctx, v, scanKey, `SELECT source, kind, id FROM objects WHERE number IN (
		SELECT object FROM events WHERE seq IN (SELECT value FROM json_each(?1)) AND outcome != 'duplicate'
		UNION SELECT object FROM mentions WHERE seq IN (SELECT value FROM json_each(?1))) ORDER BY number DESC`, string(list))
}
