package paypal

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// subscription is also version 1's billing agreement, which has a state and none of the other fields.
type subscription struct {
	ID         payload.Value `json:"id"`
	Status     payload.Value `json:"status"`
	State      payload.Value `json:"state"`
	PlanID     payload.Value `json:"plan_id"`
	Quantity   payload.Value `json:"quantity"`
	CustomID   payload.Value `json:"custom_id"`
	Subscriber struct {
		PayerID payload.Value `json:"payer_id"`
	} `json:"subscriber"`
	Billing struct {
		NextBillingTime payload.Value `json:"next_billing_time"`
		LastFailed      struct {
			Time payload.Value `json:"time"`
		} `json:"last_failed_payment"`
	} `json:"billing_info"`
}

var subscriptionStatuses = map[string]domain.Status{
	"approval_pending": domain.Incomplete, "approved": domain.Incomplete, "pending": domain.Incomplete, "created": domain.Incomplete,
	"active": domain.Active, "reactivated": domain.Active, "suspended": domain.Paused, "cancelled": domain.Canceled,
	"expired": domain.Canceled,
}

func (r reader) subscription(v payload.Value) input.Reading {
	o := resource[subscription](r, "resource", v)
	reading := input.Reading{Kind: domain.Subscription, ObjectID: r.ID("id", o.ID)}
	status := payload.OneOf(r.Reader, "status", payload.First(o.Status, o.State), subscriptionStatuses)
	s := input.Snapshot{Status: status, CustomerID: o.Subscriber.PayerID.Text()}
	r.describe(&s, references{CustomID: o.CustomID}, time.Time{})
	if plan := o.PlanID.Text(); plan != "" {
		quantity := cmp.Or(r.Count("quantity", o.Quantity), 1)
		s.Terms = &input.Terms{
			Items: []domain.Item{{Price: plan, Quantity: quantity}}, PeriodEnd: r.Time("next_billing_time", o.Billing.NextBillingTime),
		}
	}
	if r.eventType == "BILLING.SUBSCRIPTION.PAYMENT.FAILED" {
		s.FailedPayment = cmp.Or(o.Billing.LastFailed.Time.Text(), r.eventID)
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}
