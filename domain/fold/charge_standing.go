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
	f.amount = c.Price.in(f.currency)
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
	// sale is ours, and owed is the payer's: an overpayment, or all of an underpayment.
	sale, owed         domain.Amount
	refunded, withheld domain.Amount
	// Money that goes back repays what is owed first. Refunds do so before disputes.
	repaidByRefunds, repaidByDisputes domain.Amount
	// allReturned says that refunds have taken everything, and allGone that refunds and withheld funds together have.
	allReturned, allGone bool
}

func (c *charge) takings(f figures, paid bool) (t takings) {
	received := orZero(f.received)
	if paid {
		t.sale = lesser(orZero(f.amount), received)
	}
	t.owed, t.refunded, t.withheld = received.Sub(t.sale), c.Refunds.sum(received), c.disputed().Add(f.uncollected)
	t.repaidByRefunds = lesser(t.refunded, t.owed)
	t.repaidByDisputes = lesser(t.withheld, t.owed.Sub(t.repaidByRefunds))
	t.allReturned = c.Refunds.complete(received, t.refunded)
	t.allGone = t.allReturned || !t.withheld.IsZero() && t.withheld.Add(t.refunded).Cmp(received) >= 0
	return t
}

// saleRefunded and saleWithheld are the parts that came out of the sale.
func (t takings) saleRefunded() domain.Amount { return t.refunded.Sub(t.repaidByRefunds) }
func (t takings) saleWithheld() domain.Amount { return t.withheld.Sub(t.repaidByDisputes) }

func (c *charge) bookings(f figures, t takings, paid bool, tax taxes) []booking {
	if c.Unbooked {
		return nil
	}
	owedType, settled := domain.EntryUnderpayment, domain.Amount{}
	if paid {
		owedType = domain.EntryOverpayment
	}
	if c.Settlement.value() == domain.SettlementCompleted {
		settled = excess(orZero(f.received), orZero(c.SettlementFee))
	}
	return nonZero(
		figure(domain.EntryOrderPaid, f.currency, t.sale),
		figure(domain.EntryTaxCollected, f.currency, tax.collected),
		figure(owedType, f.currency, t.owed),
		figure(domain.EntryRepayment, f.currency, t.repaidByRefunds.Add(t.repaidByDisputes)),
		figure(domain.EntryRefund, f.currency, t.saleRefunded()),
		figure(domain.EntryTaxRefunded, f.currency, tax.refunded),
		figure(domain.EntryChargeback, f.currency, t.saleWithheld()),
		figure(domain.EntryTaxChargedBack, f.currency, tax.chargedBack),
		figure(domain.EntrySettlement, f.currency, settled),
	)
}

func (c *charge) standing(in *situation) standing {
	a := in.announced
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
	var st standing
	var t takings
	var tax taxes
	if paid || status == domain.Paid || status == domain.Underpaid {
		t = c.takings(f, paid)
		if !a.Untaxed {
			tax = c.taxes(f, t)
		}
		status = c.paidStatus(t, paid)
		st.bookings = c.bookings(f, t, paid, tax)
	}
	st.object = c.shown(in, status, f, t)
	st.member = member{
		Member: memberOf(in.key), Currency: f.currency, Waits: c.Orders == input.OrdersExpected, PartOf: c.PartOf.forOrder(in),
		Loose: a.Purchase != nil && a.Purchase.InDoubt, OfUser: c.looseOrderRef().meansUser(),
		CustomerRef: in.customerRef, Metadata: st.object.Metadata,
	}
	st.joinsLater = c.awaitsFirmRef(in)
	if id := st.object.SubscriptionID; id != "" {
		st.member.Subscription, st.member.Invoice = id, st.object.InvoiceID
	}
	if paid {
		st.object.PaidAt, st.member.Payment = c.PaidAt.value().orNull(), c.payment(f, t, st.object.InDispute())
		st.holding = c.holding(in, t)
	}
	if paid && !c.NoGoods {
		st.shipping = shipping{fact: domain.ChargeFulfill, paid: !t.allGone, holds: c.holds(a, t.sale)}
	}
	if tax.known {
		st.object.Tax = &tax.collected
	}
	st.causes = slices.Concat(c.conflictCauses(paid), c.moneyCauses(f, t, &st.object), c.Refunds.causes(f.currency), c.otherCauses(in, f, t, paid))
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
func (c *charge) payment(f figures, t takings, disputed bool) *payment {
	p := &payment{Worth: t.sale, Kept: excess(t.sale, t.saleWithheld()), PaidAt: c.PaidAt.value(), Returned: t.allGone, Disputed: disputed}
	p.Net = excess(p.Kept, t.saleRefunded())
	// A merchant who captures less, or accepts less, takes that as the whole amount. So the order needs no second decision.
	if c.PartialCapture || c.Accepted {
		p.Worth = greater(p.Worth, orZero(f.amount))
	}
	if e := c.Expected; c.Accepted && e != nil && e.Currency == f.currency {
		p.Worth = greater(p.Worth, e.Amount)
	}
	subtotal := c.Subtotal.in(f.currency)
	if l := c.Link; subtotal == nil && l != nil && (l.Total == nil || sameAmount(l.Total.in(f.currency), f.amount)) {
		subtotal = l.Subtotal.in(f.currency)
	}
	if subtotal != nil && f.amount != nil && !subtotal.Equal(*f.amount) {
		p.Added = new(f.amount.Sub(*subtotal))
	}
	return p
}

func (c *charge) shown(in *situation, status domain.Status, f figures, t takings) domain.Object {
	o, link := c.described(in.key, status), cmp.Or(c.Link, &link{})
	o.Currency, o.Amount, o.AmountReceived = orNull(f.currency), f.amount, f.received
	o.AmountRefunded, o.AmountDisputed, o.Settlement = &t.refunded, &t.withheld, orNull(c.Settlement.value())
	o.Disputes, o.FraudWarning = c.disputeReports(), c.FraudWarning
	o.InvoiceID, o.SubscriptionID = cmp.Or(c.Invoice.value(), link.Invoice), c.subscriptionID()
	o.CustomerID, o.CustomerRef, o.Metadata = cmp.Or(o.CustomerID, link.CustomerID), in.customerRef, withMissingKeys(o.Metadata, link.Metadata)
	o.OrderRef = orNull(cmp.Or(c.OrderRef.value(), c.looseOrderRef().value(), c.FallbackRef.value(), link.OrderRef))
	if p := in.announced.Purchase; p != nil && p.OrderID != "" {
		o.OrderRef = &p.OrderID
	}
	for _, e := range []*input.Expectation{c.ExpectedLate, c.Expected} {
		if e != nil && o.OrderRef == nil {
			o.OrderRef = orNull(e.OrderRef)
		}
	}
	return o
}

func (c *charge) subscriptionID() string {
	return cmp.Or(c.Subscription.value(), cmp.Or(c.Link, &link{}).Subscription)
}

// otherCauses are the reviews for credit notes, and for what the provider's events leave open.
func (c *charge) otherCauses(in *situation, f figures, t takings, paid bool) (causes []cause) {
	if paid && !t.allGone {
		causes = c.Credits.withAll(cmp.Or(c.Link, &link{}).Credits).causes(f.currency)
	}
	if k := c.Concern; k != nil && !t.allGone && (k.Reason != domain.ReviewCaptureUnknown || c.Status.value() == domain.Authorized) {
		causes = append(causes, k.causes(&in.clock)...)
	}
	return causes
}

// moneyCauses are what a person must look at in a paid or underpaid charge.
func (c *charge) moneyCauses(f figures, t takings, shown *domain.Object) []cause {
	paid := c.showsPaid(f)
	if !paid && shown.Status != domain.Underpaid {
		return nil
	}
	var causes []cause
	received := orZero(f.received)
	if !paid && !t.allGone {
		detail := cmp.Or(f.shortOf(c.Expected), "The provider closed the charge as underpaid.")
		causes = append(causes, cause{domain.ReviewUnderpaid, received.String(), detail, true})
	}
	if over := excess(received, orZero(f.amount)); paid && over.Cmp(t.refunded.Add(t.withheld)) > 0 {
		detail := fmt.Sprintf("Received %s %s, which is %s above the amount.", received, f.currency, over)
		causes = append(causes, cause{domain.ReviewOverpaid, over.String(), detail, false})
	}
	expected := cmp.Or(c.ExpectedLate, c.Expected)
	if c.Accepted {
		// The shortfall that a person accepted is no mismatch. Only a later expectation can be.
		expected, f.amount = c.ExpectedLate, nil
	}
	if short := f.shortOf(expected); paid && short != "" && !t.allGone {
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
