package finance

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Debt is money that a payer is owed, with the charge that it comes from.
type Debt struct {
	view.Debt
	OrderRef    string      `json:"order_ref,omitempty"`
	Environment Environment `json:"environment" enum:"live,test"`
	InDispute   bool        `json:"in_dispute,omitempty" doc:"The charge has an open dispute, so a refund could pay the payer twice."`
}

// Owed lists all that payers are owed now, whatever the books' period. The account owed_to_payers holds only a part of it:
// an order's surplus and a failed refund are booked as sales until they are refunded.
func (b Books) Owed(ctx context.Context) ([]Debt, error) {
	debts, err := b.View.Debts(ctx)
	if err != nil {
		return nil, err
	}
	// A failed refund of a surplus or an overpayment is the same money, so only what exceeds those is listed.
	owed, others := []Debt{}, map[[2]string]domain.Amount{}
	// A person who dismisses that failed refund has paid the same money back another way.
	paidBack := map[[2]string]domain.Amount{}
	for _, d := range debts {
		switch charge, failed := [2]string{d.Source, d.ChargeID}, d.Reason == domain.ReviewRefundFailed; {
		case !failed && d.Decision == nil:
			others[charge] = others[charge].Add(d.Amount)
		case failed && d.Decision != nil:
			paidBack[charge] = d.Amount
		}
	}
	for _, d := range debts {
		if d.Reason == domain.ReviewRefundFailed {
			d.Amount = d.Amount.Sub(others[[2]string{d.Source, d.ChargeID}])
		} else if d.Decision == nil {
			d.Amount = d.Amount.Sub(paidBack[[2]string{d.Source, d.ChargeID}])
		}
		if d.Amount.Sign() <= 0 || !b.holds(d.Test) || b.Source != "" && b.Source != d.Source {
			continue
		}
		state, err := b.View.State(ctx, domain.Key{Source: d.Source, Kind: domain.Charge, ID: d.ChargeID})
		if err != nil && !errors.Is(err, view.ErrNotFound) {
			return nil, err
		}
		charge := state.Object()
		owed = append(owed, Debt{d, text(charge.OrderRef), EnvironmentOf(d.Test), charge.InDispute()})
	}
	return owed, nil
}

func (Debt) columns() []string {
	return []string{"source", "charge_id", "order_ref", "reason", "amount", "currency", "environment", "in_dispute", "dismissed_by", "note"}
}

func (d Debt) cells() []string {
	var decision domain.Resolution
	if d.Decision != nil {
		decision = *d.Decision
	}
	return []string{
		textCell(d.Source), textCell(d.ChargeID), textCell(d.OrderRef), string(d.Reason), d.Amount.String(), textCell(d.Currency),
		string(d.Environment), strconv.FormatBool(d.InDispute), textCell(decision.By), textCell(decision.Note),
	}
}

// writeOwed writes Owed.
func (b Books) writeOwed(ctx context.Context, w io.Writer, format Format) error {
	owed, err := b.Owed(ctx)
	if err != nil {
		return err
	}
	return writeAll(w, format, owed)
}
