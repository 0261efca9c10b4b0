package view

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/projection/internal/dating"
	"github.com/paystate/paystate/projection/internal/journal"
)

var (
	insertEntries = newBulk("INSERT OR FAIL INTO entries VALUES ", 14, "")
	selectEntries = newBulk("SELECT "+entryColumns+" FROM entries e WHERE object IN (VALUES ", 1, ") ORDER BY object, seq, part")
)

const entryColumns = "e.object, e.seq, e.part, e.facts_row, e.type, e.debit, e.credit, e.currency, e.amount, " +
	"e.booked_at, e.occurred_at, coalesce(e.moved_at, 0), e.test, e.unmarked"

// entryRow is a row of the table entries.
type entryRow struct {
	seq, part, factsRow int64
	// moneyKey has no hour, and no source: the object's stands in.
	moneyKey
	amount                        domain.Amount
	bookedAt, occurredAt, movedAt journal.Time
	unmarked                      bool
	// stored says that the table already has the row.
	stored bool
}

func (r entryRow) appendTo(values []any, object int64) []any {
	var movedAt *int64
	if r.movedAt != 0 {
		movedAt = new(int64(r.movedAt))
	}
	return append(values, object, r.seq, r.part, r.factsRow, string(r.entryType), string(r.debit), string(r.credit), r.currency,
		r.amount.String(), int64(r.bookedAt), int64(r.occurredAt), movedAt, r.test, r.unmarked)
}

func scanEntry(rows *sql.Rows, more ...any) (object int64, r entryRow, err error) {
	r.stored = true
	err = rows.Scan(append([]any{
		&object, &r.seq, &r.part, &r.factsRow, &r.entryType, &r.debit, &r.credit, &r.currency, amountInto{&r.amount},
		&r.bookedAt, &r.occurredAt, &r.movedAt, &r.test, &r.unmarked,
	}, more...)...)
	return object, r, err
}

// addLedgerEntry takes the entry of the fact at seq, which lies in the row factsRow of the table facts.
func (w *writing) addLedgerEntry(object, seq, factsRow int64, bookedAt journal.Time, e *domain.Entry) {
	row := entryRow{
		seq: seq, factsRow: factsRow, amount: e.Amount, bookedAt: bookedAt, occurredAt: journal.TimeOf(e.OccurredAt),
		moneyKey: moneyKey{currency: e.Currency, entryType: e.Type, debit: e.Debit, credit: e.Credit, test: e.Test},
		unmarked: w.sums.format == 1,
	}
	w.sums.entries[object] = append(w.sums.entries[object], row)
	w.sums.addRow(e.Source, row)
	w.sums.noteBooking(e.OccurredAt, bookedAt)
}

func (w *writing) storedEntries(objects []int64) (map[int64][]entryRow, error) {
	var known []any
	for _, number := range objects {
		if number <= w.known {
			known = append(known, number)
		}
	}
	stored := map[int64][]entryRow{}
	return stored, selectEntries.run(known, func(query string, args ...any) error {
		return w.each(context.Background(), func(rows *sql.Rows) error {
			object, row, err := scanEntry(rows)
			stored[object] = append(stored[object], row)
			return err
		}, query, args...)
	})
}

// restateEntries gives all of an object's rows as its state now has them, and moves the sums to match. The result depends
// only on the facts and that state, so it is the same however the journal was cut into transactions.
func (w *writing) restateEntries(object int64, state fold.State, o *domain.Object, stored []entryRow) ([]entryRow, error) {
	old := slices.Concat(stored, w.sums.entries[object])
	if len(old) == 0 {
		return nil, nil
	}
	rows := restated(asBooked(old), state.Movements(), o.Test)
	if slices.EqualFunc(old, rows, func(a, b entryRow) bool {
		return a.seq == b.seq && a.movedAt == b.movedAt && a.test == b.test && a.amount.Equal(b.amount)
	}) {
		return old, nil
	}
	for _, row := range old {
		w.sums.removeRow(o.Source, row)
	}
	for _, row := range rows {
		w.sums.addRow(o.Source, row)
	}
	if len(stored) == 0 {
		return rows, nil
	}
	return rows, w.exec("DELETE FROM entries WHERE object = ?", object)
}

// asBooked joins each entry's parts again.
func asBooked(rows []entryRow) (entries []entryRow) {
	for _, row := range rows {
		if row.part > 0 {
			last := &entries[len(entries)-1]
			last.amount = last.amount.Add(row.amount)
			continue
		}
		row.movedAt, row.stored, row.test = 0, false, row.test && !row.unmarked
		entries = append(entries, row)
	}
	return entries
}

// restated dates each entry by the movements. One of stored format 1 is test money if its object is.
func restated(entries []entryRow, movements []fold.Movement, objectIsTest bool) (rows []entryRow) {
	booked := make([]fold.Movement, len(entries))
	for i, e := range entries {
		booked[i] = fold.Movement{Type: e.entryType, Currency: e.currency, Amount: e.amount, At: e.occurredAt.UTC()}
	}
	for i, parts := range dating.Parts(booked, movements) {
		row, foundToBeTest := entries[i], entries[i].unmarked && objectIsTest
		row.test = row.test || foundToBeTest
		for n, part := range parts {
			row.part, row.amount = int64(n), part.Amount
			if at := journal.TimeOf(part.At); foundToBeTest || len(parts) > 1 || at != row.occurredAt {
				row.movedAt = at
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// redateEntries moves the entries that were booked after a time back to it. So it does their provider time, where that is
// the booking time for want of another. The sums by booking time are the caller's to move.
func (w *writing) redateEntries(to journal.Time) error {
	err := w.each(context.Background(), func(rows *sql.Rows) error {
		var source string
		_, row, err := scanEntry(rows, &source)
		w.sums.addAtBestTime(source, row, moneySum{row.amount.Neg(), -row.count()})
		if row.movedAt == row.occurredAt {
			row.movedAt = to
		}
		row.occurredAt = to
		w.sums.addAtBestTime(source, row, moneySum{row.amount, row.count()})
		w.sums.noteBooking(to.UTC(), to)
		return err
	}, "SELECT "+entryColumns+", o.source FROM entries e JOIN objects o ON o.number = e.object "+
		"WHERE e.booked_at > ? AND e.occurred_at = e.booked_at", int64(to))
	return errors.Join(err, w.exec(`UPDATE entries SET booked_at = ?1, occurred_at = iif(occurred_at = booked_at, ?1, occurred_at),
		moved_at = iif(moved_at = booked_at AND occurred_at = booked_at, ?1, moved_at) WHERE booked_at > ?1`, int64(to)))
}

// count is 1 for an entry's first part, so that an entry in several parts is counted once.
func (r entryRow) count() int64 {
	if r.part > 0 {
		return 0
	}
	return 1
}
