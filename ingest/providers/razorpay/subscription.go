package razorpay

import (
	"fmt"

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
	id := r.ID("subscription id", sub.ID)
	s := input.Snapshot{
		Status:     payload.OneOf(r, "subscription status", sub.Status, subscriptionStatuses),
		CustomerID: r.OptionalID("customer_id", sub.CustomerID),
		Terms:      &input.Terms{PeriodEnd: r.Time("current_end", sub.CurrentEnd), CancelAt: r.Time("ended_at", sub.EndedAt)},
	}
	payload.MetadataOf(sub.Notes).Describe(&s, settings)
	s.Terms.CollectionPaused = s.Status == domain.Paused
	if plan := r.OptionalID("plan_id", sub.PlanID); plan != "" {
		s.Terms.Items = []domain.Item{{Price: plan, Quantity: r.Count("quantity", sub.Quantity)}}
	}
	// An attempt has no id here. It is the nth since the last period that was paid.
	attempts := r.Count("auth_attempts", sub.AuthAttempts)
	if attempts > 0 && (s.Status == domain.PastDue || s.Status == domain.Unpaid) {
		s.FailedPayment = fmt.Sprintf("period_%d_attempt_%d", r.Count("paid_count", sub.PaidCount)+1, attempts)
	}
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{s}}
}
