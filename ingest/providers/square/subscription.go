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
	StartDate      payload.Value `json:"start_date"`
	CompletedDate  payload.Value `json:"completed_date"`
	Price          payload.Value `json:"price_override_money"`
}

type invoice struct {
	ID             payload.Value `json:"id"`
	Status         payload.Value `json:"status"`
	SubscriptionID payload.Value `json:"subscription_id"`
	OrderID        payload.Value `json:"order_id"`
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
		zone = time.UTC
	}
	s := input.Snapshot{
		Status: payload.OneOf(r.Reader, "status", o.Status, subscriptionStatuses), CustomerID: payload.Optional().OptionalID("", o.CustomerID),
		Terms: &input.Terms{CancelAt: startOfDay(o.CanceledDate, zone).UTC()}, StartedAt: startOfDay(o.StartDate, zone).UTC(),
	}
	if lastDay := startOfDay(o.ChargedThrough, zone); !lastDay.IsZero() {
		s.Terms.PeriodEnd = lastDay.AddDate(0, 0, 1).UTC()
	}
	if plan := cmp.Or(o.PlanVariationID.Text(), o.PlanID.Text()); plan != "" {
		s.Terms.Items = []domain.Item{{Price: plan, Quantity: 1}}
	}
	if s.Status == domain.Canceled {
		s.EndedAt = startOfDay(payload.First(o.CompletedDate, o.CanceledDate), zone).UTC()
	}
	currency := payload.Optional().Currency(o.Price.Member("currency"), input.Settings{})
	if price := optionalMoney(o.Price, currency); currency != "" && !price.IsZero() {
		s.Currency, s.Amount = currency, &price
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}

// invoice tells a subscription of its payments, and books nothing: the payment has its own events.
func (r reader) invoice(o *invoice, means meaning, eventID payload.Value) input.Reading {
	reading := input.Reading{Kind: domain.Subscription, ObjectID: o.SubscriptionID.Text()}
	switch {
	case reading.ObjectID == "":
		return input.Reading{Ignored: "The invoice belongs to no subscription, and its payment has events of its own."}
	case means == invoiceChargeFailed:
		reading.Snapshots = []input.Snapshot{{FailedPayment: r.ID("event_id", eventID)}}
	case o.Status.Word() != "paid":
		return input.Reading{Ignored: "The invoice is paid only in part, which renews nothing."}
	default:
		id := r.ID("invoice id", o.ID)
		reading.Snapshots = []input.Snapshot{{Renewal: id}}
		// A payment names neither its invoice nor its subscription. The id of their order is its alias.
		link := input.Snapshot{SubscriptionID: reading.ObjectID, Recurring: true, Payments: payload.Optional().Aliases(o.OrderID)}
		reading.Also = []input.Reading{{Kind: domain.Invoice, ObjectID: id, Snapshots: []input.Snapshot{link}}}
	}
	return reading
}
