package krokopay_test

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
	"github.com/paystate/paystate/ingest/providers/krokopay"
)

var conformanceSample = conformance.Sample{
	Provider: krokopay.Describe(),
	Webhook:  `{"id":$EVENT,"type":"charge.paid","created_at":"2026-06-01T12:00:00Z","data":{"object":$OBJECT}}`,
	Object:   `{"id":$ID,"object":"charge","status":"paid","amount":$AMOUNT,"currency":"usd"}`,
	Amount:   "2500",
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
