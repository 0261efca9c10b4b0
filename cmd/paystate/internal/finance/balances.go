package finance

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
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
	// Estimate marks an app store's figures, which leave out its commission and tax.
	Estimate bool `json:"estimate,omitempty" doc:"The figures are not the provider's accounts, as an app store's are not."`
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
	during, err := b.totals(ctx, b.From, b.To)
	var before []view.Total
	if err == nil && !b.From.IsZero() {
		before, err = b.totals(ctx, time.Time{}, b.From)
	}
	if err != nil {
		return nil, err
	}
	found := map[BalanceKey]*Balance{}
	balanceOf := func(t view.Total, account domain.Account) *Balance {
		key := BalanceKey{t.Source, account, t.Currency, EnvironmentOf(t.Test)}
		if found[key] == nil {
			found[key] = &Balance{BalanceKey: key, Estimate: b.estimates(t.Source)}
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

// BalancesBySource is Balances for a list that adds nothing up. If no environment was named, each source has its own.
func (b Books) BalancesBySource(ctx context.Context) ([]Balance, error) {
	if !b.anyEnvironment {
		return b.Balances(ctx)
	}
	b.Environment = Both
	balances, err := b.Balances(ctx)
	live := map[string]bool{}
	for name, source := range b.config.Sources {
		live[name] = !source.Settings().Test
	}
	for _, balance := range balances {
		live[balance.Source] = live[balance.Source] || balance.Environment == Live
	}
	return slices.DeleteFunc(balances, func(balance Balance) bool { return balance.Environment == Test && live[balance.Source] }), err
}

func (b Books) totals(ctx context.Context, from, to time.Time) ([]view.Total, error) {
	totals, err := b.View.Totals(ctx, view.Range{Source: b.Source, From: from, To: to, ProviderTime: b.ProviderTime})
	return slices.DeleteFunc(totals, func(t view.Total) bool { return !b.holds(t.Test) }), err
}

func (Balance) columns() []string {
	return []string{"source", "account", "currency", "environment", "opening", "debits", "credits", "closing", "estimate"}
}

func (b Balance) cells() []string {
	return []string{
		textCell(b.Source), string(b.Account), textCell(b.Currency), string(b.Environment),
		b.Opening.String(), b.Debits.String(), b.Credits.String(), b.Closing.String(), strconv.FormatBool(b.Estimate),
	}
}

// writeBalances writes Balances.
func (b Books) writeBalances(ctx context.Context, w io.Writer, format Format) error {
	balances, err := b.Balances(ctx)
	if err != nil {
		return err
	}
	return writeAll(w, format, balances)
}

// SummaryLine is a balance signed by what it adds to the money at the provider: sales are positive, and fees negative.
// The other accounts then add up to the account provider.
type SummaryLine struct {
	BalanceKey
	Opening  domain.Amount `json:"opening"`
	Change   domain.Amount `json:"change"`
	Closing  domain.Amount `json:"closing"`
	Estimate bool          `json:"estimate,omitempty"`
}

// Usual gives the balance with the signs that the console shows.
func (b Balance) Usual() SummaryLine {
	opening, closing := b.Opening, b.Closing
	if b.Account != domain.AccountProvider {
		opening, closing = opening.Neg(), closing.Neg()
	}
	return SummaryLine{b.BalanceKey, opening, closing.Sub(opening), closing, b.Estimate}
}

func (SummaryLine) columns() []string {
	return []string{"source", "account", "currency", "environment", "opening", "change", "closing", "estimate"}
}

func (l SummaryLine) cells() []string {
	return []string{
		textCell(l.Source), string(l.Account), textCell(l.Currency), string(l.Environment),
		l.Opening.String(), l.Change.String(), l.Closing.String(), strconv.FormatBool(l.Estimate),
	}
}

// writeSummary writes Balances with the signs that the console shows.
func (b Books) writeSummary(ctx context.Context, w io.Writer, format Format) error {
	balances, err := b.Balances(ctx)
	if err != nil {
		return err
	}
	lines := make([]SummaryLine, len(balances))
	for i, balance := range balances {
		lines[i] = balance.Usual()
	}
	return writeAll(w, format, lines)
}
