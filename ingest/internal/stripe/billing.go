package stripe

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
)

var subscriptionStatuses = map[string]domain.Status{
	"incomplete": domain.Incomplete, "trialing": domain.Trialing, "active": domain.Active, "past_due": domain.PastDue,
	"unpaid": domain.Unpaid, "paused": domain.Paused, "canceled": domain.Canceled, "incomplete_expired": domain.Canceled,
}

var payoutStatuses = map[string]domain.Status{
	"pending": domain.Requested, "in_transit": domain.Requested, "paid": domain.Paid, "failed": domain.Failed, "canceled": domain.Canceled,
}

func (r *reader) subscription(o *object) domain.Reading {
	id, s := r.ID("subscription id", o.ID), r.describe(o, "", "")
	s.Status = oneOf(r, "subscription status", o.Status, subscriptionStatuses)
	return readingOf(domain.Subscription, id, s)
}

func (r *reader) payout(o *object) domain.Reading {
	id, s := r.ID("payout id", o.ID), r.describe(o, "amount", o.Amount)
	s.Status = oneOf(r, "payout status", o.Status, payoutStatuses)
	return readingOf(domain.Payout, id, s)
}

func (r *reader) invoice(o *object) domain.Reading {
	if !o.renews(r.event) {
		return domain.Reading{Ignored: "An invoice books nothing, and this one is not a subscription's paid renewal."}
	}
	return readingOf(domain.Subscription, r.ID("subscription", o.subscriptionID()), domain.Snapshot{Renewal: r.ID("invoice id", o.ID)})
}

// renews reports whether an invoice pays for a new period. The event's name counts only where the status is missing.
func (o *object) renews(event string) bool {
	paid := o.Status.Word() == "paid" || !o.Status.Given() && event == "invoice.paid"
	return paid && o.BillingReason.Word() == "subscription_cycle"
}

func (o *object) subscriptionID() payload.Value {
	if o.Subscription.Given() {
		return link(o.Subscription)
	}
	return link(o.Parent.Member("subscription_details").Member("subscription"))
}
