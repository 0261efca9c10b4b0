package mollie

import (
	"cmp"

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

// eventNames gives the resource that each event is about.
var eventNames = payload.Table[string]{
	Read: map[string]string{
		"payment.pending": "payment", "payment.authorized": "payment", "payment.paid": "payment", "payment.failed": "payment",
		"payment.canceled": "payment", "payment.expired": "payment",
		"refund.queued": "refund", "refund.pending": "refund", "refund.processing": "refund", "refund.refunded": "refund",
		"refund.failed": "refund", "refund.canceled": "refund",
		"chargeback.received": "chargeback", "chargeback.reversed": "chargeback",
		"capture.succeeded": "capture", "capture.failed": "capture",
		"payout.initiated": "payout", "payout.processing-at-bank": "payout", "payout.completed": "payout",
		"payout.canceled": "payout", "payout.failed": "payout",
	},
	Ignore: map[string][]string{
		"Any payment that comes of it has its own event.":           {"payment-link.*", "sales-invoice.*"},
		"The payment, refund or payout has its own event.":          {"balance-transaction.*"},
		"The money of a dispute is told by the chargeback's event.": {"dispute.*"},
		"It is about an account or a file, and moves no money.":     {"profile.*", "file.*", "hook.ping"},
	},
}

// refTypes are what to look up for an event that only names its entity.
var refTypes = map[string]string{
	"payment": string(domain.Charge), "payout": string(domain.Payout), "refund": refundRef, "chargeback": chargebackRef,
}

// read reads a signed event. A simple one names its entity, and a full one holds it.
func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name, entity := e.Type.Word(), e.Embedded.Member("entity")
	resource, reading, known := eventNames.Find(name)
	switch err = payload.CheckEventID(e.ID); {
	case err != nil:
		return input.Reading{Type: name}, err
	case name == "":
		r.Refuse("type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	case !known:
	case resource == "payout" && takesSettlements(settings):
		reading.Ignored = "The source takes settlements for its payouts."
	case entity.Given():
		reading, err = readResource(resource, []byte(entity), settings)
	case resource == "capture":
		reading.Ignored = captureWaits
	case settings.CanLookUp:
		reading.Ask = input.Ref{Type: refTypes[resource], ID: r.ID("entityId", e.EntityID)}
	default:
		r.Fail("_embedded.entity", "missing: have the webhook send full payloads, or set api.key")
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
		if ignored, wrong := payload.WrongEnvironment(test, settings); wrong || r.Err() != nil {
			return ignored, r.Err()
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
