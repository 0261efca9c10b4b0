package fold

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// surplus is what an order was paid beyond its price, or else why that cannot be told.
type surplus struct {
	refunds []domain.Surplus
	// doubtful says that the payments have a loose reference, so a further one may be a purchase of its own.
	doubtful bool
	// priceUnknown says that the payments may be parts of one price, such as a deposit and the rest.
	priceUnknown bool
}

func (o *order) surplus() surplus {
	if len(o.Members) == 0 || slices.ContainsFunc(o.Members, waitsForRestore) {
		return surplus{}
	}
	if !o.meets(member.counts) {
		if at := o.PaidAtPrice; o.price() == nil && o.reallyCovers(member.counts) && at.Price != nil {
			return surplus{refunds: o.above(at.Price)}
		}
		return surplus{}
	}
	if o.Expected != nil {
		return surplus{refunds: o.above(o.Expected)}
	}
	payments := without(o.Members, func(m member) bool { return !m.counts() })
	if t := o.providerTotal(); t != nil {
		// A payment from outside the provider's order repeats it only if it is for the whole total.
		unexplained := func(m member) bool {
			return !m.mayBePartOf(*t) && m.Currency == t.Price.Currency && !m.Payment.Worth.Equal(t.Price.Amount)
		}
		if slices.ContainsFunc(payments, unexplained) {
			return surplus{priceUnknown: true}
		}
		return surplus{refunds: o.above(o.price())}
	}
	return o.surplusWithNoPrice(payments)
}

func waitsForRestore(m member) bool { return m.counts() && m.Payment.Holds.has(domain.HoldRestored) }

// surplusWithNoPrice takes payments of one amount, or in different currencies, for a double payment.
func (o *order) surplusWithNoPrice(payments []member) (found surplus) {
	allParts := true
	for i, m := range payments[1:] {
		allParts = allParts && m.samePartOf(payments[0])
		found.priceUnknown = found.priceUnknown || slices.ContainsFunc(payments[:i+1], func(n member) bool {
			return m.samePartOf(n) || m.Currency == n.Currency && !m.Payment.Worth.Equal(n.Payment.Worth)
		})
	}
	if allParts {
		return surplus{doubtful: slices.ContainsFunc(payments, o.mayBeAnotherPurchase)}
	}
	found.doubtful = !slices.ContainsFunc(payments, func(m member) bool { return !m.Loose })
	if found.priceUnknown {
		return found
	}
	kept := o.keptPayment()
	for _, m := range payments {
		if m.Member != kept.Member && !m.Payment.Net.IsZero() {
			found.refunds = append(found.refunds, m.refund(m.Payment.Net))
		}
	}
	return found
}

func (m member) refund(amount domain.Amount) domain.Surplus {
	return domain.Surplus{Source: m.Source, ID: m.ID, Amount: amount, Currency: m.Currency}
}

// keptPayment is the one that pays an order with no price. Amounts in two currencies cannot be compared, so it is the
// best ranked in the currency of the earliest.
func (o *order) keptPayment() *member {
	if len(o.Members) == 0 || !o.Members[0].counts() {
		return nil
	}
	if len(o.Members) == 1 {
		return &o.Members[0]
	}
	currency := o.paymentsByTime()[0].Currency
	return &o.Members[slices.IndexFunc(o.Members, func(m member) bool { return m.Currency == currency })]
}

// above says what to refund beyond a price, from the worst ranked payments first. A payment that is needed to meet the
// price counts as anything between its subtotal and its total, so 120 with 20 tax is no surplus on a price of 100.
func (o *order) above(price *input.Expectation) (refunds []domain.Surplus) {
	var covered, least, most, spare domain.Amount
	for i, m := range o.Members {
		switch p := m.Payment; {
		case !m.counts() || m.Currency != price.Currency:
		case i == 0 || covered.Cmp(price.Amount) < 0:
			covered = covered.Add(p.Worth).Add(p.discount())
			least, most = least.Add(excess(p.Net, p.surcharge())), most.Add(p.Net).Add(p.discount())
		default:
			spare = spare.Add(p.Net)
		}
	}
	left := excess(greater(least, lesser(most, price.Amount)).Add(spare), price.Amount)
	for _, m := range slices.Backward(o.Members) {
		if !m.counts() {
			continue
		}
		amount := m.Payment.Net
		if m.Currency == price.Currency {
			amount = lesser(amount, left)
			left = left.Sub(amount)
		}
		if !amount.IsZero() {
			refunds = append(refunds, m.refund(amount))
		}
	}
	slices.Reverse(refunds)
	return refunds
}

// refundable leaves out the charges that are in dispute, where a refund could give the payer the same money twice.
func (s surplus) refundable(o *order) []domain.Surplus {
	if len(s.refunds) == 0 {
		return nil
	}
	return without(s.refunds, func(r domain.Surplus) bool {
		return slices.ContainsFunc(o.Members, func(m member) bool { return m.Source == r.Source && m.ID == r.ID && m.Payment.Disputed })
	})
}

// mayBeAnotherPurchase reports a payment with a loose reference that is for another amount than the order shipped on. It
// cannot simply take the place of that payment if that is refunded.
func (o *order) mayBeAnotherPurchase(m member) bool {
	return m.Loose && o.price() == nil && o.unused(m) && slices.ContainsFunc(o.Members, func(first member) bool {
		return first.wasPaid() && hasMember(o.Used, first.mark()) && !m.samePartOf(first) && !m.Payment.Worth.Equal(first.Payment.Worth)
	})
}

// furtherPayments are all but the one that the order has shipped on, or else all but the earliest.
func (o *order) furtherPayments() []member {
	payments := o.paymentsByTime()
	first := slices.IndexFunc(payments, func(m member) bool { return !o.unused(m) })
	if first < 0 && slices.ContainsFunc(payments, o.mayBeAnotherPurchase) {
		return payments
	}
	return slices.Delete(payments, max(first, 0), max(first, 0)+1)
}
