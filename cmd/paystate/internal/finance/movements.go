package finance

import (
	"cmp"
	"context"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// MovementKind is a way in which a provider's balance moves.
type MovementKind string

// The kinds of movement.
const (
	Payments   MovementKind = "payments"
	Refunds    MovementKind = "refunds"
	Disputes   MovementKind = "disputes"
	Fees       MovementKind = "fees"
	Tax        MovementKind = "tax"
	Conversion MovementKind = "conversion"
	Other      MovementKind = "other"
	Payouts    MovementKind = "payouts"
	Manual     MovementKind = "manual"
)

var movementKinds = []MovementKind{Payments, Refunds, Disputes, Fees, Tax, Conversion, Other, Payouts, Manual}

var kindOfAccount = map[domain.Account]MovementKind{
	domain.AccountSales: Payments, domain.AccountOwedToPayers: Payments, domain.AccountRefunds: Refunds,
	domain.AccountChargebacks: Disputes, domain.AccountFees: Fees, domain.AccountTax: Tax,
	domain.AccountConversion: Conversion, domain.AccountOther: Other, domain.AccountBank: Payouts,
}

var kindOfCause = map[domain.Cause]MovementKind{
	domain.ByPayment: Payments, domain.ByRefund: Refunds, domain.ByDispute: Disputes, domain.ByPayout: Payouts,
	domain.ByFee: Fees, domain.ByOther: Other,
}

// movement is one change of the provider's balance, as the books or the provider have it.
type movement struct {
	subject
	kind   MovementKind
	amount domain.Amount
	at     time.Time
}

// subject is the charge, payout or transaction that should book a movement. Both sides' movements for it should add up alike.
type subject struct{ id, currency string }

// ourMovement is an entry's effect on the account provider, which is nil if it has none.
func ourMovement(f domain.Fact) *movement {
	e := f.Entry
	m := movement{subject{e.ObjectID, e.Currency}, kindOfAccount[e.Credit], e.Amount, e.OccurredAt}
	switch {
	case e.Credit == domain.AccountProvider:
		m.kind, m.amount = kindOfAccount[e.Debit], e.Amount.Neg()
	case e.Debit != domain.AccountProvider:
		return nil
	}
	switch e.Type {
	case domain.EntryRepayment, domain.EntryRepayment.Reversal():
		// A dispute also repays what the payer was owed, and an entry does not say which did.
		if m.kind = Refunds; f.Data.AmountRefunded != nil && f.Data.AmountRefunded.IsZero() && len(f.Data.Disputes) > 0 {
			m.kind = Disputes
		}
	case domain.EntryManual:
		m.kind = Manual
		if f.Data.ChargeID != "" {
			m.id = f.Data.ChargeID
		}
	default:
	}
	return &m
}

// about is the charge or payout that books a transaction's gross. One that names none may share that object's id.
func about(t view.Transaction) string { return cmp.Or(text(t.ChargeID), t.ID) }

// theirMovements takes a transaction apart as the books do: the gross in the currency of its charge or payout, then the
// conversion and what the provider kept. In the transaction's own currency they add up to its net.
func theirMovements(t view.Transaction) (parts []movement) {
	add := func(id string, kind MovementKind, amount domain.Amount, currency string) {
		if !amount.IsZero() {
			parts = append(parts, movement{subject{id, currency}, kind, amount, t.OccurredAt})
		}
	}
	kind := kindOfCause[t.Cause]
	switch {
	case t.Cause == "" && t.Category == domain.OpeningBalance:
		add(t.ID, Manual, t.Net, t.Currency)
	case t.Cause == "": // a correction is the books' alone
	case kind == Fees || kind == Other:
		add(t.ID, kind, t.Amount, t.Currency)
	case t.Original != nil:
		add(about(t), kind, t.Original.Amount, t.Original.Currency)
		add(t.ID, Conversion, t.Original.Amount.Neg(), t.Original.Currency)
		add(t.ID, Conversion, t.Amount, t.Currency)
	default:
		add(about(t), kind, t.Amount, t.Currency)
	}
	add(t.ID, Fees, t.Fee.Neg(), t.Currency)
	add(t.ID, Tax, t.Tax.Neg(), t.Currency)
	return parts
}

// eachTransaction passes on those that the provider's balance is made of.
func (b Books) eachTransaction(ctx context.Context, from, to time.Time, each func(view.Transaction) error) error {
	return b.View.EachTransaction(ctx, b.Source, from, to, func(t view.Transaction) error {
		if !b.holds(t.Test) || t.Cause == "" && t.Category != domain.OpeningBalance {
			return nil
		}
		return each(t)
	})
}

// theirBalances is the provider's balance in each currency just before a time.
func (b Books) theirBalances(ctx context.Context, before time.Time) (map[string]domain.Amount, error) {
	balances := map[string]domain.Amount{}
	if before.IsZero() {
		return balances, nil
	}
	return balances, b.eachTransaction(ctx, time.Time{}, before, func(t view.Transaction) error {
		balances[t.Currency] = balances[t.Currency].Add(t.Net)
		return nil
	})
}
