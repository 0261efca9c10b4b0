package console

import (
	"context"
	"errors"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// showTieOut opens on a source that follows its provider's transactions, if there is one.
func showTieOut(v *visit) error {
	return showReport(v, "tie-out", heading{Title: "Tie-out", Section: "/tie-out"}, "provider", v.tieOut)
}

// tieOut is nil for a source whose provider has reported no transaction.
func (v *visit) tieOut(ctx context.Context, books finance.Books) (*finance.TieOut, error) {
	t, err := v.node.TieOut(ctx, books)
	if errors.Is(err, finance.ErrNoTransactions) {
		return nil, nil
	} else if err != nil {
		return nil, node.RefuseUnsuitable(err)
	}
	return &t, nil
}

// payoutContents is the part of a payout's page that says what it carried.
type payoutContents struct {
	finance.Contents
	Payout       domain.Object
	Currency     string
	Transactions []view.Transaction
	Pager        pager
	// Statement is the address of the provider's transactions in the month of a payout that has no list.
	Statement string
}

// PayoutContents is nil for any other kind of object.
func (v *visit) PayoutContents(o domain.Object) (*payoutContents, error) {
	if o.Kind != domain.Payout || o.Currency == nil {
		return nil, nil
	}
	contents, err := v.node.PayoutContents(v.ctx, v.view, o)
	page, pageErr := v.view.PayoutTransactions(v.ctx, o.Source, o.ID, v.window("carried_after", false))
	p := &payoutContents{Contents: contents, Payout: o, Currency: *o.Currency, Pager: v.Pager("carried_after", page.Next)}
	p.Transactions = slices.DeleteFunc(page.Items, func(t view.Transaction) bool { return finance.IsOwn(t, o.ID) })
	if contents.Balance != nil {
		p.Statement = link("/ledger/download", "file", "transactions.csv", "source", o.Source, "by", "provider", "zone", "UTC",
			"month", contents.Balance.At.Format("2006-01"))
	}
	return p, errors.Join(err, pageErr)
}
