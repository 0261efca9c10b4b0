package btcpay

import (
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
)

var conformanceSample = conformance.Sample{
	Provider: Describe(),
	Keys:     &keys{StoreID: "S1"},
	Webhook:  `{"originalDeliveryId":$EVENT,"type":"InvoiceSettled","timestamp":1780315200,"storeId":"S1","invoiceId":$ID}`,
	Object:   `{"id":$ID,"storeId":"S1","status":"settled","additionalStatus":"none","amount":$AMOUNT,"currency":"usd"}`,
	Lookup:   `$OBJECT`,
	Amount:   "25",
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
