// Package razorpay is the adapter for Razorpay. docs/providers/razorpay.md lists what it assumes.
package razorpay

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

// Describe is all that the engine knows of Razorpay.
func Describe() provider.Description {
	return provider.Description{
		Name: "razorpay", Read: read, ReadLookup: readLookup, Resolution: time.Second, Keys: provider.NoKeys(open),
		Variables: []provider.Variable{
			{Name: "RAZORPAY_WEBHOOK_SECRET", Key: "secrets"},
			{Name: "RAZORPAY_KEY_ID", Key: "api.id", Need: provider.Optional},
			{Name: "RAZORPAY_KEY_SECRET", Key: "api.key", Need: provider.Optional},
		},
	}
}

var scheme = signature.Scheme{Header: "X-Razorpay-Signature", RefusalStatus: http.StatusBadRequest}

// open leaves the event's id to the body's hash. X-Razorpay-Event-Id is not signed, so whoever held one delivery could
// store it under any number of ids.
func open(s provider.Source) (provider.Account, error) {
	account := provider.Signed(s, scheme, func([]byte) string { return "" })
	account.API = &provider.API{
		URL: "https://api.razorpay.com", PerMinute: 120, Auth: provider.Auth{Basic: true},
		Lookup: lookup, Contents: contents, List: list, Transactions: recentSettlements, ListsOnPayout: true,
	}
	return account, nil
}

type wrapped[T any] struct {
	Entity *T `json:"entity"`
}

type event struct {
	Event     payload.Value `json:"event"`
	CreatedAt payload.Value `json:"created_at"`
	Payload   struct {
		Payment      wrapped[payment]      `json:"payment"`
		Refund       wrapped[refund]       `json:"refund"`
		Dispute      wrapped[dispute]      `json:"dispute"`
		Order        wrapped[request]      `json:"order"`
		Invoice      wrapped[request]      `json:"invoice"`
		PaymentLink  wrapped[request]      `json:"payment_link"`
		Subscription wrapped[subscription] `json:"subscription"`
		Settlement   wrapped[settlement]   `json:"settlement"`
		// CreatedAt is where refund.speed_changed has the event's time.
		CreatedAt payload.Value `json:"created_at"`
	} `json:"payload"`
}

// read goes by the entities, since payment.authorized may hold a payment that is already captured.
func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name, p := e.Event.Word(), &e.Payload
	var reading input.Reading
	switch {
	case name == "":
		r.Refuse("event", e.Event, "an event's name")
	case p.Payment.Entity != nil, p.Refund.Entity != nil, p.Dispute.Entity != nil:
		reading = e.charge().read(r, settings)
	case p.Subscription.Entity != nil:
		reading = p.Subscription.Entity.read(r, settings)
	case p.Settlement.Entity != nil:
		p.Settlement.Entity.ContentsWanted = true
		reading = p.Settlement.Entity.read(r, settings)
	case needsEntity(name):
		r.Fail("payload", "the event's entity is missing")
	default:
		return payload.OfNoInterest(name), nil
	}
	reading.Type, reading.At = name, r.Time("created_at", e.CreatedAt)
	if reading.At.IsZero() {
		reading.At = r.Time("created_at", p.CreatedAt)
	}
	return reading, r.Err()
}

func needsEntity(name string) bool {
	entity, rest, _ := strings.Cut(name, ".")
	return entity == "payment" && !strings.HasPrefix(rest, "downtime") ||
		entity == "refund" || entity == "subscription" || entity == "settlement"
}

// captureEvents are sent when a payment is captured, a time that the payment does not hold. Others may carry an old one.
var captureEvents = []string{
	"payment.captured", "order.paid", "invoice.paid", "invoice.partially_paid", "payment_link.paid", "payment_link.partially_paid",
	"subscription.charged",
}

func (e *event) charge() *charge {
	p := &e.Payload
	c := charge{payment: p.Payment.Entity, related: related{
		Order: p.Order.Entity, Invoice: p.Invoice.Entity, PaymentLink: p.PaymentLink.Entity, Subscription: p.Subscription.Entity,
	}}
	if slices.Contains(captureEvents, e.Event.Word()) {
		c.capturedAt = e.CreatedAt
	}
	if p.Refund.Entity != nil {
		c.Refunds = []refund{*p.Refund.Entity}
	}
	if p.Dispute.Entity != nil {
		c.Disputes = []dispute{*p.Dispute.Entity}
	}
	return &c
}

func readLookup(body []byte, settings input.Settings) (reading input.Reading, err error) {
	var top struct {
		Entity payload.Value `json:"entity"`
	}
	r, err := payload.Decode(body, &top)
	if err != nil {
		return input.Reading{}, err
	}
	switch top.Entity.Word() {
	case "payment":
		reading, err = payload.ReadAs(body, settings, (*paymentAnswer).read)
	case "subscription":
		reading, err = payload.ReadAs(body, settings, (*subscription).read)
	case "settlement":
		reading, err = payload.ReadAs(body, settings, (*settlement).read)
	default:
		r.Refuse("entity", top.Entity, "a payment, a subscription or a settlement")
		err = r.Err()
	}
	reading.Type = payload.LookupType
	return reading, err
}
