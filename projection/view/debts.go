package view

import (
	"context"
	"database/sql"
	"errors"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
)

// Debt is money that the payer of one charge is owed.
type Debt struct {
	Source   string        `json:"source"`
	ChargeID string        `json:"charge_id"`
	Reason   domain.Reason `json:"reason" enum:"overpaid,underpaid,paid_twice,refund_failed"`
	Currency string        `json:"currency"`
	Amount   domain.Amount `json:"amount"`
	Test     bool          `json:"test,omitempty"`
	// Decision is set if a person has dismissed the review about it, as after paying it back by bank transfer.
	Decision *domain.Resolution `json:"decision,omitempty" doc:"Set if a person has dismissed its review. It then counts in no total."`
}

// appendDebts adds an object's rows of the table debts: an order's surplus, or a charge's failed refunds and its part of
// the account owed_to_payers.
func appendDebts(values []any, number int64, state fold.State, o *domain.Object, entries []entryRow) []any {
	add := func(source, charge string, reason domain.Reason, currency string, amount domain.Amount) {
		if amount.Sign() > 0 {
			values = append(values, number, source, charge, string(reason), currency, amount.String(), o.Test)
		}
	}
	for _, s := range o.Surplus {
		add(s.Source, s.ID, domain.ReviewPaidTwice, s.Currency, s.Amount)
	}
	if o.Kind != domain.Charge || o.Currency == nil || !state.Shown() {
		return values
	}
	var owed, underpaid domain.Amount
	for _, e := range entries {
		if e.currency != *o.Currency || e.credit != domain.AccountOwedToPayers && e.debit != domain.AccountOwedToPayers {
			continue
		}
		change := e.amount
		if e.debit == domain.AccountOwedToPayers {
			change = change.Neg()
		}
		owed = owed.Add(change)
		if e.entryType == domain.EntryUnderpayment || e.entryType == domain.EntryUnderpayment.Reversal() {
			underpaid = underpaid.Add(change)
		}
	}
	reason := domain.ReviewOverpaid
	if underpaid.Sign() > 0 {
		reason = domain.ReviewUnderpaid
	}
	add(o.Source, o.ID, reason, *o.Currency, owed)
	add(o.Source, o.ID, domain.ReviewRefundFailed, *o.Currency, state.OwedBack())
	return values
}

const selectDebts = `SELECT source, charge_id, reason, currency, amount, test,
	(SELECT body FROM reviews r WHERE r.object = d.object AND r.reason = d.reason ORDER BY seq DESC LIMIT 1) FROM debts d `

func scanDebt(rows *sql.Rows) (d Debt, err error) {
	var body []byte
	if err := rows.Scan(&d.Source, &d.ChargeID, &d.Reason, &d.Currency, amountInto{&d.Amount}, &d.Test, &body); err != nil || body == nil {
		return d, err
	}
	var review domain.Review
	if err := json.Unmarshal(body, &review); err != nil {
		return d, errors.Join(ErrDamaged, err)
	}
	if end := review.Resolution; end != nil && end.Action == domain.Dismiss {
		d.Decision = end
	}
	return d, nil
}

// Debts lists all that payers are owed, oldest object first.
func (v *View) Debts(ctx context.Context) ([]Debt, error) {
	return all(ctx, v, scanDebt, selectDebts+"ORDER BY object, source, charge_id, reason")
}

// DebtsOf is Debts for one charge, or for one order, whose debts are its surplus.
func (v *View) DebtsOf(ctx context.Context, key domain.Key) ([]Debt, error) {
	return all(ctx, v, scanDebt, selectDebts+"WHERE object = (SELECT number FROM objects WHERE id = ? AND source = ? AND kind = ?) "+
		"ORDER BY source, charge_id, reason", key.ID, key.Source, string(key.Kind))
}
