// Package paddle is the adapter for Paddle Billing. docs/providers/paddle.md lists what it assumes.
package paddle

import (
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe describes Paddle.
func Describe() provider.Description {
	return provider.Description{
		Name: "paddle", Read: read, ReadLookup: readLookup, GlobalIDs: true, Resolution: time.Microsecond, Keys: provider.NoKeys(open),
		Variables: []provider.Variable{
			{Name: "PADDLE_WEBHOOK_SECRET", Key: "secrets"},
			{Name: "PADDLE_API_KEY", Key: "api.key", Need: provider.Optional},
		},
	}
}

func open(s provider.Source) (provider.Account, error) {
	account := provider.Account{Accept: accept(s), Sign: sign, API: api(s.Settings.Test)}
	return account, remote.CheckEnvironment(s, "api.key", s.API.Key, "pdl_live_", "pdl_sdbx_")
}

type event struct {
	ID         payload.Value `json:"event_id"`
	Type       payload.Value `json:"event_type"`
	OccurredAt payload.Value `json:"occurred_at"`
	Data       payload.Value `json:"data"`
}

// eventID is not the notification's id, which a replay changes.
func eventID(body []byte) string {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return ""
	}
	return r.OptionalID("event_id", e.ID)
}

// dataReader reads an entity. The time is that of its event, and zero in a lookup.
type dataReader func(body []byte, at time.Time, settings input.Settings) (input.Reading, error)

var eventNames = payload.Table[dataReader]{
	Read: map[string]dataReader{
		"transaction.created": readTransaction, "transaction.ready": readTransaction, "transaction.billed": readTransaction,
		"transaction.paid": readTransaction, "transaction.completed": readTransaction, "transaction.past_due": readTransaction,
		"transaction.payment_failed": readTransaction, "transaction.canceled": readTransaction,
		"transaction.updated": readTransaction, "transaction.revised": readTransaction,

		"adjustment.created": readAdjustment, "adjustment.updated": readAdjustment,

		"subscription.created": readSubscription, "subscription.imported": readSubscription, "subscription.trialing": readSubscription,
		"subscription.activated": readSubscription, "subscription.updated": readSubscription, "subscription.past_due": readSubscription,
		"subscription.paused": readSubscription, "subscription.resumed": readSubscription, "subscription.canceled": readSubscription,

		"payout.created": readPayout, "payout.paid": readPayout,
	},
	Ignore: map[string][]string{
		"It is about the catalogue, and moves no money.":        {"product.*", "price.*", "discount.*", "discount_group.*"},
		"It is about a customer's details, and moves no money.": {"customer.*", "address.*", "business.*", "payment_method.*"},
		"It is about a key or a report, and moves no money.":    {"api_key.*", "api_key_exposure.*", "client_token.*", "report.*"},
	},
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name := e.Type.Word()
	readData, ignored, known := eventNames.Find(name)
	switch err := payload.CheckEventID(e.ID); {
	case err != nil:
		return input.Reading{Type: name}, err
	case name == "":
		r.Refuse("event_type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	case !known:
		return ignored, nil
	case !strings.HasPrefix(string(e.Data), "{"):
		r.Refuse("data", e.Data, "an object")
		return input.Reading{Type: name}, r.Err()
	}
	at := r.Time("occurred_at", e.OccurredAt)
	reading, err := readData([]byte(e.Data), at, settings)
	reading.Type = name
	if err != nil || reading.Ignored != "" {
		return reading, err
	}
	reading.At, reading.Succeeded = at, name == "transaction.paid" || name == "transaction.completed"
	return reading, r.Err()
}

// readLookup reads the data of an answer. Entities do not name their type, and only a subscription has a billing cycle.
func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var entity struct {
		BillingCycle payload.Value `json:"billing_cycle"`
	}
	if _, err := payload.Decode(body, &entity); err != nil {
		return input.Reading{}, err
	}
	reader := readTransaction
	if entity.BillingCycle.Given() {
		reader = readSubscription
	}
	reading, err := reader(body, time.Time{}, settings)
	reading.Type = payload.LookupType
	return reading, err
}

var payoutStatuses = map[string]domain.Status{"unpaid": domain.Requested, "paid": domain.Paid}

func readPayout(body []byte, _ time.Time, settings input.Settings) (input.Reading, error) {
	var p struct {
		ID        payload.Value `json:"id"`
		Status    payload.Value `json:"status"`
		Amount    payload.Value `json:"amount"`
		Currency  payload.Value `json:"currency_code"`
		Reference payload.Value `json:"remittance_reference"`
	}
	r, err := payload.Decode(body, &p)
	if err != nil {
		return input.Reading{}, err
	}
	id := r.ID("payout id", p.ID)
	s := input.Snapshot{
		Status:        payload.OneOf(r, "status", p.Status, payoutStatuses),
		Currency:      r.Currency(p.Currency, settings, p.Amount),
		BankReference: payload.Optional().OptionalID("remittance_reference", p.Reference),
	}
	s.Amount = r.MinorUnits("amount", p.Amount, r.Exponent(s.Currency))
	return input.Reading{Kind: domain.Payout, ObjectID: id, Snapshots: []input.Snapshot{s}}, r.Err()
}
