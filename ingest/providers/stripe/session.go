package stripe

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

const completedEvent = "checkout.session.completed"

// intentFollowsWithin is how long a paid session waits for its intent, whose metadata it does not show. Stripe sends both
// events at once, in any order.
const intentFollowsWithin = 30 * time.Second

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
	s.Loose = o.looseRef()
	if intent != "" {
		s.Aliases = aliases(id)
		if o.CurrencyConversion.Given() {
			// Early Adaptive Pricing gave a session two currencies. The intent says in which the money came.
			s.Currency, s.Amount = "", nil
		}
	}
	o.addTotals(&s)
	complete := o.Status.Word() == "complete" || r.event == completedEvent
	expired := o.Status.Word() == "expired" || r.event == "checkout.session.expired"
	switch {
	case o.PaymentStatus.Word() == "paid":
		s.Status = domain.Paid
		r.datePayment(&s, o)
		if s.Loose != nil && s.OrderRef == "" && intent != "" && !r.at.IsZero() && !r.settings.BeforeFormat3() {
			s.Loose.WaitsUntil = r.at.Add(intentFollowsWithin)
		}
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

// looseRef is a session's client_reference_id, which may name an order or a user.
func (o *object) looseRef() *input.LooseRef {
	value := payload.Optional().OptionalID("", o.ClientReferenceID)
	if value == "" {
		return nil
	}
	return &input.LooseRef{Field: "client_reference_id", Value: value, CheckoutAt: payload.OptionalTime(o.Created)}
}

// addTotals says what a session's total is made of.
func (o *object) addTotals(s *input.Snapshot) {
	s.Subtotal, s.Tax = optionalMoney(o.AmountSubtotal, s.Currency), nonZero(optionalMoney(o.TotalDetails.Member("amount_tax"), s.Currency))
}

// signUp books nothing. It hands the session's references to the subscription and to its first invoice.
func (r *reader) signUp(o *object) input.Reading {
	id := r.ID("subscription", link(o.Subscription))
	s := input.Snapshot{Loose: o.looseRef(), CustomerID: link(o.Customer).Text()}
	payload.MetadataOf(o.Metadata).Describe(&s, r.settings)
	s.FallbackRef, s.OrderRef = s.OrderRef, "" // the subscription's own metadata wins
	reading := readingOf(domain.Subscription, id, s)
	if invoice := r.OptionalID("invoice", link(o.Invoice)); invoice != "" {
		s.SubscriptionID = id
		if o.AmountSubtotal.Given() && !o.CurrencyConversion.Given() {
			s.Currency = payload.Optional().Currency(o.Currency, r.settings)
			s.Amount = optionalMoney(o.AmountTotal, s.Currency)
			o.addTotals(&s)
		}
		reading.Also = []input.Reading{readingOf(domain.Invoice, invoice, s)}
	}
	return reading
}
