package finance

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Balance is how an account stood before and after a period, in one currency. Both figures are debits less credits.
type Balance struct {
	BalanceKey
	Opening domain.Amount `json:"opening" doc:"Before the period."`
	Debits  domain.Amount `json:"debits" doc:"In the period."`
	Credits domain.Amount `json:"credits" doc:"In the period."`
	Closing domain.Amount `json:"balance" doc:"At the period's end."`
}

// BalanceKey is what a Balance is about.
type BalanceKey struct {
	Source      string         `json:"source"`
	Account     domain.Account `json:"account"`
	Currency    string         `json:"currency"`
	Environment Environment    `json:"environment" enum:"live,test"`
}

// Balances gives every account that had an entry by the period's end. They sum to zero in each currency.
func (b Books) Balances(ctx context.Context) ([]Balance, error) {
	before, during, err := b.totals(ctx)
	if err != nil {
		return nil, err
	}
	found := map[BalanceKey]*Balance{}
	balanceOf := func(t view.Total, account domain.Account) *Balance {
		key := BalanceKey{t.Source, account, t.Currency, b.EnvironmentOf(t.Source, t.Test)}
		if found[key] == nil {
			found[key] = &Balance{BalanceKey: key}
		}
		return found[key]
	}
	for _, t := range before {
		debit, credit := balanceOf(t, t.Debit), balanceOf(t, t.Credit)
		debit.Opening, credit.Opening = debit.Opening.Add(t.Amount), credit.Opening.Sub(t.Amount)
	}
	for _, t := range during {
		debit, credit := balanceOf(t, t.Debit), balanceOf(t, t.Credit)
		debit.Debits, credit.Credits = debit.Debits.Add(t.Amount), credit.Credits.Add(t.Amount)
	}
	balances := make([]Balance, 0, len(found))
	for balance := range maps.Values(found) {
		balance.Closing = balance.Opening.Add(balance.Debits).Sub(balance.Credits)
		balances = append(balances, *balance)
	}
	slices.SortFunc(balances, func(x, y Balance) int {
		return cmp.Or(cmp.Compare(x.Source, y.Source), cmp.Compare(x.Environment, y.Environment),
			cmp.Compare(x.Currency, y.Currency), cmp.Compare(x.Account, y.Account))
	})
	return balances, nil
}

// totals sums the scope's entries before its period, and those in it.
func (b Books) totals(ctx context.Context) (before, during []view.Total, err error) {
	between := func(from, to time.Time) ([]view.Total, error) {
		totals, err := b.View.Totals(ctx, view.Range{Source: b.Source, From: from, To: to, ProviderTime: b.ProviderTime})
		return slices.DeleteFunc(totals, func(t view.Total) bool { return !b.holds(t.Source, t.Test) }), err
	}
	var beforeErr error
	if !b.From.IsZero() {
		before, beforeErr = between(time.Time{}, b.From)
	}
	during, err = between(b.From, b.To)
	return before, during, errors.Join(beforeErr, err)
}

func (Balance) columns() []string {
	return []string{"source", "account", "currency", "environment", "opening", "debits", "credits", "closing"}
}

func (b Balance) cells() []string {
	return []string{
		textCell(b.Source), string(b.Account), textCell(b.Currency), string(b.Environment),
		b.Opening.String(), b.Debits.String(), b.Credits.String(), b.Closing.String(),
	}
}

// WriteBalances writes Balances.
func (b Books) WriteBalances(ctx context.Context, w io.Writer, format Format) error {
	balances, err := b.Balances(ctx)
	if err != nil {
		return err
	}
	return writeAll(w, format, balances)
}
