package paypal

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

type event struct {
	ID         payload.Value `json:"id"`
	Type       payload.Value `json:"event_type"`
	CreateTime payload.Value `json:"create_time"`
	Resource   payload.Value `json:"resource"`
	Links      links         `json:"links"`
}

type links []struct {
	Rel  payload.Value `json:"rel"`
	Href payload.Value `json:"href"`
}

// related is the id at the end of the first link to an object in one of the collections, other than the link to itself.
func (l links) related(collections ...string) string {
	for _, link := range l {
		address, err := url.Parse(link.Href.Text())
		if err != nil || link.Rel.Word() == "self" {
			continue
		}
		parent, id := path.Split(address.Path)
		for _, collection := range collections {
			if strings.HasSuffix(parent, "/"+collection+"/") {
				return id
			}
		}
	}
	return ""
}

// next is the query of the link to a list's next page, if there is one. The link's host and path are never used.
func (l links) next() (query string, more bool) {
	for _, link := range l {
		if link.Rel.Word() == "next" {
			_, query, _ = strings.Cut(link.Href.Text(), "?")
			return query, true
		}
	}
	return "", false
}

// otherEnvironment goes by the host of the first link, since a payload has no test flag.
func (l links) otherEnvironment(settings input.Settings) string {
	if len(l) == 0 {
		return ""
	}
	address, err := url.Parse(l[0].Href.Text())
	if err != nil || !strings.HasSuffix(address.Hostname(), ".paypal.com") {
		return ""
	}
	return payload.OtherEnvironment(strings.HasSuffix(address.Hostname(), ".sandbox.paypal.com"), settings)
}

// money has the fields of both versions of PayPal's resources.
type money struct {
	Value        payload.Value `json:"value"`
	CurrencyCode payload.Value `json:"currency_code"`
	Total        payload.Value `json:"total"`
	Currency     payload.Value `json:"currency"`
}

func (m money) given() bool { return m.Value.Given() || m.Total.Given() }

// reader reads resources under one source's settings.
type reader struct {
	*payload.Reader
	settings input.Settings
	// eventType, eventID and at are empty in a lookup.
	eventType, eventID string
	at                 time.Time
	// completions are a lookup's events of completion.
	completions []payload.Value
}

func (r reader) currency(m money) string {
	return r.Currency(payload.First(m.CurrencyCode, m.Currency), r.settings, m.Value, m.Total)
}

func (r reader) money(field string, m money) (string, domain.Amount) {
	return r.currency(m), r.Required(field, r.Decimal(field, payload.First(m.Value, m.Total)))
}

// size drops the sign, which a refund's or a reversal's figures have in some versions only.
func (r reader) size(field string, m money) (string, domain.Amount) {
	return r.currency(m), r.Required(field, r.SignedDecimal(field, payload.First(m.Value, m.Total))).Abs()
}

// sizeIn is 0 for a figure that is not given.
func (r reader) sizeIn(currency, field string, m money) domain.Amount {
	if !m.given() {
		return domain.Amount{}
	}
	own, amount := r.size(field, m)
	if own != currency {
		r.Fail(field, "is in "+payload.Quote(own)+", beside an amount in "+payload.Quote(currency))
	}
	return amount
}

// resource decodes an object that is still text.
func resource[T any](r reader, field string, v payload.Value) *T {
	var object T
	fields, err := payload.Decode([]byte(v), &object)
	if err != nil {
		r.Refuse(field, v, "an object")
	} else if fields.Err() != nil {
		r.Fail(field, fields.Err().Error())
	}
	return &object
}

// readerFor goes by the event's name: a reversal looks just like a refund, and resource_type is not always true.
func readerFor(name string) func(reader, payload.Value) input.Reading {
	family, action := name, ""
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		family, action = name[:dot], name[dot+1:]
	}
	switch family {
	case "PAYMENT.CAPTURE", "PAYMENT.SALE":
		switch action {
		case "REFUNDED":
			return reader.refund
		case "REVERSED":
			return reader.reversal
		}
		return reader.capture
	case "PAYMENT.REFUND":
		return reader.refund
	case "PAYMENT.AUTHORIZATION":
		return reader.authorization
	case "CHECKOUT.ORDER":
		return reader.order
	case "CHECKOUT.PAYMENT-APPROVAL":
		return reader.approvalReversed
	case "CUSTOMER.DISPUTE":
		return reader.dispute
	case "BILLING.SUBSCRIPTION", "BILLING.SUBSCRIPTION.PAYMENT":
		return reader.subscription
	case "CUSTOMER.PAYOUT":
		return reader.payout
	}
	return nil
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	reading, err := readEvent(body, settings)
	if err != nil || !confirms(settings) || !provesPayment(reading) {
		return reading, err
	}
	reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
	if strings.HasPrefix(reading.Type, "PAYMENT.SALE.") {
		reading.Ask.Type = saleRef
	}
	// A pending charge shows that an answer is awaited, and is polled should the lookup find nothing yet.
	reading.Snapshots, reading.Also = []input.Snapshot{{Status: domain.Pending, Recurring: reading.Snapshots[0].Recurring}}, nil
	return reading, nil
}

func confirms(settings input.Settings) bool {
	return provider.Option(settings, "confirm_by_lookup") != ""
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
	readResource := readerFor(r.eventType)
	switch err := payload.CheckEventID(e.ID); {
	case err != nil:
		return input.Reading{Type: r.eventType}, err
	case r.eventType == "":
		r.Refuse("event_type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	case readResource == nil:
		return payload.OfNoInterest(r.eventType), nil
	}
	common := resource[struct {
		UpdateTime payload.Value `json:"update_time"`
		Links      links         `json:"links"`
	}](r, "resource", e.Resource)
	if reason := append(e.Links, common.Links...).otherEnvironment(settings); reason != "" {
		return input.Reading{Type: r.eventType, Ignored: reason}, nil
	}
	// One of PayPal's own examples has a month 19, so a bad time gives way to the resource's.
	r.at = new(payload.Reader).Time("create_time", e.CreateTime)
	if r.at.IsZero() {
		r.at = r.Time("create_time", payload.First(common.UpdateTime, e.CreateTime))
	}
	reading := readResource(r, e.Resource)
	reading.Type, reading.At = r.eventType, r.at
	reading.Succeeded = (isCompletion(r.eventType) || r.eventType == "CHECKOUT.ORDER.COMPLETED") && provesPayment(reading)
	return reading, r.Err()
}
