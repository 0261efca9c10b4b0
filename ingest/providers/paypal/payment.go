package paypal

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// payment is a capture, a sale or an authorization, in either version.
type payment struct {
	ID         payload.Value `json:"id"`
	Status     payload.Value `json:"status"`
	State      payload.Value `json:"state"`
	Amount     money         `json:"amount"`
	CreateTime payload.Value `json:"create_time"`
	UpdateTime payload.Value `json:"update_time"`
	Final      payload.Value `json:"final_capture"`
	Links      links         `json:"links"`
	references
	Supplementary struct {
		Related struct {
			OrderID         payload.Value `json:"order_id"`
			AuthorizationID payload.Value `json:"authorization_id"`
		} `json:"related_ids"`
	} `json:"supplementary_data"`
	Breakdown breakdown `json:"seller_receivable_breakdown"`

	// These are version 1's.
	BillingAgreementID payload.Value `json:"billing_agreement_id"`
	TransactionFee     money         `json:"transaction_fee"`
	Receivable         money         `json:"receivable_amount"`
}

// references are the merchant's own ids, under the names of both versions.
type references struct {
	CustomID      payload.Value `json:"custom_id"`
	Custom        payload.Value `json:"custom"`
	InvoiceID     payload.Value `json:"invoice_id"`
	InvoiceNumber payload.Value `json:"invoice_number"`
}

// describe fills in the references that a snapshot still lacks. Shops use custom_id for an order or for a user, so it
// is loose. invoice_id names the order if there is no custom_id, or if the source's order_key says so.
func (r reader) describe(s *input.Snapshot, o references, checkoutAt time.Time) {
	if value := cmp.Or(o.CustomID.Text(), o.Custom.Text()); value != "" && s.Loose == nil {
		s.Loose = &input.LooseRef{Field: "custom_id", Value: value}
	}
	if s.Loose != nil && !checkoutAt.IsZero() {
		s.Loose.CheckoutAt = checkoutAt
	}
	invoice := cmp.Or(o.InvoiceID.Text(), o.InvoiceNumber.Text())
	if input.SameKey(r.settings.OrderKey, "invoice_id") {
		s.OrderRef = cmp.Or(s.OrderRef, invoice)
	} else {
		s.FallbackRef = cmp.Or(s.FallbackRef, invoice)
	}
}

// optionalTime is zero for a time that cannot be read.
func optionalTime(v payload.Value) time.Time { return new(payload.Reader).Time("", v) }

// checkoutAt is when the payer approved the payment. The capture of an authorization can come weeks after that.
func (p *payment) checkoutAt() time.Time {
	if p.authorizationID() != "" {
		return time.Time{}
	}
	return optionalTime(p.CreateTime)
}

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
		Captures       []payment `json:"captures"`
		Authorizations []payment `json:"authorizations"`
	} `json:"payments"`
}

// A refunded capture is only paid: PayPal says the same of a reversed one, so the refunds' own events give the figures.
var captureStatuses = map[string]domain.Status{
	"pending": domain.Pending, "completed": domain.Paid, "partially_refunded": domain.Paid, "refunded": domain.Paid,
	"declined": domain.Failed, "denied": domain.Failed, "failed": domain.Failed,
}

var authorizationStatuses = map[string]domain.Status{
	"pending": domain.Pending, "created": domain.Authorized, "authorized": domain.Authorized, "captured": domain.Authorized,
	"partially_captured": domain.Authorized, "denied": domain.Failed, "voided": domain.Canceled, "expired": domain.Expired,
}

var orderStatuses = map[string]domain.Status{
	"created": domain.Pending, "saved": domain.Pending, "approved": domain.Pending, "payer_action_required": domain.Pending,
	"completed": domain.Pending, "voided": domain.Canceled,
}

func (p *payment) status() payload.Value { return payload.First(p.Status, p.State) }

func (p *payment) orderID() string {
	return cmp.Or(p.Supplementary.Related.OrderID.Text(), p.Links.related("checkout/orders"))
}

func (p *payment) authorizationID() string {
	return cmp.Or(p.Supplementary.Related.AuthorizationID.Text(), p.Links.related("authorizations", "authorization"))
}

// needsOrder reports a capture that may have given up a part of its authorization. Only its order says how much.
func (p *payment) needsOrder() bool {
	return p.Final == "true" && captureStatuses[p.status().Word()] == domain.Paid && p.authorizationID() != "" && p.orderID() != ""
}

func (r reader) snapshot(p *payment, statuses map[string]domain.Status) input.Snapshot {
	currency, amount := r.money("amount", p.Amount)
	status := payload.OneOf(r.Reader, "status", p.status(), statuses)
	s := input.Snapshot{Status: status, Currency: currency, Amount: &amount}
	r.describe(&s, p.references, p.checkoutAt())
	return s
}

func (r reader) capture(v payload.Value) input.Reading {
	p := resource[payment](r, "resource", v)
	reading := r.charge(p, p.orderID(), nil)
	if p.needsOrder() && r.settings.CanLookUp && r.eventType != "" {
		reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
	}
	return reading
}

func (r reader) captureWithOrder(capture, itsOrder payload.Value) input.Reading {
	p := resource[payment](r, "capture", capture)
	return r.charge(p, p.orderID(), resource[order](r, "order", itsOrder).Units)
}

// stillAuthorized is what the other captures of its unit left for a final capture, or 0 if the units do not say.
func (r reader) stillAuthorized(p *payment, currency string, units []purchaseUnit) domain.Amount {
	isOwn := func(other payment) bool { return other.ID.Text() == p.ID.Text() }
	i := slices.IndexFunc(units, func(u purchaseUnit) bool { return slices.ContainsFunc(u.Payments.Captures, isOwn) })
	if p.Final != "true" || i < 0 || len(units[i].Payments.Authorizations) == 0 {
		return domain.Amount{}
	}
	var amounts []domain.Amount
	for _, a := range units[i].Payments.Authorizations {
		amounts = append(amounts, r.sizeIn(currency, "an authorization's amount", a.Amount))
	}
	rest := slices.MinFunc(amounts, domain.Amount.Cmp) // a reauthorization is the same money again, so they do not add up
	for _, other := range units[i].Payments.Captures {
		if !isOwn(other) && captureStatuses[other.status().Word()] != domain.Failed {
			rest = rest.Sub(r.sizeIn(currency, "a capture's amount", other.Amount))
		}
	}
	return rest
}

// paidSnapshots makes a final capture for less a partial capture of all that was still authorized.
func (r reader) paidSnapshots(p *payment, s input.Snapshot, units []purchaseUnit) []input.Snapshot {
	authorized := r.stillAuthorized(p, s.Currency, units)
	switch {
	case authorized.Cmp(*s.Amount) > 0:
		s.Amount, s.PartialCapture = &authorized, true
	case p.needsOrder():
		// The capture's own figure is given at an earlier stage, so that the order's wins whichever is newer.
		own := input.Snapshot{Status: domain.Pending, Currency: s.Currency, Amount: s.Amount}
		s.Amount = nil
		return []input.Snapshot{s, own}
	}
	return []input.Snapshot{s}
}

// charge reads a capture or a sale, whose id is all that its refunds and disputes are sure to name. The units are
// those of its order, if that is at hand.
func (r reader) charge(p *payment, orderID string, units []purchaseUnit) input.Reading {
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("id", p.ID)}
	s := r.snapshot(p, captureStatuses)
	if s.Status != domain.Failed { // an order outlives a declined attempt
		s.Aliases = slices.DeleteFunc([]string{orderID, p.authorizationID()}, func(id string) bool { return id == "" })
	}
	// A sale does not say whether it is a subscription's first, and each repeats the subscription's reference.
	s.SubscriptionID = p.BillingAgreementID.Text()
	s.Recurring = s.SubscriptionID != ""
	if s.Status != domain.Paid {
		reading.Snapshots = []input.Snapshot{s}
		return reading
	}
	s.Received = s.Amount
	s.PaidAt, s.PaidAtGuessed = r.paidAt(p)
	reading.Snapshots, reading.Also = r.paidSnapshots(p, s, units), r.received(p, &s)
	if s.Recurring {
		renewal := []input.Snapshot{{Renewal: reading.ObjectID}}
		reading.Also = append(reading.Also, input.Reading{Kind: domain.Subscription, ObjectID: s.SubscriptionID, Snapshots: renewal})
	}
	return reading
}

func isCompletion(eventType string) bool {
	return eventType == "PAYMENT.CAPTURE.COMPLETED" || eventType == "PAYMENT.SALE.COMPLETED"
}

// paidAt is exact only by the event of the completion, since later changes move update_time.
func (r reader) paidAt(p *payment) (at time.Time, guessed bool) {
	if isCompletion(r.eventType) {
		return cmp.Or(r.Time("update_time", p.UpdateTime), r.at), false
	}
	for _, e := range r.completions {
		then := e.Member("resource")
		if then.Member("id").Text() == p.ID.Text() {
			return r.Time("update_time", payload.First(then.Member("update_time"), e.Member("create_time"))), false
		}
	}
	return r.Time("create_time", p.CreateTime), true
}

// beforeCapture is a charge under an id that a capture will name as its alias.
func beforeCapture(id string, s input.Snapshot) input.Reading {
	s.Tentative = s.Status != domain.Pending && s.Status != domain.Authorized
	return input.Reading{Kind: domain.Charge, ObjectID: id, Provisional: true, Snapshots: []input.Snapshot{s}}
}

func (r reader) authorization(v payload.Value) input.Reading {
	p := resource[payment](r, "resource", v)
	return beforeCapture(cmp.Or(p.orderID(), r.ID("id", p.ID)), r.snapshot(p, authorizationStatuses))
}

// order goes by its captures if it has any: a completed order's capture may be pending or declined.
func (r reader) order(v payload.Value) input.Reading {
	o := resource[order](r, "resource", v)
	id := r.ID("id", o.ID)
	var charges []input.Reading
	s := input.Snapshot{Status: payload.OneOf(r.Reader, "status", o.Status, orderStatuses)}
	for _, unit := range o.Units {
		for i := range unit.Payments.Captures {
			charge := r.charge(&unit.Payments.Captures[i], id, o.Units)
			r.describe(&charge.Snapshots[0], unit.references, optionalTime(o.CreateTime))
			charges = append(charges, charge)
		}
	}
	if len(charges) > 0 {
		return together(charges)
	}
	if len(o.Units) == 1 { // each of several units becomes a charge of its own
		unit := o.Units[0]
		if held := unit.Payments.Authorizations; len(held) > 0 && s.Status == domain.Pending {
			s = r.snapshot(&held[len(held)-1], authorizationStatuses)
		} else if unit.Amount.given() {
			currency, amount := r.money("amount", unit.Amount)
			s.Currency, s.Amount = currency, &amount
		}
		r.describe(&s, unit.references, optionalTime(o.CreateTime))
	}
	return beforeCapture(id, s)
}

func (r reader) approvalReversed(v payload.Value) input.Reading {
	o := resource[order](r, "resource", v)
	return beforeCapture(r.ID("order_id", payload.First(o.OrderID, o.ID)), input.Snapshot{Status: domain.Canceled})
}

// together makes one reading of several, with the first as its own object.
func together(readings []input.Reading) input.Reading {
	first := readings[0]
	for _, other := range readings[1:] {
		if other.Kind == first.Kind && other.ObjectID == first.ObjectID {
			first.Snapshots = append(first.Snapshots, other.Snapshots...)
		} else {
			first.Also = append(first.Also, input.Reading{Kind: other.Kind, ObjectID: other.ObjectID, Snapshots: other.Snapshots})
		}
		first.Also = append(first.Also, other.Also...)
	}
	return first
}
