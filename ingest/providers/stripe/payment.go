package stripe

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

func (r *reader) intent(o *object) input.Reading {
	id, s := r.ID("payment_intent id", o.ID), r.describe(o, "amount", o.Amount)
	received := r.money("amount_received", o.AmountReceived, s.Currency)
	switch o.Status.Word() {
	case "succeeded":
		s.Status = domain.Paid
		r.datePayment(&s, o)
		capture(&s, received)
		if s.PartialCapture && r.releasesAsRefund() {
			s.Release = &input.Release{Amount: uncaptured(s)}
		}
	case "requires_capture":
		s.Status = domain.Authorized
		capture(&s, nonZero(received))
	case "canceled":
		s.Status = domain.Canceled
	case "":
		r.Refuse("status", o.Status, "a status")
	default:
		s.Status = domain.Pending
	}

	latest := r.OptionalID("latest_charge", link(o.LatestCharge))
	s.Declined = r.OptionalID("last_payment_error.charge", link(o.LastPaymentError.Member("charge")))
	s.Aliases = aliases(latest, s.Declined)
	for _, c := range embedded(o.Charges) {
		s.Aliases = append(s.Aliases, aliases(r.OptionalID("charges.data.id", c.ID))...)
	}
	// A decline is known by its charge, as in charge.failed. An attempt that failed before there was one, as in
	// 3D Secure, has only its time, and latest_charge is then an earlier attempt's.
	if s.Declined == "" && r.event == "payment_intent.payment_failed" {
		s.Declined = r.at.Format(time.RFC3339)
		if !o.LastPaymentError.Given() {
			s.Declined = cmp.Or(latest, s.Declined)
		}
	}
	return r.payment(id, o, s)
}

// payment is the reading of a charge of ours, with a word for the invoice that it pays if the object names one.
func (r *reader) payment(id string, o *object, s input.Snapshot) input.Reading {
	s.InvoiceID = r.OptionalID("invoice", link(o.Invoice))
	reading := readingOf(domain.Charge, id, s)
	reading.Succeeded = s.Status == domain.Paid && slices.Contains(paymentEvents, r.event)
	if s.InvoiceID != "" && s.Status == domain.Paid {
		reading.Also = []input.Reading{readingOf(domain.Invoice, s.InvoiceID, input.Snapshot{Payments: []string{id}})}
	}
	return reading
}

// paymentEvents are sent at the moment of payment, if their object is paid.
var paymentEvents = []string{
	"payment_intent.succeeded", "charge.succeeded", captureEvent, completedEvent, "checkout.session.async_payment_succeeded",
}

// datePayment says when a paid object was paid. No object holds that time, and its charge's creation is the nearest.
func (r *reader) datePayment(s *input.Snapshot, o *object) {
	if !r.at.IsZero() && slices.Contains(paymentEvents, r.event) {
		s.PaidAt = r.at
		return
	}
	if charges := embedded(o.Charges); len(charges) > 0 {
		o = &charges[0]
	}
	s.PaidAt = payload.OptionalTime(o.Created)
	s.PaidAtGuessed = !s.PaidAt.IsZero()
}

// capture records what the merchant took. Less than the amount is not short, and more is not owed to the payer.
// Nothing at all is no capture, and so is short.
func capture(s *input.Snapshot, taken *domain.Amount) {
	s.Received = taken
	switch {
	case nonZero(taken) == nil || s.Amount == nil:
	case taken.Cmp(*s.Amount) > 0:
		s.Amount = taken
	case taken.Cmp(*s.Amount) < 0:
		s.PartialCapture = true
	}
}

func (r *reader) charge(o *object) input.Reading {
	id, intent := r.ID("charge id", o.ID), r.OptionalID("payment_intent", link(o.PaymentIntent))
	s := r.describe(o, "amount", o.Amount)
	if intent != "" {
		s.Aliases = aliases(id)
	}
	switch status := o.Status.Word(); {
	case status == "succeeded" || status == "paid": // paid is its name in the oldest versions
		r.succeededCharge(o, &s)
	case status == "pending":
		s.Status = domain.Pending
	case status != "failed":
		r.Refuse("status", o.Status, "a known status of a charge")
	case r.Flag("paid", o.Paid):
		r.Fail("paid", "true, though the charge's status says that it failed")
	case intent != "":
		s.Status, s.Declined = domain.Pending, id
	default:
		s.Status = domain.Failed
	}
	reading := r.payment(cmp.Or(intent, id), o, s)
	if s.Status == domain.Paid {
		for _, item := range embedded(o.Refunds) {
			item.Currency = cmp.Or(item.Currency, o.Currency)
			reading.Snapshots = append(reading.Snapshots, r.refund(&item))
		}
	}
	return reading
}

func (r *reader) succeededCharge(o *object, s *input.Snapshot) {
	if !o.Captured.Given() {
		r.Fail("captured", "missing, so the charge may be only an authorisation")
	}
	if o.Paid.Given() && !r.Flag("paid", o.Paid) {
		r.Fail("paid", "false, though the charge's status says that it succeeded")
	}
	taken := r.money("amount_captured", o.AmountCaptured, s.Currency)
	refunded := nonZero(r.money("amount_refunded", o.AmountRefunded, s.Currency))
	allRefunded := r.Flag("refunded", o.Refunded)
	switch {
	case r.Flag("captured", o.Captured):
		// With no amount_captured, only the capture itself shows how much was taken. Other snapshots give no figure,
		// so the fold takes the amount without overruling a smaller capture that it knows of.
		if taken == nil && r.event == captureEvent && s.Amount != nil && orZero(refunded).Cmp(*s.Amount) < 0 {
			taken = new(s.Amount.Sub(orZero(refunded)))
		}
		s.Status, s.RefundedTotal, s.AllReturned = domain.Paid, refunded, allRefunded && !o.AmountRefunded.Given()
		r.datePayment(s, o)
		capture(s, taken)
		s.Release = r.release(*s, allRefunded)
	case nonZero(taken) != nil: // more captures may follow
		s.Status, s.RefundedTotal = domain.Authorized, refunded
		capture(s, taken)
	case allRefunded || r.event == "charge.expired" || refunded != nil && refunded.Cmp(orZero(s.Amount)) >= 0:
		s.Status = domain.Canceled
	default:
		s.Status = domain.Authorized
	}
}

func aliases(ids ...string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}
