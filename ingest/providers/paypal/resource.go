package paypal

import (
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// reader reads PayPal's resources under one source's settings.
type reader struct {
	*payload.Reader
	settings input.Settings
	// eventType, eventID and at are empty in a lookup.
	eventType, eventID string
	at                 time.Time
	// completions and chargeID are set in a lookup: its events of completion, and the one payment that it is about.
	completions []payload.Value
	chargeID    string
}

// optional gives a reader for a part that the event can do without. Its problems do not make the event unreadable.
func (r reader) optional() reader {
	r.Reader = &payload.Reader{}
	return r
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

// partIfGiven is resource for an object that may be absent, and is then empty.
func partIfGiven[T any](r reader, field string, v payload.Value) *T {
	if !v.Given() {
		return new(T)
	}
	return resource[T](r, field, v)
}

// optionalTime is zero for a time that cannot be read. PayPal writes some due dates with no zone, and those are in UTC.
func optionalTime(v payload.Value) time.Time {
	if t, err := time.Parse("2006-01-02T15:04:05", v.Text()); err == nil && t.Unix() > 0 {
		return t
	}
	return payload.OptionalTime(v)
}

// money has the fields of both versions of PayPal's resources.
type money struct {
	Value        payload.Value `json:"value"`
	CurrencyCode payload.Value `json:"currency_code"`
	Breakdown    payload.Value `json:"breakdown"`

	// These are version 1's.
	Total    payload.Value `json:"total"`
	Currency payload.Value `json:"currency"`
	Details  payload.Value `json:"details"`
}

func (m money) given() bool { return m.Value.Given() || m.Total.Given() }

func (r reader) currency(m money) string {
	return r.Currency(payload.First(m.CurrencyCode, m.Currency), r.settings, m.Value, m.Total)
}

func (r reader) money(field string, m money) (string, domain.Amount) {
	return r.currency(m), r.Required(field, r.Decimal(field, payload.First(m.Value, m.Total)))
}

// unsigned drops the sign, which a refund's or a reversal's figures have in some versions only.
func (r reader) unsigned(field string, m money) (string, domain.Amount) {
	return r.currency(m), r.Required(field, r.SignedDecimal(field, payload.First(m.Value, m.Total))).Abs()
}

// unsignedIn reads a figure that must be in the given currency. It is 0 if it is absent.
func (r reader) unsignedIn(currency, field string, m money) domain.Amount {
	if !m.given() {
		return domain.Amount{}
	}
	own, amount := r.unsigned(field, m)
	if own != currency {
		r.Fail(field, "is in "+payload.Quote(own)+", beside an amount in "+payload.Quote(currency))
	}
	return amount
}

type links []struct {
	Rel  payload.Value `json:"rel"`
	Href payload.Value `json:"href"`
}

// related is the id in the first link to another object in one of the collections.
func (l links) related(collections ...string) string { return l.find(false, collections) }

// self is the id in an object's link to itself, if that leads to one of the collections.
func (l links) self(collections ...string) string { return l.find(true, collections) }

func (l links) find(self bool, collections []string) string {
	for _, link := range l {
		address, err := url.Parse(link.Href.Text())
		if err != nil || (link.Rel.Word() == "self") != self {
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

// wrongEnvironment goes by the host of the first link, since a payload has no test flag.
func (l links) wrongEnvironment(settings input.Settings) (ignored input.Reading, wrong bool) {
	if len(l) == 0 {
		return ignored, false
	}
	address, err := url.Parse(l[0].Href.Text())
	if err != nil || !strings.HasSuffix(address.Hostname(), ".paypal.com") {
		return ignored, false
	}
	return payload.WrongEnvironment(strings.HasSuffix(address.Hostname(), ".sandbox.paypal.com"), settings)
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
