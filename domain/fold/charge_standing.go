package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// figures are a charge's money, with the gaps in what the provider said filled by the rules.
type figures struct {
	currency         string
	amount, received *domain.Amount
	// covered is what counts against the amount and an expectation: a deliberate partial capture covers its whole amount.
	covered domain.Amount
	// uncollected is the part of received whose capture failed.
	uncollected domain.Amount
}

func (c *charge) figures() figures {
	f := figures{currency: cmp.Or(c.ReceivedIn, c.currency()), received: c.Received}
	f.amount = c.amountIn(f.currency)
	paid, counted := c.Status.value() == domain.Paid, c.Counted
	if len(c.Captures) > 0 {
		var captured domain.Amount
		captured, f.uncollected = c.captured(f.amount)
		f.received, counted = new(greater(orZero(f.received), captured)), true
	}
	if e := c.Expected; e != nil {
		f.currency = cmp.Or(f.currency, e.Currency)
		if f.amount == nil && f.currency == e.Currency {
			f.amount = &e.Amount
		}
	}
	if paid && !counted && (orZero(f.received).IsZero() || f.received.Cmp(orZero(f.amount)) < 0) {
		f.received = f.amount // a figure from before the outcome is only part of the story
	}
	if f.amount == nil && (paid || c.Accepted) {
		f.amount = f.received
	}
	f.covered = orZero(f.received)
	if c.PartialCapture {
		f.covered = greater(f.covered, orZero(f.amount))
	}
	return f
}

// shortOf says how the money falls short of the amount or the expectation, or "" if it does not.
func (f figures) shortOf(e *input.Expectation) string {
	switch {
	case e != nil && f.currency != "" && e.Currency != f.currency:
		return fmt.Sprintf("Paid in %s, but %s was expected.", f.currency, e)
	case f.received == nil:
		return ""
	case e != nil && f.covered.Cmp(e.Amount) < 0:
		return fmt.Sprintf("Received %s %s, but %s was expected.", f.received, f.currency, e)
	case f.covered.Cmp(orZero(f.amount)) < 0:
		return fmt.Sprintf("Received %s of %s %s.", f.received, f.amount, f.currency)
	}
	return ""
}

// showsPaid reports whether the charge is paid in our books, before its refunds.
func (c *charge) showsPaid(f figures) bool {
	return c.StaysPaid || c.Accepted || c.Status.value() == domain.Paid && f.shortOf(c.Expected) == ""
}

// takings are where the money of a paid or underpaid charge has gone.
type takings struct {
	// sale is ours and owed is the payer's. Refunds repay what is owed first.
	sale, owed, repaid, refunded, withheld domain.Amount
	allReturned, allWithheld               bool
}

func (c *charge) takings(f figures, paid bool) (t takings) {
	received := orZero(f.received)
	if paid {
		t.sale = lesser(orZero(f.amount), received)
	}
	t.owed, t.refunded, t.withheld = received.Sub(t.sale), c.Refunds.sum(received), c.disputed().Add(f.uncollected)
	t.repaid = lesser(t.refunded, t.owed)
	t.allReturned = c.Refunds.complete(received, t.refunded)
	t.allWithheld = !t.withheld.IsZero() && t.withheld.Cmp(received) >= 0
	return t
}

func (c *charge) bookings(f figures, t takings, paid bool) []booking {
	owedType, settled := domain.EntryUnderpayment, domain.Amount{}
	if paid {
		owedType = domain.EntryOverpayment
	}
	if c.Settlement.value() == domain.SettlementCompleted {
		settled = greater(orZero(f.received).Sub(orZero(c.SettlementFee)), domain.Amount{})
	}
	return nonZero(
		figure(domain.EntryOrderPaid, f.currency, t.sale),
		figure(owedType, f.currency, t.owed),
		figure(domain.EntryRepayment, f.currency, t.repaid),
		figure(domain.EntryRefund, f.currency, t.refunded.Sub(t.repaid)),
		figure(domain.EntryChargeback, f.currency, t.withheld),
		figure(domain.EntrySettlement, f.currency, settled),
	)
}

func (c *charge) standing(key domain.Key, a *announced) standing {
	if c.unheardOf() && (a.Object.Version == 0 || a.Object.MergedInto != "") {
		hidden := a.Object
		hidden.Aliases = nil
		return standing{object: hidden}
	}
	f := c.figures()
	paid, status := c.showsPaid(f), cmp.Or(c.Status.value(), domain.Pending)
	if !c.hasOutcome() {
		status = cmp.Or(c.Tentative.value(), status)
	}
	st := standing{member: member{Member: domain.Member{Source: key.Source, ID: key.ID}, Currency: f.currency, Waits: c.Orders == input.OrdersExpected}}
	var t takings
	if paid || status == domain.Paid || status == domain.Underpaid {
		t = c.takings(f, paid)
		status = c.paidStatus(t, paid)
		st.bookings, st.causes = c.bookings(f, t, paid), c.moneyCauses(f, t, paid)
	}
	if paid {
		st.member.Payment = c.payment(f, t, a)
		if p := st.member.Payment; p.Ready && !p.Early && !c.Imported {
			st.fulfill = domain.ChargeFulfill
		}
	}
	st.causes = slices.Concat(c.conflictCauses(paid), st.causes, c.Refunds.causes(f.currency))
	st.object = c.shown(key, status, f, t)
	if paid {
		st.object.PaidAt = c.PaidAt.value().orNull()
	}
	return st
}

func (c *charge) paidStatus(t takings, paid bool) domain.Status {
	switch {
	case !paid:
		return domain.Underpaid
	case t.allReturned:
		return domain.Refunded
	case !t.refunded.IsZero() || c.Refunds.sizeUnknown():
		return domain.PartiallyRefunded
	}
	return domain.Paid
}

// payment is what a paid charge is worth to its order.
func (c *charge) payment(f figures, t takings, a *announced) *payment {
	p := &payment{
		Worth: t.sale, Kept: excess(t.sale, t.withheld), PaidAt: c.PaidAt.value(), Returned: t.allReturned || t.allWithheld,
	}
	p.Net = excess(p.Kept, t.refunded.Sub(t.repaid))
	if c.PartialCapture {
		p.Worth = greater(p.Worth, orZero(f.amount))
	}
	p.Ready = !p.Returned && !c.awaitsSettlement()
	p.Early = c.PaidAt != nil && c.FulfillFrom != 0 && (p.PaidAt < c.FulfillFrom || c.PaidAt.Rank == paidAtRefund)
	// Format 1 left a free checkout pending when it completed. Only an exact, later time shows that this one had not.
	if a.FreeAtUpgrade != 0 && t.sale.IsZero() {
		p.Early = p.Early || c.PaidAt == nil || c.PaidAt.Rank != paidAtExact || p.PaidAt <= a.FreeAtUpgrade
	}
	return p
}

func (c *charge) shown(key domain.Key, status domain.Status, f figures, t takings) domain.Object {
	o, link := c.described(key, status), cmp.Or(c.Link, &link{})
	o.Currency, o.Amount, o.AmountReceived = orNull(f.currency), f.amount, f.received
	o.AmountRefunded, o.AmountDisputed, o.Settlement = &t.refunded, &t.withheld, orNull(c.Settlement.value())
	o.Disputes, o.FraudWarning = c.disputeReports(), c.FraudWarning
	o.InvoiceID, o.SubscriptionID = cmp.Or(c.Invoice.value(), link.Invoice), cmp.Or(c.Subscription.value(), link.Subscription)
	o.CustomerID, o.OrderRef = cmp.Or(o.CustomerID, link.Customer), cmp.Or(o.OrderRef, orNull(link.OrderRef))
	for _, e := range []*input.Expectation{c.ExpectedLate, c.Expected} {
		if e != nil && o.OrderRef == nil {
			o.OrderRef = orNull(e.OrderRef)
		}
	}
	return o
}

// moneyCauses are what a person must look at in a paid or underpaid charge.
func (c *charge) moneyCauses(f figures, t takings, paid bool) []cause {
	var causes []cause
	received := orZero(f.received)
	if !paid && !t.allReturned {
		detail := cmp.Or(f.shortOf(c.Expected), "The provider closed the charge as underpaid.")
		causes = append(causes, cause{domain.ReviewUnderpaid, received.String(), detail, true})
	}
	if over := excess(received, orZero(f.amount)); paid && over.Cmp(t.refunded) > 0 {
		detail := fmt.Sprintf("Received %s %s, which is %s above the amount.", received, f.currency, over)
		causes = append(causes, cause{domain.ReviewOverpaid, over.String(), detail, false})
	}
	expected := cmp.Or(c.ExpectedLate, c.Expected)
	if c.Accepted {
		// The shortfall that a person accepted is no mismatch. Only a later expectation can be.
		expected, f.amount = c.ExpectedLate, nil
	}
	if short := f.shortOf(expected); paid && short != "" && !t.allReturned {
		mark := received.String()
		if expected != nil {
			mark += " of " + expected.String()
		}
		causes = append(causes, cause{domain.ReviewMismatch, mark, short + " The charge was already paid.", false})
	}
	if paid && f.received == nil {
		causes = append(causes, cause{domain.ReviewAmountMissing, "payment", "Paid, but no event gives the amount, so nothing is booked.", false})
	} else if !t.allReturned && c.Refunds.sizeUnknown() {
		causes = append(causes, cause{domain.ReviewAmountMissing, "refund", "Partly refunded, but no event says by how much.", false})
	}
	return causes
}
