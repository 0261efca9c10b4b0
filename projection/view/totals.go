package view

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

// Total sums a source's entries of one type and currency.
type Total struct {
	// Hour is the start of the hour of booking time, or zero for all time.
	Hour          time.Time
	Source        string
	Currency      string
	Type          domain.EntryType
	Debit, Credit domain.Account
	Test          bool
	Amount        domain.Amount
	Entries       int64
}

// HourlyTotals gives the sums for each hour from the one that holds since.
func (v *View) HourlyTotals(ctx context.Context, since time.Time) (totals []Total, err error) {
	err = v.eachTotal(ctx, bookingTotals, max(hourOf(journal.TimeOf(since)), 1), v.Head().BookedAt, func(t Total) {
		totals = append(totals, t)
	})
	return totals, err
}

func (v *View) eachTotal(ctx context.Context, table string, from, to journal.Time, each func(Total)) error {
	return v.each(ctx, func(rows *sql.Rows) error {
		var t Total
		err := rows.Scan(timeInto{&t.Hour}, &t.Source, &t.Currency, &t.Type, &t.Debit, &t.Credit, &t.Test, amountInto{&t.Amount}, &t.Entries)
		each(t)
		return err
	}, "SELECT * FROM "+table+" WHERE hour BETWEEN ? AND ?", int64(from), int64(to))
}

// Totals sums a range's entries. It takes whole hours from the stored sums, and reads only the entries at the edges.
func (v *View) Totals(ctx context.Context, r Range) ([]Total, error) {
	var totals []Total
	places := map[moneyKey]int{}
	add := func(t Total) {
		key := moneyKey{0, t.Source, t.Currency, t.Type, t.Debit, t.Credit, t.Test}
		if i, known := places[key]; known {
			totals[i].Amount, totals[i].Entries = totals[i].Amount.Add(t.Amount), totals[i].Entries+t.Entries
		} else if r.Source == "" || r.Source == t.Source {
			t.Hour, places[key] = time.Time{}, len(totals)
			totals = append(totals, t)
		}
	}
	addEntries := func(from, to time.Time) error {
		if from.Equal(to) {
			return nil
		}
		return v.EachEntry(ctx, Range{r.Source, from, to, r.ProviderTime}, func(f domain.Fact) error {
			e := f.Entry
			add(Total{time.Time{}, e.Source, e.Currency, e.Type, e.Debit, e.Credit, e.Test, e.Amount, 1})
			return nil
		})
	}
	// The whole hours are from first up to end. A bound that is not set stays the zero time.
	first, end := r.From.Add(time.Hour-1).Truncate(time.Hour), r.To.Truncate(time.Hour)
	var err error
	switch {
	case r.From.IsZero() && r.To.IsZero():
		err = v.eachTotal(ctx, bookingTotals, allTime, allTime, add)
	case !r.To.IsZero() && !first.Before(end):
		err = addEntries(r.From, r.To)
	default:
		err = errors.Join(v.eachHour(ctx, Range{r.Source, first, end, r.ProviderTime}, add), addEntries(r.From, first), addEntries(end, r.To))
	}
	return totals, err
}

// eachHour passes on the stored sums of a range whose bounds are whole hours.
func (v *View) eachHour(ctx context.Context, r Range, each func(Total)) error {
	from, to := r.micros()
	if !r.ProviderTime {
		return v.eachTotal(ctx, bookingTotals, max(journal.Time(from), allTime+1), journal.Time(to-1), each)
	}
	return v.eachTotal(ctx, providerTotals, journal.Time(from), journal.Time(to-1), each)
}
