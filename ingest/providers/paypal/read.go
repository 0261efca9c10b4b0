package paypal

import (
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

type event struct {
	ID         payload.Value        `json:"id"`
	Type       payload.Value        `json:"event_type"`
	CreateTime payload.Value        `json:"create_time"`
	Resource   payload.Value        `json:"resource"`
	Links      payload.Maybe[links] `json:"links"`
}

// read reads a webhook. Under confirm_by_lookup, one that says paid only asks the API.
func read(body []byte, settings input.Settings) (input.Reading, error) {
	reading, err := readEvent(body, settings)
	if err != nil || !confirms(settings) || !provesPayment(reading) {
		return reading, err
	}
	reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
	if strings.HasPrefix(reading.Type, "PAYMENT.SALE.") {
		reading.Ask.Type = saleRef
	}
	// The charge is pending meanwhile, so it is polled if the lookup finds nothing yet.
	reading.Snapshots, reading.Also = []input.Snapshot{{Status: domain.Pending, Recurring: reading.Snapshots[0].Recurring}}, nil
	return reading, nil
}

func confirms(settings input.Settings) bool {
	return settings.CanLookUp && provider.Option(settings, "confirm_by_lookup") != ""
}

func provesPayment(reading input.Reading) bool {
	paid := func(s input.Snapshot) bool { return s.Status == domain.Paid }
	return reading.Kind == domain.Charge && slices.ContainsFunc(reading.Snapshots, paid) ||
		slices.ContainsFunc(reading.Also, provesPayment)
}

func readEvent(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	fields, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	r := reader{Reader: fields, settings: settings, eventType: strings.ToUpper(e.Type.Word()), eventID: e.ID.Text()}
	readResource, ignored, known := eventNames.Find(r.eventType)
	switch err := payload.CheckEventID(e.ID); {
	case err != nil:
		return input.Reading{Type: r.eventType}, err
	case r.eventType == "":
		r.Refuse("event_type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	case !known:
		return ignored, nil
	}
	common := resource[struct {
		UpdateTime payload.Value        `json:"update_time"`
		Links      payload.Maybe[links] `json:"links"`
	}](r, "resource", e.Resource)
	if ignored, wrong := append(e.Links.Value, common.Links.Value...).wrongEnvironment(settings); wrong {
		ignored.Type = r.eventType
		return ignored, nil
	}
	// One of PayPal's own examples has a month 19, so a bad time gives way to the resource's.
	if r.at = optionalTime(e.CreateTime); r.at.IsZero() {
		r.at = r.Time("create_time", payload.First(common.UpdateTime, e.CreateTime))
	}
	reading := readResource(r, e.Resource)
	reading.Type, reading.At = r.eventType, r.at
	reading.Succeeded = (isCompletion(r.eventType) || r.eventType == "CHECKOUT.ORDER.COMPLETED") && provesPayment(reading)
	return reading, r.Err()
}

// ask has a webhook's reading ask for a lookup, if the source has credentials.
func (r reader) ask(reading *input.Reading, refType, id string) {
	if r.settings.CanLookUp && r.eventType != "" {
		reading.Ask = input.Ref{Type: refType, ID: id}
	}
}
