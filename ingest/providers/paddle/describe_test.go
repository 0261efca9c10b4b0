package paddle

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/paystate/paystate/ingest/internal/conformance"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/assert"
)

var conformanceSample = conformance.Sample{
	Provider: Describe(),
	Webhook:  `{"event_id":$EVENT,"event_type":"transaction.paid","occurred_at":"2026-06-01T12:00:00.595926Z","data":$OBJECT}`,
	Object:   `{"id":$ID,"status":"paid","origin":"web","currency_code":"usd","details":{"totals":{"grand_total":$AMOUNT}}}`,
	Amount:   "2500", AmountField: "grand_total",
	Serve: func(w http.ResponseWriter, r *http.Request, object func(id string) string) {
		id, _ := url.PathUnescape(strings.TrimPrefix(r.URL.EscapedPath(), "/transactions/"))
		fmt.Fprintf(w, `{"data":%s,"meta":{"request_id":"1"}}`, object(id))
	},
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func TestALiveSourceRefusesATestKey(t *testing.T) {
	_, err := open(provider.Source{API: provider.Credentials{Key: "pdl_sdbx_apikey_1"}})
	assert.ErrorSays(t, err, "set environment: test")
}

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
