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
	Description    payload.Value `json:"description"`
	CreatedAt      payload.Value `json:"created_at"`
}

// related is what comes beside a payment. A lookup attaches each part to the payment under these names.
type related struct {
	Order        *bill         `json:"_order"`
	Invoice      *bill         `json:"_invoice"`
	PaymentLink  *bill         `json:"-"`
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
	// justCaptured says that the event is one that a capture causes, and capturedAt is then its time.
	justCaptured bool
	capturedAt   time.Time
	// closesOrder says that the event is order.paid, which no part but the last one causes.
	closesOrder bool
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
		reading.Succeeded = c.justCaptured && s.Status == domain.Paid
		reading.Also = append(c.payment.fee(r, reading.ObjectID, s), c.subscriptionNews(r, reading.ObjectID, s, settings)...)
		reading.Ask = c.ask(reading.ObjectID, s, settings)
	}
	for _, item := range c.Refunds {
		reading.Snapshots = append(reading.Snapshots, item.snapshot(r, settings))
	}
	for _, item := range c.Disputes {
		reading.Snapshots = append(reading.Snapshots, item.snapshot(r, settings))
	}
	return reading
}

// ask is for a payment that cannot join its order until its invoice or its order is known.
func (c *charge) ask(id string, s input.Snapshot, settings input.Settings) input.Ref {
	switch {
	case !settings.CanLookUp || c.lookedUp:
	case c.mayBeRenewal():
		return input.Ref{Type: string(domain.Charge), ID: id}
	case s.Status == domain.Paid && c.payment.OrderID.Text() != "" && c.Subscription == nil && (s.PartOf == nil || s.PartOf.Total == nil):
		return input.Ref{Type: paymentWithOrder, ID: id}
	}
	return input.Ref{}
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
		CustomerID: payload.Optional().OptionalID("customer_id", p.CustomerID),
		InvoiceID:  r.OptionalID("invoice_id", p.InvoiceID),
	}
	s.Amount = r.MinorUnits("amount", p.Amount, decimals(r, s.Currency))
	c.describe(&s, settings)
	c.linkSubscription(r, &s)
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
		s.Aliases = payload.Optional().Aliases(p.OrderID, p.InvoiceID)
		c.partOf(&s, settings)
		s.PaidAt = c.capturedAt
		if s.PaidAt.IsZero() {
			s.PaidAt = payload.OptionalTime(p.CreatedAt)
			s.PaidAtGuessed = !s.PaidAt.IsZero()
		}
		// A whole list of refunds is exact, whether or not the total drops when one of them fails.
		if !c.lookedUp || len(c.Refunds) == 0 {
			s.RefundedTotal = r.MinorUnits("amount_refunded", p.AmountRefunded, decimals(r, s.Currency))
		}
	}
	return s
}

// fee is the payment's balance transaction. It has the id of the settlement's line, so it is booked once.
// The fee includes its tax.
func (p *payment) fee(r *payload.Reader, id string, s input.Snapshot) []input.Reading {
	if s.Status != domain.Paid || s.Amount == nil || !p.Fee.Given() {
		return nil
	}
	currency := cmp.Or(r.Currency(p.BaseCurrency, input.Settings{}), s.Currency)
	m := input.Movement{
		Cause: domain.ByPayment, Category: "payment", ChargeID: id, Amount: *s.Amount, At: payload.OptionalTime(p.CreatedAt),
		Fee: r.Required("fee", r.MinorUnits("fee", p.Fee, decimals(r, currency))),
	}
	if currency != s.Currency {
		m.Amount = r.Required("base_amount", r.MinorUnits("base_amount", p.BaseAmount, decimals(r, currency)))
		m.Original = &domain.Money{Amount: *s.Amount, Currency: s.Currency}
	}
	return []input.Reading{payload.Transaction(id, currency, m)}
}
