package razorpay

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// bill is what a payment was made for: an order, an invoice or a payment link.
type bill struct {
	Notes          payload.Value `json:"notes"`
	Receipt        payload.Value `json:"receipt"`
	ReferenceID    payload.Value `json:"reference_id"`
	Status         payload.Value `json:"status"`
	Amount         payload.Value `json:"amount"`
	AmountPaid     payload.Value `json:"amount_paid"`
	TaxAmount      payload.Value `json:"tax_amount"`
	Currency       payload.Value `json:"currency"`
	OfferID        payload.Value `json:"offer_id"`
	PartialPayment payload.Value `json:"partial_payment"`
	SubscriptionID payload.Value `json:"subscription_id"`
	BillingStart   payload.Value `json:"billing_start"`
	BillingEnd     payload.Value `json:"billing_end"`
}

// bills are those that came with the payment, with the one that the merchant is likeliest to have described first.
func (c *charge) bills() []*bill {
	return slices.DeleteFunc([]*bill{c.PaymentLink, c.Invoice, c.Order}, func(b *bill) bool { return b == nil })
}

// describe reads the order reference, the user and the chosen metadata. Only the payment's own notes give a firm reference.
func (c *charge) describe(s *input.Snapshot, settings input.Settings) {
	payload.MetadataOf(c.payment.Notes).Describe(s, settings)
	own := s.OrderRef
	add := func(notes payload.Value, otherRefs ...payload.Value) {
		m := payload.MetadataOf(notes)
		m.Describe(s, settings)
		s.FallbackRef = cmp.Or(s.FallbackRef, m.OrderRef(settings))
		for _, ref := range otherRefs {
			s.FallbackRef = cmp.Or(s.FallbackRef, ref.Text())
		}
	}
	if c.Subscription != nil {
		add(c.Subscription.Notes)
	}
	for _, b := range c.bills() {
		add(b.Notes, b.ReferenceID, b.Receipt)
	}
	s.OrderRef = own
	if s.FallbackRef != "" {
		s.MetadataKeys = nil
	}
	if c.mayBeRenewal() { // a renewal repeats the first payment's notes, and must not pass for a second payment of that order
		s.OrderRef, s.FallbackRef = "", ""
	}
}

// mayBeRenewal reports a payment of an invoice, while it is not known whether that is a subscription's, or for which period.
func (c *charge) mayBeRenewal() bool {
	if c.payment.InvoiceID.Text() == "" || c.Subscription != nil {
		return false
	}
	return c.Invoice == nil || c.Invoice.SubscriptionID.Text() != ""
}

// linkDescription is how a payment names the payment link that it pays: # and the link's id without its prefix.
var linkDescription = regexp.MustCompile(`^#[0-9A-Za-z]{14}$`)

// partOf ties a captured payment to Razorpay's order. The payer may have chosen to pay 100 of 5,000, which the payment
// does not show. So it waits for the total wherever that is sure to come: from a lookup, from a payment link's event,
// or from order.paid.
func (c *charge) partOf(s *input.Snapshot, settings input.Settings) {
	id := payload.Optional().OptionalID("order_id", c.payment.OrderID)
	if s.Amount == nil || c.Subscription != nil || c.mayBeRenewal() {
		return
	}
	for _, b := range slices.Backward(c.bills()) {
		if total := b.figure(b.Amount, s.Currency); !total.IsZero() {
			s.PartOf = &input.PartOf{ID: id, Total: &total, Closes: c.closesOrder}
			c.splitTotal(s, b, total)
			return
		}
	}
	switch {
	case id == "":
	case c.lookedUp || c.Order != nil: // the order cannot be read, and nothing else will tell its total
		s.PartOf = &input.PartOf{ID: id, Total: s.Amount}
	case settings.CanLookUp && len(c.Refunds)+len(c.Disputes) > 0:
		// Its order may have been paid long ago, and must not begin to wait. If it has none yet, a lookup gives it one.
		s.OrderRef = ""
	default:
		s.PartOf = &input.PartOf{ID: id, Partial: settings.CanLookUp || linkDescription.MatchString(c.payment.Description.Text())}
		// A refund or a dispute may be of a payment from before the source's start, whose order.paid went elsewhere.
		sinceStart := !payload.OptionalTime(c.payment.CreatedAt).Before(settings.Started)
		s.PartOf.AwaitsClosing = !s.PartOf.Partial && (sinceStart || len(c.Refunds)+len(c.Disputes) == 0)
	}
}

// splitTotal finds the tax in a payment, and its subtotal where an offer took something off or the payer bore the fee.
func (c *charge) splitTotal(s *input.Snapshot, b *bill, total domain.Amount) {
	if invoice := c.Invoice; invoice != nil {
		if tax := invoice.figure(invoice.TaxAmount, s.Currency); !tax.IsZero() {
			s.Tax = new(tax.Share(*s.Amount, total, decimals(payload.Optional(), s.Currency)))
		}
	}
	paidLess := b.AmountPaid.Given() && b.figure(b.AmountPaid, s.Currency).Cmp(total) < 0
	discounted := b.Status.Word() == "paid" && b.PartialPayment != "true" && (b.OfferID.Given() || paidLess)
	if discounted || s.Amount.Cmp(total) > 0 && s.Amount.Sub(b.figure(c.payment.Fee, s.Currency)).Equal(total) {
		s.Subtotal = &total
	}
}

// figure is 0 for an amount that is absent, cannot be read, or is in another currency than the payment.
func (b *bill) figure(v payload.Value, currency string) domain.Amount {
	r := payload.Optional()
	amount := r.MinorUnits("amount", v, decimals(r, currency))
	if amount == nil || cmp.Or(r.Currency(b.Currency, input.Settings{}), currency) != currency {
		return domain.Amount{}
	}
	return *amount
}
