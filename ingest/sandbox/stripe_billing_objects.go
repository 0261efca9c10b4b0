package sandbox

import (
	"encoding/json"
	"time"
)

// unixOrNull is null for the zero time.
func unixOrNull(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.Unix())
}

type stripeSubscription struct {
	stripeHead
	Livemode          bool              `json:"livemode"`
	Customer          string            `json:"customer"`
	Items             *stripeList       `json:"items"`
	CurrentPeriodEnd  int64             `json:"current_period_end,omitempty"`
	TrialEnd          *int64            `json:"trial_end"`
	CancelAtPeriodEnd bool              `json:"cancel_at_period_end"`
	EndedAt           *int64            `json:"ended_at"`
	PauseCollection   *stripePause      `json:"pause_collection"`
	Metadata          map[string]string `json:"metadata"`
}

type stripePause struct {
	Behavior string `json:"behavior"`
}

type stripeItem struct {
	Object string `json:"object"`
	Price  struct {
		ID         string `json:"id"`
		UnitAmount int64  `json:"unit_amount"`
		Recurring  struct {
			Interval string `json:"interval"`
		} `json:"recurring"`
	} `json:"price"`
	Quantity         int64 `json:"quantity"`
	CurrentPeriodEnd int64 `json:"current_period_end,omitempty"`
}

func (sub *subscription) render(version string) json.RawMessage {
	object := stripeSubscription{
		stripeHead: sub.head(sub.id, "subscription", string(sub.status), sub.created), Livemode: !sub.to.Test, Customer: sub.customer,
		Items: newStripeList(), TrialEnd: unixOrNull(sub.trialEnd), CancelAtPeriodEnd: sub.endsWithPeriod, EndedAt: unixOrNull(sub.endedAt),
		Metadata: orEmpty(sub.plan.Metadata),
	}
	item := stripeItem{Object: "subscription_item", Quantity: 1}
	item.Price.ID, item.Price.UnitAmount, item.Price.Recurring.Interval = sub.price(), sub.amount*sub.tier, "month"
	if version < basil {
		object.CurrentPeriodEnd = sub.periodEnd.Unix()
	} else {
		item.CurrentPeriodEnd = sub.periodEnd.Unix()
	}
	if sub.paused {
		object.PauseCollection = &stripePause{"void"}
	}
	object.Items.Data = append(object.Items.Data, encode(item))
	return encode(object)
}

func (sub *subscription) sessionRenderer(id string) renderer {
	return func(string) json.RawMessage {
		first := sub.invoices[0]
		return encode(stripeSession{
			stripeHead: sub.head(id, "checkout.session", "complete", sub.created), Livemode: !sub.to.Test, Mode: "subscription",
			PaymentStatus: "paid", AmountTotal: first.amount, ClientReferenceID: nullable(sub.orderRef), Subscription: sub.id,
			stripeBilled: stripeBilled{sub.customer, first.id}, AmountSubtotal: first.amount, Metadata: orEmpty(sub.plan.sessionMetadata),
		})
	}
}

// listInvoice lists an invoice and the invoice payment that ties it to its intent.
func (m moment) listInvoice(in *invoice) {
	listed := m.list(in.of.to, invoices, in.id, in.render)
	listed.has = func(filter, value string) bool {
		return filter == "subscription" && value == in.of.id || filter == "status" && value == in.status
	}
	if in.payment == nil {
		return
	}
	listed.expansions = map[string]renderer{"payments": func(version string) json.RawMessage {
		return encode(stripeList{Object: "list", Data: []json.RawMessage{in.renderPayment(version)}})
	}}
	in.paymentID = m.sandbox.newID("inpay")
	listed = m.list(in.of.to, invoicePayments, in.paymentID, in.renderPayment)
	listed.expansions = map[string]renderer{"invoice": in.render}
	listed.has = func(filter, value string) bool {
		switch filter {
		case "invoice":
			return value == in.id
		case "status":
			return value == in.status
		case "payment[type]":
			return value == "payment_intent"
		}
		return value == in.payment.id
	}
}

type stripeInvoice struct {
	stripeHead
	Livemode          bool   `json:"livemode"`
	Customer          string `json:"customer"`
	BillingReason     string `json:"billing_reason"`
	AmountDue         int64  `json:"amount_due"`
	AttemptCount      int    `json:"attempt_count"`
	StatusTransitions struct {
		PaidAt *int64 `json:"paid_at"`
	} `json:"status_transitions"`
	// Before basil.
	Subscription  string `json:"subscription,omitempty"`
	PaymentIntent string `json:"payment_intent,omitempty"`
	// Since.
	Parent struct {
		Type                string `json:"type"`
		SubscriptionDetails struct {
			Subscription string `json:"subscription"`
		} `json:"subscription_details"`
	} `json:"parent,omitzero"`
}

func (in *invoice) render(version string) json.RawMessage {
	sub := in.of
	object := stripeInvoice{
		stripeHead: sub.head(in.id, "invoice", in.status, in.created), Livemode: !sub.to.Test, Customer: sub.customer,
		BillingReason: in.reason, AmountDue: in.amount, AttemptCount: in.attempts,
	}
	object.StatusTransitions.PaidAt = unixOrNull(in.paidAt)
	if version >= basil {
		object.Parent.Type, object.Parent.SubscriptionDetails.Subscription = "subscription_details", sub.id
		return encode(object)
	}
	object.Subscription = sub.id
	if in.payment != nil {
		object.PaymentIntent = in.payment.id
	}
	return encode(object)
}

type stripeInvoicePayment struct {
	stripeHead
	Livemode bool   `json:"livemode"`
	Invoice  string `json:"invoice"`
	Payment  struct {
		Type          string `json:"type"`
		PaymentIntent string `json:"payment_intent"`
	} `json:"payment"`
}

func (in *invoice) renderPayment(string) json.RawMessage {
	object := stripeInvoicePayment{
		stripeHead: in.of.head(in.paymentID, "invoice_payment", in.status, in.created), Livemode: !in.of.to.Test, Invoice: in.id,
	}
	object.Payment.Type, object.Payment.PaymentIntent = "payment_intent", in.payment.id
	return encode(object)
}
