package remote_test

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/assert"
)

func TestOnlyAKeyOfTheOtherEnvironmentIsRefused(t *testing.T) {
	var live, test, standIn provider.Source
	test.Settings.Test, standIn.API.URL = true, "http://127.0.0.1:8090"
	check := func(s provider.Source, key string) error {
		return remote.CheckEnvironment(s, "api.key", key, "live_", "test_")
	}
	assert.ErrorSays(t, check(live, "test_1"), "api.key is for test payments")
	assert.ErrorSays(t, check(test, "live_1"), "api.key is for live payments")
	for _, err := range []error{check(live, "live_1"), check(test, "test_1"), check(live, ""), check(standIn, "test_1")} {
		assert.NoError(t, err)
	}
}
