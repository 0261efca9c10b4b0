package paypal

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type order struct {
	ID         payload.Value `json:"id"`
	Status     payload.Value `json:"status"`
	CreateTime payload.Value `json:"create_time"`
	// OrderID is the id's name where an approval is reversed.
	OrderID payload.Value  `json:"order_id"`
	Units   []purchaseUnit `json:"purchase_units"`
}

type purchaseUnit struct {
	references
	Amount   money `json:"amount"`
	Payments struct {
		Captures       []payment                      `json:"captures"`
		Authorizations []payment                      `json:"authorizations"`
		Refunds        payload.Maybe[[]payload.Value] `json:"refunds"`
	} `json:"payments"`
}

var orderStatuses = map[string]domain.Status{
	"created": domain.Pending, "saved": domain.Pending, "approved": domain.Pending, "payer_action_required": domain.Pending,
	"pending_approval": domain.Pending, "partially_completed": domain.Pending, "completed": domain.Pending, "voided": domain.Canceled,
}

// unitOf gives the purchase unit that lists a capture, or an empty one.
func (o *order) unitOf(p *payment) *purchaseUnit {
	for i := range o.Units {
		if slices.ContainsFunc(o.Units[i].Payments.Captures, func(other payment) bool { return other.ID.Text() == p.ID.Text() }) {
			return &o.Units[i]
		}
	}
	return &purchaseUnit{}
}

// total adds up the order's units that have the same custom_id and invoice_id as this one. It is 0 if that is unknown.
func (r reader) total(o *order, unit *purchaseUnit, currency string) (sum domain.Amount) {
	r = r.optional()
	for _, other := range o.Units {
		sameOrder := other.references == unit.references || unit.CustomID.Given() && other.CustomID == unit.CustomID
		if sameOrder && unit.Amount.given() {
			sum = sum.Add(r.unsignedIn(currency, "amount", other.Amount))
		}
	}
	if r.Err() != nil {
		return domain.Amount{}
	}
	return sum
}

// stillAuthorized is what the unit's other captures left for a final capture, or 0 if the unit does not say.
func (r reader) stillAuthorized(p *payment, currency string, unit *purchaseUnit) domain.Amount {
	if p.Final != "true" || len(unit.Payments.Authorizations) == 0 {
		return domain.Amount{}
	}
	var amounts []domain.Amount
	for _, a := range unit.Payments.Authorizations {
		amounts = append(amounts, r.unsignedIn(currency, "an authorization's amount", a.Amount))
	}
	rest := slices.MinFunc(amounts, domain.Amount.Cmp) // a reauthorization is the same money again, so they do not add up
	for _, other := range unit.Payments.Captures {
		if other.ID.Text() != p.ID.Text() && captureStatuses[other.status().Word()] != domain.Failed {
			rest = rest.Sub(r.unsignedIn(currency, "a capture's amount", other.Amount))
		}
	}
	return rest
}

func (r reader) order(v payload.Value) input.Reading {
	o := resource[order](r, "resource", v)
	return r.orderIn(o, payload.OneOf(r.Reader, "status", o.Status, orderStatuses))
}

// declinedOrder goes by the event's name, since the order keeps its status.
func (r reader) declinedOrder(v payload.Value) input.Reading {
	return r.orderIn(resource[order](r, "resource", v), domain.Failed)
}

// orderIn goes by the order's captures if it has any, since a completed order's capture may be pending or declined.
func (r reader) orderIn(o *order, status domain.Status) input.Reading {
	id := r.ID("id", o.ID)
	var charges []input.Reading
	for _, unit := range o.Units {
		for i := range unit.Payments.Captures {
			charges = append(charges, r.charge(&unit.Payments.Captures[i], o))
		}
	}
	if len(charges) > 0 {
		return together(charges)
	}
	s := input.Snapshot{Status: status}
	if len(o.Units) == 1 { // each of several units becomes a charge of its own
		unit := o.Units[0]
		if held := unit.Payments.Authorizations; len(held) > 0 && status == domain.Pending {
			s = r.snapshot(&held[len(held)-1], authorizationStatuses)
		} else if unit.Amount.given() {
			currency, amount := r.money("amount", unit.Amount)
			s.Currency, s.Amount = currency, &amount
		}
		r.addReferences(&s, unit.references, optionalTime(o.CreateTime))
		addTax(&s, unit.Amount)
	}
	return beforeCapture(id, s)
}

func (r reader) approvalReversed(v payload.Value) input.Reading {
	o := resource[order](r, "resource", v)
	return beforeCapture(r.ID("order_id", payload.First(o.OrderID, o.ID)), input.Snapshot{Status: domain.Canceled})
}
