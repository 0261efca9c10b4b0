package view

import (
	"context"
	"database/sql"
	"time"

	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
)

// Doubtful is a charge that a lookup could say more about.
type Doubtful struct {
	ID    string
	Since time.Time
}

func scanDoubtful(rows *sql.Rows) (d Doubtful, err error) {
	err = rows.Scan(&d.ID, timeInto{&d.Since})
	return d, err
}

// Doubts lists a source's charges with that degree of doubt, by Since and then ID, from after the one given.
// Starting after a bare time skips all older charges without reading them.
func (v *View) Doubts(ctx context.Context, source string, doubt fold.Doubt, after Doubtful, limit int) ([]Doubtful, error) {
	return all(ctx, v, scanDoubtful, `SELECT id, doubt_since FROM objects INDEXED BY objects_in_doubt
		WHERE source = ? AND doubt = ? AND doubt > 0 AND (doubt_since, id) > (?, ?) ORDER BY doubt_since, id LIMIT ?`,
		source, int64(doubt), int64(journal.TimeOf(after.Since)), after.ID, limit)
}

// CountDoubts counts the charges whose doubt dates from the one time up to but not including the other.
// Its cost grows with the count, so a caller should count old ones once and keep the figure.
func (v *View) CountDoubts(ctx context.Context, source string, doubt fold.Doubt, from, to time.Time) (int, error) {
	return one(ctx, v, scanValue[int], `SELECT count(*) FROM objects INDEXED BY objects_in_doubt
		WHERE source = ? AND doubt = ? AND doubt > 0 AND doubt_since >= ? AND doubt_since < ?`,
		source, int64(doubt), int64(journal.TimeOf(from)), int64(journal.TimeOf(to)))
}

// Ask is a lookup that a person or an event asked for, and that no lookup begun since has answered.
type Ask struct {
	Ref     input.Ref
	AskedAt time.Time
}

func scanAsk(rows *sql.Rows) (a Ask, err error) {
	err = rows.Scan(&a.Ref.Type, &a.Ref.ID, timeInto{&a.AskedAt})
	return a, err
}

// OpenAsks lists a source's open asks, by AskedAt and then Ref, from after the one given.
// Starting after a bare time skips all older asks without reading them.
func (v *View) OpenAsks(ctx context.Context, source string, after Ask, limit int) ([]Ask, error) {
	return all(ctx, v, scanAsk, `SELECT type, id, asked_at FROM asks INDEXED BY asks_by_time
		WHERE source = ? AND (asked_at, type, id) > (?, ?, ?) ORDER BY asked_at, type, id LIMIT ?`,
		source, int64(journal.TimeOf(after.AskedAt)), after.Ref.Type, after.Ref.ID, limit)
}

// CountAsks is CountDoubts for open asks.
func (v *View) CountAsks(ctx context.Context, source string, from, to time.Time) (int, error) {
	return one(ctx, v, scanValue[int],
		"SELECT count(*) FROM asks INDEXED BY asks_by_time WHERE source = ? AND asked_at >= ? AND asked_at < ?",
		source, int64(journal.TimeOf(from)), int64(journal.TimeOf(to)))
}
