package view

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
)

// Balance is an account's debits less its credits, in one currency.
type Balance struct {
	Source   string         `json:"source"`
	Account  domain.Account `json:"account"`
	Currency string         `json:"currency"`
	Balance  domain.Amount  `json:"balance"`
}

// Balances gives every account that has had an entry, for one source or for all. They sum to zero in each currency.
func (v *View) Balances(ctx context.Context, source string) ([]Balance, error) {
	b := books{}
	err := v.eachTotal(ctx, bookingTotals, allTime, allTime, b.post)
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
