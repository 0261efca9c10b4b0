package api

import (
	"context"
	"mime"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type ledgerQuery struct {
	Paging
	Source   string           `query:"source"`
	ObjectID string           `query:"object_id" doc:"An id or alias."`
	Type     domain.EntryType `query:"type"`
}

type balancesQuery struct {
	Paging
	finance.Choice
	AsOf time.Time `query:"as_of" doc:"Count the entries up to and including this time, instead of to."`
}

type tableQuery struct {
	finance.Choice
	Format finance.Format `query:"format" enum:"csv,jsonl" default:"csv"`
}

type journalQuery struct {
	finance.Choice
	finance.JournalChoice
}

func (a *api) ledgerRoutes() {
	list(a, get("list-ledger", "/v1/ledger", "Ledger entries"),
		func(ctx context.Context, v *view.View, in *ledgerQuery, w view.Window) (view.Page[domain.Entry], error) {
			filter := view.FactFilter{Source: in.Source, ObjectID: in.ObjectID}
			if in.Type != "" {
				filter.Type = in.Type.Fact()
			}
			return v.Ledger(ctx, filter, w)
		})
	list(a, get("list-balances", "/v1/balances", "Each account's debits less its credits"), a.balances)

	a.table(get("export-ledger", "/v1/ledger/export", "Every entry of a period, with its order and bank references"), "ledger")
	a.table(get("export-daily-totals", "/v1/ledger/daily", "A period's totals by day, source and currency"), "daily")
	a.table(get("export-balances", "/v1/ledger/balances", "A period's opening and closing balances"), "balances")
	a.table(get("export-owed", "/v1/ledger/owed", "All that payers are owed now, by charge"), "owed")
	a.table(get("export-transactions", "/v1/ledger/transactions", "A provider's transactions, with its running balance"), "transactions")
	a.tieOutRoutes()
	a.bankRoutes()
	journal := get("export-journal", "/v1/ledger/journal", "A period's journal for hledger, Xero or QuickBooks")
	stream(a, journal, []string{"text/plain", finance.CSV.MediaType(), finance.Zip}, a.journal)
}

// balances does not wait for the view. Unless an environment is named it gives each source's own, so that no two rows
// are for the same source, account and currency.
func (a *api) balances(ctx context.Context, v *view.View, in *balancesQuery, w view.Window) (page view.Page[finance.Balance], err error) {
	if !in.AsOf.IsZero() {
		if in.Month+in.To != "" {
			return page, refusal.New(refusal.Invalid, "give either as_of, or a month or to")
		}
		in.To = finance.JustAfter(in.AsOf).Format(time.RFC3339Nano)
	}
	scope, err := in.Scope(a.node.Config())
	if err != nil {
		return page, refusal.New(refusal.Invalid, "%s", err)
	}
	balances, err := finance.Books{Scope: scope, View: v}.BalancesBySource(ctx)
	return pageOf(balances, w), err
}

// NoticeHeader says in a sentence where the entries are that a report lacks, as when they are there by the other clock.
const NoticeHeader = "Paystate-Notice"

// table serves rows as a download.
func (a *api) table(op huma.Operation, name string) {
	stream(a, op, tableTypes, func(ctx context.Context, in *tableQuery, out *streamWriter) error {
		books, err := a.node.Finance.BooksFor(ctx, name, in.Choice)
		if err != nil {
			return err
		}
		var notice string
		if name != "transactions" && name != "owed" {
			if notice, err = books.Notice(ctx); err != nil {
				return err
			}
		}
		attach(out, books.FileName(name+"."+string(in.Format)), in.Format.MediaType(), notice)
		return finance.Tables[name](books, ctx, out, in.Format)
	})
}

var tableTypes = []string{finance.CSV.MediaType(), finance.JSONLines.MediaType()}

func (a *api) journal(ctx context.Context, in *journalQuery, out *streamWriter) error {
	books, err := a.node.Finance.Books(ctx, in.Choice)
	if err != nil {
		return err
	}
	journal, err := books.Journal(ctx, in.JournalChoice)
	if err != nil {
		return err
	}
	name, mediaType := journal.File()
	attach(out, name, mediaType, journal.Notice())
	return journal.Write(out)
}

func attach(out *streamWriter, filename, mediaType, notice string) {
	if mediaType != finance.Zip {
		mediaType += "; charset=utf-8"
	}
	if notice != "" {
		out.Header().Set(NoticeHeader, notice)
	}
	out.Header().Set("Content-Type", mediaType)
	out.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}
