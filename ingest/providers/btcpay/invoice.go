package btcpay

import (
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type invoice struct {
	ID               payload.Value `json:"id"`
	StoreID          payload.Value `json:"storeId"`
	Status           payload.Value `json:"status"`
	AdditionalStatus payload.Value `json:"additionalStatus"`
	Type             payload.Value `json:"type"`
	Amount           payload.Value `json:"amount"`
	PaidAmount       payload.Value `json:"paidAmount"`
	Currency         payload.Value `json:"currency"`
	Metadata         payload.Value `json:"metadata"`
	CreatedTime      payload.Value `json:"createdTime"`
	ExpirationTime   payload.Value `json:"expirationTime"`
	// The rest is attached by the adapter.
	Refunds  refunds       `json:"_refunds"`
	Request  payload.Value `json:"_payment_request"`
	Methods  []method      `json:"_payment_methods"`
	MarkedAt payload.Value `json:"_marked_at"`
}

// method is one way to pay an invoice. Only these fields are stored, and no address or transaction id.
type method struct {
	Currency payload.Value `json:"currency"`
	Rate     payload.Value `json:"rate"`
	// Due is negative if more was paid than the payer was asked for, which is rounded up to the coin's smallest unit.
	Due      payload.Value `json:"due"`
	Payments []struct {
		Status       payload.Value `json:"status"`
		ReceivedDate payload.Value `json:"receivedDate"`
	} `json:"payments"`
}

var invoiceStatuses = map[string]domain.Status{
	"new": domain.Pending, "processing": domain.Authorized, "settled": domain.Paid, "expired": domain.Expired,
	"invalid": domain.Failed,
}

var additionalStatuses = map[string]string{
	"none": "", "paidpartial": partly, "paidlate": late, "paidover": over, "marked": marked, "invalid": "",
}

// The details that additionalStatus adds to a status.
const (
	partly = "partly"
	late   = "late"
	over   = "over"
	marked = "marked"
)

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	if string(body) == noRefund {
		return input.Reading{Type: payload.LookupType, Ignored: "The pull payment is not named as the refund of an invoice."}, nil
	}
	return payload.ReadAs(body, settings, (*invoice).read)
}

func (v *invoice) read(r *payload.Reader, settings input.Settings) input.Reading {
	if ignored, foreign := ofOtherStore(v.StoreID, settings); foreign {
		ignored.Type = payload.LookupType
		return ignored
	}
	reading := input.Reading{Type: payload.LookupType, Kind: domain.Charge, ObjectID: r.ID("invoice id", v.ID)}
	var detail string
	if v.AdditionalStatus.Given() {
		detail = payload.OneOf(r, "additionalStatus", v.AdditionalStatus, additionalStatuses)
	}
	s := input.Snapshot{
		Status:   payload.OneOf(r, "status", v.Status, invoiceStatuses),
		Currency: r.Currency(v.Currency, settings, v.Amount, v.PaidAmount),
		Amount:   r.Decimal("amount", v.Amount),
	}
	describe(&s, v.Metadata, settings)
	if v.Type.Word() == "topup" && s.Amount != nil && s.Amount.IsZero() {
		s.Amount = nil // it has no price until it is paid
	}
	v.addTotals(&s)
	if s.PartOf != nil && s.PartOf.Total == nil {
		reading.Ask = input.Ref{Type: invoiceWithRequest, ID: reading.ObjectID}
	}
	paid := v.paid(r, s.Amount, detail)
	switch {
	case s.Status == domain.Paid:
		v.settle(&s, paid, detail)
	case s.Status == domain.Failed && detail == marked:
		s.Status = domain.Canceled
	case s.Status == domain.Pending && detail == partly:
		s.Status, s.Received = domain.PartiallyPaid, v.ifConfirmed(paid)
	case s.Status == domain.Expired && (detail == partly || detail == late):
		s.Status, s.Received = domain.Underpaid, v.ifConfirmed(paid)
	case s.Status == domain.Failed && v.ifConfirmed(paid) != nil: // it confirmed after BTCPay had given up
		s.Status, s.Received = domain.Underpaid, paid
	}
	if s.Status == domain.Paid || s.Status == domain.Underpaid {
		s.PaidAt, s.PaidAtGuessed = v.paidAt(r, s.Status, detail)
	}
	s.Tentative = tentative(s.Status)
	// A person may mark an invoice as settled, as invalid, and so on. While it is invalid, what was booked is withheld.
	// With nothing to withhold, the change is left to be a conflict, so that somebody sees it.
	if detail == marked && paid != nil && !paid.IsZero() {
		s.Tentative = s.Status == domain.Canceled
		s.Dispute = &input.Dispute{ID: "marked_invalid", Amount: *paid, Withheld: s.Tentative, Closed: true, Reversal: true}
	}
	reading.Snapshots = append([]input.Snapshot{s}, v.refundSnapshots(r, s.Currency, paid)...)
	return reading
}

// addTotals gives the tax that the merchant says is in the price, and the total of the invoice's payment request.
func (v *invoice) addTotals(s *input.Snapshot) {
	optional := payload.Optional()
	if tax := optional.Decimal("", v.Metadata.Member("taxIncluded")); tax != nil && s.Amount != nil && !tax.IsZero() && tax.Cmp(*s.Amount) <= 0 {
		s.Tax = tax
	}
	s.PartOf = partOf(v.Metadata)
	if s.PartOf != nil && strings.EqualFold(v.Request.Member("currency").Text(), s.Currency) {
		s.PartOf.Total = optional.Decimal("", v.Request.Member("amount"))
	}
}

// paid leaves out an excess that only comes of rounding the price up to whole satoshis.
func (v *invoice) paid(r *payload.Reader, price *domain.Amount, detail string) *domain.Amount {
	paid := r.Decimal("paidAmount", v.PaidAmount)
	if paid == nil || price == nil || paid.Cmp(*price) <= 0 || detail == over {
		return paid
	}
	for _, m := range v.Methods {
		if detail != "" && len(m.Payments) > 0 && strings.HasPrefix(m.Due.Text(), "-") {
			return paid
		}
	}
	return price
}

func (v *invoice) settle(s *input.Snapshot, paid *domain.Amount, detail string) {
	s.Received = paid
	if detail != marked && v.unconfirmed() && paid != nil && s.Amount != nil && paid.Cmp(*s.Amount) > 0 {
		s.Received = s.Amount
	}
	// Less is enough within the store's tolerance, or on the word of the person who marked it.
	s.PartialCapture = s.Received != nil && s.Amount != nil && s.Received.Cmp(*s.Amount) < 0
}

// paidAt falls back on the invoice's creation, which is never too late: a lookup's own time would ship an old invoice.
func (v *invoice) paidAt(r *payload.Reader, status domain.Status, detail string) (at time.Time, guessed bool) {
	switch {
	case detail == marked:
		at = r.Time("the time of marking", v.MarkedAt)
	case status == domain.Underpaid: // marking it as settled gives the real time
		at, guessed = v.lastTransfer(time.Time{}), true
	default: // an invoice settles by itself only on what came in time
		at = v.lastTransfer(payload.OptionalTime(v.ExpirationTime))
	}
	if at.IsZero() {
		at, guessed = r.Time("createdTime", v.CreatedTime), true
	}
	return at, guessed && !at.IsZero()
}

// lastTransfer is when the last transfer came that was not replaced, up to a deadline if there is one.
func (v *invoice) lastTransfer(deadline time.Time) (last time.Time) {
	for _, m := range v.Methods {
		for _, p := range m.Payments {
			at, status := payload.OptionalTime(p.ReceivedDate), p.Status.Word()
			// A settled invoice did not need a transfer that is still unconfirmed.
			counts := status == "settled" || status == "processing" && v.Status.Word() != "settled"
			if counts && at.After(last) && (deadline.IsZero() || !at.After(deadline)) {
				last = at
			}
		}
	}
	return last
}

// ifConfirmed withholds a figure that can still fall: paidAmount counts transfers that the payer may yet replace.
func (v *invoice) ifConfirmed(paid *domain.Amount) *domain.Amount {
	if paid == nil || paid.IsZero() || len(v.Methods) == 0 || v.unconfirmed() {
		return nil
	}
	return paid
}

func (v *invoice) unconfirmed() bool {
	for _, m := range v.Methods {
		for _, p := range m.Payments {
			if status := p.Status.Word(); status != "settled" && status != "invalid" {
				return true
			}
		}
	}
	return false
}
