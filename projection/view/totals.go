package view

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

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

// hours gives the first and the last hour that a range touches.
func (r Range) hours() (first, last journal.Time) {
	first, last = math.MinInt64, math.MaxInt64
	if !r.From.IsZero() {
		first = journal.TimeOf(r.From.Truncate(time.Hour))
	}
	if !r.To.IsZero() {
		last = journal.Time(ceilingMicros(r.To)) - 1
	}
	return first, last
}

func (v *View) eachHour(ctx context.Context, r Range, each func(Total)) error {
	first, last := r.hours()
	if !r.ProviderTime {
		return v.eachTotal(ctx, bookingTotals, max(first, allTime+1), last, each)
	}
	return v.eachTotal(ctx, providerTotals, first, last, each)
}

// bookedWithin gives a range of booking time that holds every entry in a range of provider time.
func (v *View) bookedWithin(ctx context.Context, r Range) (from, to time.Time, err error) {
	first, last := r.hours()
	err = v.each(ctx, func(rows *sql.Rows) error { return rows.Scan(timeInto{&from}, timeInto{&to}) },
		"SELECT coalesce(min(first_booked), 1), coalesce(max(last_booked), 0) + 1 FROM provider_hours WHERE hour BETWEEN ? AND ?",
		int64(first), int64(last))
	return from, to, err
}
