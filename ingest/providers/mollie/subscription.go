package mollie

import (
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	ID              payload.Value `json:"id"`
	Status          payload.Value `json:"status"`
	CustomerID      payload.Value `json:"customerId"`
	Metadata        payload.Value `json:"metadata"`
	Amount          money         `json:"amount"`
	Interval        payload.Value `json:"interval"`
	NextPaymentDate payload.Value `json:"nextPaymentDate"`
	CanceledAt      payload.Value `json:"canceledAt"`
}

var subscriptionStatuses = map[string]domain.Status{
	"pending": domain.Incomplete, "active": domain.Active, "suspended": domain.Unpaid,
	"canceled": domain.Canceled, "completed": domain.Canceled,
}

func (sub *subscription) read(r *payload.Reader, settings input.Settings) input.Reading {
	id := r.ID("subscription id", sub.ID)
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{sub.snapshot(r, settings)}}
}

func (sub *subscription) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	terms := input.Terms{CancelAt: r.Time("canceledAt", sub.CanceledAt)}
	if sub.NextPaymentDate.Given() {
		next, err := time.Parse(time.DateOnly, sub.NextPaymentDate.Text())
		if err != nil {
			r.Refuse("nextPaymentDate", sub.NextPaymentDate, "a date")
		}
		terms.PeriodEnd = next
	}
	// Mollie has no catalogue of prices, so the terms name the price.
	if amount := r.Decimal("subscription amount", sub.Amount.Value); amount != nil {
		price := fmt.Sprintf("%s %s every %s", amount, sub.Amount.currency(r, settings), sub.Interval.Word())
		terms.Items = []domain.Item{{Price: price, Quantity: 1}}
	}
	s := input.Snapshot{
		Status:     payload.OneOf(r, "subscription status", sub.Status, subscriptionStatuses),
		CustomerID: r.OptionalID("customerId", sub.CustomerID),
		Terms:      &terms,
	}
	metadataOf(sub.Metadata).Describe(&s, settings)
	return s
}
