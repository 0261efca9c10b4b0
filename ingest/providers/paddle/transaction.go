package paddle

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// transaction is Paddle's word for a charge.
type transaction struct {
	ID             payload.Value         `json:"id"`
	Status         payload.Value         `json:"status"`
	Origin         payload.Value         `json:"origin"`
	Currency       payload.Value         `json:"currency_code"`
	CustomData     payload.Value         `json:"custom_data"`
	CustomerID     payload.Value         `json:"customer_id"`
	SubscriptionID payload.Value         `json:"subscription_id"`
	InvoiceID      payload.Value         `json:"invoice_id"`
	InvoiceNumber  payload.Value         `json:"invoice_number"`
	BilledAt       payload.Value         `json:"billed_at"`
	UpdatedAt      payload.Value         `json:"updated_at"`
	CollectionMode payload.Value         `json:"collection_mode"`
	BillingPeriod  payload.Value         `json:"billing_period"`
	Items          payload.Maybe[[]item] `json:"items"`
	Details        struct {
		Totals       totals                `json:"totals"`
		PayoutTotals payload.Maybe[totals] `json:"payout_totals"`
	} `json:"details"`
	Payments payload.Maybe[[]attempt] `json:"payments"`
	// Adjustments come only with a lookup.
	Adjustments []adjustment `json:"adjustments"`
}

// item is a line of a transaction or an adjustment.
type item struct {
	Proration payload.Value `json:"proration"`
}

// prorated reports whether the lines are for a part of a period, as after a change of plan.
func prorated(items []item) bool {
	return slices.ContainsFunc(items, func(i item) bool { return i.Proration.Given() })
}

type attempt struct {
	ID         payload.Value `json:"payment_attempt_id"`
	Status     payload.Value `json:"status"`
	CapturedAt payload.Value `json:"captured_at"`
}

// totals are those of a transaction or an adjustment, in the payer's currency or in the payout's.
type totals struct {
	Currency      payload.Value `json:"currency_code"`
	Subtotal      payload.Value `json:"subtotal"`
	Credit        payload.Value `json:"credit"`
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

func readTransaction(body []byte, at time.Time, settings input.Settings) (input.Reading, error) {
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
	if s.Status == domain.Paid && t.writtenOff(s, at) {
		// It is tentative, since a lookup may show that the customer's balance paid after all.
		s.Status, s.Tentative = domain.Canceled, true
		if settings.CanLookUp && !at.IsZero() {
			reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
		}
	}
	if s.Status == domain.Paid {
		t.addPayment(&s)
		reading.Also = t.saleTransactions(reading.ObjectID, s)
	}
	reading.Snapshots = []input.Snapshot{s}
	declines := t.declines()
	for _, id := range declines {
		reading.Snapshots = append(reading.Snapshots, input.Snapshot{Declined: id})
	}
	if news := t.subscriptionNews(reading.ObjectID, s, declines); len(news) > 0 {
		reading.Also = append(reading.Also, input.Reading{Kind: domain.Subscription, ObjectID: s.SubscriptionID, Snapshots: news})
	}
	addAdjustments(r, &reading, t.Adjustments, settings)
	return reading, r.Err()
}

func (t *transaction) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	origin, due, optional := t.Origin.Word(), t.Details.Totals.GrandTotal, payload.Optional()
	s := input.Snapshot{
		Status:         payload.OneOf(r, "status", t.Status, transactionStatuses),
		Currency:       r.Currency(t.Currency, settings, due),
		CustomerID:     optional.OptionalID("customer_id", t.CustomerID),
		SubscriptionID: r.OptionalID("subscription_id", t.SubscriptionID),
		InvoiceID:      optional.OptionalID("invoice_id", t.InvoiceID),
		Aliases:        optional.Aliases(t.InvoiceID, t.InvoiceNumber),
		Recurring:      origin == originRenewal || origin == originUpdate || origin == originOneTime,
	}
	payload.MetadataOf(t.CustomData).Describe(&s, settings)
	s.Amount = r.MinorUnits("grand_total", due, r.Exponent(s.Currency))
	return s
}

// balanceAppliedWithin is how soon after its issue an invoice is completed if the customer's balance pays all of it.
const balanceAppliedWithin = 5 * time.Second

// writtenOff reports whether an unpaid invoice was credited in full, which Paddle also calls completed. The customer's
// balance gives the same totals. A lookup tells the two apart by the credit, and a webhook by when it was completed.
func (t *transaction) writtenOff(s input.Snapshot, at time.Time) bool {
	optional := payload.Optional()
	credit := optional.MinorUnits("credit", t.Details.Totals.Credit, 0)
	switch {
	case s.Amount == nil || !s.Amount.IsZero() || credit == nil || credit.IsZero():
		return false
	case slices.ContainsFunc(t.Adjustments, adjustment.lowersInvoice):
		return true
	case at.IsZero() || t.CollectionMode.Word() != "manual":
		return false
	}
	completedAt := cmp.Or(optional.Time("updated_at", t.UpdatedAt), at)
	return completedAt.Sub(optional.Time("billed_at", t.BilledAt)) > balanceAppliedWithin
}

// addPayment adds what is known once the transaction is paid. Its time is that of the last capture, since an invoice may
// be paid in parts.
func (t *transaction) addPayment(s *input.Snapshot) {
	r, own := payload.Optional(), t.Details.Totals
	for _, a := range t.Payments.Value {
		if at := r.Time("captured_at", a.CapturedAt); at.After(s.PaidAt) {
			s.PaidAt = at
		}
	}
	if s.PaidAt.IsZero() {
		s.PaidAt = r.Time("billed_at", t.BilledAt)
		s.PaidAtGuessed = !s.PaidAt.IsZero()
	}
	if s.SubscriptionID != "" && t.Origin.Word() != originOneTime {
		s.PaidUntil = r.Time("ends_at", t.BillingPeriod.Member("ends_at"))
	}
	if s.Amount == nil {
		return
	}
	s.Subtotal = r.MinorUnits("subtotal", own.Subtotal, r.Exponent(s.Currency))
	if s.Tax = r.MinorUnits("tax", own.chargedTax(), r.Exponent(s.Currency)); s.Tax != nil && s.Tax.Cmp(*s.Amount) > 0 {
		s.Tax = s.Amount
	}
}

func (t *transaction) declines() (ids []string) {
	for _, a := range t.Payments.Value {
		if id := payload.Optional().OptionalID("payment_attempt_id", a.ID); id != "" && a.Status.Word() == "error" {
			ids = append(ids, id)
		}
	}
	return ids
}

// beginsPeriod also covers a change that bills a whole period, such as ending a trial early.
func (t *transaction) beginsPeriod() bool {
	origin := t.Origin.Word()
	return origin == originRenewal || origin == originUpdate && t.BillingPeriod.Given() && !prorated(t.Items.Value)
}

func (t *transaction) subscriptionNews(id string, s input.Snapshot, declines []string) (news []input.Snapshot) {
	if !s.Recurring || s.SubscriptionID == "" {
		return nil
	}
	for _, attempt := range declines {
		news = append(news, input.Snapshot{FailedPayment: attempt})
	}
	if s.Status == domain.Paid && t.beginsPeriod() {
		news = append(news, input.Snapshot{Renewal: id})
	}
	return news
}
