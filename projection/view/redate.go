package view

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/paystate/paystate/projection/internal/journal"
)

// bookedAfter finds a table's rows from its end, as booking times never go back.
func bookedAfter(table string) string {
	return "seq > coalesce((SELECT seq FROM " + table + " WHERE booked_at <= ?1 ORDER BY seq DESC LIMIT 1), 0)"
}

// redate moves all that was booked after a time back to it, so that booking times are in order again.
func (w *writing) redate(to journal.Time) error {
	if err := errors.Join(w.flushRows(), w.writeBooks(), w.writeObjects(), w.sums.write(w.writer)); err != nil {
		return err
	}
	for number := range w.objects {
		w.known = max(w.known, number)
	}
	clear(w.objects)
	w.sums = newSums()

	at, hour := int64(to), int64(hourOf(to))
	return errors.Join(
		w.redateFacts(to), w.redateEntries(to), w.redateTotals(to),
		w.exec("UPDATE events SET booked_at = ?1 WHERE booked_at > ?1 AND "+bookedAfter("events"), at),
		w.exec("UPDATE objects SET doubt_since = ?1 WHERE doubt > 0 AND doubt_since > ?1", at),
		w.exec("UPDATE provider_hours SET first_booked = min(first_booked, ?1), last_booked = ?1 WHERE last_booked > ?1", at),
		w.exec("UPDATE ignored SET last_at = ?1 WHERE last_at > ?1", at),
		w.exec("UPDATE asks SET asked_at = ?1 WHERE asked_at > ?1", at),
		w.exec(`INSERT INTO activity SELECT ?1, source, origin, outcome, events, last_at FROM activity WHERE hour > ?1
			ON CONFLICT DO UPDATE SET events = events + excluded.events, last_at = max(last_at, excluded.last_at)`, hour),
		w.exec("DELETE FROM activity WHERE hour > ?", hour),
		w.exec("UPDATE activity SET last_at = ?1 WHERE last_at > ?1", at),
	)
}

// redateFacts goes back from the end, a row at a time. A fact holds its booking time in several fields, always as the same text.
func (w *writing) redateFacts(to journal.Time) error {
	text := func(t journal.Time) []byte { return []byte(`"` + t.UTC().Format(time.RFC3339Nano) + `"`) }
	for seq := int64(1) << 62; ; {
		var was journal.Time
		var packed []byte
		err := w.each(context.Background(), func(rows *sql.Rows) error { return rows.Scan(&seq, &was, &packed) },
			"SELECT seq, booked_at, body FROM facts WHERE seq < ? ORDER BY seq DESC LIMIT 1", seq)
		if err != nil || was <= to {
			return err
		}
		body, err := unpackFacts(packed)
		if err != nil {
			return errors.Join(ErrDamaged, err)
		}
		err = w.exec(`UPDATE facts SET booked_at = ?1, body = ?2, occurred_from = iif(occurred_to = ?3, min(occurred_from, ?1), occurred_from),
			occurred_to = iif(occurred_from = ?3, ?1, occurred_to) WHERE seq = ?4`,
			int64(to), w.packFacts(bytes.ReplaceAll(body, text(was), text(to))), int64(was), seq)
		if err != nil {
			return err
		}
	}
}

func (w *writing) redateTotals(to journal.Time) error {
	hour, later := hourOf(to), map[moneyKey]moneySum{}
	err := w.each(context.Background(), func(rows *sql.Rows) error {
		var key moneyKey
		var sum moneySum
		err := rows.Scan(&key.hour, &key.source, &key.currency, &key.entryType, &key.debit, &key.credit, &key.test,
			amountInto{&sum.amount}, &sum.entries)
		later[key] = sum
		return err
	}, "SELECT * FROM totals WHERE hour > ?", int64(hour))
	for key, sum := range later {
		err = errors.Join(err, addTotal(w.writer, bookingTotals, hour, key, sum))
	}
	return errors.Join(err, w.exec("DELETE FROM totals WHERE hour > ?", int64(hour)))
}
