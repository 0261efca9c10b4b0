package adyen

import (
	"strings"
	"testing"

	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/conformance"
)

var (
	hexKey   = strings.Repeat("0f", 32)
	otherKey = strings.Repeat("1E", 32)
)

var conformanceSample = conformance.Sample{
	Provider: Describe(),
	Webhook:  `{"live":"true","notificationItems":[{"NotificationRequestItem":$OBJECT}]}`,
	Object: `{"pspReference":$ID,"eventCode":"AUTHORISATION","success":"true","merchantAccountCode":"Shop",` +
		`"eventDate":"2026-06-01T14:00:00+02:00","amount":{"value":$AMOUNT,"currency":"USD"}}`,
	Amount: "2500", IDField: "pspReference", AmountField: "amount.value",
	Keys: &keys{Capture: automatic}, Secret: hexKey, WrongSecret: otherKey,
	Skip: map[string]string{"looks up": "Adyen has no API for payments", "takes no bad answer": "Adyen has no API for payments"},
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(), authorised, captured(1, "c1", 6000), operation(2, "REFUND_FAILED", "r1", 100),
		operation(3, "CHARGEBACK", "d1", 100), closedOrder, reportNotice)
}
