package square

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"testing"

	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/conformance"
)

const publicURL = "https://pay.shop.example/webhooks/square"

var conformanceSample = conformance.Sample{
	Provider: Describe(),
	Webhook:  `{"event_id":$EVENT,"type":"payment.updated","created_at":"2026-06-01T12:00:00Z","data":{"object":{"payment":$OBJECT}}}`,
	Object:   `{"id":$ID,"status":"COMPLETED","total_money":{"amount":$AMOUNT,"currency":"USD"}}`,
	Amount:   "2500", AmountField: "total_money",
	Keys: &keys{PublicURL: publicURL},
	Serve: func(w http.ResponseWriter, r *http.Request, object func(id string) string) {
		if r.URL.Path == "/v2/disputes" {
			fmt.Fprint(w, `{}`)
			return
		}
		id, _ := url.PathUnescape(path.Base(r.URL.EscapedPath()))
		fmt.Fprintf(w, `{"payment":%s}`, object(id))
	},
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(),
		hook(1, "payment", completed.With("processing_fee", feeList("INITIAL", 320), "source_type", `"CASH"`)),
		hook(2, "refund", refunded), hook(3, "dispute", disputed), hook(4, "payout", paidOut), hook(5, "subscription", subscribed),
		at.Object{"payout_entry": payoutEntry("e1", "CHARGE", 100, 97).String()},
		at.Object{"payment": completed.String(), "refunds": at.Array(refunded), "disputes": at.Array(disputed)},
	)
}
