// Package adyen is the adapter for Adyen's standard webhooks and its settlement details report.
// docs/providers/adyen.md lists what it assumes.
package adyen

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest/provider"
)

// Describe describes Adyen. It has no API that reads or lists payments, so its only lookups are of reports.
func Describe() provider.Description {
	return provider.Description{
		Name: "adyen", Read: read, ReadLookup: readReportPart, GlobalIDs: true, Resolution: time.Second,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "ADYEN_HMAC_KEY", Key: "secrets"},
			{Name: "ADYEN_CAPTURE", Key: "capture"},
			{Name: "ADYEN_REPORT_KEY", Key: "api.key", Need: provider.Optional},
			{Name: "ADYEN_WEBHOOK_USERNAME", Key: "basic_auth.username", Need: provider.Optional},
			{Name: "ADYEN_WEBHOOK_PASSWORD", Key: "basic_auth.password", Need: provider.Optional},
		},
	}
}

// The capture modes. A payload does not reliably tell which the account has.
const (
	automatic = "automatic"
	manual    = "manual"
)

type keys struct {
	Capture provider.Word `yaml:"capture"`
	// CapturedAtOnce adds to the payment methods that send no CAPTURE.
	CapturedAtOnce []provider.Word `yaml:"captured_at_once"`
	BasicAuth      basicAuth       `yaml:"basic_auth"`
}

func (k *keys) Options() url.Values {
	options := url.Values{"capture": {string(k.Capture)}}
	var methods []string
	for _, method := range k.CapturedAtOnce {
		methods = append(methods, string(method))
	}
	if len(methods) > 0 {
		options.Set("captured_at_once", strings.Join(methods, ","))
	}
	return options
}

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	problems := []error{k.checkCapture(), k.BasicAuth.check()}
	v := verifier{auth: k.BasicAuth}
	for i, secret := range s.Secrets {
		key, err := decodeKey(secret)
		if err != nil {
			problems = append(problems, fmt.Errorf("secrets: number %d: %w", i+1, err))
		}
		v.keys = append(v.keys, key)
	}
	account := provider.Account{Accept: v.accept, Sign: v.sign, RefusalStatus: http.StatusUnauthorized, API: api(s), Report: listReport}
	return account, errors.Join(problems...)
}

func (k *keys) checkCapture() error {
	switch {
	case k.Capture == "":
		return errors.New("capture is required: automatic or manual, as the merchant account's capture delay is set at Adyen")
	case k.Capture != automatic && k.Capture != manual:
		return fmt.Errorf("capture is %.40q: it must be automatic or manual", k.Capture)
	}
	return nil
}

// decodeKey does not pass on the decoder's error, which quotes a part of the key.
func decodeKey(secret string) ([]byte, error) {
	key, err := hex.DecodeString(secret)
	if err != nil || len(key) == 0 {
		return nil, errors.New("an HMAC key from Adyen is an even number of hexadecimal digits")
	}
	return key, nil
}
