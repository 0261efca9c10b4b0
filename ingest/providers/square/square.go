// Package square is the adapter for Square. docs/providers/square.md is its manual.
package square

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

const (
	signatureHeader   = "X-Square-HmacSha256-Signature"
	environmentHeader = "Square-Environment"
)

// Describe returns the description of Square.
func Describe() provider.Description {
	return provider.Description{
		Name: "square", Read: read, ReadLookup: readLookup, Resolution: time.Millisecond, GlobalIDs: true,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "SQUARE_SIGNATURE_KEY", Key: "secrets"},
			{Name: "SQUARE_PUBLIC_URL", Key: "public_url"},
			{Name: "SQUARE_ACCESS_TOKEN", Key: "api.key", Need: provider.Optional},
		},
	}
}

type keys struct {
	// PublicURL is signed with the body. It cannot be rebuilt from a request, which a proxy changes.
	PublicURL string `yaml:"public_url"`
	// RefreshToken is from OAuth's code flow. With it, api.id and api.key are the application's id and secret.
	RefreshToken provider.Secret `yaml:"refresh_token"`
}

func (*keys) Options() url.Values { return nil }

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	v := verifier{url: k.PublicURL, secrets: s.Secrets, test: s.Settings.Test}
	account := provider.Account{Accept: v.accept, Sign: v.sign, RefusalStatus: http.StatusForbidden, API: api(s.Settings.Test)}
	if s.API.Key != "" {
		account.API.Auth.Token = newTokens(account.API, s.API, k.RefreshToken).token
	}
	address, err := url.Parse(k.PublicURL)
	switch {
	case (k.RefreshToken != "") != (s.API.ID != ""):
		return account, errors.New("refresh_token and api.id go together, with the application's secret as api.key")
	case k.PublicURL == "":
		return account, errors.New("public_url is required: the notification URL, exactly as it is registered at Square")
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return account, errors.New("public_url must be a whole URL, such as https://pay.shop.example/webhooks/square")
	}
	return account, nil
}

type verifier struct {
	url     string
	secrets []string
	test    bool
}

func (v verifier) accept(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
	text := strings.TrimSpace(d.Header.Get(signatureHeader))
	got, err := base64.StdEncoding.DecodeString(text)
	switch {
	case text == "":
		return ingest.Accepted{}, signature.Missing
	case err != nil || len(got) != sha256.Size:
		return ingest.Accepted{}, signature.Malformed
	case !slices.ContainsFunc(v.secrets, func(secret string) bool { return hmac.Equal(got, v.mac(secret, d.Body)) }):
		return ingest.Accepted{}, signature.Wrong
	case strings.EqualFold(d.Header.Get(environmentHeader), environment(!v.test)):
		// The body has no test flag, so once stored it would be booked in the wrong environment.
		return ingest.Accepted{}, signature.OtherEnvironment
	}
	return provider.OneEvent(eventID(d.Body), d.Body), nil
}

func (v verifier) sign(body []byte, secret string, at time.Time) (ingest.Delivery, error) {
	header := http.Header{}
	header.Set(signatureHeader, base64.StdEncoding.EncodeToString(v.mac(secret, body)))
	header.Set(environmentHeader, environment(v.test))
	return ingest.Delivery{Header: header, Body: body, At: at}, nil
}

func (v verifier) mac(secret string, body []byte) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(v.url))
	h.Write(body)
	return h.Sum(nil)
}

func environment(test bool) string {
	if test {
		return "Sandbox"
	}
	return "Production"
}

func eventID(body []byte) string {
	var top struct {
		ID payload.Value `json:"event_id"`
	}
	r, err := payload.Decode(body, &top)
	if err != nil {
		return ""
	}
	return r.OptionalID("event_id", top.ID)
}
