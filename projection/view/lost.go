package view

import (
	"context"
	"encoding/json"

	"github.com/paystate/paystate/domain"
)

// UnreadableFor lists the events that are unreadable for exactly that reason.
func (v *View) UnreadableFor(ctx context.Context, reason string) ([]uint64, error) {
	return all(ctx, v, scanValue[uint64], "SELECT seq FROM events WHERE outcome = 'unreadable' AND reason = ? AND seq > 0", reason)
}

// ObjectsOf gives the objects that the events spoke of, newest first.
func (v *View) ObjectsOf(ctx context.Context, events []uint64) ([]domain.Key, error) {
	list, _ := json.Marshal(events) // numbers always encode
	return all(ctx, v, scanKey, `SELECT source, kind, id FROM objects WHERE number IN (
		SELECT object FROM events WHERE seq IN (SELECT value FROM json_each(?1)) AND outcome != 'duplicate'
		UNION SELECT object FROM mentions WHERE seq IN (SELECT value FROM json_each(?1))) ORDER BY number DESC`, string(list))
}
