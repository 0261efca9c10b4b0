// Package paypal is the adapter for PayPal. docs/providers/paypal.md lists what it assumes.
package paypal

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest/provider"
)

// simulatorID is the webhook id for which PayPal's simulator signs whatever anybody asks it to send.
const simulatorID = "WEBHOOK_ID"

// Describe describes PayPal, which signs with a certificate and so has no secrets.
func Describe() provider.Description {
	return provider.Description{
		Name: "paypal", Read: read, ReadLookup: readLookup, GlobalIDs: true, Resolution: time.Second, Secrets: provider.Unused,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "PAYPAL_WEBHOOK_ID", Key: "webhook_id"},
			{Name: "PAYPAL_CLIENT_ID", Key: "api.id", Need: provider.Optional},
			{Name: "PAYPAL_CLIENT_SECRET", Key: "api.key", Need: provider.Optional},
		},
	}
}

type keys struct {
	// WebhookID is signed with each delivery, and never sent.
	WebhookID string `yaml:"webhook_id"`
	// CertificateFile holds certificates that are trusted as they are, in place of those that deliveries name.
	CertificateFile provider.Path `yaml:"certificate_file"`
	// ConfirmByLookup books a payment only on the API's word, since the signature covers only a CRC of the body.
	// If it is not set, it is on for a source with credentials.
	ConfirmByLookup *bool `yaml:"confirm_by_lookup"`
}

func (k *keys) Options() url.Values {
	if k.ConfirmByLookup == nil || *k.ConfirmByLookup {
		return url.Values{"confirm_by_lookup": {"true"}}
	}
	return nil
}

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	v := &verifier{webhookID: strings.TrimSpace(k.WebhookID), started: s.Settings.Started}
	var problems []error
	switch {
	case v.webhookID == "":
		problems = append(problems,
			errors.New("webhook_id is required: PayPal shows it beside the webhook's URL, in the app's settings"))
	case v.webhookID == simulatorID && !s.Settings.Test:
		problems = append(problems, errors.New("webhook_id WEBHOOK_ID is the public simulator's: it needs environment: test"))
	}
	if k.ConfirmByLookup != nil && *k.ConfirmByLookup && !s.Settings.CanLookUp {
		problems = append(problems, errors.New("confirm_by_lookup needs api.id and api.key"))
	}
	if k.CertificateFile == "" {
		v.published = newCertificates(s.Settings.Test, v.webhookID == simulatorID)
	} else {
		var err error
		if v.pinned, err = readPinned(string(k.CertificateFile)); err != nil {
			problems = append(problems, fmt.Errorf("certificate_file: %w", err))
		}
	}
	return provider.Account{Accept: v.accept, Sign: v.sign, API: api(s.Settings)}, errors.Join(problems...)
}
