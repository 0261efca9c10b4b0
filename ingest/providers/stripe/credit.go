package stripe

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// withoutPayment reads an invoice that Stripe calls paid although nothing was due. If the customer's credit covered it,
// it is a charge of 0, like a free checkout. If credit notes did, nothing was sold.
func (r *reader) withoutPayment(o *object, links input.Reading) (reading input.Reading, is bool) {
	s, total := links.Snapshots[0], unix(o.Total)
	// The reference of a subscription's first invoice may be on its Checkout session alone.
	if !o.paid(r.event) || o.AmountDue != "0" || total <= 0 || s.Amount == nil || s.Recurring || s.OrderRef == "" && s.SubscriptionID == "" {
		return reading, false
	}
	s.InvoiceID, s.Tax = links.ObjectID, nil
	switch {
	case unix(o.CreditedUnpaid) >= total:
		s.Status = domain.Canceled
	case unix(o.StartingBalance) < 0:
		s.Status, s.PaidAt = domain.Paid, cmp.Or(payload.OptionalTime(o.StatusTransitions.Member("paid_at")), r.at, payload.OptionalTime(o.Created))
		links.Snapshots[0].Payments = []string{links.ObjectID}
	default: // it was too small to charge, and was carried to the next invoice
		return reading, false
	}
	reading = readingOf(domain.Charge, links.ObjectID, s)
	reading.Succeeded = s.Status == domain.Paid && (r.event == "invoice.paid" || r.event == "invoice.payment_succeeded")
	reading.Also = []input.Reading{links}
	return reading, true
}

// creditNote reads the part of a note that went to the customer's balance. A refund has events of its own.
func (r *reader) creditNote(o *object) input.Reading {
	if !o.CustomerBalanceTransaction.Given() {
		return input.Reading{Ignored: "The credit note gave the customer no credit. A refund, or the invoice, tells what it did."}
	}
	currency := r.Currency(o.Currency, r.settings, o.Amount)
	credited := r.Required("amount", r.money("amount", payload.First(o.PostPaymentAmount, o.Amount), currency))
	credited = credited.Sub(orZero(r.money("out_of_band_amount", o.OutOfBandAmount, currency)))
	for _, refund := range elements[object](o.Refunds) {
		credited = credited.Sub(orZero(r.money("refunds.amount_refunded", refund.AmountRefunded, currency)))
	}
	note := input.Credit{ID: r.ID("credit note id", o.ID), Amount: credited, Voided: o.Status.Word() == "void"}
	return readingOf(domain.Invoice, r.ID("invoice", link(o.Invoice)), input.Snapshot{Currency: currency, Credit: &note})
}

// unappliedAfter is how long a bank transfer may pay for nothing before a person is asked.
const unappliedAfter = time.Hour

// cashBalance reads what a customer's bank transfers have left at Stripe, in one currency.
func (r *reader) cashBalance(o *object) input.Reading {
	s := input.Snapshot{Currency: r.Currency(o.Currency, r.settings, o.EndingBalance), CustomerID: r.ID("customer", link(o.Customer))}
	held := r.Required("ending_balance", r.SignedMinorUnits("ending_balance", o.EndingBalance, digits(s.Currency)))
	s.Status, s.Amount, s.Concern = domain.Applied, &domain.Amount{}, &input.Concern{Reason: domain.ReviewUnappliedFunds, Over: true}
	if held.Sign() > 0 {
		s.Status, s.Amount, s.Concern.Over = domain.Unapplied, &held, false
		if movedAt := cmp.Or(payload.OptionalTime(o.Created), r.at); !movedAt.IsZero() {
			s.Concern.From = movedAt.Add(unappliedAfter)
		}
	}
	return readingOf(domain.CashBalance, s.CustomerID+":"+s.Currency, s)
}
