package paddle

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	ID              payload.Value `json:"id"`
	Status          payload.Value `json:"status"`
	CustomerID      payload.Value `json:"customer_id"`
	CustomData      payload.Value `json:"custom_data"`
	StartedAt       payload.Value `json:"started_at"`
	CanceledAt      payload.Value `json:"canceled_at"`
	Cycle           payload.Value `json:"billing_cycle"`
	Period          payload.Value `json:"current_billing_period"`
	ScheduledChange payload.Value `json:"scheduled_change"`
	Items           []struct {
		Price      payload.Value `json:"price"`
		Quantity   payload.Value `json:"quantity"`
		Recurring  payload.Value `json:"recurring"`
		TrialDates payload.Value `json:"trial_dates"`
	} `json:"items"`
}

var subscriptionStatuses = map[string]domain.Status{
	"trialing": domain.Trialing, "active": domain.Active, "past_due": domain.PastDue, "paused": domain.Paused,
	"canceled": domain.Canceled,
}

func readSubscription(body []byte, _ time.Time, settings input.Settings) (input.Reading, error) {
	var sub subscription
	r, err := payload.Decode(body, &sub)
	if err != nil {
		return input.Reading{}, err
	}
	id, optional := r.ID("subscription id", sub.ID), payload.Optional()
	s := input.Snapshot{
		Status:     payload.OneOf(r, "status", sub.Status, subscriptionStatuses),
		CustomerID: optional.OptionalID("customer_id", sub.CustomerID),
		Terms:      sub.terms(r),
		Period:     payload.Period(sub.Cycle.Member("interval").Word(), optional.Count("frequency", sub.Cycle.Member("frequency"))),
		StartedAt:  optional.Time("started_at", sub.StartedAt),
	}
	if s.Status == domain.Canceled {
		s.EndedAt = s.Terms.CancelAt
	}
	s.Currency, s.Amount = sub.amount()
	payload.MetadataOf(sub.CustomData).Describe(&s, settings)
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{s}}, r.Err()
}

// amount is the list price of one period, in the currency of the prices. It is nil if they do not give one.
func (sub *subscription) amount() (currency string, sum *domain.Amount) {
	r := payload.Optional()
	for _, item := range sub.Items {
		if item.Recurring == "false" {
			continue
		}
		price := item.Price.Member("unit_price")
		own := r.Currency(price.Member("currency_code"), input.Settings{}, price.Member("amount"))
		each := r.Required("amount", r.MinorUnits("amount", price.Member("amount"), r.Exponent(own)))
		if r.Err() != nil || sum != nil && own != currency {
			return "", nil
		}
		line := payload.Times(each, r.Count("quantity", item.Quantity), r.Exponent(own))
		currency, sum = own, new(line.Add(*cmp.Or(sum, &domain.Amount{})))
	}
	return currency, sum
}

func (sub *subscription) terms(r *payload.Reader) *input.Terms {
	optional := payload.Optional()
	terms := input.Terms{
		PeriodEnd:        optional.Time("ends_at", sub.Period.Member("ends_at")),
		CancelAt:         optional.Time("canceled_at", sub.CanceledAt),
		CollectionPaused: sub.Status.Word() == "paused",
	}
	if sub.ScheduledChange.Member("action").Word() == "cancel" {
		terms.CancelAt = cmp.Or(optional.Time("effective_at", sub.ScheduledChange.Member("effective_at")), terms.PeriodEnd)
	}
	for _, item := range sub.Items {
		price := r.ID("price id", item.Price.Member("id"))
		terms.Items = append(terms.Items, domain.Item{Price: price, Quantity: r.Count("quantity", item.Quantity)})
		if end := optional.Time("ends_at", item.TrialDates.Member("ends_at")); end.After(terms.TrialEnd) {
			terms.TrialEnd = end
		}
	}
	return &terms
}
