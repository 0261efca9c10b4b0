package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
)

type accountKey struct {
	source, currency string
	account          domain.Account
}

// compareAccounts checks the journal's entries themselves, apart from what its states say was booked.
func (v *View) compareAccounts(ctx context.Context, want *View, found Found) error {
	excess := map[accountKey]domain.Amount{}
	post := func(t Total, amount domain.Amount) {
		debit, credit := accountKey{t.Source, t.Currency, t.Debit}, accountKey{t.Source, t.Currency, t.Credit}
		excess[debit], excess[credit] = excess[debit].Add(amount), excess[credit].Sub(amount)
	}
	err := errors.Join(
		v.eachTotal(ctx, bookingTotals, allTime, allTime, func(t Total) { post(t, t.Amount) }),
		want.eachTotal(ctx, bookingTotals, allTime, allTime, func(t Total) { post(t, t.Amount.Neg()) }),
	)
	for _, key := range slices.SortedFunc(maps.Keys(excess), func(x, y accountKey) int {
		return cmp.Or(cmp.Compare(x.source, y.source), cmp.Compare(x.currency, y.currency), cmp.Compare(x.account, y.account))
	}) {
		if err == nil && !excess[key].IsZero() {
			err = found(domain.Key{Source: key.source}, fmt.Sprintf("the balance of %s is off by %s %s", key.account, excess[key], key.currency))
		}
	}
	return err
}
