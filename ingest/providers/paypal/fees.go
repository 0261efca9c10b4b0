package paypal

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// breakdown is what a capture brought to the balance, or what a refund took from it.
type breakdown struct {
	Fee          money `json:"paypal_fee"`
	PlatformFees []struct {
		Amount money `json:"amount"`
	} `json:"platform_fees"`
	Net money `json:"net_amount"`
	// Receivable is a capture's net in the balance's currency, and NetReceivable a refund's.
	Receivable    money `json:"receivable_amount"`
	NetReceivable money `json:"net_amount_in_receivable_currency"`
	// Conversions are the parts of a refund's net that came from balances in other currencies.
	Conversions []struct {
		Payable   money `json:"payable_amount"`
		Converted money `json:"converted_amount"`
	} `json:"net_amount_breakdown"`
}

// fee is the gross less the net, so it includes a platform's share. It reports false if the payload gives no fee.
func (r reader) fee(b *breakdown, currency string, gross domain.Amount, inVersion1 money) (domain.Amount, bool) {
	if b.Net.given() {
		return gross.Sub(r.unsignedIn(currency, "net_amount", b.Net)), true
	}
	own := cmp.Or(b.Fee, inVersion1)
	fee := r.unsignedIn(currency, "paypal_fee", own)
	for _, platform := range b.PlatformFees {
		fee = fee.Add(r.unsignedIn(currency, "platform_fees", platform.Amount))
	}
	return fee, own.given()
}

// exchange is a part of a net amount in its own currency, and what that became in a balance's.
type exchange struct{ from, to domain.Money }

// receivedTransactions gives those of a paid capture or sale. It gives none if the fee is absent.
func (r reader) receivedTransactions(p *payment, s *input.Snapshot) []input.Reading {
	r = r.optional()
	b := partIfGiven[breakdown](r, "seller_receivable_breakdown", p.Breakdown)
	fee, known := r.fee(b, s.Currency, *s.Amount, *partIfGiven[money](r, "transaction_fee", p.TransactionFee))
	id := p.ID.Text()
	m := input.Movement{Cause: domain.ByPayment, Category: "payment", Amount: *s.Amount, Fee: fee, ChargeID: id, At: s.PaidAt}
	var exchanges []exchange
	if receivable := cmp.Or(b.Receivable, *partIfGiven[money](r, "receivable_amount", p.Receivable)); receivable.given() {
		exchanges = []exchange{r.exchange(s.Currency, m.Amount.Sub(fee), receivable)}
	}
	switch {
	case r.Err() != nil:
		return payload.UnreadFee(id, s.Currency, m, r.Err())
	case !known:
		return nil
	}
	return byCurrency(id, s.Currency, m, exchanges, func(a domain.Amount) domain.Amount { return a })
}

const returnedFee = "returned_fee"

// returnedFeeID names the fee that PayPal gives back with a chargeback. The reversal and the dispute both tell of it,
// and under one id it is booked once.
func returnedFeeID(chargeID, currency string) string {
	return chargeID + ":" + returnedFee + ":" + currency
}

// returnedTransactions gives those of a refund or a reversal, whose fee is one that PayPal gives back. A refund that
// failed has them too, for 0, to undo what an earlier event may have booked.
func (r reader) returnedTransactions(f *refund, currency string, failed bool, m input.Movement) []input.Reading {
	r = r.optional()
	b := partIfGiven[breakdown](r, "seller_payable_breakdown", f.Breakdown)
	fee, known := r.fee(b, currency, m.Amount, *partIfGiven[money](r, "refund_from_transaction_fee", f.FeeReturned))
	exchanges := r.refundExchanges(b, currency, m.Amount.Sub(fee))
	switch {
	case r.Err() != nil:
		return payload.UnreadFee(f.ID.Text(), currency, m, r.Err())
	case !known && !failed:
		return nil
	}
	signed := domain.Amount.Neg
	if failed {
		signed = func(domain.Amount) domain.Amount { return domain.Amount{} }
	}
	if m.Cause == domain.ByRefund || fee.IsZero() {
		m.Fee = fee
		return byCurrency(f.ID.Text(), currency, m, exchanges, signed)
	}
	back := input.Movement{Cause: domain.ByFee, Category: returnedFee, Amount: fee, ChargeID: m.ChargeID, At: m.At}
	return append(byCurrency(f.ID.Text(), currency, m, exchanges, signed), payload.Transaction(returnedFeeID(m.ChargeID, currency), currency, back))
}

func (r reader) refundExchanges(b *breakdown, currency string, net domain.Amount) []exchange {
	if b.NetReceivable.given() {
		return []exchange{r.exchange(currency, net, b.NetReceivable)}
	}
	var exchanges []exchange
	for _, part := range b.Conversions {
		if !part.Payable.given() || !part.Converted.given() {
			continue
		}
		// The currencies tell which figure is the refund's own.
		own, paid := part.Converted, part.Payable
		if paid.CurrencyCode.Text() == currency {
			own, paid = paid, own
		}
		exchanges = append(exchanges, r.exchange(currency, r.unsignedIn(currency, "net_amount_breakdown", own), paid))
	}
	return exchanges
}

func (r reader) exchange(currency string, amount domain.Amount, converted money) exchange {
	e := exchange{from: domain.Money{Amount: amount, Currency: currency}}
	e.to.Currency, e.to.Amount = r.unsigned("a converted amount", converted)
	return e
}

// byCurrency gives one transaction for each balance that a movement touches. PayPal takes its fee in the payment's
// currency and converts only the net, so the part of the gross that pays the fee stays there.
func byCurrency(
	id, currency string, m input.Movement, exchanges []exchange, signed func(domain.Amount) domain.Amount,
) []input.Reading {
	var converted []input.Reading
	for _, e := range exchanges {
		if e.to.Currency == currency {
			continue
		}
		part := m
		part.Amount, part.Fee = signed(e.to.Amount), domain.Amount{}
		part.Original = &domain.Money{Amount: signed(e.from.Amount), Currency: currency}
		converted = append(converted, payload.Transaction(id+":"+e.to.Currency, e.to.Currency, part))
		m.Amount = m.Amount.Sub(e.from.Amount)
	}
	m.Amount, m.Fee = signed(m.Amount), signed(m.Fee)
	return append([]input.Reading{payload.Transaction(id, currency, m)}, converted...)
}
