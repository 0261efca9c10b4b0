package console

import (
	"errors"
	"io"
	"net/url"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// payoutContents is the part of a payout's page that says what it carried.
type payoutContents struct {
	finance.Contents
	Currency     string
	Transactions []view.Transaction
	Pager        pager
	// Download is the address of its transactions, or of all that month's if the provider has not said which it carried.
	Download string
}

// payoutContents is nil for a payout whose currency is not known.
func (v *visit) payoutContents(payout domain.Object) (*payoutContents, error) {
	books, _, err := v.node.Finance.Payout(v.ctx, payout.Source, payout.ID)
	if err != nil || payout.Currency == nil {
		return nil, err
	}
	contents, contentsErr := books.Contents(v.ctx, payout)
	page, pageErr := v.view.PayoutTransactions(v.ctx, payout.Source, payout.ID, v.window("carried_after", false))
	p := &payoutContents{
		Contents: contents, Currency: *payout.Currency, Pager: v.Pager("carried_after", page.Next),
		Transactions: slices.DeleteFunc(page.Items, func(t view.Transaction) bool { return finance.IsOwn(t, payout.ID) }),
		Download:     link("/payout/download", "source", payout.Source, "id", payout.ID),
	}
	if contents.Balance != nil {
		p.Download = link("/ledger/download", "file", "transactions.csv", "source", payout.Source, "by", "provider", "zone", "UTC",
			"environment", string(books.Environment), "month", contents.Balance.At.Format("2006-01"))
	}
	return p, errors.Join(contentsErr, pageErr)
}

func downloadPayout(v *visit) error {
	books, payout, err := v.node.Finance.Payout(v.ctx, v.params.Get("source"), v.params.Get("id"))
	if err != nil {
		return err
	}
	v.attach("payout_"+url.QueryEscape(payout.ID)+".csv", finance.CSV.MediaType())
	return v.stream(func(w io.Writer) error { return books.WritePayoutTransactions(v.ctx, w, finance.CSV, payout) })
}
