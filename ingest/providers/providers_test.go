package providers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/providers"
)

func TestRegistry(t *testing.T) {
	if names := providers.All().Names(); !slices.IsSorted(names) || !providers.All().Knows("stripe") || providers.All().Knows("Stripe") {
		t.Errorf("names %v", names)
	}
	for want, e := range map[string]input.Event{
		`no provider "nobody"`: {Origin: input.FromWebhook, Settings: input.Settings{Provider: "nobody"}},
		`origin "lookup"`:      {Origin: input.FromLookup, Settings: input.Settings{Provider: "kriptogo"}},
		"type is longer":       {Origin: input.FromWebhook, Settings: input.Settings{Provider: "stripe"}, Body: []byte(`{"type":"` + strings.Repeat("x", 600) + `"}`)},
	} {
		if r, err := providers.All().Read(e); err == nil || !strings.Contains(err.Error(), want) || r.Type != "" {
			t.Errorf("got %+v and %v, want %s", r, err, want)
		}
	}
}
