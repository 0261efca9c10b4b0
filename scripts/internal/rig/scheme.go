package rig

import (
	"github.com/paystate/paystate/ingest/providers/klappay"
	"github.com/paystate/paystate/ingest/providers/kriptogo"
	"github.com/paystate/paystate/ingest/providers/krokopay"
	"github.com/paystate/paystate/ingest/providers/stripe"
	"github.com/paystate/paystate/ingest/signature"
)

// Schemes say how the providers that the scripts play sign their deliveries.
var Schemes = map[string]signature.Scheme{
	"klappay": klappay.Scheme(), "kriptogo": kriptogo.Scheme(), "krokopay": krokopay.Scheme(), "stripe": stripe.Scheme(),
}
