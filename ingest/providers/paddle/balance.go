package paddle

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// chargedTax is the tax in what the payer was charged. That is less than the whole tax when a credit paid for a part.
func (t totals) chargedTax() payload.Value { return payload.First(t.GrandTotalTax, t.Tax) }

// figures are totals whose currency is known.
type figures struct {
	totals
	r        *payload.Reader
	currency string
}

// inPayoutCurrency gives the totals as they reach the balance, if Paddle gives those.
func (f figures) inPayoutCurrency(payout totals) figures {
	if !payout.Fee.Given() {
		return f
	}
	return figures{payout, f.r, cmp.Or(f.r.Currency(payout.Currency, input.Settings{}), f.currency)}
}

// amount is signed, and 0 if it is absent.
func (f figures) amount(v payload.Value) domain.Amount {
	return *cmp.Or(f.r.SignedMinorUnits("totals", v, f.r.Exponent(f.currency)), &domain.Amount{})
}

// saleTransactions are what a paid transaction did to the balance. There are none until Paddle gives its fee.
func (t *transaction) saleTransactions(id string, s input.Snapshot) []input.Reading {
	own := figures{t.Details.Totals, payload.Optional(), s.Currency}
	f := own.inPayoutCurrency(t.Details.PayoutTotals.Value)
	if s.Amount == nil || !own.Fee.Given() || !f.GrandTotal.Given() {
		return nil
	}
	m := input.Movement{
		Cause: domain.ByPayment, Category: "sale", ChargeID: id, At: s.PaidAt,
		Amount: f.amount(f.GrandTotal), Fee: f.amount(f.Fee), Tax: f.amount(f.chargedTax()),
	}
	return f.transactions(id, m, domain.Money{Amount: *s.Amount, Currency: s.Currency}, own.amount(own.chargedTax()))
}

// transactions take the total from the balance, and give back the tax and the part of the fee that Paddle does not
// retain. A reversal does the opposite.
func (a *adjustment) transactions(c change, transactionID string) []input.Reading {
	own := figures{a.Totals, payload.Optional(), c.total.Currency}
	f := own.inPayoutCurrency(a.PayoutTotals.Value)
	if !f.Total.Given() {
		return nil
	}
	m := input.Movement{
		Cause: c.cause, Category: c.action, ChargeID: transactionID, At: c.at,
		Amount: f.amount(f.Total), Fee: f.amount(f.Fee).Sub(f.amount(f.RetainedFee)), Tax: f.amount(f.Tax),
	}
	if c.cause == domain.ByRefund {
		m.RefundID = c.id
	}
	gross, tax := c.total, own.amount(own.Tax)
	if !c.reverses {
		m.Amount, m.Tax, gross.Amount, tax = m.Amount.Neg(), m.Tax.Neg(), gross.Amount.Neg(), tax.Neg()
		m.Fee = f.amount(f.ChargebackFee.Member("amount")).Sub(m.Fee)
	}
	return f.transactions(c.id, m, gross, tax)
}

// transactions gives a movement in the payout currency, with its gross and its tax in the payer's. If the currencies
// differ, the tax is withheld in the payer's, where it was collected, and only the rest is converted.
func (f figures) transactions(id string, m input.Movement, gross domain.Money, tax domain.Amount) []input.Reading {
	switch {
	case f.r.Err() != nil:
		return payload.UnreadFee(id, gross.Currency, m, f.r.Err())
	case f.currency == gross.Currency:
		return []input.Reading{payload.Transaction(id, f.currency, m)}
	}
	withheld := m
	withheld.Amount, withheld.Tax, withheld.Fee = tax, tax, domain.Amount{}
	m.Amount, m.Tax = m.Amount.Sub(m.Tax), domain.Amount{}
	m.Original = &domain.Money{Amount: gross.Amount.Sub(tax), Currency: gross.Currency}
	converted := []input.Reading{payload.Transaction(id, f.currency, m)}
	if tax.IsZero() {
		return converted
	}
	return append(converted, payload.Transaction(id+":tax", gross.Currency, withheld))
}
