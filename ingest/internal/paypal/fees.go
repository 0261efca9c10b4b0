package paypal

import (
	"cmp"

	"github.com/paystate/paystate/domain"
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

// fee is all that parts a gross amount from its net, and false if the payload gives no such figure.
func (r reader) fee(b *breakdown, currency string, gross domain.Amount, inVersion1 money) (domain.Amount, bool) {
	if b.Net.given() {
		return gross.Sub(r.sizeIn(currency, "net_amount", b.Net)), true
	}
	own := cmp.Or(b.Fee, inVersion1)
	fee := r.sizeIn(currency, "paypal_fee", own)
	for _, platform := range b.PlatformFees {
		fee = fee.Add(r.sizeIn(currency, "platform_fees", platform.Amount))
	}
	return fee, own.given()
}

// received gives the transactions of a paid capture or sale. PayPal takes its fee in the payment's currency and then
// converts the net, which is therefore a transaction of its own.
func (r reader) received(p *payment, s *domain.Snapshot) []domain.Reading {
	fee, known := r.fee(&p.Breakdown, s.Currency, *s.Amount, p.TransactionFee)
	if !known {
		return nil
	}
	id := p.ID.Text()
	m := domain.Movement{Cause: domain.ByPayment, Category: "payment", Amount: *s.Amount, Fee: fee, ChargeID: id, At: s.PaidAt}
	readings := []domain.Reading{payload.Transaction(id, s.Currency, m)}
	if receivable := cmp.Or(p.Breakdown.Receivable, p.Receivable); receivable.given() {
		var to domain.Money
		to.Currency, to.Amount = r.size("receivable_amount", receivable)
		readings = append(readings, conversion(id, m, domain.Money{Amount: m.Amount.Sub(fee), Currency: s.Currency}, to)...)
	}
	return readings
}

// returned gives the transactions of a refund or a reversal, whose fee is one given back. A refund that failed has
// them too, for nothing, to undo what an earlier event may have said.
func (r reader) returned(f *refund, currency string, m domain.Movement, failed bool) []domain.Reading {
	b, id := &f.Breakdown, f.ID.Text()
	fee, known := r.fee(b, currency, m.Amount, f.FeeReturned)
	if !known && !failed {
		return nil
	}
	out := func(amount domain.Amount) domain.Amount {
		if failed {
			return domain.Amount{}
		}
		return amount.Neg()
	}
	net := m.Amount.Sub(fee)
	m.Amount, m.Fee = out(m.Amount), out(fee)
	readings := []domain.Reading{payload.Transaction(id, currency, m)}
	convert := func(original domain.Amount, paid money) {
		to, amount := r.size("a converted amount", paid)
		from := domain.Money{Amount: out(original), Currency: currency}
		readings = append(readings, conversion(id, m, from, domain.Money{Amount: out(amount), Currency: to})...)
	}
	if b.NetReceivable.given() {
		convert(net, b.NetReceivable)
		return readings
	}
	for _, part := range b.Conversions {
		if !part.Payable.given() || !part.Converted.given() {
			continue
		}
		// The currencies tell which figure is the refund's own.
		own, paid := part.Converted, part.Payable
		if paid.CurrencyCode.Text() == currency {
			own, paid = paid, own
		}
		convert(r.sizeIn(currency, "net_amount_breakdown", own), paid)
	}
	return readings
}

// conversion is none if the currencies are the same. It names no charge, whose gross amount its cause has told already.
func conversion(id string, cause domain.Movement, from, to domain.Money) []domain.Reading {
	if from.Currency == to.Currency {
		return nil
	}
	m := domain.Movement{Cause: cause.Cause, Category: "conversion", Amount: to.Amount, Original: &from, At: cause.At}
	return []domain.Reading{payload.Transaction(id+":"+to.Currency, to.Currency, m)}
}
