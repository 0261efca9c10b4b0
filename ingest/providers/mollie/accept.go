package mollie

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

// scheme signs events. The header comes twice for a day after a secret is changed.
var scheme = signature.Scheme{Header: "X-Mollie-Signature"}

// idShape is a prefix that names the type, and a token.
var idShape = regexp.MustCompile(`^([a-z]{2,10})_[A-Za-z0-9]{1,64}$`)

// accept takes a signed event, or an unsigned ping, which only causes a lookup.
func accept(s provider.Source) ingest.AcceptFunc {
	return func(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
		if ref, isPing := ping(d.Body); isPing && s.Settings.CanLookUp {
			return ingest.Accepted{Ping: ref}, nil
		}
		if err := scheme.Verify(d.Header, d.Body, s.Secrets, d.At, s.Tolerance); err != nil {
			return ingest.Accepted{}, err
		}
		return provider.OneEvent(payload.ID(d.Body), d.Body), nil
	}
}

// ping reads the form id=tr_.... Any other prefix gives a type that is not looked up.
func ping(body []byte) (input.Ref, bool) {
	if len(body) > limits.Text || bytes.Contains(body, []byte("{")) {
		return input.Ref{}, false
	}
	form, err := url.ParseQuery(string(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))))
	match := idShape.FindStringSubmatch(form.Get("id"))
	switch {
	case err != nil || match == nil:
		return input.Ref{}, false
	case match[1] == "tr":
		return input.Ref{Type: string(domain.Charge), ID: match[0]}, true
	}
	return input.Ref{Type: "other", ID: match[0]}, true
}

func sign(body []byte, secret string, at time.Time) (ingest.Delivery, error) {
	d := ingest.Delivery{Header: http.Header{}, Body: body, At: at}
	switch _, isPing := ping(body); {
	case isPing:
		d.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	case secret == "":
		return d, errors.New("the source has no secrets to sign an event with, and this is no ping such as id=tr_WDqYK6vllg")
	default:
		d.Header.Set(scheme.Header, "sha256="+scheme.Sign(body, secret, at))
	}
	return d, nil
}
