// Package apple is the adapter for the App Store. docs/providers/apple.md is its manual.
package apple

import (
	"cmp"
	"context"
	"crypto/x509"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// appleRoot is Apple Root CA - G3, from https://www.apple.com/certificateauthority/. It is valid until 2039.
//
//go:embed root.pem
var appleRoot []byte

// Describe returns the description of the App Store.
func Describe() provider.Description {
	return provider.Description{
		Name: "apple", Read: read, ReadLookup: readLookup, Resolution: time.Millisecond, Estimates: true, Secrets: provider.Unused,
		Keys: func() provider.Keys { return &Keys{} },
	}
}

// Keys are a source's own.
type Keys struct {
	BundleID string `yaml:"bundle_id"`
	// AppID is the app's numeric Apple ID. Sandbox notifications may lack it.
	AppID int `yaml:"app_id"`
	// RootFile replaces Apple's root certificate, for tests.
	RootFile provider.Path `yaml:"root_file"`
}

// Options implements provider.Keys. Reading needs none, since only what was verified is stored.
func (*Keys) Options() url.Values { return nil }

// Open implements provider.Keys.
func (k *Keys) Open(s provider.Source) (provider.Account, error) {
	roots, rootErr := k.roots()
	v := newVerifier(k, roots)
	api, apiErr := newAPI(v, s)
	problems := []error{rootErr, apiErr}
	if k.BundleID == "" {
		problems = append(problems, errors.New("bundle_id is required, such as com.shop.app"))
	}
	if k.AppID <= 0 && !s.Settings.Test {
		problems = append(problems, errors.New("app_id is required: it is the Apple ID under App Information in App Store Connect"))
	}
	accept := func(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
		body, err := v.notification(payload.Of(d.Body).Member("signedPayload").Text(), cmp.Or(d.At, time.Now()))
		if err != nil {
			return ingest.Accepted{}, err
		}
		return provider.OneEvent(eventID(body), body), nil
	}
	return provider.Account{Accept: accept, Sign: sign, API: api}, errors.Join(problems...)
}

func (k *Keys) roots() (*x509.CertPool, error) {
	text := appleRoot
	if k.RootFile != "" {
		var err error
		if text, err = os.ReadFile(string(k.RootFile)); err != nil {
			return nil, fmt.Errorf("root_file cannot be read: %w", err)
		}
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, errors.New("root_file holds no certificate in PEM form")
	}
	return roots, nil
}

func eventID(body []byte) string {
	return payload.Optional().OptionalID("", payload.Of(body).Member("notificationUUID"))
}
