package paddle

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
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

func readSubscription(body []byte, settings input.Settings) (input.Reading, error) {
	var sub subscription
	r, err := payload.Decode(body, &sub)
	if err != nil {
		return input.Reading{}, err
	}
	id := r.ID("subscription id", sub.ID)
	s := input.Snapshot{
		Status:     payload.OneOf(r, "status", sub.Status, subscriptionStatuses),
		CustomerID: r.OptionalID("customer_id", sub.CustomerID),
		Terms:      sub.terms(r),
	}
	payload.MetadataOf(sub.CustomData).Describe(&s, settings)
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{s}}, r.Err()
}

func (sub *subscription) terms(r *payload.Reader) *input.Terms {
	terms := input.Terms{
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
