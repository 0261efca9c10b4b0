package razorpay

import (
	"cmp"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	ID           payload.Value `json:"id"`
	Status       payload.Value `json:"status"`
	CustomerID   payload.Value `json:"customer_id"`
	PlanID       payload.Value `json:"plan_id"`
	Quantity     payload.Value `json:"quantity"`
	Notes        payload.Value `json:"notes"`
	StartAt      payload.Value `json:"start_at"`
	CreatedAt    payload.Value `json:"created_at"`
	CurrentStart payload.Value `json:"current_start"`
	CurrentEnd   payload.Value `json:"current_end"`
	EndedAt      payload.Value `json:"ended_at"`
	PaidCount    payload.Value `json:"paid_count"`
	AuthAttempts payload.Value `json:"auth_attempts"`
}

var subscriptionStatuses = map[string]domain.Status{
	"created": domain.Incomplete, "authenticated": domain.Incomplete, "active": domain.Active, "pending": domain.PastDue,
	"halted": domain.Unpaid, "paused": domain.Paused,
	"cancelled": domain.Canceled, "completed": domain.Canceled, "expired": domain.Canceled,
}

func (sub *subscription) read(r *payload.Reader, settings input.Settings) input.Reading {
	return sub.readAt(r, settings, time.Time{})
}

// readAt reads the subscription as it stood at an event's time, which is zero for a lookup.
func (sub *subscription) readAt(r *payload.Reader, settings input.Settings, at time.Time) input.Reading {
	id, optional := r.ID("subscription id", sub.ID), payload.Optional()
	start, periodEnd := payload.OptionalTime(sub.StartAt), payload.OptionalTime(sub.CurrentEnd)
	s := input.Snapshot{
		Status:     payload.OneOf(r, "subscription status", sub.Status, subscriptionStatuses),
		CustomerID: optional.OptionalID("", sub.CustomerID),
		Terms:      &input.Terms{PeriodEnd: periodEnd},
		Period:     payload.PeriodBetween(payload.OptionalTime(sub.CurrentStart), periodEnd),
	}
	payload.MetadataOf(sub.Notes).Describe(&s, settings)
	s.Terms.CollectionPaused = s.Status == domain.Paused
	if plan := optional.OptionalID("", sub.PlanID); plan != "" {
		s.Terms.Items = []domain.Item{{Price: plan, Quantity: max(optional.Count("", sub.Quantity), 1)}}
	}
	paid, failures := optional.Count("", sub.PaidCount), optional.Count("", sub.AuthAttempts)
	switch {
	case sub.Status.Word() == "authenticated" && start.After(cmp.Or(at, payload.OptionalTime(sub.CreatedAt))):
		// Razorpay has no word for a trial. It is a mandate that has been given for a later start.
		s.Status, s.Terms.TrialEnd, s.PaidUntil = domain.Trialing, start, start
	case failures > 0 && (s.Status == domain.PastDue || s.Status == domain.Unpaid):
		// An attempt has no id here. It is the nth since the last period that was paid.
		s.FailedPayment = fmt.Sprintf("period_%d_attempt_%d", paid+1, failures)
	case failures == 0 && paid > 0 && (s.Status == domain.Active || s.Status == domain.Canceled):
		s.PaidUntil = periodEnd
	}
	if paid > 0 {
		s.StartedAt = start
	}
	// Cancelling or completing a subscription only stops its renewals.
	s.KeepsPaidTime, s.EndedAt = true, payload.OptionalTime(sub.EndedAt)
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{s}}
}

// firstPeriodSlack is how long after a subscription's start its first period may begin. The shortest is seven days.
const firstPeriodSlack = 24 * time.Hour

// linkSubscription says which subscription a payment is for, and whether it is for a period after the first.
func (c *charge) linkSubscription(r *payload.Reader, s *input.Snapshot) {
	sub := c.Subscription
	if sub == nil {
		return
	}
	s.SubscriptionID = r.ID("subscription id", sub.ID)
	periodEnd := sub.CurrentEnd
	switch paid := r.Count("paid_count", sub.PaidCount); {
	case c.Invoice != nil: // the subscription may have been paid again since, so its count says nothing of this payment
		s.Recurring = r.Time("billing_start", c.Invoice.BillingStart).Sub(r.Time("start_at", sub.StartAt)) > firstPeriodSlack
		periodEnd = c.Invoice.BillingEnd
	case s.Status == domain.Paid:
		s.Recurring = paid > 1
	default:
		s.Recurring = paid > 0
	}
	if s.Status == domain.Paid {
		s.PaidUntil = payload.OptionalTime(periodEnd)
	}
}

// followsTrial reports a payment that Razorpay collected at a start which had been put off. When a subscription starts at
// once, the payer begins to pay before start_at, which the capture sets.
func (c *charge) followsTrial() bool {
	start, created := payload.OptionalTime(c.Subscription.StartAt), payload.OptionalTime(c.Subscription.CreatedAt)
	return !created.IsZero() && start.Sub(created) > time.Hour && !payload.OptionalTime(c.payment.CreatedAt).Before(start)
}

// subscriptionNews is what a payment's event says of its subscription.
func (c *charge) subscriptionNews(r *payload.Reader, id string, payment input.Snapshot, settings input.Settings) []input.Reading {
	if c.Subscription == nil {
		return nil
	}
	reading := c.Subscription.readAt(r, settings, c.capturedAt)
	s := &reading.Snapshots[0]
	if payment.Status == domain.Paid && (payment.Recurring || c.followsTrial()) {
		s.Renewal = id
	}
	if payment.Status == domain.Paid && c.justCaptured && !payment.PaidUntil.IsZero() { // the subscription names no price
		s.Currency, s.Amount, s.PaidAt = payment.Currency, payment.Amount, payment.PaidAt
	}
	return []input.Reading{reading}
}
