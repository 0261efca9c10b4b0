package view

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store/record"
)

const (
	hour    = journal.Time(time.Hour / time.Microsecond)
	allTime = journal.Time(0)

	// The tables of sums by booking time and by provider time.
	bookingTotals  = "totals"
	providerTotals = "provider_totals"
)

// sums are what one transaction adds to the tables that keep balances and status cheap.
type sums struct {
	money, providerMoney map[moneyKey]moneySum
	// booked is the first and last booking time of each hour of provider time.
	booked   map[journal.Time][2]journal.Time
	activity map[activityKey]activitySum
	// entries are the new rows of the table entries, by object.
	entries map[int64][]entryRow
	// format is the stored format of the commit that is being added.
	format int
}

type moneyKey struct {
	hour             journal.Time
	source, currency string
	entryType        domain.EntryType
	debit, credit    domain.Account
	test             bool
}

type moneySum struct {
	amount  domain.Amount
	entries int64
}

type activityKey struct {
	hour    journal.Time
	source  string
	origin  input.Origin
	outcome input.Outcome
}

type activitySum struct {
	events int64
	lastAt journal.Time
}

func newSums() sums {
	return sums{
		money: map[moneyKey]moneySum{}, providerMoney: map[moneyKey]moneySum{}, booked: map[journal.Time][2]journal.Time{},
		activity: map[activityKey]activitySum{}, entries: map[int64][]entryRow{},
	}
}

func hourOf(t journal.Time) journal.Time { return t - t%hour }

func (s sums) addRow(source string, r entryRow) { s.add(source, r, moneySum{r.amount, r.count()}) }
func (s sums) removeRow(source string, r entryRow) {
	s.add(source, r, moneySum{r.amount.Neg(), -r.count()})
}

func (s sums) add(source string, r entryRow, more moneySum) {
	key := r.moneyKey
	key.hour, key.source = hourOf(r.bookedAt), source
	s.money[key] = s.money[key].plus(more)
	s.addAtBestTime(source, r, more)
}

func (s sums) addAtBestTime(source string, r entryRow, more moneySum) {
	key := r.moneyKey
	key.hour, key.source = hourOf(cmp.Or(r.movedAt, r.occurredAt)), source
	s.providerMoney[key] = s.providerMoney[key].plus(more)
}

func (m moneySum) plus(more moneySum) moneySum {
	return moneySum{m.amount.Add(more.amount), m.entries + more.entries}
}

func (s sums) noteBooking(occurredAt time.Time, bookedAt journal.Time) {
	hour := journal.TimeOf(occurredAt.Truncate(time.Hour))
	s.booked[hour] = [2]journal.Time{cmp.Or(s.booked[hour][0], bookedAt), bookedAt}
}

func (s sums) addEvent(e *journal.Event) {
	s.count(activityOf(e), 1, e.BookedAt)
}

// plannedLookup is the origin under which Activity counts the lookups that are no fixes.
const plannedLookup input.Origin = "planned_lookup"

func activityOf(e *journal.Event) activityKey {
	key := activityKey{hourOf(e.BookedAt), e.Source, e.Origin, e.Outcome}
	if e.Origin == input.FromLookup && record.Planned(e.ID) {
		key.origin = plannedLookup
	}
	return key
}

func (s sums) count(key activityKey, events int64, at journal.Time) {
	sum := s.activity[key]
	s.activity[key] = activitySum{sum.events + events, max(sum.lastAt, at)}
}

// moveToApplied recounts an event whose outcome a reread is about to change.
func (s sums) moveToApplied(db *writer, seq uint64) error {
	return db.each(context.Background(), func(rows *sql.Rows) error {
		var e journal.Event
		if err := rows.Scan(&e.Source, &e.ID, &e.Origin, &e.Outcome, &e.BookedAt); err != nil {
			return err
		}
		s.count(activityOf(&e), -1, 0)
		e.Outcome = input.Applied
		s.addEvent(&e)
		return nil
	}, "SELECT source, id, origin, outcome, booked_at FROM events WHERE seq = ? AND outcome != 'duplicate'", int64(seq))
}

func (s sums) write(db *writer) error {
	var problems []error
	for key, sum := range s.money {
		problems = append(problems, addTotal(db, bookingTotals, key.hour, key, sum), addTotal(db, bookingTotals, allTime, key, sum))
	}
	for key, sum := range s.providerMoney {
		problems = append(problems, addTotal(db, providerTotals, key.hour, key, sum))
	}
	for hour, booked := range s.booked {
		const note = "INSERT INTO provider_hours VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last_booked = excluded.last_booked"
		problems = append(problems, db.exec(note, int64(hour), int64(booked[0]), int64(booked[1])))
	}
	for key, sum := range s.activity {
		for _, hour := range []journal.Time{key.hour, allTime} {
			problems = append(problems, db.exec(`INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
				SET events = events + excluded.events, last_at = max(last_at, excluded.last_at)`,
				int64(hour), key.source, string(key.origin), string(key.outcome), sum.events, int64(sum.lastAt)))
		}
	}
	return errors.Join(problems...)
}

func addTotal(db *writer, table string, hour journal.Time, key moneyKey, sum moneySum) error {
	where := []any{int64(hour), key.source, key.currency, string(key.entryType), string(key.debit), string(key.credit), key.test}
	const sameKey = " WHERE hour = ? AND source = ? AND currency = ? AND type = ? AND debit = ? AND credit = ? AND test = ?"
	err := db.each(context.Background(), func(rows *sql.Rows) error {
		var held moneySum
		err := rows.Scan(amountInto{&held.amount}, &held.entries)
		sum = sum.plus(held)
		return err
	}, "SELECT amount, entries FROM "+table+sameKey, where...)
	if err != nil {
		return err
	}
	// A sum that has been emptied goes, so that the rows do not depend on how the journal was cut into transactions.
	if sum.entries == 0 && sum.amount.IsZero() {
		return db.exec("DELETE FROM "+table+sameKey, where...)
	}
	return db.exec("INSERT OR REPLACE INTO "+table+" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		append(where, sum.amount.String(), sum.entries)...)
}

// amountInto scans decimal text.
type amountInto struct{ amount *domain.Amount }

func (a amountInto) Scan(value any) error {
	text, _ := value.(string)
	if err := a.amount.UnmarshalText([]byte(text)); err != nil {
		return errors.Join(ErrDamaged, err)
	}
	return nil
}
