package stripe

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain"
)

var refundFailed = map[string]bool{"pending": false, "requires_action": false, "succeeded": false, "failed": true, "canceled": true}

var disputeStates = map[string]domain.Dispute{
	"warning_closed":  {Closed: true},
	"needs_response":  {Withheld: true},
	"under_review":    {Withheld: true},
	"lost":            {Withheld: true, Closed: true},
	"won":             {Closed: true},
	"prevented":       {Closed: true},
	"charge_refunded": {Closed: true}, // in old versions: an inquiry ended by a refund
}

// partOfPayment reads a refund or a dispute as news of the payment that it belongs to.
func (r *reader) partOfPayment(o *object, read func(*object) domain.Snapshot) domain.Reading {
	intent, charge := r.OptionalID("payment_intent", link(o.PaymentIntent)), r.OptionalID("charge", link(o.Charge))
	if o.kind() == kindRefund && o.Charge == "null" && !o.PaymentIntent.Given() {
		return domain.Reading{Ignored: "The refund belongs to no payment, as when a customer's balance is returned."}
	}
	if intent == "" && charge == "" {
		r.Fail("charge", "missing")
	}
	s := read(o)
	if intent != "" {
		s.Aliases = aliases(charge)
	}
	return readingOf(domain.Charge, cmp.Or(intent, charge), s)
}

func (r *reader) refund(o *object) domain.Snapshot {
	currency, amount := r.itemAmount("refund amount", o)
	item := domain.Refund{ID: r.ID("refund id", o.ID), Amount: amount, CreatedAt: r.Time("refund created", o.Created)}
	if o.Status.Given() { // Stripe declares it nullable
		item.Failed = oneOf(r, "refund status", o.Status, refundFailed)
	}
	return domain.Snapshot{Currency: currency, Refund: &item}
}

func (r *reader) dispute(o *object) domain.Snapshot {
	currency, amount := r.itemAmount("dispute amount", o)
	item := disputeStates[o.Status.Word()]
	if !strings.HasPrefix(o.Status.Word(), "warning_") { // an inquiry, which withholds nothing
		item = oneOf(r, "dispute status", o.Status, disputeStates)
	}
	// The oldest disputes have no id, since a charge could have only one.
	item.ID, item.Amount = r.ID("dispute id", cmp.Or(o.ID, link(o.Charge))), amount
	return domain.Snapshot{Currency: currency, Dispute: &item}
}

func (r *reader) itemAmount(field string, o *object) (currency string, amount domain.Amount) {
	if !o.Amount.Given() {
		r.Fail(field, "missing")
	}
	currency = r.Currency(o.Currency, r.settings, o.Amount)
	return currency, orZero(r.MinorUnits(field, o.Amount, digits(currency)))
}
