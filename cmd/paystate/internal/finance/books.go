package finance

import (
	"context"
	"io"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Books is the part of a view's ledger that a scope picks.
type Books struct {
	Scope
	View *view.View
}

// Tables are the reports that are written as rows, by the names of their files.
var Tables = map[string]func(Books, context.Context, io.Writer, Format) error{
	"ledger": Books.WriteEntries, "daily": Books.WriteDaily, "balances": Books.WriteBalances, "transactions": Books.WriteTransactions,
}

func (b Books) eachEntry(ctx context.Context, each func(domain.Fact) error) error {
	return b.View.EachEntry(ctx, b.Range, func(f domain.Fact) error {
		if !b.holds(f.Source, f.Entry.Test) {
			return nil
		}
		return each(f)
	})
}

// timeOf is an entry's time by the chosen clock, in the chosen zone.
func (b Books) timeOf(e *domain.Entry) time.Time {
	if b.ProviderTime {
		return e.OccurredAt.In(b.Zone)
	}
	return e.BookedAt.In(b.Zone)
}

// Accounts holds each account's debits less its credits, in one currency.
type Accounts map[domain.Account]domain.Amount

func (a Accounts) post(debit, credit domain.Account, amount domain.Amount) {
	a[debit], a[credit] = a[debit].Add(amount), a[credit].Sub(amount)
}

// Add takes in another's figures.
func (a Accounts) Add(other Accounts) {
	for account, amount := range other {
		a[account] = a[account].Add(amount)
	}
}

// usual gives an account's figure so that it is positive in the account's usual direction.
func (a Accounts) usual(account domain.Account) domain.Amount {
	if account == domain.AccountSales || account == domain.AccountOwedToPayers {
		return a[account].Neg()
	}
	return a[account]
}
