// Package stripe is the adapter for Stripe. A payment's session, intent and charges are one charge of ours.
// docs/providers/stripe.md lists what it assumes.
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
	if ignored, other := e.notOurs(&r); other {
		ignored.Type = name
		return ignored, nil
	}
	switch {
	case e.thin():
		return e.readThin(&r)
	case o.kind().followed():
	case !o.Object.Given() && (name == "" || eventNames.Read[name] != ""):
		r.Fail("data.object.object", "missing")
		return input.Reading{Type: name}, r.Err()
	default:
		return notRead(name), nil
	}
	r.at = r.Time("created", e.Created)
	reading := r.read(o)
	if e.connectedAccount() != "" {
		reading = asSellers(reading, o)
	}
	reading.Type, reading.At = name, r.at
	return r.finish(reading)
}

func (e *event) thin() bool { return e.Object.Word() == "v2.core.event" }

// connectedAccount is the seller's account that the event is from, or "".
func (e *event) connectedAccount() string {
	if _, connected, nested := strings.Cut(e.Context.Text(), "/"); nested {
		return connected
	}
	return e.Account.Text()
}

// notOurs gives the reading of an event from an account or an environment that the source does not take.
func (e *event) notOurs(r *reader) (ignored input.Reading, other bool) {
	context, _, _ := strings.Cut(e.Context.Text(), "/")
	own, seller := provider.Option(r.settings, accountKey), e.connectedAccount()
	switch {
	case seller != "" && (!r.takesSellers() || e.thin()):
		return payload.OtherAccount(seller), true
	case own != "" && context != "" && context != own && context != seller:
		return payload.OtherAccount(context), true
	}
	ignored, other = r.wrongEnvironment(e.Livemode)
	if other && seller != "" { // a live Connect endpoint gets test events too, so they show no mistake
		ignored.IgnoredAs = ""
	}
	return ignored, other
}

// endsOfInvoice are the events of an invoice, beside a failed payment, that are worth a lookup.
var endsOfInvoice = []string{"invoice.paid", "invoice.voided", "invoice.marked_uncollectible"}

const mayBeForeign = "It may be another account's, and the source has no API key to ask with."

func (e *event) readThin(r *reader) (input.Reading, error) {
	related := kind(e.RelatedObject.Member("type").Word())
	refType := related.refType()
	switch {
	case related == kindInvoice && strings.HasSuffix(r.event, "invoice.payment_failed"):
		refType = refFailedInvoice
	case related == kindCashMovement, related == kindInvoice && !slices.Contains(endsOfInvoice, strings.TrimPrefix(r.event, "v1.")),
		!related.followed():
		return notRead(r.event), nil
	}
	refType = withPaymentEvent(refType, strings.TrimPrefix(r.event, "v1."), payload.OptionalTime(e.Created))
	// Where the source does not name its account, the API key finds out whose the object is.
	if e.Context.Text() != "" && provider.Option(r.settings, accountKey) == "" {
		if !r.settings.CanLookUp {
			return input.Reading{Type: r.event, Ignored: mayBeForeign, IgnoredAs: input.OtherAccount}, nil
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
