// Package klappay is the adapter for Klappay. docs/providers.md lists what it assumes.
package klappay

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/signature"
)

type event struct {
	ID        payload.Value `json:"id"`
	Event     payload.Value `json:"event"`
	CreatedAt payload.Value `json:"createdAt"`
	Data      charge        `json:"data"`
}

type charge struct {
	ID                  payload.Value `json:"id"`
	Status              payload.Value `json:"status"`
	SettlementStatus    payload.Value `json:"settlementStatus"`
	Amount              payload.Value `json:"amount"`
	AmountExact         payload.Value `json:"amountExact"`
	AmountReceived      payload.Value `json:"amountReceived"`
	AmountReceivedExact payload.Value `json:"amountReceivedExact"`
	FeeAmount           payload.Value `json:"feeAmount"`
	Currency            payload.Value `json:"currency"`
	Environment         payload.Value `json:"environment"`
	ExternalRef         payload.Value `json:"externalRef"`
	Metadata            payload.Value `json:"metadata"`
	Escrow              payload.Value `json:"escrow"`
	PaymentUnavailable  payload.Value `json:"paymentUnavailable"`
	CreatedAt           payload.Value `json:"createdAt"`
}

// eventNames says of each event that carries a charge whether it is sent at the moment of payment.
var eventNames = payload.Table[bool]{
	Read: map[string]bool{
		"charge.confirmed": true, "charge.overpaid": true, "charge.underpaid": true,
		"charge.created": false, "charge.partially_paid": false, "charge.expired": false, "charge.settled": false,
		"charge.settlement_failed": false, "charge.settlement_below_minimum": false,
		"charge.escrow_released": false, "charge.escrow_refunded": false,
	},
	Ignore: map[string][]string{"It is about the webhook endpoint, and moves no money.": {"webhook.*"}},
}

var statuses = map[string]domain.Status{
	"pending": domain.Pending, "partially_paid": domain.PartiallyPaid, "confirmed": domain.Paid,
	"expired": domain.Expired, "underpaid": domain.Underpaid,
}

var settlements = map[string]domain.Settlement{
	"pending": domain.SettlementPending, "completed": domain.SettlementCompleted,
	"failed": domain.SettlementFailed, "below_minimum": domain.SettlementBelowMinimum,
}

// Scheme is how deliveries are signed.
func Scheme() signature.Scheme {
	return signature.Scheme{Header: "X-Klappay-Signature", Timestamped: true, RefusalStatus: http.StatusBadRequest}
}

func readWebhook(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name := e.Event.Word()
	isPayment, ignored, known := eventNames.Find(name)
	switch err := payload.CheckEventID(e.ID); {
	case err != nil:
		return input.Reading{Type: name}, err
	case known, e.carriesCharge(name):
	case name == "":
		r.Refuse("event", e.Event, "an event's name")
		return input.Reading{}, r.Err()
	default:
		return ignored, nil
	}
	reading := e.Data.read(r, settings)
	reading.Type = name
	if reading.Ignored != "" {
		return reading, nil
	}
	reading.At = r.Time("createdAt", e.CreatedAt)
	if s := &reading.Snapshots[0]; s.PaidAtGuessed && !reading.At.IsZero() && isPayment {
		s.PaidAt, s.PaidAtGuessed = reading.At, false
	}
	reading.Succeeded = isPayment
	if settings.CanLookUp && e.Data.PaymentUnavailable == "true" {
		reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
	}
	return reading, r.Err()
}

// carriesCharge goes by the data where the name is new. Objects do not name their type, and a confirmed refund must not
// pass for a payment, so outside charge.* it takes a field that only a charge has.
func (e *event) carriesCharge(name string) bool {
	c := &e.Data
	return statuses[c.Status.Word()] != "" && (strings.HasPrefix(name, "charge.") || c.SettlementStatus != "" || c.AmountReceived != "")
}

// readLookup reads a bare charge, as the API and the event stream give it.
func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var c charge
	r, err := payload.Decode(body, &c)
	if err != nil {
		return input.Reading{}, err
	}
	reading := c.read(r, settings)
	reading.Type = payload.LookupType
	if reading.Ignored != "" {
		return reading, nil
	}
	return reading, r.Err()
}

func (c *charge) read(r *payload.Reader, settings input.Settings) input.Reading {
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("charge id", c.ID)}
	if environment := c.Environment.Word(); environment == "live" || environment == "test" {
		if ignored, wrong := payload.WrongEnvironment(environment == "test", settings); wrong {
			reading.Ignored, reading.IgnoredAs = ignored.Ignored, ignored.IgnoredAs
			return reading
		}
	} else if c.Environment.Given() {
		r.Refuse("environment", c.Environment, "live or test")
	}
	s := input.Snapshot{
		Status:      domain.Pending,
		Settles:     true,
		Currency:    r.Currency(c.Currency, settings, c.Amount, c.AmountExact, c.AmountReceived, c.AmountReceivedExact),
		Amount:      exact(r, "amount", c.AmountExact, c.Amount),
		OrderRef:    c.ExternalRef.Text(),
		AllReturned: c.Escrow.Member("refundedAt").Text() != "",
	}
	payload.MetadataOf(c.Metadata).Describe(&s, settings)
	if !r.Flag("paymentUnavailable", c.PaymentUnavailable) {
		s.Status, s.Settlement = statuses[c.Status.Word()], settlements[c.SettlementStatus.Word()]
		if s.Status == "" {
			r.Refuse("status", c.Status, "a known status of a charge")
		}
		if s.Settlement == "" && c.SettlementStatus.Given() {
			r.Refuse("settlementStatus", c.SettlementStatus, "a known settlement status")
		}
		s.Received = exact(r, "amountReceived", c.AmountReceivedExact, c.AmountReceived)
	}
	// A settlement or a lookup can come long after the payment, and a charge is open only briefly.
	if created := payload.Optional().Time("", c.CreatedAt); !created.IsZero() && (s.Status == domain.Paid || s.Status == domain.Underpaid) {
		s.PaidAt, s.PaidAtGuessed = created, true
	}
	// The fee is taken from a confirmed payment, and from one in escrow only once that has settled.
	inEscrow := c.Escrow.Given() && s.Settlement != domain.SettlementCompleted
	if gross := cmp.Or(s.Received, s.Amount); s.Status == domain.Paid && !inEscrow && gross != nil {
		s.SettlementFee = r.Decimal("feeAmount", c.FeeAmount)
		if s.SettlementFee != nil {
			m := input.Movement{Cause: domain.ByPayment, Category: "charge", Amount: *gross, Fee: *s.SettlementFee, ChargeID: reading.ObjectID}
			reading.Also = []input.Reading{payload.Transaction(reading.ObjectID+":fee", s.Currency, m)}
		}
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}

// exact prefers the string, since Klappay has already rounded the number to a float.
func exact(r *payload.Reader, field string, text, number payload.Value) *domain.Amount {
	if text.Given() {
		return r.Decimal(field+"Exact", text)
	}
	return r.Decimal(field, number)
}
