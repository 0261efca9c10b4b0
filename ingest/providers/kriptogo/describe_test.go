package kriptogo_test

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
	"github.com/paystate/paystate/ingest/providers/kriptogo"
)

var conformanceSample = conformance.Sample{
	Provider: kriptogo.Describe(),
	Webhook:  `$OBJECT`,
	Object:   `{"invoice_id":$ID,"status":"PAID","paid_amount":$AMOUNT}`,
	Amount:   "25",
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
