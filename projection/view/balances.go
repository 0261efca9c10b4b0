package view

import (
	"cmp"
	"context"
	"database/sql"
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
