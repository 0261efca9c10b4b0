// Package google is the adapter for Google Play. docs/providers/google.md is its manual.
package google

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe returns the description of Google Play.
func Describe() provider.Description {
	return provider.Description{
		Name: "google", Read: read, ReadLookup: readLookup, Resolution: time.Millisecond, Estimates: true, SecretIDs: true,
		Secrets: provider.Unused, Keys: func() provider.Keys { return &Keys{} },
	}
}

// Keys are a source's own.
type Keys struct {
	Package string   `yaml:"package"`
	Push    pushKeys `yaml:"push"`
	// Consumables are products that never give access. Google tells a consumable only once the app has consumed it.
	Consumables []string `yaml:"consumables"`
}

// pushKeys are how the Pub/Sub subscription signs its requests.
type pushKeys struct {
	Audience string `yaml:"audience"`
	// Email is the subscription's service account. Anybody can have Google sign a token for any audience.
	Email string `yaml:"email"`
	// KeysURL replaces the address of Google's public keys, for tests.
	KeysURL string `yaml:"keys_url"`
}

// Options implements provider.Keys.
func (k *Keys) Options() url.Values { return url.Values{"package": {k.Package}} }

// Open implements provider.Keys.
func (k *Keys) Open(s provider.Source) (provider.Account, error) {
	var problems []error
	require := func(holds bool, problem string) {
		if !holds {
			problems = append(problems, errors.New(problem))
		}
	}
	require(k.Package != "", "package is required, such as com.shop.app")
	require(k.Push.Audience != "", "push.audience is required: unless you chose another, it is the push subscription's endpoint URL")
	require(k.Push.Email != "", "push.email is required: it is the service account with which the push subscription authenticates")
	keysURL, err := url.Parse(cmp.Or(k.Push.KeysURL, googleKeysURL))
	require(err == nil && keysURL.Host != "", "push.keys_url must be a whole URL")
	require(!slices.ContainsFunc(k.Consumables, func(pattern string) bool {
		_, err := path.Match(pattern, "")
		return err != nil
	}), "consumables must be product ids, or patterns such as coins_*")
	api, err := newAPI(k, s.API)
	v := newVerifier(k.Push)
	return provider.Account{Accept: v.accept, Sign: v.sign, RefusalStatus: http.StatusUnauthorized, API: api}, errors.Join(append(problems, err)...)
}

func (k *Keys) isConsumable(productID string) bool {
	return slices.ContainsFunc(k.Consumables, func(pattern string) bool {
		matches, _ := path.Match(pattern, productID) // the pattern has been checked
		return matches
	})
}

func ownPackage(settings input.Settings) string { return provider.Option(settings, "package") }
