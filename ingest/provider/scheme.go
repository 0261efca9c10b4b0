package provider

import (
	"context"
	"net/http"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/signature"
)

// Signed is the account of a provider whose delivery is one event, signed by a signature.Scheme.
// eventID gives "" for a payload that has no id.
func Signed(s Source, scheme signature.Scheme, eventID func(body []byte) string) Account {
	return Account{
		RefusalStatus: scheme.RefusalStatus,
		Accept: func(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
			if err := scheme.Verify(d.Header, d.Body, s.Secrets, d.At, s.Tolerance); err != nil {
				return ingest.Accepted{}, err
			}
			return OneEvent(eventID(d.Body), d.Body), nil
		},
		Sign: func(payload []byte, secret string, at time.Time) (ingest.Delivery, error) {
			d := ingest.Delivery{Header: http.Header{}, Body: payload, At: at}
			d.Header.Set(scheme.Header, scheme.Sign(payload, secret, at))
			return d, nil
		},
	}
}

// OneEvent is an authentic delivery whose body is its only event.
func OneEvent(id string, body []byte) ingest.Accepted {
	return ingest.Accepted{Authentic: true, Events: []ingest.Payload{{ID: id, Body: body}}}
}
