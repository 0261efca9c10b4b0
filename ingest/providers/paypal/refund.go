package paypal

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// refund is a refund or a reversal, in either version. Its total_refunded_amount counts both, and so is not used.
type refund struct {
	ID         payload.Value        `json:"id"`
	Status     payload.Value        `json:"status"`
	State      payload.Value        `json:"state"`
	Amount     money                `json:"amount"`
	CreateTime payload.Value        `json:"create_time"`
	Links      payload.Maybe[links] `json:"links"`
	Breakdown  payload.Value        `json:"seller_payable_breakdown"`

	// These are version 1's.
	SaleID        payload.Value `json:"sale_id"`
	CaptureID     payload.Value `json:"capture_id"`
	ParentPayment payload.Value `json:"parent_payment"`
	FeeReturned   payload.Value `json:"refund_from_transaction_fee"`
}

// refundFailed has every status of a refund.
var refundFailed = map[string]bool{"pending": false, "completed": false, "failed": true, "denied": true, "cancelled": true}

func (f *refund) chargeID() string {
	return cmp.Or(f.SaleID.Text(), f.CaptureID.Text(), f.Links.Value.related("captures", "capture", "sale"))
}

// hasPaymentsID reports whether a version 1 reversal comes under the id of the payment that it reverses.
func (f *refund) hasPaymentsID() bool {
	if refundID := f.Links.Value.self("refund", "refunds"); refundID != "" {
		return refundID != f.ID.Text()
	}
	return f.State.Word() == "reversed" || f.Links.Value.self("sale", "capture", "captures") != "" || !f.ParentPayment.Given()
}

// chargeOf begins the reading of the charge that money went back from. Version 1 may name only the parent payment,
// which is an alias of its sale.
func (r reader) chargeOf(f *refund) input.Reading {
	if id := cmp.Or(f.chargeID(), r.chargeID); id != "" {
		return input.Reading{Kind: domain.Charge, ObjectID: id}
	}
	if id := f.ParentPayment.Text(); id != "" {
		return input.Reading{Kind: domain.Charge, ObjectID: id, Provisional: true}
	}
	r.Fail("links", "none names the capture or sale that the money went back from")
	return input.Reading{}
}

func (r reader) refund(v payload.Value) input.Reading {
	f := resource[refund](r, "resource", v)
	failed := payload.OneOf(r.Reader, "status", payload.First(f.Status, f.State), refundFailed)
	reading := r.chargeOf(f)
	currency, amount := r.unsigned("amount", f.Amount)
	item := &input.Refund{ID: r.ID("id", f.ID), Amount: amount, CreatedAt: cmp.Or(optionalTime(f.CreateTime), r.at), Failed: failed}
	reading.Snapshots = []input.Snapshot{{Currency: currency, Refund: item}}
	reading.Also = r.returnedTransactions(f, currency, failed, input.Movement{
		Cause: domain.ByRefund, Category: "refund", Amount: amount, At: item.CreatedAt, ChargeID: reading.ObjectID, RefundID: item.ID,
	})
	return reading
}

// reversal is money that PayPal took back.
func (r reader) reversal(v payload.Value) input.Reading {
	f := resource[refund](r, "resource", v)
	currency, amount := r.unsigned("amount", f.Amount)
	d := &input.Dispute{ID: r.ID("id", f.ID), Amount: amount, Withheld: true, Closed: true, Reversal: true}
	snapshots := []input.Snapshot{{Currency: currency, Dispute: d}}
	var reading input.Reading
	if f.chargeID() == "" {
		if f.hasPaymentsID() { // its times and fees are then the payment's too
			return input.Reading{Kind: domain.Charge, ObjectID: d.ID, Snapshots: snapshots}
		}
		// The API names the sale, which may be too old to have its parent payment as an alias.
		if r.ask(&reading, reversalRef, d.ID); reading.Ask.ID != "" && !f.ParentPayment.Given() {
			return reading
		}
	}
	charge := r.chargeOf(f)
	d.MovedAt = cmp.Or(optionalTime(f.CreateTime), r.at)
	charge.Ask, charge.Snapshots = reading.Ask, snapshots
	charge.Also = r.returnedTransactions(f, currency, false, input.Movement{
		Cause: domain.ByDispute, Category: "reversal", Amount: amount, At: d.MovedAt, ChargeID: charge.ObjectID, DisputeID: d.ID,
	})
	return charge
}
