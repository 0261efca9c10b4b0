package paypal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// payment is a capture, a sale or an authorization, in either version.
type payment struct {
	ID         payload.Value        `json:"id"`
	Status     payload.Value        `json:"status"`
	State      payload.Value        `json:"state"`
	Amount     money                `json:"amount"`
	CreateTime payload.Value        `json:"create_time"`
	UpdateTime payload.Value        `json:"update_time"`
	Final      payload.Value        `json:"final_capture"`
	Links      payload.Maybe[links] `json:"links"`
	references
	Supplementary payload.Maybe[struct {
		Related struct {
			OrderID         payload.Value `json:"order_id"`
			AuthorizationID payload.Value `json:"authorization_id"`
		} `json:"related_ids"`
	}] `json:"supplementary_data"`
	Breakdown payload.Value `json:"seller_receivable_breakdown"`

	// These are version 1's.
	BillingAgreementID payload.Value `json:"billing_agreement_id"`
	ParentPayment      payload.Value `json:"parent_payment"`
	TransactionFee     payload.Value `json:"transaction_fee"`
	Receivable         payload.Value `json:"receivable_amount"`
}

// references are the merchant's own ids, under the names of both versions.
type references struct {
	CustomID      payload.Value `json:"custom_id"`
	Custom        payload.Value `json:"custom"`
	InvoiceID     payload.Value `json:"invoice_id"`
	InvoiceNumber payload.Value `json:"invoice_number"`
}

// A refunded capture is only paid. PayPal says the same of a reversed one, so the refunds' own events give the figures.
var captureStatuses = map[string]domain.Status{
	"pending": domain.Pending, "completed": domain.Paid, "partially_refunded": domain.Paid, "refunded": domain.Paid,
	"reversed": domain.Paid, "declined": domain.Failed, "denied": domain.Failed, "failed": domain.Failed,
}

var authorizationStatuses = map[string]domain.Status{
	"pending": domain.Pending, "created": domain.Authorized, "authorized": domain.Authorized, "captured": domain.Authorized,
	"partially_captured": domain.Authorized, "denied": domain.Failed, "voided": domain.Canceled, "expired": domain.Expired,
}

func (p *payment) status() payload.Value { return payload.First(p.Status, p.State) }

func (p *payment) paid() bool { return captureStatuses[p.status().Word()] == domain.Paid }

func (p *payment) orderID() string {
	return cmp.Or(p.Supplementary.Value.Related.OrderID.Text(), p.Links.Value.related("checkout/orders"))
}

func (p *payment) authorizationID() string {
	return cmp.Or(p.Supplementary.Value.Related.AuthorizationID.Text(), p.Links.Value.related("authorizations", "authorization"))
}

// subscriptionID leaves out an agreement such as B-123. That is only a saved way to pay, and its sales are one-off.
func (p *payment) subscriptionID() string {
	if id := p.BillingAgreementID.Text(); !strings.HasPrefix(id, "B-") {
		return id
	}
	return ""
}

// checkoutAt is when the payer approved the payment. It is unknown for the capture of an authorization, which can come
// weeks later.
func (p *payment) checkoutAt() time.Time {
	if p.authorizationID() != "" {
		return time.Time{}
	}
	return optionalTime(p.CreateTime)
}

// mayBePart reports whether a paid capture may be for less than was authorized. Only its order says how much that was.
func (p *payment) mayBePart() bool { return p.paid() && p.authorizationID() != "" && p.orderID() != "" }

// addReferences fills in the references that a snapshot still lacks. Shops use custom_id for an order or for a user, so
// it is loose. invoice_id names the order if there is no custom_id, or if the source's order_key says so.
func (r reader) addReferences(s *input.Snapshot, o references, checkoutAt time.Time) {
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

// addTax takes the tax and the subtotal from an amount's breakdown, if the snapshot is for all of that amount.
// A subtotal above the amount is left out: a payer's browser can make the order, and so can invent a discount.
func addTax(s *input.Snapshot, m money) {
	figure := func(inVersion2, inVersion1 string) *domain.Amount {
		v := payload.First(m.Breakdown.Member(inVersion2).Member("value"), m.Details.Member(inVersion1))
		if amount := payload.Optional().Decimal("", v); amount != nil && amount.Cmp(*s.Amount) <= 0 {
			return amount
		}
		return nil
	}
	whole := payload.Optional().Decimal("", payload.First(m.Value, m.Total))
	if (m.Breakdown.Given() || m.Details.Given()) && whole != nil && s.Amount != nil && whole.Equal(*s.Amount) {
		s.Tax, s.Subtotal = figure("tax_total", "tax"), figure("item_total", "subtotal")
	}
}

func (r reader) snapshot(p *payment, statuses map[string]domain.Status) input.Snapshot {
	currency, amount := r.money("amount", p.Amount)
	s := input.Snapshot{Status: payload.OneOf(r.Reader, "status", p.status(), statuses), Currency: currency, Amount: &amount}
	r.addReferences(&s, p.references, p.checkoutAt())
	addTax(&s, p.Amount)
	return s
}

func (r reader) capture(v payload.Value) input.Reading {
	p := resource[payment](r, "resource", v)
	reading := r.charge(p, &order{})
	switch {
	case p.mayBePart():
		r.ask(&reading, string(domain.Charge), reading.ObjectID)
	case p.paid() && p.subscriptionID() != "": // a renewal sends no event with the next billing time
		r.ask(&reading, string(domain.Subscription), p.subscriptionID())
	}
	return reading
}

// charge reads a capture or a sale. Its id is the charge's, since refunds and disputes are sure to name nothing else.
// The order is empty if it is not at hand.
func (r reader) charge(p *payment, o *order) input.Reading {
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("id", p.ID)}
	s, unit, orderID := r.snapshot(p, captureStatuses), o.unitOf(p), cmp.Or(o.ID.Text(), p.orderID())
	r.addReferences(&s, unit.references, optionalTime(o.CreateTime))
	if s.Status != domain.Failed { // an order outlives a declined attempt
		others := []string{orderID, p.authorizationID(), p.ParentPayment.Text()}
		s.Aliases = slices.DeleteFunc(others, func(id string) bool { return id == "" || len(id) > domain.MaxText })
	}
	// A sale does not say whether it is a subscription's first, and each repeats the subscription's reference.
	s.SubscriptionID = p.subscriptionID()
	s.Recurring = s.SubscriptionID != ""
	if s.Status != domain.Paid {
		reading.Snapshots = []input.Snapshot{s}
		return reading
	}
	s.Received = s.Amount
	s.PaidAt, s.PaidAtGuessed = r.paidAt(p)
	reading.Also = r.receivedTransactions(p, &s)
	if s.Recurring {
		renewal := []input.Snapshot{{Renewal: reading.ObjectID, PaidAt: s.PaidAt, KeepsPaidTime: true}}
		reading.Also = append(reading.Also, input.Reading{Kind: domain.Subscription, ObjectID: s.SubscriptionID, Snapshots: renewal})
	}
	reading.Snapshots = r.withinOrder(p, s, o, orderID)
	return reading
}

// withinOrder relates a paid capture to its order. An order for 100 may be captured as 60 and 40, which are parts.
// A final capture of 80 is a deliberate partial capture, and counts for all 100.
func (r reader) withinOrder(p *payment, s input.Snapshot, o *order, orderID string) []input.Snapshot {
	unit := o.unitOf(p)
	if authorized := r.stillAuthorized(p, s.Currency, unit); authorized.Cmp(*s.Amount) > 0 {
		s.Amount, s.PartialCapture = &authorized, true
	}
	addTax(&s, unit.Amount)
	if total := r.total(o, unit, s.Currency); total.Cmp(*s.Amount) > 0 {
		s.PartOf = &input.PartOf{ID: orderID, Total: &total, Partial: true}
	} else if p.mayBePart() {
		s.PartOf = &input.PartOf{ID: orderID}
	}
	if s.PartialCapture || p.Final != "true" || !p.mayBePart() {
		return []input.Snapshot{s}
	}
	// The capture's own figure is given as pending, so that the order's figure wins whichever is newer.
	own := input.Snapshot{Status: domain.Pending, Currency: s.Currency, Amount: s.Amount}
	s.Amount = nil
	return []input.Snapshot{s, own}
}

// paidAt is exact only in the event of the completion, since later changes move update_time.
func (r reader) paidAt(p *payment) (at time.Time, guessed bool) {
	if isCompletion(r.eventType) {
		return cmp.Or(optionalTime(p.UpdateTime), r.at), false
	}
	for _, e := range r.completions {
		if then := e.Member("resource"); then.Member("id").Text() == p.ID.Text() {
			return cmp.Or(optionalTime(then.Member("update_time")), optionalTime(e.Member("create_time"))), false
		}
	}
	return optionalTime(p.CreateTime), true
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
