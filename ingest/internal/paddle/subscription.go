package paddle

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	ID              payload.Value `json:"id"`
	Status          payload.Value `json:"status"`
	CustomerID      payload.Value `json:"customer_id"`
	CustomData      payload.Value `json:"custom_data"`
	CanceledAt      payload.Value `json:"canceled_at"`
	Period          payload.Value `json:"current_billing_period"`
	ScheduledChange payload.Value `json:"scheduled_change"`
	Items           []struct {
		Price      payload.Value `json:"price"`
		Quantity   payload.Value `json:"quantity"`
		TrialDates payload.Value `json:"trial_dates"`
	} `json:"items"`
}

var subscriptionStatuses = map[string]domain.Status{
	"trialing": domain.Trialing, "active": domain.Active, "past_due": domain.PastDue, "paused": domain.Paused,
	"canceled": domain.Canceled,
}

func readSubscription(body []byte, settings domain.Settings) (domain.Reading, error) {
	var sub subscription
	r, err := payload.Decode(body, &sub)
	if err != nil {
		return domain.Reading{}, err
	}
	id := r.ID("subscription id", sub.ID)
	s := domain.Snapshot{
		Status:     payload.OneOf(r, "status", sub.Status, subscriptionStatuses),
		OrderRef:   payload.OrderRef(sub.CustomData, settings),
		CustomerID: r.OptionalID("customer_id", sub.CustomerID),
		Terms:      sub.terms(r),
	}
	return domain.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []domain.Snapshot{s}}, r.Err()
}

func (sub *subscription) terms(r *payload.Reader) *domain.Terms {
	terms := domain.Terms{
		PeriodEnd:        r.Time("current_billing_period.ends_at", sub.Period.Member("ends_at")),
		CancelAt:         r.Time("canceled_at", sub.CanceledAt),
		CollectionPaused: sub.Status.Word() == "paused",
	}
	if sub.ScheduledChange.Member("action").Word() == "cancel" {
		terms.CancelAt = r.Time("scheduled_change.effective_at", sub.ScheduledChange.Member("effective_at"))
	}
	for _, item := range sub.Items {
		price := r.ID("price id", item.Price.Member("id"))
		terms.Items = append(terms.Items, domain.Item{Price: price, Quantity: r.Count("quantity", item.Quantity)})
		if end := r.Time("trial_dates.ends_at", item.TrialDates.Member("ends_at")); end.After(terms.TrialEnd) {
			terms.TrialEnd = end
		}
	}
	return &terms
}
