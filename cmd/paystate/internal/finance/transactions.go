package finance

import (
	"context"
	"io"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type transactionRow struct {
	view.Transaction
	Balance       domain.Amount `json:"balance"`
	BankReference string        `json:"bank_reference,omitempty"`
}

func (transactionRow) columns() []string {
	return []string{
		"occurred_at", "source", "id", "cause", "category", "currency", "amount", "fee", "tax", "net", "balance",
		"original_amount", "original_currency", "charge_id", "payout_id", "bank_reference",
	}
}

func (r transactionRow) cells() []string {
	var original, currency string
	if r.Original != nil {
		original, currency = r.Original.Amount.String(), r.Original.Currency
	}
	return []string{
		r.OccurredAt.Format(time.RFC3339Nano), textCell(r.Source), textCell(r.ID), string(r.Cause), textCell(r.Category), r.Currency,
		r.Amount.String(), r.Fee.String(), r.Tax.String(), r.Net.String(), r.Balance.String(),
		original, currency, textCell(text(r.ChargeID)), textCell(text(r.PayoutID)), textCell(r.BankReference),
	}
}

// writeTransactions writes one provider's transactions, each with the balance after it and its payout's bank reference.
func (b Books) writeTransactions(ctx context.Context, w io.Writer, format Format) error {
	balances, err := b.theirBalances(ctx, b.From)
	if err != nil {
		return err
	}
	payouts, err := b.View.Payouts(ctx, b.Environment == Test)
	if err != nil {
		return err
	}
	references := map[string]string{}
	for _, p := range payouts {
		if p.Source == b.Source {
			references[p.ID] = p.BankReference
		}
	}
	return writeRows(w, format, func(put func(transactionRow) error) error {
		return b.eachTransaction(ctx, b.From, b.To, func(t view.Transaction) error {
			balances[t.Currency] = balances[t.Currency].Add(t.Net)
			payout := text(t.PayoutID)
			if t.Cause == domain.ByPayout {
				payout = about(t)
			}
			return put(transactionRow{t, balances[t.Currency], references[payout]})
		})
	})
}

// WritePayoutTransactions writes what a payout carried, oldest first. Their running balance ends at the payout's amount.
func (b Books) WritePayoutTransactions(ctx context.Context, w io.Writer, format Format, payout domain.Object) error {
	var balance domain.Amount
	return writeRows(w, format, func(put func(transactionRow) error) error {
		return b.eachCarried(ctx, payout, func(t view.Transaction) error {
			balance = balance.Add(t.Net)
			return put(transactionRow{t, balance, payout.BankReference})
		})
	})
}

// eachCarried passes on a payout's transactions. Of the payout's own, which some providers list among them, only a fee counts.
func (b Books) eachCarried(ctx context.Context, payout domain.Object, each func(view.Transaction) error) error {
	for w := (view.Window{Limit: view.MaxLimit}); ; {
		page, err := b.View.PayoutTransactions(ctx, payout.Source, payout.ID, w)
		for _, t := range page.Items {
			own := IsOwn(t, payout.ID)
			if own {
				t.Amount, t.Net, t.Cause = domain.Amount{}, t.Net.Sub(t.Amount), domain.ByFee
			}
			if err == nil && (!own || !t.Net.IsZero()) {
				err = each(t)
			}
		}
		if w.After = page.Next; err != nil || w.After == 0 {
			return err
		}
	}
}
