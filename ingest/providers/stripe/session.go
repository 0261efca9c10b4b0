package stripe

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

const completedEvent = "checkout.session.completed"

// takesPayment reports whether a session is in payment mode. The oldest sessions name no mode.
func (o *object) takesPayment() bool {
	return o.Mode.Word() == "payment" || !o.Mode.Given() && o.PaymentIntent.Given()
}

func (r *reader) session(o *object) input.Reading {
	switch {
	case o.takesPayment():
		return r.purchase(o)
	case o.Subscription.Given():
		return r.signUp(o)
	}
	mode := payload.Quote(o.Mode.Word())
	return input.Reading{Ignored: "A Checkout session in mode " + mode + " books nothing, and this one began no subscription."}
}

// purchase gives no figure for what was received, since the intent may be captured for less.
func (r *reader) purchase(o *object) input.Reading {
	id, intent := r.ID("session id", o.ID), r.OptionalID("payment_intent", link(o.PaymentIntent))
	s := r.describe(o, "amount_total", o.AmountTotal)
	s.FallbackRef = o.ClientReferenceID.Text()
	if intent != "" {
		s.Aliases = aliases(id)
		if o.CurrencyConversion.Given() {
			// Early Adaptive Pricing gave a session two currencies. The intent says in which the money came.
			s.Currency, s.Amount = "", nil
		}
	}
	complete := o.Status.Word() == "complete" || r.event == completedEvent
	expired := o.Status.Word() == "expired" || r.event == "checkout.session.expired"
	switch {
	case o.PaymentStatus.Word() == "paid":
		s.Status = domain.Paid
		r.datePayment(&s, o)
	case o.PaymentStatus.Word() == "no_payment_required" && complete && intent == "":
		s.Status = domain.Paid
		s.Currency, s.Amount = r.Currency(o.Currency, r.settings, "0"), &domain.Amount{}
		r.datePayment(&s, o)
	case r.event == "checkout.session.async_payment_failed": // the decline is told by the charge and the intent
		s.Status, s.Tentative = domain.Failed, true
	case expired && intent == "":
		s.Status = domain.Expired
	default: // how an expired session's intent ends is for the intent to say
		s.Status = domain.Pending
	}
	reading := r.payment(cmp.Or(intent, id), o, s)
	reading.Provisional = intent == "" && s.Status == domain.Pending
	return reading
}

// signUp books nothing. It hands the session's reference to the subscription and to its first invoice.
func (r *reader) signUp(o *object) input.Reading {
	id := r.ID("subscription", link(o.Subscription))
	s := input.Snapshot{
		FallbackRef: cmp.Or(payload.OrderRef(o.Metadata, r.settings), o.ClientReferenceID.Text()),
		CustomerID:  link(o.Customer).Text(),
	}
	reading := readingOf(domain.Subscription, id, s)
	if invoice := r.OptionalID("invoice", link(o.Invoice)); invoice != "" {
		s.SubscriptionID = id
		reading.Also = []input.Reading{readingOf(domain.Invoice, invoice, s)}
	}
	return reading
}
