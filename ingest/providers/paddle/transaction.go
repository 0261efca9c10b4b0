package paddle

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// transaction is Paddle's word for a charge.
type transaction struct {
	ID             payload.Value `json:"id"`
	Status         payload.Value `json:"status"`
	Origin         payload.Value `json:"origin"`
	Currency       payload.Value `json:"currency_code"`
	CustomData     payload.Value `json:"custom_data"`
	CustomerID     payload.Value `json:"customer_id"`
	SubscriptionID payload.Value `json:"subscription_id"`
	InvoiceID      payload.Value `json:"invoice_id"`
	InvoiceNumber  payload.Value `json:"invoice_number"`
	BilledAt       payload.Value `json:"billed_at"`
	Details        struct {
		Totals       totals `json:"totals"`
		PayoutTotals totals `json:"payout_totals"`
	} `json:"details"`
	Payments []attempt `json:"payments"`
	// Adjustments come only with a lookup.
	Adjustments []adjustment `json:"adjustments"`
}

type attempt struct {
	ID         payload.Value `json:"payment_attempt_id"`
	Status     payload.Value `json:"status"`
	CapturedAt payload.Value `json:"captured_at"`
}

// totals are those of a transaction or an adjustment, in the payer's currency or in the payout's.
type totals struct {
	Currency      payload.Value `json:"currency_code"`
	Total         payload.Value `json:"total"`
	Tax           payload.Value `json:"tax"`
	GrandTotal    payload.Value `json:"grand_total"`
	GrandTotalTax payload.Value `json:"grand_total_tax"`
	Fee           payload.Value `json:"fee"`
	RetainedFee   payload.Value `json:"retained_fee"`
	ChargebackFee payload.Value `json:"chargeback_fee"`
}

var transactionStatuses = map[string]domain.Status{
	"draft": domain.Pending, "ready": domain.Pending, "billed": domain.Pending, "past_due": domain.Pending,
	"paid": domain.Paid, "completed": domain.Paid, "canceled": domain.Canceled,
}

// The origins of a subscription's transactions after its first.
const (
	originRenewal      = "subscription_recurring"
	originUpdate       = "subscription_update"
	originOneTime      = "subscription_charge"
	originMethodChange = "subscription_payment_method_change"
)

func readTransaction(body []byte, settings input.Settings) (input.Reading, error) {
	var t transaction
	r, err := payload.Decode(body, &t)
	if err != nil {
		return input.Reading{}, err
	}
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("transaction id", t.ID)}
	if t.Origin.Word() == originMethodChange {
		reading.Ignored = "It only changes a subscription's payment method, which is no sale."
		return reading, nil
	}
	s := t.snapshot(r, settings)
	reading.Snapshots = []input.Snapshot{s}
	declines := t.declines(r)
	for _, id := range declines {
		reading.Snapshots = append(reading.Snapshots, input.Snapshot{Declined: id})
	}
	if s.Status == domain.Paid && s.Amount != nil && t.Details.Totals.Fee.Given() {
		reading.Also = append(reading.Also, t.sale(r, reading.ObjectID, s))
	}
	if news := t.subscriptionNews(reading.ObjectID, s, declines); len(news) > 0 {
		reading.Also = append(reading.Also, input.Reading{Kind: domain.Subscription, ObjectID: s.SubscriptionID, Snapshots: news})
	}
	addAdjustments(r, &reading, t.Adjustments, settings)
	return reading, r.Err()
}

func (t *transaction) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	origin, due := t.Origin.Word(), t.Details.Totals.GrandTotal
	s := input.Snapshot{
		Status:         payload.OneOf(r, "status", t.Status, transactionStatuses),
		Currency:       r.Currency(t.Currency, settings, due),
		CustomerID:     r.OptionalID("customer_id", t.CustomerID),
		SubscriptionID: r.OptionalID("subscription_id", t.SubscriptionID),
		InvoiceID:      r.OptionalID("invoice_id", t.InvoiceID),
		Aliases:        r.Aliases(t.InvoiceID, t.InvoiceNumber),
		Recurring:      origin == originRenewal || origin == originUpdate || origin == originOneTime,
	}
	payload.MetadataOf(t.CustomData).Describe(&s, settings)
	s.Amount = r.MinorUnits("grand_total", due, r.Exponent(s.Currency))
	if s.Status != domain.Paid {
		return s
	}
	s.PaidAt = t.capturedAt(r)
	if s.PaidAt.IsZero() {
		s.PaidAt = r.Time("billed_at", t.BilledAt)
		s.PaidAtGuessed = !s.PaidAt.IsZero()
	}
	return s
}

// capturedAt is the time of the last capture, since an invoice may be paid in parts.
func (t *transaction) capturedAt(r *payload.Reader) (last time.Time) {
	for _, a := range t.Payments {
		if at := r.Time("captured_at", a.CapturedAt); at.After(last) {
			last = at
		}
	}
	return last
}

func (t *transaction) declines(r *payload.Reader) (ids []string) {
	for _, a := range t.Payments {
		if a.Status.Word() == "error" {
			ids = append(ids, r.ID("payment_attempt_id", a.ID))
		}
	}
	return ids
}

func (t *transaction) subscriptionNews(id string, s input.Snapshot, declines []string) (news []input.Snapshot) {
	if !s.Recurring || s.SubscriptionID == "" {
		return nil
	}
	for _, attempt := range declines {
		news = append(news, input.Snapshot{FailedPayment: attempt})
	}
	if s.Status == domain.Paid && t.Origin.Word() == originRenewal {
		news = append(news, input.Snapshot{Renewal: id})
	}
	return news
}

// sale is what the transaction did to the balance, which Paddle keeps in the payout currency.
func (t *transaction) sale(r *payload.Reader, id string, s input.Snapshot) input.Reading {
	paid := domain.Money{Amount: *s.Amount, Currency: s.Currency}
	f := inBalance(r, t.Details.Totals, t.Details.PayoutTotals, paid.Currency)
	// The tax on what was charged is less than the tax on the total when a credit paid for a part.
	tax := f.Tax
	if f.GrandTotalTax.Given() {
		tax = f.GrandTotalTax
	}
	m := input.Movement{
		Cause: domain.ByPayment, Category: "sale", ChargeID: id, At: s.PaidAt,
		Amount: r.Required("grand_total", r.MinorUnits("grand_total", f.GrandTotal, r.Exponent(f.currency))),
		Fee:    f.figure(r, "fee", f.Fee), Tax: f.figure(r, "tax", tax),
	}
	if f.currency != paid.Currency {
		m.Original = &paid
	}
	return payload.Transaction(id, f.currency, m)
}

// figures are totals whose currency is known.
type figures struct {
	totals
	currency string
}

// inBalance prefers the totals in the payout currency.
func inBalance(r *payload.Reader, own, payout totals, currency string) figures {
	if !payout.Fee.Given() {
		return figures{own, currency}
	}
	return figures{payout, cmp.Or(r.Currency(payout.Currency, input.Settings{}), currency)}
}

// figure is signed, and 0 if it is absent.
func (f figures) figure(r *payload.Reader, field string, v payload.Value) domain.Amount {
	return *cmp.Or(r.SignedMinorUnits(field, v, r.Exponent(f.currency)), &domain.Amount{})
}
