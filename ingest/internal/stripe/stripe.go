// Package stripe is the adapter for Stripe. A payment's session, intent and charges are one charge of ours.
// docs/stripe.md lists what it assumes.
package stripe

import (
	"errors"
	"net/http"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/signature"
)

// Adapter is an ingest.Lister.
type Adapter struct{}

type event struct {
	ID         payload.Value `json:"id"`
	Object     payload.Value `json:"object"`
	Type       payload.Value `json:"type"`
	Created    payload.Value `json:"created"`
	Livemode   payload.Value `json:"livemode"`
	APIVersion payload.Value `json:"api_version"`
	Account    payload.Value `json:"account"`
	Data       struct {
		Object object `json:"object"`
	} `json:"data"`

	// A thin event has these in place of data and account.
	RelatedObject payload.Value `json:"related_object"`
	Context       payload.Value `json:"context"`
}

// Scheme implements ingest.Provider.
func (Adapter) Scheme() signature.Scheme {
	return signature.Scheme{Header: "Stripe-Signature", Timestamped: true, RefusalStatus: http.StatusBadRequest}
}

// EventID implements ingest.Provider.
func (Adapter) EventID(body []byte) string { return payload.ID(body) }

// Read implements ingest.Provider.
func (Adapter) Read(body []byte, settings domain.Settings) (domain.Reading, error) {
	var e event
	fields, err := payload.Decode(body, &e)
	if err != nil {
		return domain.Reading{}, err
	}
	name, o := e.Type.Word(), &e.Data.Object
	if err := payload.CheckEventID(e.ID); err != nil {
		return domain.Reading{Type: name}, err
	}
	r := reader{Reader: fields, settings: settings, event: name, version: e.APIVersion.Text()}
	if reason := e.notOurs(&r); reason != "" {
		return domain.Reading{Type: name, Ignored: reason}, nil
	}
	switch {
	case e.thin():
		return e.readThin(&r)
	case o.kind().followed():
	case !o.Object.Given() && (name == "" || namesFollowedKind(name)):
		r.Fail("data.object.object", "missing")
		return domain.Reading{Type: name}, r.Err()
	default:
		return payload.OfNoInterest(name), nil
	}
	r.at = r.Time("created", e.Created)
	reading := r.read(o)
	reading.Type, reading.At = name, r.at
	return r.finish(reading)
}

func (e *event) thin() bool { return e.Object.Word() == "v2.core.event" }

// notOurs is the reason why the event is about money that the source does not book, or "".
func (e *event) notOurs(r *reader) string {
	account := e.Account.Text()
	if account == "" && e.thin() {
		account = e.Context.Text()
	}
	if account != "" {
		return "It is from the connected account " + payload.Quote(account) + ", whose money is not the platform's own."
	}
	return r.otherEnvironment(e.Livemode)
}

func namesFollowedKind(event string) bool {
	subject, _, _ := strings.Cut(event, ".")
	return kind(subject).followed() || strings.HasPrefix(event, "checkout.session.") || strings.HasPrefix(event, "customer.subscription.")
}

func (e *event) readThin(r *reader) (domain.Reading, error) {
	related := kind(e.RelatedObject.Member("type").Word())
	if !related.followed() || related == kindInvoice && !strings.HasSuffix(r.event, "invoice.paid") {
		return payload.OfNoInterest(r.event), nil
	}
	reading := domain.Reading{Type: r.event}
	if !r.settings.CanLookUp {
		return reading, errors.New("a thin event holds no snapshot, and the source has no API key to look the object up with")
	}
	reading.Ask = domain.Ref{Type: related.refType(), ID: r.ID("related_object.id", e.RelatedObject.Member("id"))}
	return reading, r.Err()
}
