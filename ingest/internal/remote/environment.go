package remote

import (
	"errors"
	"strings"

	"github.com/paystate/paystate/ingest/provider"
)

// CheckEnvironment refuses a credential of the other environment, which it knows by its prefix. It is for a provider
// whose events have no test flag, where test payments would otherwise ship real orders. With api.url, any will do.
func CheckEnvironment(s provider.Source, key, credential, livePrefix, testPrefix string) error {
	switch {
	case s.API.URL != "":
	case !s.Settings.Test && strings.HasPrefix(credential, testPrefix):
		return errors.New(key + " is for test payments, which a live source would ship and book as real: set environment: test")
	case s.Settings.Test && strings.HasPrefix(credential, livePrefix):
		return errors.New(key + " is for live payments, and the source has environment: test")
	}
	return nil
}
