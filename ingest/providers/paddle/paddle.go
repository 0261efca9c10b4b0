// Package paddle is the adapter for Paddle Billing. docs/providers/paddle.md lists what it assumes.
package paddle

import (
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of Paddle.
func Describe() provider.Description {
	return provider.Description{
		Name: "paddle", Read: read, ReadLookup: readLookup, Resolution: time.Microsecond, Keys: provider.NoKeys(open),
		Variables: []provider.Variable{
			{Name: "PADDLE_WEBHOOK_SECRET", Key: "secrets"},
			{Name: "PADDLE_API_KEY", Key: "api.key", Need: provider.Optional},
		},
	}
}

func open(s provider.Source) (provider.Account, error) {
	return provider.Account{Accept: accept(s), Sign: sign, API: api(s.Settings.Test)}, nil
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

// readers are keyed by the entity, which is the first word of an event's type.
var readers = map[string]provider.ReadFunc{
	"transaction": readTransaction, "adjustment": readAdjustment, "subscription": readSubscription, "payout": readPayout,
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name := e.Type.Word()
	entity, _, _ := strings.Cut(name, ".")
	switch err := payload.CheckEventID(e.ID); {
	case err != nil:
		return input.Reading{Type: name}, err
	case name == "":
		r.Refuse("event_type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	case readers[entity] == nil:
		return payload.OfNoInterest(name), nil
	case !strings.HasPrefix(string(e.Data), "{"):
		r.Refuse("data", e.Data, "an object")
		return input.Reading{Type: name}, r.Err()
	}
	reading, err := readers[entity]([]byte(e.Data), settings)
	reading.Type = name
	if err != nil || reading.Ignored != "" {
		return reading, err
	}
	reading.At = r.Time("occurred_at", e.OccurredAt)
	reading.Succeeded = name == "transaction.paid" || name == "transaction.completed"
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
	reading, err := reader(body, settings)
	reading.Type = payload.LookupType
	return reading, err
}

var payoutStatuses = map[string]domain.Status{"unpaid": domain.Requested, "paid": domain.Paid}

func readPayout(body []byte, settings input.Settings) (input.Reading, error) {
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
		BankReference: p.Reference.Text(),
	}
	s.Amount = r.MinorUnits("amount", p.Amount, r.Exponent(s.Currency))
	return input.Reading{Kind: domain.Payout, ObjectID: id, Snapshots: []input.Snapshot{s}}, r.Err()
}
