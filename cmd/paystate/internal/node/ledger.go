package node

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// Ledger gives the books that a choice picks, once they hold all that is stored.
func (n *Node) Ledger(ctx context.Context, c finance.Choice) (finance.Books, error) {
	scope, err := c.Scope(n.Config())
	if err != nil {
		return finance.Books{}, Refuse(Invalid, "%s", err)
	}
	v, err := n.Books(ctx, scope.Range)
	return finance.Books{Scope: scope, View: v}, err
}

// RefuseUnsuitable makes a refusal of a report that cannot be made as it was asked for, and passes any other error on.
func RefuseUnsuitable(err error) error {
	if _, is := errors.AsType[finance.Unsuitable](err); is {
		return Refuse(Invalid, "%s", err)
	}
	return err
}

// ProviderLedger is Ledger for the reports about one provider's own transactions.
func (n *Node) ProviderLedger(ctx context.Context, c finance.Choice) (finance.Books, error) {
	c.By = cmp.Or(c.By, "provider")
	books, err := n.Ledger(ctx, c)
	if err == nil {
		books, err = books.ForProvider()
	}
	return books, RefuseUnsuitable(err)
}

// LedgerFor gives the books for a report: one of export.Tables, or a page of the console.
func (n *Node) LedgerFor(ctx context.Context, report string, c finance.Choice) (finance.Books, error) {
	if report == "transactions" || report == "tie-out" {
		return n.ProviderLedger(ctx, c)
	}
	return n.Ledger(ctx, c)
}

// PayoutContents says what a payout was made of. It does not wait for the view.
func (n *Node) PayoutContents(ctx context.Context, v *view.View, payout domain.Object) (finance.Contents, error) {
	scope, err := finance.Choice{Source: payout.Source}.Scope(n.Config())
	if err != nil {
		return finance.Contents{}, err
	}
	return finance.Books{Scope: scope, View: v}.Contents(ctx, payout)
}

// EntryReceipt says that a manual entry is on disk.
type EntryReceipt struct {
	Receipt
	ID string `json:"id" doc:"The object_id of the ledger entry."`
}

// Enter books an opening balance or a correction. The key names it, so that a repeat books nothing more.
func (n *Node) Enter(ctx context.Context, by, source, key string, e input.ManualEntry) (EntryReceipt, error) {
	s, err := n.source(source)
	if err != nil {
		return EntryReceipt{}, err
	}
	e.Currency, e.Note = strings.ToUpper(strings.TrimSpace(e.Currency)), strings.TrimSpace(e.Note)
	v, err := n.Books(ctx, view.Range{})
	if err != nil {
		return EntryReceipt{}, err
	}
	if e.ObjectID != "" {
		about, err := finance.Find(ctx, v, source, e.ObjectID)
		listed, listedErr := v.TransactionsNamed(ctx, source, e.ObjectID)
		switch {
		case err == nil:
			e.ObjectID = about.ID
		case !errors.Is(err, view.ErrNotFound) || listedErr != nil:
			return EntryReceipt{}, errors.Join(err, listedErr)
		case len(listed) == 0:
			return EntryReceipt{}, Refuse(NotFound, "neither the books nor the provider's transactions name %.80q", e.ObjectID)
		}
	}
	id := "manual:" + key
	receipt, err := n.command(ctx, source, s.Settings(), input.Command{Kind: domain.Transaction, ObjectID: id, By: by, Enter: &e})
	if err != nil {
		return EntryReceipt{}, err
	}
	// The fold keeps the first entry under an id, so this also catches two requests at once.
	booked, err := v.Facts(ctx, view.FactFilter{Source: source, ObjectID: id, Type: domain.EntryManual.Fact()}, view.Window{Limit: 1})
	if err == nil && len(booked.Items) > 0 && !sameEntry(booked.Items[0], e) {
		return EntryReceipt{}, Refuse(Conflict, "the key %.80q has booked a different entry, so this one was not booked", key)
	}
	return EntryReceipt{receipt, id}, err
}

func sameEntry(f domain.Fact, e input.ManualEntry) bool {
	booked := f.Entry
	return booked.Debit == e.Debit && booked.Credit == e.Credit && booked.Amount.Equal(e.Amount) && booked.Currency == e.Currency &&
		f.Data.Note == e.Note && f.Data.ChargeID == e.ObjectID && (booked.Category == domain.OpeningBalance) == e.Opening &&
		(e.OccurredAt.IsZero() || booked.OccurredAt.UnixMicro() == e.OccurredAt.UnixMicro())
}
