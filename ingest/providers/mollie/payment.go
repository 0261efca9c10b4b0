package mollie

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type payment struct {
	ID             payload.Value        `json:"id"`
	Status         payload.Value        `json:"status"`
	Amount         money                `json:"amount"`
	AmountCaptured money                `json:"amountCaptured"`
	AmountRefunded payload.Maybe[money] `json:"amountRefunded"`
	Metadata       payload.Value        `json:"metadata"`
	OrderID        payload.Value        `json:"orderId"`
	CustomerID     payload.Value        `json:"customerId"`
	SubscriptionID payload.Value        `json:"subscriptionId"`
	PaidAt         payload.Value        `json:"paidAt"`
	CreatedAt      payload.Value        `json:"createdAt"`
	Lines          payload.Maybe[[]struct {
		VAT money `json:"vatAmount"`
	}] `json:"lines"`
	Embedded struct {
		Refunds     []refund     `json:"refunds"`
		Chargebacks []chargeback `json:"chargebacks"`
	} `json:"_embedded"`
	// Subscription is attached by a lookup, since subscriptions have no webhooks of their own.
	Subscription *subscription `json:"_subscription"`
}

var paymentStatuses = map[string]domain.Status{
	"open": domain.Pending, "pending": domain.Pending, "authorized": domain.Authorized, "paid": domain.Paid,
	"failed": domain.Failed, "expired": domain.Expired, "canceled": domain.Canceled,
}

func (p *payment) read(r *payload.Reader, settings input.Settings) input.Reading {
	id := r.ID("payment id", p.ID)
	s := p.snapshot(r, settings)
	var returns []input.Snapshot
	var listed domain.Amount
	for _, f := range p.Embedded.Refunds {
		item := f.snapshot(r, settings)
		returns, listed = append(returns, item), listed.Add(item.Refund.Amount)
	}
	for _, c := range p.Embedded.Chargebacks {
		returns = append(returns, c.snapshot(r, settings))
	}
	// The total counts only if the listed refunds fall short of it, since it may not drop when a refund fails.
	if total := payload.Optional().Decimal("amountRefunded", p.AmountRefunded.Value.Value); total != nil && total.Cmp(listed) > 0 {
		s.RefundedTotal = total
	}
	return input.Reading{
		Kind: domain.Charge, ObjectID: id, Snapshots: append([]input.Snapshot{s}, returns...),
		Also: p.subscriptionNews(r, id, s, settings),
	}
}

func (p *payment) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	s := input.Snapshot{
		Status:         payload.OneOf(r, "status", p.Status, paymentStatuses),
		Currency:       p.Amount.currency(r, settings),
		Amount:         r.Decimal("amount", p.Amount.Value),
		CustomerID:     payload.Optional().OptionalID("customerId", p.CustomerID),
		SubscriptionID: r.OptionalID("subscriptionId", p.SubscriptionID),
	}
	metadataOf(p.Metadata).Describe(&s, settings)
	// The payment that gives the mandate comes before the subscription, and so has no subscriptionId.
	s.Recurring = s.SubscriptionID != ""
	if s.Status != domain.Paid && s.Status != domain.Authorized {
		return s
	}
	// An order may have many attempts, and its id stands for the one that paid it.
	s.Aliases = payload.Optional().Aliases(p.OrderID)
	if s.Status != domain.Paid {
		return s
	}
	s.PaidAt, s.Tax = payload.OptionalTime(p.PaidAt), p.tax(s.Amount)
	if p.Subscription != nil {
		s.PaidUntil = p.Subscription.paidUntil(cmp.Or(payload.OptionalTime(p.CreatedAt), s.PaidAt))
	}
	if captured := r.Decimal("amountCaptured", p.AmountCaptured.Value); captured != nil && captured.Sign() > 0 {
		s.Received, s.PartialCapture = captured, s.Amount != nil && captured.Cmp(*s.Amount) < 0
	}
	return s
}

// metadataOf also looks inside a string, since some clients encode their metadata before they send it.
func metadataOf(metadata payload.Value) payload.Metadata {
	if text := metadata.Text(); text != "" {
		metadata = payload.Of([]byte(text))
	}
	return payload.MetadataOf(metadata)
}

// tax adds up the VAT of the payment's lines. It is nil if they give none, or a figure that cannot be right.
func (p *payment) tax(amount *domain.Amount) *domain.Amount {
	r := payload.Optional()
	var sum domain.Amount
	for _, l := range p.Lines.Value {
		sum = sum.Add(*cmp.Or(r.SignedDecimal("vatAmount", l.VAT.Value), &domain.Amount{}))
	}
	if r.Err() != nil || amount == nil || sum.Sign() <= 0 || sum.Cmp(*amount) > 0 {
		return nil
	}
	return &sum
}

// subscriptionNews is what a payment says about its subscription.
func (p *payment) subscriptionNews(r *payload.Reader, id string, s input.Snapshot, settings input.Settings) []input.Reading {
	news := input.Snapshot{KeepsPaidTime: true}
	if p.Subscription != nil {
		news = p.Subscription.snapshot(r, settings)
	}
	switch {
	case s.SubscriptionID == "":
		return nil
	case s.Status == domain.Paid:
		news.Renewal, news.PaidAt = id, s.PaidAt
	case s.Status == domain.Failed, s.Status == domain.Expired:
		news.FailedPayment = id
	case p.Subscription == nil:
		return nil
	}
	// Mollie copies a subscription's metadata to its payments, so one that is never looked up still has its customer.
	news.CustomerID, news.CustomerRef = cmp.Or(news.CustomerID, s.CustomerID), cmp.Or(news.CustomerRef, s.CustomerRef)
	return []input.Reading{{Kind: domain.Subscription, ObjectID: s.SubscriptionID, Snapshots: []input.Snapshot{news}}}
}

type refund struct {
	ID        payload.Value `json:"id"`
	PaymentID payload.Value `json:"paymentId"`
	Status    payload.Value `json:"status"`
	Amount    money         `json:"amount"`
	CreatedAt payload.Value `json:"createdAt"`
}

var refundFailed = map[string]bool{
	"queued": false, "pending": false, "processing": false, "refunded": false, "failed": true, "canceled": true,
}

func (f *refund) read(r *payload.Reader, settings input.Settings) input.Reading {
	return about(r, f.PaymentID, f.snapshot(r, settings))
}

func (f *refund) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	return input.Snapshot{Currency: f.Amount.currency(r, settings), Refund: &input.Refund{
		ID:        r.ID("refund id", f.ID),
		Amount:    r.Required("refund amount", r.Decimal("refund amount", f.Amount.Value)),
		CreatedAt: payload.OptionalTime(f.CreatedAt),
		Failed:    payload.OneOf(r, "refund status", f.Status, refundFailed),
	}}
}

type chargeback struct {
	ID         payload.Value `json:"id"`
	PaymentID  payload.Value `json:"paymentId"`
	Amount     money         `json:"amount"`
	Reason     payload.Value `json:"reason"`
	CreatedAt  payload.Value `json:"createdAt"`
	ReversedAt payload.Value `json:"reversedAt"`
}

func (c *chargeback) read(r *payload.Reader, settings input.Settings) input.Reading {
	return about(r, c.PaymentID, c.snapshot(r, settings))
}

// snapshot is of a dispute that is lost until it is reversed: Mollie takes the money at once, and reports only a win.
func (c *chargeback) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	d := input.Dispute{
		ID:     r.ID("chargeback id", c.ID),
		Amount: r.Required("chargeback amount", r.Decimal("chargeback amount", c.Amount.Value)),
		Reason: payload.Optional().OptionalID("reason", c.Reason.Member("code")), Closed: true, MovedAt: r.Time("reversedAt", c.ReversedAt),
	}
	if d.MovedAt.IsZero() {
		d.Withheld, d.MovedAt = true, payload.OptionalTime(c.CreatedAt)
	}
	return input.Snapshot{Currency: c.Amount.currency(r, settings), Dispute: &d}
}

func about(r *payload.Reader, paymentID payload.Value, s input.Snapshot) input.Reading {
	return input.Reading{Kind: domain.Charge, ObjectID: r.ID("paymentId", paymentID), Snapshots: []input.Snapshot{s}}
}

// capture changes nothing itself. Its payment has the sum, and says when capturing is over.
type capture struct {
	PaymentID payload.Value `json:"paymentId"`
}

const captureWaits = "A capture counts once its payment is paid."

func (c *capture) read(r *payload.Reader, settings input.Settings) input.Reading {
	if !settings.CanLookUp {
		return input.Reading{Ignored: captureWaits}
	}
	return input.Reading{Ask: input.Ref{Type: string(domain.Charge), ID: r.ID("paymentId", c.PaymentID)}}
}
