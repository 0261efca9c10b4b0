package mollie

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
)

var conformanceSample = conformance.Sample{
	Provider: Describe(),
	Webhook:  `{"resource":"event","id":$EVENT,"type":"payment.paid","createdAt":"2026-06-01T12:00:00.0Z","_embedded":{"entity":$OBJECT}}`,
	Object:   `{"resource":"payment","id":$ID,"mode":"live","status":"paid","amount":{"value":$AMOUNT,"currency":"usd"}}`,
	Amount:   "25",
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
