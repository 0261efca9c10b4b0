// Package providers lists the providers of this build.
package providers

import (
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/providers/adyen"
	"github.com/paystate/paystate/ingest/providers/apple"
	"github.com/paystate/paystate/ingest/providers/btcpay"
	"github.com/paystate/paystate/ingest/providers/custom"
	"github.com/paystate/paystate/ingest/providers/google"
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

// All gives the set that the paystate command passes to its configuration and its node.
func All() provider.Set {
	return provider.NewSet(
		adyen.Describe(),
		apple.Describe(),
		btcpay.Describe(),
		custom.Describe(),
		google.Describe(),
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
}
