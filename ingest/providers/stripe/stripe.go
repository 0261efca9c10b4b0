// Package stripe is the adapter for Stripe. A payment's session, intent and charges are one charge of ours.
// docs/stripe.md lists what it assumes.
package stripe

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

type event struct {
	ID         payload.Value `json:"id"`
	Object     payload.Value `json:"object"`
	Type       payload.Value `json:"type"`
	Created    payload.Value `json:"created"`
	Livemode   payload.Value `json:"livemode"`
	APIVersion payload.Value `json:"api_version"`
	Account    payload.Value `json:"account"`
	Data       struct {
		Object             object        `json:"object"`
		PreviousAttributes payload.Value `json:"previous_attributes"`
	} `json:"data"`

	// Context names the account in an organisation's events, and a connected account in a thin one.
	Context payload.Value `json:"context"`
	// RelatedObject is what a thin event has in place of data.
	RelatedObject payload.Value `json:"related_object"`
}

// Scheme is how deliveries are signed.
func Scheme() signature.Scheme {
	return signature.Scheme{Header: "Stripe-Signature", Timestamped: true, RefusalStatus: http.StatusBadRequest}
}

func readWebhook(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	fields, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name, o := e.Type.Word(), &e.Data.Object
	if err := payload.CheckEventID(e.ID); err != nil {
		return input.Reading{Type: name}, err
	}
	r := reader{Reader: fields, settings: settings, event: name, version: e.APIVersion.Text(), previous: e.Data.PreviousAttributes}
	if reason := e.notOurs(&r); reason != "" {
		return input.Reading{Type: name, Ignored: reason}, nil
	}
	switch {
	case e.thin():
		return e.readThin(&r)
	case o.kind().followed():
	case !o.Object.Given() && (name == "" || namesFollowedKind(name)):
		r.Fail("data.object.object", "missing")
		return input.Reading{Type: name}, r.Err()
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
	account, context := e.Account.Text(), e.Context.Text()
	if _, connected, nested := strings.Cut(context, "/"); nested {
		account = connected
	}
	if account != "" {
		return "It is from the connected account " + payload.Quote(account) + ", whose money is not the platform's own."
	}
	own := provider.Option(r.settings, accountKey)
	if own != "" && context != "" && context != own {
		return "It is from the account " + payload.Quote(context) + ", and the source takes " + payload.Quote(own) + "."
	}
	return r.otherEnvironment(e.Livemode)
}

func namesFollowedKind(event string) bool {
	subject, _, _ := strings.Cut(event, ".")
	prefixes := []string{"checkout.session.", "customer.subscription.", "radar.early_fraud_warning."}
	return kind(subject).followed() || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(event, p) })
}

func (e *event) readThin(r *reader) (input.Reading, error) {
	related := kind(e.RelatedObject.Member("type").Word())
	refType := related.refType()
	switch {
	case related == kindInvoice && strings.HasSuffix(r.event, "invoice.payment_failed"):
		refType = refFailedInvoice
	case !related.followed(), related == kindInvoice && !strings.HasSuffix(r.event, "invoice.paid"):
		return payload.OfNoInterest(r.event), nil
	}
	refType = withPaymentEvent(refType, strings.TrimPrefix(r.event, "v1."), looseTime(e.Created))
	// Where the source does not name its account, the API key finds out whose the object is.
	if e.Context.Text() != "" && provider.Option(r.settings, accountKey) == "" {
		if !r.settings.CanLookUp {
			return input.Reading{Type: r.event, Ignored: "It may be another account's, and the source has no API key to ask with."}, nil
		}
		refType += ifOurs
	}
	reading := input.Reading{Type: r.event}
	if !r.settings.CanLookUp {
		return reading, errors.New("a thin event holds no snapshot, and the source has no API key to look the object up with")
	}
	reading.Ask = input.Ref{Type: refType, ID: r.ID("related_object.id", e.RelatedObject.Member("id"))}
	return reading, r.Err()
}
