package view

import (
	_ "embed"
	"errors"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
)

//go:embed books.sql
var booksSchema string

var booksTables = []table{
	{"entries", "object, seq, part", "object"}, {"debts", "object, source, charge_id, reason, currency", "object"},
	{"payouts", "number", "number"}, {"bank_lines", "number", "number"}, {"bank_statements", "number", "number"},
}

var (
	insertDebts = newBulk("INSERT OR REPLACE INTO debts VALUES ", 7, "")
	deleteDebts = newBulk("DELETE FROM debts WHERE object IN (VALUES ", 1, ")")
)

// writeBooks brings the tables of books.sql up to date with the transaction's objects. It must come before the sums are written.
func (w *writing) writeBooks() error {
	defer clear(w.sums.entries)
	if w.onlyForFold {
		return nil
	}
	numbers := slices.Sorted(maps.Keys(w.objects))
	stored, err := w.storedEntries(numbers)
	if err != nil {
		return err
	}
	entries := make([]any, 0, insertEntries.columns*len(numbers))
	var debts, debtors []any
	for _, number := range numbers {
		state := w.objects[number].State
		o := state.Object()
		rows, err := w.restateEntries(number, state, &o, stored[number])
		if err = errors.Join(err, w.writeBank(number, state, &o)); err != nil {
			return err
		}
		for _, row := range rows {
			if !row.stored {
				entries = row.appendTo(entries, number)
			}
		}
		if number <= w.known && (o.Kind == domain.Charge || o.Kind == domain.Order) {
			debtors = append(debtors, number)
		}
		debts = appendDebts(debts, number, state, &o, rows)
	}
	return errors.Join(insertEntries.run(entries, w.exec), deleteDebts.run(debtors, w.exec), insertDebts.run(debts, w.exec))
}
