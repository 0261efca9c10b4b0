package razorpay

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type payment struct {
	ID             payload.Value `json:"id"`
	Status         payload.Value `json:"status"`
	Captured       payload.Value `json:"captured"`
	Amount         payload.Value `json:"amount"`
	Currency       payload.Value `json:"currency"`
	BaseAmount     payload.Value `json:"base_amount"`
	BaseCurrency   payload.Value `json:"base_currency"`
	AmountRefunded payload.Value `json:"amount_refunded"`
	Fee            payload.Value `json:"fee"`
	Notes          payload.Value `json:"notes"`
	OrderID        payload.Value `json:"order_id"`
	InvoiceID      payload.Value `json:"invoice_id"`
	CustomerID     payload.Value `json:"customer_id"`
	TokenID        payload.Value `json:"token_id"`
	CreatedAt      payload.Value `json:"created_at"`
}

// request is what a payment was made for: an order, an invoice or a payment link.
type request struct {
	Notes          payload.Value `json:"notes"`
	Receipt        payload.Value `json:"receipt"`
	ReferenceID    payload.Value `json:"reference_id"`
	SubscriptionID payload.Value `json:"subscription_id"`
	BillingStart   payload.Value `json:"billing_start"`
}

func (q *request) reference(settings input.Settings) string {
	if q == nil {
		return ""
	}
	return cmp.Or(payload.OrderRef(q.Notes, settings), q.ReferenceID.Text(), q.Receipt.Text())
}

// related is what comes beside a payment. A lookup attaches each part to the payment under these names.
type related struct {
	Order        *request      `json:"_order"`
	Invoice      *request      `json:"_invoice"`
	PaymentLink  *request      `json:"-"`
	Subscription *subscription `json:"_subscription"`
	Refunds      []refund      `json:"_refunds"`
	Disputes     []dispute     `json:"_disputes"`
}

type paymentAnswer struct {
	payment
	related
}

func (a *paymentAnswer) read(r *payload.Reader, settings input.Settings) input.Reading {
	return (&charge{payment: &a.payment, related: a.related, lookedUp: true}).read(r, settings)
}

// charge is all that one event says of a payment. A refund or a dispute may come without it.
type charge struct {
	payment *payment
	related
	lookedUp bool
	// capturedAt is the event's time, if the event is one that a capture causes.
	capturedAt payload.Value
}

var paymentStatuses = map[string]domain.Status{
	"created": domain.Pending, "pending": domain.Pending, "authorized": domain.Authorized,
	"captured": domain.Paid, "refunded": domain.Paid, "failed": domain.Failed,
}

func (c *charge) read(r *payload.Reader, settings input.Settings) input.Reading {
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("payment id", c.id())}
	if c.payment != nil {
		s := c.snapshot(r, settings)
		reading.Snapshots = append(reading.Snapshots, s)
		reading.Succeeded = c.capturedAt.Given() && s.Status == domain.Paid
		reading.Also = append(c.payment.fee(r, reading.ObjectID, s), c.subscriptionNews(r, reading.ObjectID, s, settings)...)
	}
	for _, item := range c.Refunds {
		reading.Snapshots = append(reading.Snapshots, item.snapshot(r, settings))
	}
	for _, item := range c.Disputes {
		reading.Snapshots = append(reading.Snapshots, item.snapshot(r, settings))
	}
	if c.payment != nil && c.awaitsInvoice() && settings.CanLookUp && !c.lookedUp {
		reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
	}
	return reading
}

func (c *charge) id() payload.Value {
	switch {
	case c.payment != nil:
		return c.payment.ID
	case len(c.Refunds) > 0:
		return c.Refunds[0].PaymentID
	}
	return c.Disputes[0].PaymentID
}

func (c *charge) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	p := c.payment
	s := input.Snapshot{
		Status:     payload.OneOf(r, "status", p.Status, paymentStatuses),
		Currency:   r.Currency(p.Currency, settings, p.Amount, p.AmountRefunded),
		CustomerID: r.OptionalID("customer_id", p.CustomerID),
		InvoiceID:  r.OptionalID("invoice_id", p.InvoiceID),
	}
	s.Amount = r.MinorUnits("amount", p.Amount, r.Exponent(s.Currency))
	c.link(r, &s, settings)
	switch {
	case s.Status == domain.Failed:
		// A silent bank may still authorise the payment, and a UPI payer may try again, under the same id.
		s.Tentative = true
	case p.Status.Word() == "refunded" && !p.Captured.Given():
		r.Fail("captured", "missing, so a refund cannot be told from a lapsed authorisation")
	case p.Status.Word() == "refunded" && !r.Flag("captured", p.Captured):
		s.Status = domain.Canceled
	case s.Status == domain.Paid:
		// An order may have many attempts, and its id stands for the one that paid it.
		s.Aliases = r.Aliases(p.OrderID, p.InvoiceID)
		s.PaidAt = r.Time("created_at", c.capturedAt)
		if s.PaidAt.IsZero() {
			s.PaidAt = r.Time("created_at", p.CreatedAt)
			s.PaidAtGuessed = !s.PaidAt.IsZero()
		}
		// A whole list of refunds is exact, whether or not the total drops when one of them fails.
		if !c.lookedUp || len(c.Refunds) == 0 {
			s.RefundedTotal = r.MinorUnits("amount_refunded", p.AmountRefunded, r.Exponent(s.Currency))
		}
	}
	return s
}

// awaitsInvoice reports a payment that may be a renewal, which only its invoice or its subscription can tell.
func (c *charge) awaitsInvoice() bool {
	if !c.payment.InvoiceID.Given() || c.Subscription != nil {
		return false
	}
	if c.Invoice != nil {
		return c.Invoice.SubscriptionID.Given()
	}
	return c.payment.TokenID.Given()
}

// link ties the payment to its order and its subscription. A renewal may repeat the first payment's notes, and must not
// pass for a second payment of that order.
func (c *charge) link(r *payload.Reader, s *input.Snapshot, settings input.Settings) {
	if c.awaitsInvoice() {
		return
	}
	payload.MetadataOf(c.payment.Notes).Describe(s, settings)
	own := s.OrderRef
	for _, q := range []*request{c.PaymentLink, c.Invoice, c.Order} {
		if q != nil {
			payload.MetadataOf(q.Notes).Describe(s, settings)
		}
	}
	s.OrderRef = own // theirs is only a fallback
	s.FallbackRef = cmp.Or(c.PaymentLink.reference(settings), c.Invoice.reference(settings), c.Order.reference(settings))
	sub := c.Subscription
	if sub == nil {
		return
	}
	s.SubscriptionID = r.ID("subscription id", sub.ID)
	s.FallbackRef = cmp.Or(payload.OrderRef(sub.Notes, settings), s.FallbackRef)
	switch paid := r.Count("paid_count", sub.PaidCount); {
	case c.Invoice != nil: // the subscription may have been paid again since, so its count says nothing of this payment
		s.Recurring = r.Time("billing_start", c.Invoice.BillingStart).Sub(r.Time("start_at", sub.StartAt)) > firstPeriodSlack
	case s.Status == domain.Paid:
		s.Recurring = paid > 1
	default:
		s.Recurring = paid > 0
	}
}

// firstPeriodSlack is how long after a subscription's start its first period may begin. The shortest is seven days.
const firstPeriodSlack = 24 * time.Hour

func (c *charge) subscriptionNews(r *payload.Reader, id string, s input.Snapshot, settings input.Settings) []input.Reading {
	if c.Subscription == nil {
		return nil
	}
	reading := c.Subscription.read(r, settings)
	if s.Recurring && s.Status == domain.Paid {
		reading.Snapshots[0].Renewal = id
	}
	return []input.Reading{reading}
}

// fee is the payment's movement of the balance, under the id that a settlement's line has. The fee includes its tax.
func (p *payment) fee(r *payload.Reader, id string, s input.Snapshot) []input.Reading {
	if s.Status != domain.Paid || s.Amount == nil || !p.Fee.Given() {
		return nil
	}
	currency := cmp.Or(r.Currency(p.BaseCurrency, input.Settings{}), s.Currency)
	m := input.Movement{
		Cause: domain.ByPayment, Category: "payment", ChargeID: id, Amount: *s.Amount, At: r.Time("created_at", p.CreatedAt),
		Fee: r.Required("fee", r.MinorUnits("fee", p.Fee, r.Exponent(currency))),
	}
	if currency != s.Currency {
		m.Amount = r.Required("base_amount", r.MinorUnits("base_amount", p.BaseAmount, r.Exponent(currency)))
		m.Original = &domain.Money{Amount: *s.Amount, Currency: s.Currency}
	}
	return []input.Reading{payload.Transaction(id, currency, m)}
}
