package mollie

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type event struct {
	ID        payload.Value `json:"id"`
	Type      payload.Value `json:"type"`
	EntityID  payload.Value `json:"entityId"`
	CreatedAt payload.Value `json:"createdAt"`
	Embedded  payload.Value `json:"_embedded"`
}

// read reads a next-gen event. A simple one names its entity, and a full one holds it.
func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name, entity := e.Type.Word(), e.Embedded.Member("entity")
	resource, _, _ := strings.Cut(name, ".")
	var reading input.Reading
	switch err = payload.CheckEventID(e.ID); {
	case err != nil:
	case name == "":
		r.Refuse("type", e.Type, "an event's name")
	case resource == "payout" && takesSettlements(settings):
		reading.Ignored = "The source takes settlements for its payouts."
	case !announced[resource]:
		reading = payload.OfNoInterest(name)
	case entity.Given():
		reading, err = readResource(resource, []byte(entity), settings)
	case settings.CanLookUp && resource == "payment":
		reading.Ask = input.Ref{Type: string(domain.Charge), ID: r.ID("entityId", e.EntityID)}
	case settings.CanLookUp && resource == "payout":
		reading.Ask = input.Ref{Type: string(domain.Payout), ID: r.ID("entityId", e.EntityID)}
	default:
		r.Fail("_embedded.entity", "missing: have the webhook send full payloads")
	}
	reading.Type = name
	if err != nil || reading.Ignored != "" {
		return reading, err
	}
	reading.At = r.Time("createdAt", e.CreatedAt)
	if name == "payment.paid" {
		reading.Kind, reading.ObjectID, reading.Succeeded = domain.Charge, cmp.Or(reading.ObjectID, reading.Ask.ID), true
	}
	return reading, r.Err()
}

// announced are the resources whose events matter.
var announced = map[string]bool{"payment": true, "refund": true, "chargeback": true, "capture": true, "payout": true}

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	reading, err := readResource(payload.Of(body).Member("resource").Word(), body, settings)
	reading.Type = payload.LookupType
	return reading, err
}

func readResource(resource string, body []byte, settings input.Settings) (input.Reading, error) {
	var common struct {
		Mode payload.Value `json:"mode"`
	}
	r, err := payload.Decode(body, &common)
	if err != nil {
		return input.Reading{}, err
	}
	if common.Mode.Given() {
		test := payload.OneOf(r, "mode", common.Mode, map[string]bool{"live": false, "test": true})
		if reason := payload.OtherEnvironment(test, settings); reason != "" || r.Err() != nil {
			return input.Reading{Ignored: reason}, r.Err()
		}
	}
	switch resource {
	case "payment":
		return payload.ReadAs(body, settings, (*payment).read)
	case "refund":
		return payload.ReadAs(body, settings, (*refund).read)
	case "chargeback":
		return payload.ReadAs(body, settings, (*chargeback).read)
	case "capture":
		return payload.ReadAs(body, settings, (*capture).read)
	case "subscription":
		return payload.ReadAs(body, settings, (*subscription).read)
	case "payout":
		return payload.ReadAs(body, settings, (*payout).read)
	case "settlement":
		return payload.ReadAs(body, settings, (*settlement).read)
	}
	r.Refuse("resource", payload.Of(body).Member("resource"), "a known resource")
	return input.Reading{}, r.Err()
}

// money is in major units, so no exponent is needed.
type money struct {
	Value    payload.Value `json:"value"`
	Currency payload.Value `json:"currency"`
}

func (m money) currency(r *payload.Reader, settings input.Settings) string {
	return r.Currency(m.Currency, settings, m.Value)
}
