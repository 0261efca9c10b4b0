package finance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
)

// Program is an accounting program that imports journals.
type Program string

// The programs.
const (
	HLedger    Program = "hledger"
	Xero       Program = "xero"
	QuickBooks Program = "quickbooks"
)

// JournalChoice says how a journal is made, as a person typed it.
type JournalChoice struct {
	Format   string `query:"format" doc:"hledger, the default, xero or quickbooks."`
	Per      string `query:"per" doc:"One journal entry for each day, the default, month or payout."`
	Currency string `query:"currency" doc:"One currency instead of all."`
}

// Unsuitable is a request that cannot be met as it stands. Its text says what to change.
type Unsuitable struct{ error }

// Unwrap gives the cause.
func (u Unsuitable) Unwrap() error { return u.error }

func unsuitable(format string, args ...any) error { return Unsuitable{fmt.Errorf(format, args...)} }

// Journal is the books summed for an accounting program. However it is grouped, it holds each ledger entry once.
type Journal struct {
	scope   Scope
	program Program
	entries []journalEntry
}

// journalEntry balances, since each ledger entry in it does.
type journalEntry struct {
	journalKey
	// date is that of the last ledger entry in it, so it lies in the period.
	date  time.Time
	moved Accounts
}

type journalKey struct {
	source, currency string
	environment      Environment
	// about is a day, a month or a payout.
	about string
}

// Journal sums the books, and checks that the program can import the result.
func (b Books) Journal(ctx context.Context, c JournalChoice) (Journal, error) {
	program, formatErr := oneOf("format", c.Format, HLedger, Xero, QuickBooks)
	per, perErr := oneOf("per", c.Per, "day", "month", "payout")
	if err := errors.Join(formatErr, perErr); err != nil {
		return Journal{}, Unsuitable{err}
	}
	currency, entries := strings.ToUpper(strings.TrimSpace(c.Currency)), map[journalKey]journalEntry{}
	currencies := map[string]bool{}
	err := b.eachEntry(ctx, func(f domain.Fact) error {
		e, at := f.Entry, b.timeOf(f.Entry)
		currencies[e.Currency] = true
		if currency != "" && e.Currency != currency {
			return nil
		}
		about, err := b.group(ctx, f, per)
		key := journalKey{e.Source, e.Currency, b.EnvironmentOf(e.Source, e.Test), about}
		entry, known := entries[key]
		if !known {
			entry = journalEntry{key, at, Accounts{}}
		} else if at.After(entry.date) {
			entry.date = at
		}
		entry.moved.post(e.Debit, e.Credit, e.Amount)
		entries[key] = entry
		return err
	})
	switch found := slices.Sorted(maps.Keys(currencies)); {
	case err != nil:
		return Journal{}, err
	case currency != "" && len(found) > 0 && !currencies[currency]:
		return Journal{}, unsuitable("the period has no entry in %.40q: its currencies are %s", currency, found)
	case currency == "" && len(found) > 1 && program != HLedger:
		return Journal{}, unsuitable("a file for %s holds one currency: choose one of %s", program, found)
	}
	j := Journal{b.Scope, program, inOrder(entries)}
	return j, j.checkImportable()
}

// inOrder leaves out the entries in which nothing moved on balance.
func inOrder(entries map[journalKey]journalEntry) []journalEntry {
	sorted := slices.SortedFunc(maps.Values(entries), func(a, b journalEntry) int {
		return cmp.Or(cmp.Compare(a.date.Format(time.DateOnly), b.date.Format(time.DateOnly)), cmp.Compare(a.title(), b.title()))
	})
	return slices.DeleteFunc(sorted, func(e journalEntry) bool { return len(e.accounts()) == 0 })
}

// title is unique to the entry, which is how Xero tells one from the next.
func (e journalEntry) title() string {
	title := strings.Join([]string{"paystate", e.source, e.currency, e.about}, " ")
	if e.environment == Test {
		title += " (test)"
	}
	return title
}

// accounts are those that moved.
func (e journalEntry) accounts() []domain.Account {
	return slices.DeleteFunc(domain.Accounts(), func(a domain.Account) bool { return e.moved[a].IsZero() })
}

// mapped gives the merchant's name or code for an account, if there is one.
func (j Journal) mapped(e journalEntry, account domain.Account) string {
	return j.scope.config.Accounting.Account(e.source, account, e.currency)
}

// File is a name for the journal, and its media type.
func (j Journal) File() (name, mediaType string) {
	if j.program == HLedger {
		return j.scope.FileName("hledger.journal"), "text/plain"
	}
	name = string(j.program)
	if len(j.entries) > 0 {
		name += "-" + j.entries[0].currency
	}
	return j.scope.FileName(name + ".csv"), CSV.MediaType()
}

// Write writes the journal in its program's format.
func (j Journal) Write(w io.Writer) error {
	switch j.program {
	case Xero:
		return writeAll(w, CSV, importRows[xeroRow](j))
	case QuickBooks:
		return writeAll(w, CSV, importRows[quickBooksRow](j))
	default:
		return j.writeHLedger(w)
	}
}
