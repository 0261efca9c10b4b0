package view

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

// Totals sums a range's entries. It takes whole hours from the stored sums, and reads only the entries at the edges.
func (v *View) Totals(ctx context.Context, r Range) ([]Total, error) {
	var totals []Total
	places := map[moneyKey]int{}
	add := func(t Total) {
		key := moneyKey{source: t.Source, currency: t.Currency, entryType: t.Type}
		if i, known := places[key]; known {
			totals[i].Amount, totals[i].Entries = totals[i].Amount.Add(t.Amount), totals[i].Entries+t.Entries
		} else if r.Source == "" || r.Source == t.Source {
			t.Hour, places[key] = time.Time{}, len(totals)
			totals = append(totals, t)
		}
	}
	addEntries := func(from, to time.Time) error {
		return v.EachEntry(ctx, Range{r.Source, from, to, r.ProviderTime}, func(f domain.Fact) error {
			add(Total{Source: f.Source, Currency: f.Entry.Currency, Type: f.Entry.Type, Amount: f.Entry.Amount, Entries: 1})
			return nil
		})
	}
	first, end := journal.Time(1), hourOf(v.Head().BookedAt)+hour
	if !r.From.IsZero() {
		first = max(first, journal.TimeOf(r.From.Add(time.Hour-1).Truncate(time.Hour)))
	}
	if !r.To.IsZero() {
		end = journal.TimeOf(r.To.Truncate(time.Hour))
	}
	var err error
	switch {
	case r.From.IsZero() && r.To.IsZero():
		err = v.eachTotal(ctx, allTime, allTime, add)
	case r.ProviderTime || first >= end:
		err = addEntries(r.From, r.To)
	default:
		err = v.eachTotal(ctx, first, end-1, add)
		if !r.From.IsZero() {
			err = errors.Join(err, addEntries(r.From, first.UTC()))
		}
		err = errors.Join(err, addEntries(end.UTC(), r.To))
	}
	return totals, err
}
