// Package providers names the adapters, and reads any stored event with the right one.
package providers

import (
	"fmt"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/klappay"
	"github.com/paystate/paystate/ingest/internal/kriptogo"
	"github.com/paystate/paystate/ingest/internal/krokopay"
	"github.com/paystate/paystate/ingest/internal/stripe"
)

// adapters is keyed by names that are stored with every event, so a name never changes.
var adapters = map[string]ingest.Provider{
	"klappay":  klappay.Adapter{},
	"kriptogo": kriptogo.Adapter{},
	"krokopay": krokopay.Adapter{},
	"stripe":   stripe.Adapter{},
}

// ByName gives a provider's adapter, which may also be an ingest.API or an ingest.Lister.
func ByName(name string) (ingest.Provider, bool) {
	p, ok := adapters[name]
	return p, ok
}

// Knows reports whether this build has an adapter of that name.
func Knows(name string) bool { return adapters[name] != nil }

// Names lists the providers, sorted.
func Names() []string { return slices.Sorted(maps.Keys(adapters)) }

// Read reads an event that came from a provider. The caller runs Check on the reading.
// An error makes the event unreadable; the reading beside it has only the type, kind and object id, as far as known.
func Read(e domain.Event) (domain.Reading, error) {
	r, err := dispatch(e)
	if len(r.Type) > domain.MaxText {
		r.Type, err = "", fmt.Errorf("the event's type is longer than %d bytes", domain.MaxText)
	}
	if err != nil {
		return domain.Reading{Type: r.Type, Kind: r.Kind, ObjectID: r.ObjectID}, err
	}
	return r, nil
}

func dispatch(e domain.Event) (domain.Reading, error) {
	p, ok := adapters[e.Settings.Provider]
	if !ok {
		return domain.Reading{}, fmt.Errorf("this build has no provider %.40q", e.Settings.Provider)
	}
	if e.Origin == domain.FromWebhook || e.Origin == domain.FromBackfill {
		return p.Read(e.Body, e.Settings)
	}
	if api, ok := p.(ingest.API); ok && e.Origin == domain.FromLookup {
		return api.ReadLookup(e.Body, e.Settings)
	}
	return domain.Reading{}, fmt.Errorf("%s has no events of origin %.40q", e.Settings.Provider, e.Origin)
}
