package console

import (
	"context"
	"errors"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type balancesFigures struct {
	Statements []*statement
	// Debts are the first of all that payers are owed now, and MoreDebts counts the rest.
	Debts     []finance.Debt
	MoreDebts int
	// OwedTotals leaves out what a person has dismissed.
	OwedTotals []owedTotal
	// InTransit are the payouts that are on their way now.
	InTransit []view.Listed
}

// statement is one source's accounts in one currency.
type statement struct {
	finance.BalanceKey
	Estimate bool
	// AtProvider is the provider's account at the period's end.
	AtProvider domain.Amount
	Lines      []statementLine
}

type statementLine struct {
	finance.SummaryLine
	Name string
}

type owedTotal struct {
	domain.Money
	Test bool
}

func showBalances(v *visit) error {
	return showReport(v, "balances", heading{Title: "Balances", Section: "/balances"}, "booking", balances)
}

func balances(ctx context.Context, books finance.Books) (f balancesFigures, err error) {
	all, balancesErr := books.Balances(ctx)
	debts, debtsErr := books.Owed(ctx)
	requested := view.ObjectFilter{Kind: domain.Payout, Source: books.Source, Status: domain.Requested}
	payouts, payoutsErr := books.View.List(ctx, requested, view.Window{Limit: pageSize, NewestFirst: true})

	f.Statements, f.OwedTotals = statements(all), owedTotals(debts)
	f.Debts, f.MoreDebts = debts[:min(len(debts), view.MaxLimit)], max(0, len(debts)-view.MaxLimit)
	f.InTransit = slices.DeleteFunc(payouts.Items, func(p view.Listed) bool {
		return books.Environment != finance.Both && books.Environment != finance.EnvironmentOf(p.Test)
	})
	return f, errors.Join(balancesErr, debtsErr, payoutsErr)
}

// statements groups balances that are sorted by source, environment and currency.
func statements(balances []finance.Balance) (all []*statement) {
	byKey := map[finance.BalanceKey]*statement{}
	keyOf := func(b finance.Balance) finance.BalanceKey {
		b.Account = ""
		return b.BalanceKey
	}
	for _, b := range balances {
		if key := keyOf(b); byKey[key] == nil {
			byKey[key] = &statement{BalanceKey: key, Estimate: b.Estimate}
			all = append(all, byKey[key])
		}
	}
	for _, a := range accounts {
		for _, b := range balances {
			if s := byKey[keyOf(b)]; b.Account == a.Account {
				s.Lines = append(s.Lines, statementLine{b.Usual(), a.Name})
				if a.Account == domain.AccountProvider {
					s.AtProvider = b.Closing
				}
			}
		}
	}
	return all
}

func owedTotals(debts []finance.Debt) (totals []owedTotal) {
	for _, d := range debts {
		switch i := slices.IndexFunc(totals, func(t owedTotal) bool { return t.Currency == d.Currency && t.Test == d.Test }); {
		case d.Decision != nil:
		case i < 0:
			totals = append(totals, owedTotal{domain.Money{Amount: d.Amount, Currency: d.Currency}, d.Test})
		default:
			totals[i].Amount = totals[i].Amount.Add(d.Amount)
		}
	}
	return totals
}
