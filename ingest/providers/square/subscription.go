package square

import (
	"cmp"
	"time"
	_ "time/tzdata" // a period must end at the same instant on every machine

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	ID              payload.Value `json:"id"`
	Status          payload.Value `json:"status"`
	CustomerID      payload.Value `json:"customer_id"`
	PlanVariationID payload.Value `json:"plan_variation_id"`
	// PlanID is the variation's name in older API versions.
	PlanID         payload.Value `json:"plan_id"`
	Timezone       payload.Value `json:"timezone"`
	ChargedThrough payload.Value `json:"charged_through_date"`
	CanceledDate   payload.Value `json:"canceled_date"`
}

type invoice struct {
	ID             payload.Value `json:"id"`
	Status         payload.Value `json:"status"`
	SubscriptionID payload.Value `json:"subscription_id"`
}

// A deactivated subscription can be resumed, so it is not canceled, which is for good.
var subscriptionStatuses = map[string]domain.Status{
	"pending": domain.Incomplete, "active": domain.Active, "paused": domain.Paused, "deactivated": domain.Unpaid,
	"canceled": domain.Canceled, "completed": domain.Canceled,
}

func (r reader) subscription(o *subscription) input.Reading {
	reading := input.Reading{Kind: domain.Subscription, ObjectID: r.ID("subscription id", o.ID)}
	zone, err := time.LoadLocation(o.Timezone.Text())
	if err != nil || zone == time.Local {
		r.Refuse("timezone", o.Timezone, "a time zone")
		return reading
	}
	terms := input.Terms{CancelAt: r.date("canceled_date", o.CanceledDate, zone).UTC()}
	if lastDay := r.date("charged_through_date", o.ChargedThrough, zone); !lastDay.IsZero() {
		terms.PeriodEnd = lastDay.AddDate(0, 0, 1).UTC()
	}
	if plan := cmp.Or(o.PlanVariationID.Text(), o.PlanID.Text()); plan != "" {
		terms.Items = []domain.Item{{Price: plan, Quantity: 1}}
	}
	status := payload.OneOf(r.Reader, "status", o.Status, subscriptionStatuses)
	reading.Snapshots = []input.Snapshot{{Status: status, CustomerID: o.CustomerID.Text(), Terms: &terms}}
	return reading
}

// invoice tells a subscription of its payments, and books nothing: the payment has its own events.
func (r reader) invoice(o *invoice, eventName string, eventID payload.Value) input.Reading {
	var s input.Snapshot
	switch {
	case o.SubscriptionID.Text() == "":
		return input.Reading{Ignored: "The invoice belongs to no subscription, and its payment has events of its own."}
	case eventName == "invoice.scheduled_charge_failed":
		s.FailedPayment = r.ID("event_id", eventID)
	case eventName == "invoice.payment_made" && o.Status.Word() == "paid":
		s.Renewal = r.ID("invoice id", o.ID)
	default:
		return payload.OfNoInterest(eventName)
	}
	return input.Reading{Kind: domain.Subscription, ObjectID: o.SubscriptionID.Text(), Snapshots: []input.Snapshot{s}}
}
