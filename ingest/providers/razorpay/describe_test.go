package razorpay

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
	Webhook:  `{"entity":"event","event":"payment.captured","created_at":1780315200,"payload":{"payment":{"entity":$OBJECT}}}`,
	Object:   `{"id":$ID,"entity":"payment","status":"captured","captured":true,"amount":$AMOUNT,"currency":"usd","notes":[]}`,
	Amount:   "2500",
	Serve: func(w http.ResponseWriter, r *http.Request, object func(id string) string) {
		segment, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/v1/payments/"), "/")
		if rest == "refunds" {
			fmt.Fprint(w, `{"entity":"collection","count":0,"items":[]}`)
			return
		}
		id, _ := url.PathUnescape(segment)
		fmt.Fprint(w, object(id))
	},
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample) }

func TestALiveSourceRefusesATestKey(t *testing.T) {
	_, err := (&keys{}).Open(provider.Source{API: provider.Credentials{ID: "rzp_test_1"}})
	assert.ErrorSays(t, err, "set environment: test")
}

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample) }
