// Package providers lists the providers of this build, and reads any stored event with the right one.
package providers

import (
	"maps"
	"slices"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/providers/adyen"
	"github.com/paystate/paystate/ingest/providers/btcpay"
	"github.com/paystate/paystate/ingest/providers/custom"
	"github.com/paystate/paystate/ingest/providers/klappay"
	"github.com/paystate/paystate/ingest/providers/kriptogo"
	"github.com/paystate/paystate/ingest/providers/krokopay"
	"github.com/paystate/paystate/ingest/providers/mollie"
	"github.com/paystate/paystate/ingest/providers/paddle"
	"github.com/paystate/paystate/ingest/providers/paypal"
	"github.com/paystate/paystate/ingest/providers/razorpay"
	"github.com/paystate/paystate/ingest/providers/square"
	"github.com/paystate/paystate/ingest/providers/stripe"
)

var all = provider.NewSet(
	adyen.Describe(),
	btcpay.Describe(),
	custom.Describe(),
	klappay.Describe(),
	kriptogo.Describe(),
	krokopay.Describe(),
	mollie.Describe(),
	paddle.Describe(),
	paypal.Describe(),
	razorpay.Describe(),
	square.Describe(),
	stripe.Describe(),
)

// All gives the set that the paystate command passes to its configuration and its node.
func All() provider.Set { return maps.Clone(all) }

// Knows reports whether this build has a provider of that name.
func Knows(name string) bool { return all.Knows(name) }

// Read reads an event that came from a provider. The caller runs Check on the reading.
// An error makes the event unreadable; the reading beside it has only the type, kind and object id, as far as known.
func Read(e input.Event) (input.Reading, error) { return all.Read(e) }

// adapters are the providers that fit ingest.Provider, which has no settings and one way of signing.
var adapters = map[string]ingest.Provider{
	"klappay": klappay.Adapter{}, "kriptogo": kriptogo.Adapter{}, "krokopay": krokopay.Adapter{}, "stripe": stripe.Adapter{},
}

// Names lists, sorted, the providers that ByName gives.
func Names() []string { return slices.Sorted(maps.Keys(adapters)) }

// ByName gives the adapter of Klappay, KriptoGo, KrokoPay or Stripe, which may also be an ingest.API or an ingest.Lister.
func ByName(name string) (ingest.Provider, bool) {
	p, ok := adapters[name]
	return p, ok
}
