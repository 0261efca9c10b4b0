package view

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

// Balance is an account's debits less its credits, in one currency.
type Balance struct {
	Source   string         `json:"source"`
	Account  domain.Account `json:"account"`
	Currency string         `json:"currency"`
	Balance  domain.Amount  `json:"balance"`
}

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

// Balances gives every account that has had an entry, for one source or for all. They sum to zero in each currency.
func (v *View) Balances(ctx context.Context, source string) ([]Balance, error) {
	b := books{}
	err := v.eachTotal(ctx, bookingTotals, allTime, allTime, b.post)
	return b.balances(source), err
}

// BalancesAt counts the entries booked up to and including that time.
func (v *View) BalancesAt(ctx context.Context, source string, at time.Time) ([]Balance, error) {
	totals, err := v.Totals(ctx, Range{Source: source, To: at.Truncate(time.Microsecond).Add(time.Microsecond)})
	b := books{}
	for _, t := range totals {
		b.post(t)
	}
	return b.balances(source), err
}

type accountKey struct {
	source, currency string
	account          domain.Account
}

type books map[accountKey]domain.Amount

func (b books) post(t Total) {
	d, c := accountKey{t.Source, t.Currency, t.Debit}, accountKey{t.Source, t.Currency, t.Credit}
	b[d], b[c] = b[d].Add(t.Amount), b[c].Sub(t.Amount)
}

func (b books) balances(source string) []Balance {
	balances := []Balance{}
	for _, key := range slices.SortedFunc(maps.Keys(b), func(x, y accountKey) int {
		return cmp.Or(cmp.Compare(x.source, y.source), cmp.Compare(x.currency, y.currency), cmp.Compare(x.account, y.account))
	}) {
		if source == "" || key.source == source {
			balances = append(balances, Balance{key.source, key.account, key.currency, b[key]})
		}
	}
	return balances
}

// Range picks ledger entries from From up to but not including To. A zero time is no bound.
type Range struct {
	Source   string
	From, To time.Time
	// ProviderTime applies the bounds to occurred_at instead of booked_at.
	ProviderTime bool
}

func (r Range) holds(f domain.Fact) bool {
	if f.Entry == nil || r.Source != "" && f.Source != r.Source {
		return false
	}
	at := f.Entry.BookedAt
	if r.ProviderTime {
		at = f.Entry.OccurredAt
	}
	return !at.Before(r.From) && (r.To.IsZero() || at.Before(r.To))
}

// EachEntry calls each, in booking order, for the facts that carry the range's entries. It holds one page in memory and
// no transaction between pages, and leaves out whatever is booked after it began.
func (v *View) EachEntry(ctx context.Context, r Range, each func(domain.Fact) error) error {
	w, last := Window{Limit: MaxLimit}, int64(v.Head().Journal.Seq)
	earliest, latest, from, to := "booked_at", "booked_at", r.From, r.To
	var hoursErr, fromErr, toErr error
	if r.ProviderTime {
		earliest, latest = "occurred_from", "occurred_to"
		from, to, hoursErr = v.bookedWithin(ctx, r)
	}
	w.After, fromErr = v.lastSeqBefore(ctx, from, last)
	if !to.IsZero() {
		last, toErr = v.lastSeqBefore(ctx, to, last)
	}
	if err := errors.Join(hoursErr, fromErr, toErr); err != nil {
		return err
	}
	l := listing{from: "SELECT seq FROM facts NOT INDEXED", key: "seq"}
	l.where("seq <= ?", last)
	l.whereTypes(r.Source, "", true)
	if !r.From.IsZero() {
		l.where(latest+" >= ?", ceilingMicros(r.From))
	}
	if !r.To.IsZero() {
		l.where(earliest+" < ?", ceilingMicros(r.To))
	}
	for {
		p, err := v.factPage(ctx, l, w, r.holds)
		for i := 0; err == nil && i < len(p.Items); i++ {
			err = each(p.Items[i].Fact)
		}
		w.After = p.Next
		if err != nil || w.After == 0 {
			return err
		}
	}
}

func ceilingMicros(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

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
