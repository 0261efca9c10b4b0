package stripe

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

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
	// Invoices are a subscription's paid renewals and changes, with their times alone.
	Invoices []object `json:"invoices,omitempty"`
	// Pays are the invoices that a payment pays.
	Pays []object `json:"pays,omitempty"`
	// PaidAt is when a payment paid its invoice, in Unix seconds.
	PaidAt int64 `json:"paid_at,omitempty"`
	// First is the payment that began a subscription, if its Checkout session was asked about.
	First *answer `json:"first,omitempty"`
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
		invoice.trimLines()
		a.PaidAt = max(a.PaidAt, unix(o.StatusTransitions.Member("paid_at")))
		a.Pays = append(a.Pays, invoice)
	default:
		brief := object{ID: o.ID, Created: o.Created, StatusTransitions: o.StatusTransitions}
		if _, isChange := o.paidChange(); o.renews("") {
			a.Invoices = append(a.Invoices, brief)
		} else if isChange {
			brief.BillingReason, brief.Subscription, brief.Total = o.BillingReason, o.subscriptionID(), payload.First(o.Total, o.AmountDue)
			a.Invoices = append(a.Invoices, brief)
		}
	}
}

// trim drops what the lists repeat, and the error's copy of the payer's card and address.
func (a *answer) trim() {
	if k := a.Subject.kind(); k == kindIntent || k == kindCharge {
		a.Subject.Charges, a.Subject.Refunds = "", ""
	}
	a.Subject.trimLines()
	declined := link(a.Subject.LastPaymentError.Member("charge"))
	a.Subject.LastPaymentError = ""
	if declined.Given() {
		a.Subject.LastPaymentError = `{"charge":` + declined + `}`
	}
	if a.First != nil {
		a.First.trim()
	}
}

func (a *answer) encode() ([]byte, error) {
	a.Format = answerFormat
	a.trim()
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
	reading, _ := r.wrongEnvironment(a.Subject.Livemode)
	switch {
	case a.Format != answerFormat:
		reading = input.Reading{}
		err = fmt.Errorf("format: this build reads lookups of format %d, not %d", answerFormat, a.Format)
	case a.Foreign:
		reading = input.Reading{Ignored: "The object is not in the account of the source's API key.", IgnoredAs: input.OtherAccount}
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
	// A bank debit succeeds days after its charge was made, and only its invoice payment holds that time.
	if paidAt := time.Unix(a.PaidAt, 0).UTC(); subject.PaidAtGuessed && paidAt.Sub(subject.PaidAt) > authorisedWithin {
		subject.PaidAt, subject.PaidAtGuessed = paidAt, false
	}
	for _, o := range a.Sessions {
		// A complete session takes no further attempt.
		if o.Status.Word() == "complete" && a.Subject.Status.Word() == "requires_payment_method" {
			subject.Status, subject.Tentative = domain.Failed, true
		}
		for _, s := range r.session(&o).Snapshots {
			part := input.Snapshot{
				Aliases: s.Aliases, OrderRef: s.OrderRef, Loose: s.Loose, CustomerRef: s.CustomerRef, Metadata: s.Metadata,
				MetadataKeys: s.MetadataKeys, InvoiceID: s.InvoiceID, Subtotal: s.Subtotal, Tax: s.Tax,
			}
			if s.Subtotal != nil || s.Tax != nil {
				part.Currency = s.Currency
			}
			parts = append(parts, part)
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
		s, isChange := o.paidChange()
		if !isChange {
			o.Created = payload.First(o.Created, a.Subject.Created) // earlier releases stored the id alone
			s = r.asRenewal(&o)
		}
		reading.Snapshots = append(reading.Snapshots, s)
	}
	for _, o := range a.Sessions {
		signUp := r.session(&o)
		reading.Snapshots, reading.Also = append(reading.Snapshots, signUp.Snapshots...), append(reading.Also, signUp.Also...)
	}
	if a.First != nil && a.First.Subject.kind() == kindIntent {
		payment := r.whole(a.First)
		reading.Also = append(reading.Also, payment.Also...)
		payment.Also = nil
		reading.Also = append(reading.Also, payment)
	}
}
