package console

import (
	"context"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/domain"
)

// statement is one source's accounts in one currency.
type statement struct {
	Source, Currency string
	Test             bool
	// Owed is the provider's account at the period's end.
	Owed  domain.Amount
	Lines []statementLine
}

type statementLine struct {
	account
	Opening, Change, Closing domain.Amount
}

func showBalances(v *visit) error {
	return showReport(v, "balances", heading{Title: "Balances", Section: "/balances"}, "booking", statements)
}

func statements(ctx context.Context, books finance.Books) (all []statement, err error) {
	balances, err := books.Balances(ctx)
	for len(balances) > 0 {
		first := balances[0]
		end := slices.IndexFunc(balances, func(b finance.Balance) bool {
			return b.Source != first.Source || b.Currency != first.Currency || b.Environment != first.Environment
		})
		if end < 0 {
			end = len(balances)
		}
		all, balances = append(all, statementOf(balances[:end])), balances[end:]
	}
	return all, err
}

func statementOf(balances []finance.Balance) statement {
	s := statement{Source: balances[0].Source, Currency: balances[0].Currency, Test: balances[0].Environment == finance.Test}
	for _, a := range accounts {
		i := slices.IndexFunc(balances, func(b finance.Balance) bool { return b.Account == a.Account })
		if i < 0 {
			continue
		}
		opening, closing := a.Effect(balances[i].Opening), a.Effect(balances[i].Closing)
		s.Lines = append(s.Lines, statementLine{a, opening, closing.Sub(opening), closing})
		if a.Account == domain.AccountProvider {
			s.Owed = closing
		}
	}
	return s
}
