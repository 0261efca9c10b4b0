package stripe

import (
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// reader turns Stripe's objects into readings.
type reader struct {
	*payload.Reader
	settings input.Settings
	// The event's name, API version and time, none of which a lookup has.
	event, version string
	at             time.Time
	// previous is the event's previous_attributes.
	previous payload.Value
}

func (r *reader) read(o *object) input.Reading {
	switch o.kind() {
	case kindIntent:
		return r.intent(o)
	case kindCharge:
		return r.charge(o)
	case kindSession:
		return r.session(o)
	case kindRefund:
		return r.partOfPayment(o, r.refund)
	case kindDispute:
		reading := r.partOfPayment(o, r.dispute)
		reading.Also = r.disputeTransactions(o)
		return reading
	case kindFraudWarning:
		return r.partOfPayment(o, r.fraudWarning)
	case kindInvoicePayment:
		return r.invoicePayment(o)
	case kindTransaction:
		return r.transaction(o, details{})
	case kindSubscription:
		return r.subscription(o)
	case kindInvoice:
		return r.invoice(o)
	case kindCreditNote:
		return r.creditNote(o)
	case kindCashMovement:
		return r.cashBalance(o)
	case kindFee:
		return r.applicationFee(o)
	case kindPayout:
		reading := r.payout(o)
		if r.event == "" || r.event == "payout.paid" || r.event == "payout.reconciliation_completed" {
			reading.Ask = r.contentsOf(o)
		}
		return reading
	default:
		r.Refuse("object", o.Object, "a known type of object")
		return input.Reading{}
	}
}

// finish leaves out the problems of an object that is ignored anyway.
func (r *reader) finish(reading input.Reading) (input.Reading, error) {
	if reading.Ignored != "" {
		return reading, nil
	}
	return reading, r.Err()
}

func (r *reader) wrongEnvironment(livemode payload.Value) (ignored input.Reading, wrong bool) {
	live := r.Flag("livemode", livemode)
	if !live && livemode != "false" {
		return input.Reading{}, false
	}
	return payload.WrongEnvironment(!live, r.settings)
}

// describe starts a snapshot with the object's currency, order reference, customer and the amount in the given field.
func (r *reader) describe(o *object, field string, amount payload.Value) input.Snapshot {
	currency := r.Currency(o.Currency, r.settings, amount)
	s := input.Snapshot{Currency: currency, Amount: r.money(field, amount, currency), CustomerID: link(o.Customer).Text()}
	payload.MetadataOf(o.Metadata).Describe(&s, r.settings)
	return s
}

func (r *reader) money(field string, v payload.Value, currency string) *domain.Amount {
	return r.MinorUnits(field, v, digits(currency))
}

// signedMoney is money for a field that may be negative.
func (r *reader) signedMoney(field string, v payload.Value, currency string) domain.Amount {
	return orZero(r.SignedMinorUnits(field, v, digits(currency)))
}

// optionalMoney reads a figure that only explains another. It is nil if it is negative, or cannot be read.
func optionalMoney(v payload.Value, currency string) *domain.Amount {
	if currency == "" {
		return nil
	}
	return payload.Optional().MinorUnits("", v, digits(currency))
}

func readingOf(kind domain.Kind, id string, s input.Snapshot) input.Reading {
	return input.Reading{Kind: kind, ObjectID: id, Snapshots: []input.Snapshot{s}}
}

func orZero(a *domain.Amount) domain.Amount {
	if a == nil {
		return domain.Amount{}
	}
	return *a
}

func nonZero(a *domain.Amount) *domain.Amount {
	if orZero(a).IsZero() {
		return nil
	}
	return a
}
