package square

import (
	"cmp"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type event struct {
	ID        payload.Value `json:"event_id"`
	Type      payload.Value `json:"type"`
	CreatedAt payload.Value `json:"created_at"`
	Data      struct {
		Type   payload.Value `json:"type"`
		Object objects       `json:"object"`
	} `json:"data"`
}

// objects holds an object under its type, as both a webhook and the API give it.
type objects struct {
	Payment      *payment      `json:"payment"`
	Refund       *refund       `json:"refund"`
	Dispute      *dispute      `json:"dispute"`
	Payout       *payout       `json:"payout"`
	Subscription *subscription `json:"subscription"`
	Invoice      *invoice      `json:"invoice"`
}

// answer is the body of a lookup event: one object, a payment with what belongs to it, or one entry of a payout.
type answer struct {
	objects
	Order    *order    `json:"order"`
	Refunds  []refund  `json:"refunds"`
	Disputes []dispute `json:"disputes"`
	Entry    *entry    `json:"payout_entry"`
}

type money struct {
	Amount   payload.Value `json:"amount"`
	Currency payload.Value `json:"currency"`
	// CurrencyCode is the name in payouts.
	CurrencyCode payload.Value `json:"currency_code"`
}

// reader reads objects under one source's settings.
type reader struct {
	*payload.Reader
	settings input.Settings
}

func (r reader) currency(m money) string {
	return r.Currency(payload.First(m.Currency, m.CurrencyCode), r.settings, m.Amount)
}

func (r reader) money(field string, m money) (string, domain.Amount) {
	currency := r.currency(m)
	return currency, r.Required(field, r.MinorUnits(field, m.Amount, r.Exponent(currency)))
}

func (r reader) signedMoney(field string, m money) (string, domain.Amount) {
	currency := r.currency(m)
	return currency, r.Required(field, r.SignedMinorUnits(field, m.Amount, r.Exponent(currency)))
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	fields, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	r, name := reader{fields, settings}, e.Type.Word()
	if name == "" {
		r.Refuse("type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	}
	if err := payload.CheckEventID(e.ID); err != nil {
		return input.Reading{Type: name}, err
	}
	means, reading, known := events.Find(name)
	switch object := &e.Data.Object; {
	case !known && (reading.IgnoredAs == "" || *object == objects{Invoice: object.Invoice}):
	case means == objectChanged: // also under a new name, so that no payment is lost
		reading = r.object(object)
		reading.Ask = r.ask(object)
		reading.Succeeded = object.Payment != nil && object.Payment.justCompleted()
	case object.Invoice != nil:
		reading = r.invoice(object.Invoice, means, e.ID)
	default:
		r.Fail("data.object", "holds no invoice")
	}
	reading.Type = name
	if reading.Ignored != "" {
		return reading, nil
	}
	if reading.At.IsZero() {
		reading.At = r.Time("created_at", e.CreatedAt)
	}
	return reading, r.Err()
}

// object reads whichever object is there. Its updated_at dates the reading, since events are made later and out of order.
func (r reader) object(o *objects) input.Reading {
	switch {
	case o.Payment != nil:
		return r.payment(o.Payment)
	case o.Refund != nil:
		return r.refund(o.Refund)
	case o.Dispute != nil:
		return r.dispute(o.Dispute)
	case o.Payout != nil:
		return r.payout(o.Payout)
	case o.Subscription != nil:
		return r.subscription(o.Subscription)
	}
	r.Fail("data.object", "holds no payment, refund, dispute, payout or subscription")
	return input.Reading{}
}

// ask is what only the API tells: a payout's entries, and a payment's order.
func (r reader) ask(o *objects) input.Ref {
	switch {
	case !r.settings.CanLookUp:
	case o.Payment != nil && o.Payment.hasOrder():
		return input.Ref{Type: paymentWithOrder, ID: o.Payment.ID.Text()}
	case o.Payout != nil && o.Payout.Status.Word() != "failed":
		return input.Ref{Type: string(domain.Payout), ID: o.Payout.ID.Text()}
	}
	return input.Ref{}
}

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var a answer
	fields, err := payload.Decode(body, &a)
	if err != nil {
		return input.Reading{}, err
	}
	r := reader{fields, settings}
	var reading input.Reading
	switch {
	case a.Entry != nil:
		reading = r.entry(a.Entry)
	case a.Payment != nil:
		reading = r.wholePayment(&a)
	case a.objects == objects{}:
		return input.Reading{}, cmp.Or(r.Err(), errors.New("the answer holds no object"))
	default:
		reading = r.object(&a.objects)
	}
	reading.Type, reading.At = payload.LookupType, time.Time{}
	if reading.Ignored != "" {
		return reading, nil
	}
	return reading, r.Err()
}

func (r reader) wholePayment(a *answer) input.Reading {
	reading := r.payment(a.Payment)
	if a.Order != nil {
		a.Order.describe(&reading.Snapshots[0], a.Payment, r.settings)
	} else if a.Payment.hasOrder() { // it could not be read yet
		reading.Ask = input.Ref{Type: paymentWithOrder, ID: reading.ObjectID}
	}
	add := func(part input.Reading) {
		if part.Kind != domain.Charge || part.ObjectID != reading.ObjectID {
			r.Fail("refunds or disputes", "one belongs to another payment")
		}
		reading.Snapshots, reading.Also = append(reading.Snapshots, part.Snapshots...), append(reading.Also, part.Also...)
	}
	for i := range a.Refunds {
		add(r.refund(&a.Refunds[i]))
	}
	for i := range a.Disputes {
		add(r.dispute(&a.Disputes[i]))
	}
	return reading
}
