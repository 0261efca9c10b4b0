package stripe

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

var refundFailed = map[string]bool{"pending": false, "requires_action": false, "succeeded": false, "failed": true, "canceled": true}

var disputeStates = map[string]input.Dispute{
	"warning_closed":  {Status: domain.DisputeClosed, Closed: true},
	"needs_response":  {Status: domain.DisputeOpen, Withheld: true},
	"under_review":    {Status: domain.DisputeOpen, Withheld: true},
	"lost":            {Status: domain.DisputeLost, Withheld: true, Closed: true},
	"won":             {Status: domain.DisputeWon, Closed: true},
	"prevented":       {Status: domain.DisputeClosed, Closed: true},
	"charge_refunded": {Status: domain.DisputeClosed, Closed: true}, // in old versions: an inquiry ended by a refund
}

// partOfPayment reads a refund, a dispute or a fraud warning as news of the payment that it belongs to.
func (r *reader) partOfPayment(o *object, read func(*object) input.Snapshot) input.Reading {
	intent, charge := r.OptionalID("payment_intent", link(o.PaymentIntent)), r.OptionalID("charge", link(o.Charge))
	if o.kind() == kindRefund && o.Charge == "null" && !o.PaymentIntent.Given() {
		return input.Reading{Ignored: "The refund belongs to no payment, as when a customer's balance is returned."}
	}
	if intent == "" && charge == "" {
		r.Fail("charge", "missing")
	}
	s := read(o)
	if intent != "" {
		s.Aliases = aliases(charge)
	}
	reading := readingOf(domain.Charge, cmp.Or(intent, charge), s)
	// Old versions have no such field, so the charge may yet prove to be an intent's.
	reading.Provisional = o.PaymentIntent == ""
	return reading
}

func (r *reader) refund(o *object) input.Snapshot {
	currency, amount := r.itemAmount("refund amount", o)
	item := input.Refund{ID: r.ID("refund id", o.ID), Amount: amount, CreatedAt: r.Time("refund created", o.Created)}
	if o.Status.Given() { // Stripe declares it nullable
		item.Failed = payload.OneOf(r.Reader, "refund status", o.Status, refundFailed)
	}
	return input.Snapshot{Currency: currency, Refund: &item}
}

func (r *reader) dispute(o *object) input.Snapshot {
	currency, amount := r.itemAmount("dispute amount", o)
	item := input.Dispute{Status: domain.DisputeInquiry}
	if status := o.Status.Word(); status == "warning_closed" || !strings.HasPrefix(status, "warning_") {
		item = payload.OneOf(r.Reader, "dispute status", o.Status, disputeStates)
	}
	// The oldest disputes have no id, since a charge could have only one.
	item.ID, item.Amount, item.Reason = r.ID("dispute id", cmp.Or(o.ID, link(o.Charge))), amount, o.Reason.Word()
	if !strings.HasSuffix(o.Status.Word(), "under_review") { // the merchant has answered
		item.RespondBy = payload.OptionalTime(o.EvidenceDetails.Member("due_by"))
	}
	r.addMovements(&item, o, currency)
	return input.Snapshot{Currency: currency, Dispute: &item}
}

// addMovements sums what a dispute took in its own currency, and finds when money last moved in any.
func (r *reader) addMovements(item *input.Dispute, o *object, currency string) {
	var sum domain.Amount
	for _, t := range elements[object](o.BalanceTransactions) {
		if causes[t.ReportingCategory.Word()] == domain.ByFee {
			continue
		}
		if at := payload.OptionalTime(t.Created); at.After(item.MovedAt) {
			item.MovedAt = at
		}
		if strings.EqualFold(t.Currency.Word(), currency) && t.Amount.Given() {
			item.Movements++
			sum = sum.Add(r.signedMoney("balance_transactions.amount", t.Amount, currency))
		}
	}
	if sum.Sign() < 0 {
		item.Taken = sum.Neg()
	}
	// A lookup has no time of its own to fall back on, and funds are taken when a dispute is made.
	if item.MovedAt.IsZero() && item.Withheld && r.event == "" {
		item.MovedAt = payload.OptionalTime(o.Created)
	}
}

func (r *reader) fraudWarning(o *object) input.Snapshot {
	return input.Snapshot{FraudWarning: r.ID("early fraud warning id", o.ID)}
}

func (r *reader) itemAmount(field string, o *object) (currency string, amount domain.Amount) {
	if !o.Amount.Given() {
		r.Fail(field, "missing")
	}
	currency = r.Currency(o.Currency, r.settings, o.Amount)
	return currency, orZero(r.money(field, o.Amount, currency))
}
