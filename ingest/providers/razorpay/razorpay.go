// Package razorpay is the adapter for Razorpay. docs/providers/razorpay.md is its manual.
package razorpay

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

// Describe returns the description of Razorpay.
func Describe() provider.Description {
	return provider.Description{
		Name: "razorpay", Read: read, ReadLookup: readLookup, Resolution: time.Second, GlobalIDs: true,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "RAZORPAY_WEBHOOK_SECRET", Key: "secrets"},
			{Name: "RAZORPAY_KEY_ID", Key: "api.id", Need: provider.Optional},
			{Name: "RAZORPAY_KEY_SECRET", Key: "api.key", Need: provider.Optional},
		},
	}
}

var scheme = signature.Scheme{Header: "X-Razorpay-Signature", RefusalStatus: http.StatusBadRequest}

type keys struct {
	// Account is the merchant's own account id. With Route, sellers' settlements come to the same webhook.
	Account string `yaml:"account"`
}

func (k *keys) Options() url.Values {
	if k.Account == "" {
		return nil
	}
	return url.Values{"account": {accountID(k.Account)}}
}

// accountID adds the prefix that events have, and that the Dashboard leaves out of the merchant id.
func accountID(id string) string { return "acc_" + strings.TrimPrefix(strings.TrimSpace(id), "acc_") }

// Open finds repeats by the body's hash. X-Razorpay-Event-Id is not signed, so whoever held one delivery could store it
// under any number of ids.
func (*keys) Open(s provider.Source) (provider.Account, error) {
	account := provider.Signed(s, scheme, func([]byte) string { return "" })
	account.API = &provider.API{
		URL: "https://api.razorpay.com", PerMinute: 120, Auth: provider.Auth{Basic: true},
		Lookup: lookup, Contents: contents, List: list, Transactions: recentSettlements, ListsOnPayout: true,
		ListsByCreation: true, Identify: identify,
	}
	return account, remote.CheckEnvironment(s, "api.id", s.API.ID, "rzp_live_", "rzp_test_")
}

type wrapped[T any] struct {
	Entity *T `json:"entity"`
}

type event struct {
	Event     payload.Value `json:"event"`
	AccountID payload.Value `json:"account_id"`
	CreatedAt payload.Value `json:"created_at"`
	Payload   struct {
		Payment      wrapped[payment]      `json:"payment"`
		Refund       wrapped[refund]       `json:"refund"`
		Dispute      wrapped[dispute]      `json:"dispute"`
		Order        wrapped[bill]         `json:"order"`
		Invoice      wrapped[bill]         `json:"invoice"`
		PaymentLink  wrapped[bill]         `json:"payment_link"`
		Subscription wrapped[subscription] `json:"subscription"`
		Settlement   wrapped[settlement]   `json:"settlement"`
		// CreatedAt is where refund.speed_changed has the event's time.
		CreatedAt payload.Value `json:"created_at"`
	} `json:"payload"`
}

// read goes by the entities, whatever the name. A payment.authorized may hold a payment that is already captured.
func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name, p := e.Event.Word(), &e.Payload
	own, sender := provider.Option(settings, "account"), payload.Optional().OptionalID("", e.AccountID)
	means, ignored, known := events.Find(name)
	sentAt := r.Time("created_at", payload.First(e.CreatedAt, p.CreatedAt))
	var reading input.Reading
	switch {
	case name == "":
		r.Refuse("event", e.Event, "an event's name")
	case own != "" && sender != "" && accountID(sender) != own:
		reading = payload.OtherAccount(sender)
	case p.Payment.Entity != nil, p.Refund.Entity != nil, p.Dispute.Entity != nil:
		c := e.charge()
		if known && means == justCaptured {
			c.capturedAt, c.justCaptured, c.closesOrder = sentAt, true, name == "order.paid"
		}
		reading = c.read(r, settings)
	case p.Subscription.Entity != nil:
		reading = p.Subscription.Entity.readAt(r, settings, sentAt)
	case p.Settlement.Entity != nil && own == "" && settings.CanLookUp:
		// It may be a seller's. Our key finds only our own, so the lookup alone books it.
		reading.Ask = input.Ref{Type: string(domain.Payout), ID: r.ID("settlement id", p.Settlement.Entity.ID)}
	case p.Settlement.Entity != nil:
		p.Settlement.Entity.ContentsWanted = true
		reading = p.Settlement.Entity.read(r, settings)
	case !known:
		reading = ignored
	default:
		r.Fail("payload", "the event's entity is missing")
	}
	reading.Type = name
	if reading.Ignored != "" {
		return reading, nil
	}
	if own == "" && !settings.CanLookUp && (reading.Succeeded || reading.Kind == domain.Payout) {
		reading.Snapshots[0].Account = sender // a settlement of another account than the payments' then opens a review
	}
	reading.At = sentAt
	return reading, r.Err()
}

func (e *event) charge() *charge {
	p := &e.Payload
	c := charge{payment: p.Payment.Entity, related: related{
		Order: p.Order.Entity, Invoice: p.Invoice.Entity, PaymentLink: p.PaymentLink.Entity, Subscription: p.Subscription.Entity,
	}}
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
