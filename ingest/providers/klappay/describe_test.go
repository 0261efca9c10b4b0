package klappay_test

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
	"github.com/paystate/paystate/ingest/providers/klappay"
)

var conformanceSample = conformance.Sample{
	Provider: klappay.Describe(),
	Webhook:  `{"id":$EVENT,"event":"charge.confirmed","createdAt":"2026-06-01T12:00:00Z","data":$OBJECT}`,
	Object:   `{"id":$ID,"status":"confirmed","amount":$AMOUNT,"amountReceived":$AMOUNT,"currency":"usd"}`,
	Amount:   "25",
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
