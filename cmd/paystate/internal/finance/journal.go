package finance

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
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
	Currency string `query:"currency" doc:"One currency instead of all. For xero and quickbooks, several give a zip with a file for each."`
}

// unsuitable refuses a report that cannot be made as it was asked for. Its text says what to change.
func unsuitable(format string, args ...any) error {
	return refusal.New(refusal.Invalid, format, args...)
}

// Journal is the books summed for an accounting program. However it is grouped, it holds each ledger entry once.
type Journal struct {
	scope   Scope
	program Program
	entries []journalEntry
	notice  string
}

// journalEntry balances, since each ledger entry in it does.
type journalEntry struct {
	journalKey
	// date is that of the last ledger entry in it, so it lies in the period.
	date  time.Time
	moved Accounts
	// bankReference is the payout's, in a journal per payout.
	bankReference string
	// netOfTax says that tax was taken out of its sales, and estimate that its source's figures are no accounts.
	netOfTax, estimate bool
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
		return Journal{}, unsuitable("%s", err)
	}
	entries, currencies := map[journalKey]journalEntry{}, map[string]bool{}
	elsewhere, err := b.eachJournalled(ctx, func(f domain.Fact, at time.Time) error {
		e := f.Entry
		about, payout, err := b.group(ctx, f, at, per)
		key := journalKey{e.Source, e.Currency, EnvironmentOf(e.Test), about}
		entry, known := entries[key]
		if !known {
			entry = journalEntry{journalKey: key, date: at, moved: Accounts{}, estimate: b.estimates(e.Source)}
			if err == nil && payout != "" {
				entry.bankReference, err = b.bankReference(ctx, e.Source, payout)
			}
		} else if at.After(entry.date) {
			entry.date = at
		}
		entry.moved.post(e.Debit, e.Credit, e.Amount)
		entry.netOfTax = entry.netOfTax || e.Type == domain.EntryTaxCollected
		entries[key], currencies[e.Currency] = entry, true
		return err
	})
	if err != nil {
		return Journal{}, err
	}
	// ALL is also the code of the Albanian lek.
	if currency := strings.ToUpper(strings.TrimSpace(c.Currency)); currencies[currency] {
		maps.DeleteFunc(entries, func(key journalKey, _ journalEntry) bool { return key.currency != currency })
	} else if currency != "" && currency != "ALL" && len(currencies) > 0 {
		return Journal{}, unsuitable("the period has no entry in %.40q: its currencies are %s", currency, slices.Sorted(maps.Keys(currencies)))
	}
	j := Journal{scope: b.Scope, program: program, entries: inOrder(entries)}
	if elsewhere > 0 {
		j.notice = fmt.Sprintf("%s booked in this period from before paystate began, and in the journals of earlier months.",
			count(elsewhere, "entry was", "entries were"))
	} else if len(entries) == 0 {
		j.notice, err = b.Notice(ctx)
	}
	return j, cmp.Or(err, j.checkImportable())
}

// eachJournalled passes on the period's entries with their dates. Unless a clock was chosen, an entry goes by its booking
// time, so that a month that has been posted never changes. Only history from before its source's first booking goes by
// provider time: it is booked all at once, and belongs in its own months. Elsewhere counts what that puts in another period.
func (b Books) eachJournalled(ctx context.Context, each func(domain.Fact, time.Time) error) (elsewhere int, err error) {
	if !b.anyClock {
		return 0, b.eachEntry(ctx, func(f domain.Fact) error { return each(f, b.timeOf(f.Entry)) })
	}
	began, err := b.View.FirstBookings(ctx)
	if err != nil || len(began) == 0 {
		return 0, err
	}
	isHistory := func(e *domain.Entry) bool { return e.OccurredAt.Before(began[e.Source]) }
	history := view.Range{Source: b.Source, From: b.From, To: slices.MaxFunc(slices.Collect(maps.Values(began)), time.Time.Compare), ProviderTime: true}
	if !b.To.IsZero() && b.To.Before(history.To) {
		history.To = b.To
	}
	err = b.View.EachEntryAsBooked(ctx, history, func(f domain.Fact) error {
		if !b.holds(f.Entry.Test) || !isHistory(f.Entry) {
			return nil
		}
		return each(f, f.Entry.OccurredAt.In(b.Zone))
	})
	if err != nil {
		return 0, err
	}
	err = b.eachEntry(ctx, func(f domain.Fact) error {
		if !isHistory(f.Entry) {
			return each(f, b.timeOf(f.Entry))
		}
		if f.Entry.OccurredAt.Before(b.From) {
			elsewhere++
		}
		return nil
	})
	return elsewhere, err
}

// Notice says where entries are that a reader might look for in this journal. It may be empty.
func (j Journal) Notice() string { return j.notice }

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
	if e.estimate {
		title += " (estimate)"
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

// byCurrency splits the journal, since neither Xero nor QuickBooks takes two currencies in one file.
func (j Journal) byCurrency() (files []Journal) {
	entries := map[string][]journalEntry{}
	for _, e := range j.entries {
		entries[e.currency] = append(entries[e.currency], e)
	}
	for _, currency := range slices.Sorted(maps.Keys(entries)) {
		j.entries = entries[currency]
		files = append(files, j)
	}
	return files
}

// Zip is the media type of a journal that is a file for each currency.
const Zip = "application/zip"

// File is a name for the journal, and its media type.
func (j Journal) File() (name, mediaType string) {
	switch files := j.byCurrency(); {
	case j.program == HLedger:
		return j.scope.FileName("hledger.journal"), "text/plain"
	case len(files) > 1:
		return j.scope.FileName(string(j.program) + ".zip"), Zip
	case len(files) == 1:
		return j.scope.FileName(string(j.program) + "-" + j.entries[0].currency + ".csv"), CSV.MediaType()
	}
	return j.scope.FileName(string(j.program) + ".csv"), CSV.MediaType()
}

// Write writes the journal in its program's format.
func (j Journal) Write(w io.Writer) error {
	switch files := j.byCurrency(); {
	case j.program == HLedger:
		return j.writeHLedger(w)
	case len(files) > 1:
		return writeZip(w, files)
	case j.program == Xero:
		return writeAll(w, CSV, importRows[xeroRow](j))
	}
	return writeAll(w, CSV, importRows[quickBooksRow](j))
}

func writeZip(w io.Writer, files []Journal) error {
	archive := zip.NewWriter(w)
	for _, j := range files {
		name, _ := j.File()
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: j.entries[len(j.entries)-1].date})
		if err != nil {
			return err
		}
		if err := j.Write(file); err != nil {
			return err
		}
	}
	return archive.Close()
}
