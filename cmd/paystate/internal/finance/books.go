package finance

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Books is the part of a view's ledger that a scope picks.
type Books struct {
	Scope
	View *view.View
}

// Open gives the scope's books. If it names no environment they are the live ones, unless there is only test money.
func (s Scope) Open(ctx context.Context, v *view.View) (Books, error) {
	if !s.anyEnvironment {
		return Books{s, v}, nil
	}
	totals, err := v.Totals(ctx, view.Range{Source: s.Source})
	var live, test bool
	for _, t := range totals {
		live, test = live || !t.Test, test || t.Test
	}
	// An app store's live source can hold test purchases before its first sale, and those are not its books.
	for name, source := range s.config.Sources {
		if s.Source == "" || s.Source == name {
			live, test = live || !source.Settings().Test, test || source.Settings().Test
		}
	}
	s.Environment = EnvironmentOf(test && !live)
	return Books{s, v}, err
}

// Tables are the reports that are written as rows, by the names of their files.
var Tables = map[string]func(Books, context.Context, io.Writer, Format) error{
	"ledger": Books.writeEntries, "daily": Books.writeDaily, "balances": Books.writeBalances, "summary": Books.writeSummary,
	"transactions": Books.writeTransactions, "owed": Books.writeOwed, "changes": Books.writeChanges,
}

func (b Books) eachEntry(ctx context.Context, each func(domain.Fact) error) error {
	return b.View.EachEntry(ctx, b.Range, func(f domain.Fact) error {
		if !b.holds(f.Entry.Test) {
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

// Notice is empty unless the period has no entries by its clock and has some by the other, as after an import of history.
func (b Books) Notice(ctx context.Context) (string, error) {
	if own, err := b.countEntries(ctx); err != nil || own > 0 {
		return "", err
	}
	other := b
	other.ProviderTime = !b.ProviderTime
	entries, err := other.countEntries(ctx)
	if err != nil || entries == 0 {
		return "", err
	}
	by, _, _ := strings.Cut(other.Clock(), " ")
	return fmt.Sprintf("This period has no entries by %s, and %s by %s: choose by %s.", b.Clock(), count(entries, "entry", "entries"), other.Clock(), by), nil
}

func (b Books) countEntries(ctx context.Context) (entries int, err error) {
	totals, err := b.totals(ctx, b.From, b.To)
	for _, t := range totals {
		entries += max(int(t.Entries), 1) // the later parts of an entry are not counted in a sum
	}
	return entries, err
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// money puts an amount into a sentence, with at least its currency's decimals.
func money(a domain.Amount, code string) string {
	decimals, _ := currency.GetDigits(code)
	whole, fraction, _ := strings.Cut(a.String(), ".")
	if fraction += strings.Repeat("0", max(int(decimals)-len(fraction), 0)); fraction != "" {
		whole += "." + fraction
	}
	return whole + " " + code
}

// knownBy is the time up to which a report uses what was learnt about an entry's object. By booking time that is the
// period's end, so that its bytes never change.
func (b Books) knownBy() time.Time {
	if !b.ProviderTime && !b.To.IsZero() {
		return b.To.Add(-time.Nanosecond)
	}
	return b.View.Head().BookedAt.UTC()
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
