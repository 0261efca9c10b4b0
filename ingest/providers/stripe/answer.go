package stripe

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/internal/limits"
)

const answerFormat = 1

// answer is the stored body of a lookup: one object, and what belongs to it in lists that are newest first.
type answer struct {
	Format   int      `json:"format"`
	Subject  object   `json:"subject"`
	Charges  []object `json:"charges,omitempty"`
	Refunds  []object `json:"refunds,omitempty"`
	Disputes []object `json:"disputes,omitempty"`
	Sessions []object `json:"sessions,omitempty"`
	Warnings []object `json:"warnings,omitempty"`
	// Invoices are a subscription's paid renewals, by id alone.
	Invoices []object `json:"invoices,omitempty"`
	// Pays are the invoices that a payment pays.
	Pays []object `json:"pays,omitempty"`
	// Failed says that a thin event told of a failed attempt to pay the subject, an invoice.
	Failed bool `json:"failed,omitempty"`
	// Cause is the thin event that had a payment looked up, if that may date it.
	Cause paymentEvent `json:"cause,omitzero"`
	// Listed says that the subject was fetched after what it would ask for: a payout's contents, or an invoice's subscription.
	Listed bool `json:"listed,omitempty"`
	// Foreign says that a thin event's object is not in the key's account.
	Foreign bool `json:"foreign,omitempty"`
	// Details are for a balance transaction.
	Details details `json:"details,omitzero"`
}

// add keeps an object that belongs to the subject, without the bulky fields that are not read there.
func (a *answer) add(k kind, o object) {
	switch k {
	case kindCharge:
		o.Refunds = ""
		if o.Status.Word() == "failed" {
			o.Metadata = ""
		}
		a.Charges = append(a.Charges, o)
	case kindSession:
		a.Sessions = append(a.Sessions, o)
	case kindRefund:
		o.Metadata = ""
		a.Refunds = append(a.Refunds, o)
	case kindDispute:
		o.Metadata = ""
		a.Disputes = append(a.Disputes, o)
	case kindFraudWarning:
		a.Warnings = append(a.Warnings, o)
	case kindInvoicePayment:
		invoice := expanded(o.Invoice)
		invoice.Payments = ""
		a.Pays = append(a.Pays, invoice)
	default:
		if o.renews("") {
			a.Invoices = append(a.Invoices, object{ID: o.ID})
		}
	}
}

func (a *answer) encode() ([]byte, error) {
	a.Format = answerFormat
	// The lists say all that these do, and the error holds the payer's card and address.
	a.Subject.Charges, a.Subject.Refunds = "", ""
	declined := link(a.Subject.LastPaymentError.Member("charge"))
	a.Subject.LastPaymentError = ""
	if declined.Given() {
		a.Subject.LastPaymentError = `{"charge":` + declined + `}`
	}
	body, err := json.Marshal(a)
	if err == nil && len(body) >= limits.Body {
		id := a.Subject.ID.Text()
		return nil, fmt.Errorf("what Stripe holds on %.40q takes %d bytes, and the limit is %d", id, len(body), limits.Body)
	}
	return body, err
}

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var a answer
	fields, err := payload.Decode(body, &a)
	if err != nil {
		return input.Reading{}, err
	}
	r := reader{Reader: fields, settings: settings}
	reading := input.Reading{Ignored: r.otherEnvironment(a.Subject.Livemode)}
	switch {
	case a.Format != answerFormat:
		reading.Ignored = ""
		err = fmt.Errorf("format: this build reads lookups of format %d, not %d", answerFormat, a.Format)
	case a.Foreign:
		reading.Ignored = "The object is not in the account of the source's API key."
	case reading.Ignored == "":
		reading, err = r.finish(r.whole(&a))
	}
	reading.Type = payload.LookupType
	return reading, err
}

// whole reads the subject with all that belongs to it.
func (r *reader) whole(a *answer) input.Reading {
	switch k := a.Subject.kind(); {
	case k == kindTransaction:
		return r.transaction(&a.Subject, a.Details)
	case k == kindInvoice && a.Failed:
		return r.failedInvoice(&a.Subject)
	case k == kindPayout && a.Listed:
		return r.payout(&a.Subject)
	}
	reading := r.read(&a.Subject)
	switch reading.Kind {
	case domain.Charge:
		r.addPaymentParts(&reading, a)
		a.Cause.date(&reading.Snapshots[0], &a.Subject)
		reading.Succeeded = a.Cause.Type != "" && reading.Snapshots[0].Status == domain.Paid
	case domain.Subscription:
		r.addSubscriptionParts(&reading, a)
		if a.Listed {
			reading.Ask = input.Ref{}
		}
	default:
	}
	return reading
}

// addPaymentParts reads what belongs to a payment. Earlier attempts and sessions add ids and references, but no status.
func (r *reader) addPaymentParts(reading *input.Reading, a *answer) {
	subject := &reading.Snapshots[0]
	var parts []input.Snapshot
	for _, o := range a.Charges {
		s := r.charge(&o).Snapshots[0]
		if s.Status != domain.Paid {
			s = input.Snapshot{Aliases: s.Aliases, Declined: s.Declined}
		} else if subject.PaidAtGuessed && s.PaidAtGuessed {
			subject.PaidAt = s.PaidAt // an intent can be much older than its payment
		}
		parts = append(parts, s)
	}
	for _, o := range a.Sessions {
		// A complete session takes no further attempt.
		if o.Status.Word() == "complete" && a.Subject.Status.Word() == "requires_payment_method" {
			subject.Status, subject.Tentative = domain.Failed, true
		}
		for _, s := range r.session(&o).Snapshots {
			parts = append(parts, input.Snapshot{Aliases: s.Aliases, OrderRef: s.OrderRef, FallbackRef: s.FallbackRef, InvoiceID: s.InvoiceID})
		}
	}
	for _, o := range a.Refunds {
		parts = append(parts, r.refund(&o))
	}
	for _, o := range a.Disputes {
		parts = append(parts, r.dispute(&o))
		reading.Also = append(reading.Also, r.disputeTransactions(&o)...)
	}
	for _, o := range a.Warnings {
		parts = append(parts, r.fraudWarning(&o))
	}
	for _, o := range a.Pays {
		invoice := r.invoiceLinks(&o)
		invoice.Snapshots[0].Payments = []string{reading.ObjectID}
		reading.Also = append(reading.Also, invoice)
	}
	reading.Snapshots = append(reading.Snapshots, parts...)
	for i, s := range reading.Snapshots {
		// Only a charge is compared with the refunds, since an intent has no total of them.
		ofCharge := i > 0 || a.Subject.kind() == kindCharge
		if ofCharge && s.Status == domain.Paid && s.PartialCapture && s.Release == nil {
			reading.Snapshots[i].Release = r.releaseAmong(s, a.Refunds)
		}
	}
}

func (r *reader) addSubscriptionParts(reading *input.Reading, a *answer) {
	for _, o := range slices.Backward(a.Invoices) {
		reading.Snapshots = append(reading.Snapshots, input.Snapshot{Renewal: r.ID("invoice id", o.ID)})
	}
	for _, o := range a.Sessions {
		signUp := r.session(&o)
		reading.Snapshots, reading.Also = append(reading.Snapshots, signUp.Snapshots...), append(reading.Also, signUp.Also...)
	}
}
