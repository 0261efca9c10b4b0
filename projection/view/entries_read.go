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

// Range picks ledger entries from From up to but not including To. A zero time is no bound.
type Range struct {
	Source   string
	From, To time.Time
	// ProviderTime applies the bounds to the best known time at which the money moved, instead of the booking time.
	ProviderTime bool
}

func (r Range) holds(e *domain.Entry) bool {
	at := e.BookedAt
	if r.ProviderTime {
		at = e.OccurredAt
	}
	return !at.Before(r.From) && (r.To.IsZero() || at.Before(r.To))
}

// micros gives the bounds as the tables have times.
func (r Range) micros() (from, to int64) {
	from, to = math.MinInt64, math.MaxInt64
	if !r.From.IsZero() {
		from = ceilingMicros(r.From)
	}
	if !r.To.IsZero() {
		to = ceilingMicros(r.To)
	}
	return from, to
}

func ceilingMicros(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

// EachEntry calls each, in booking order, for the facts that carry the range's entries. By provider time an entry has the
// best known OccurredAt, and one whose money moved at several times comes once for each part.
// It holds one page in memory and no transaction between pages, and leaves out whatever is booked after it began.
func (v *View) EachEntry(ctx context.Context, r Range, each func(domain.Fact) error) error {
	return v.eachEntry(ctx, r, r.ProviderTime, each)
}

// EachEntryAsBooked is EachEntry with every time as it was booked, so that an entry never moves to another range.
func (v *View) EachEntryAsBooked(ctx context.Context, r Range, each func(domain.Fact) error) error {
	return v.eachEntry(ctx, r, false, each)
}

func (v *View) eachEntry(ctx context.Context, r Range, bestTimes bool, each func(domain.Fact) error) error {
	l, w, err := v.entryListing(ctx, r)
	hasEntry := func(f domain.Fact) bool { return f.Entry != nil && (r.Source == "" || f.Source == r.Source) }
	for err == nil {
		var p Page[NumberedFact]
		if p, err = v.factPage(ctx, l, w, hasEntry); err != nil || len(p.Items) == 0 {
			break
		}
		var parts map[int64][]entryRow
		parts, err = v.restatedBetween(ctx, p.Items[0].Seq, p.Items[len(p.Items)-1].Seq)
		for _, item := range p.Items {
			for _, entry := range withParts(item.Entry, parts[item.Seq], bestTimes) {
				if item.Entry = entry; err == nil && r.holds(entry) {
					err = each(item.Fact)
				}
			}
		}
		if w.After = p.Next; w.After == 0 {
			break
		}
	}
	return err
}

// withParts gives an entry as the reports count it. Its parts are empty if the fact is right as it stands.
func withParts(e *domain.Entry, parts []entryRow, bestTimes bool) []*domain.Entry {
	if len(parts) > 0 {
		e.Test = parts[0].test
	}
	if len(parts) == 0 || !bestTimes {
		return []*domain.Entry{e}
	}
	entries := make([]*domain.Entry, len(parts))
	for i, part := range parts {
		entries[i] = new(*e)
		entries[i].Amount, entries[i].OccurredAt = part.amount, part.movedAt.UTC()
	}
	return entries
}

func (v *View) restatedBetween(ctx context.Context, firstSeq, lastSeq int64) (map[int64][]entryRow, error) {
	parts := map[int64][]entryRow{}
	return parts, v.each(ctx, func(rows *sql.Rows) error {
		_, row, err := scanEntry(rows)
		parts[row.seq] = append(parts[row.seq], row)
		return err
	}, "SELECT "+entryColumns+" FROM entries e INDEXED BY entries_restated WHERE moved_at IS NOT NULL AND seq BETWEEN ? AND ? ORDER BY seq, part",
		firstSeq, lastSeq)
}

// entryListing finds the rows of facts that may hold an entry of the range.
func (v *View) entryListing(ctx context.Context, r Range) (l listing, w Window, err error) {
	l, w = listing{from: "SELECT seq FROM facts NOT INDEXED", key: "seq"}, Window{Limit: MaxLimit}
	last, booked := int64(v.Head().Journal.Seq), r
	var fromErr, toErr error
	if from, to := r.micros(); r.ProviderTime {
		booked.From, booked.To, err = v.bookingTimesOf(ctx, r)
		l.where(`(occurred_to >= ? AND occurred_from < ? OR
			seq IN (SELECT facts_row FROM entries INDEXED BY entries_by_better_time WHERE moved_at >= ? AND moved_at < ?))`, from, to, from, to)
	}
	w.After, fromErr = v.lastSeqBefore(ctx, booked.From, last)
	if !booked.To.IsZero() {
		last, toErr = v.lastSeqBefore(ctx, booked.To, last)
	}
	l.where("seq <= ?", last)
	l.whereTypes(r.Source, "", true)
	return l, w, errors.Join(err, fromErr, toErr)
}

// bookingTimesOf gives a range of booking time that holds every entry in a range of provider time.
func (v *View) bookingTimesOf(ctx context.Context, r Range) (first, end time.Time, err error) {
	from, to := r.micros()
	firstHour := from
	if !r.From.IsZero() {
		firstHour = int64(hourOf(journal.TimeOf(r.From)))
	}
	err = v.each(ctx, func(rows *sql.Rows) error { return rows.Scan(timeInto{&first}, timeInto{&end}) },
		`SELECT coalesce(min(first_booked), 1), coalesce(max(last_booked), 0) + 1 FROM (
			SELECT first_booked, last_booked FROM provider_hours WHERE hour >= ?1 AND hour < ?3 UNION ALL
			SELECT booked_at, booked_at FROM entries INDEXED BY entries_by_better_time WHERE moved_at >= ?2 AND moved_at < ?3)`, firstHour, from, to)
	return first, end, err
}

// lastSeqBefore bisects the facts up to seq high, as booking times never go back.
func (v *View) lastSeqBefore(ctx context.Context, t time.Time, high int64) (low int64, err error) {
	for !t.IsZero() && low < high {
		middle := (low + high + 1) / 2
		bookedAt, err := one(ctx, v, scanValue[int64], "SELECT booked_at FROM facts WHERE seq >= ? ORDER BY seq LIMIT 1", middle)
		switch {
		case err == nil && bookedAt < ceilingMicros(t):
			low = middle
		case err == nil || errors.Is(err, ErrNotFound):
			high = middle - 1
		default:
			return 0, err
		}
	}
	return low, nil
}

// EntriesOf gives one object's entries, by the best known times.
func (v *View) EntriesOf(ctx context.Context, source, id string) (facts []domain.Fact, err error) {
	for w := (Window{Limit: MaxLimit}); ; {
		p, err := v.NumberedFacts(ctx, FactFilter{Source: source, ObjectID: id}, w)
		for _, item := range p.Items {
			if item.Entry == nil || err != nil {
				continue
			}
			var parts map[int64][]entryRow
			parts, err = v.restatedBetween(ctx, item.Seq, item.Seq)
			for _, item.Entry = range withParts(item.Entry, parts[item.Seq], true) {
				facts = append(facts, item.Fact)
			}
		}
		if w.After = p.Next; err != nil || w.After == 0 {
			return facts, err
		}
	}
}

// FirstBookings gives, for each source, the start of the hour in which its first entry was booked.
func (v *View) FirstBookings(ctx context.Context) (map[string]time.Time, error) {
	first := map[string]time.Time{}
	return first, v.each(ctx, func(rows *sql.Rows) error {
		var source string
		var at time.Time
		err := rows.Scan(&source, timeInto{&at})
		first[source] = at
		return err
	}, "SELECT source, min(hour) FROM totals WHERE hour > 0 GROUP BY source")
}
