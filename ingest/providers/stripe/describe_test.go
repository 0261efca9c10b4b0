package stripe_test

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
	"github.com/paystate/paystate/ingest/providers/stripe"
)

var conformanceSample = conformance.Sample{
	Provider: stripe.Describe(),
	Webhook:  `{"id":$EVENT,"type":"payment_intent.succeeded","created":1780315200,"livemode":true,"data":{"object":$OBJECT}}`,
	Object:   `{"id":$ID,"object":"payment_intent","status":"succeeded","amount":$AMOUNT,"amount_received":$AMOUNT,"currency":"usd"}`,
	Amount:   "2500",
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
