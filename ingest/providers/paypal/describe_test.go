package paypal

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"testing"

	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/conformance"
)

func conformanceSample(t testing.TB) conformance.Sample {
	own := issue(t, liveName, signingKey(), nil)
	return conformance.Sample{
		Provider: Describe(),
		Webhook:  `{"id":$EVENT,"event_type":"PAYMENT.CAPTURE.COMPLETED","create_time":"2026-06-01T12:00:00Z","resource":$OBJECT}`,
		Object:   `{"id":$ID,"status":"COMPLETED","amount":{"value":$AMOUNT,"currency_code":"USD"}}`,
		Amount:   "25",
		Keys:     &keys{WebhookID: webhookID, CertificateFile: writeFile(t, own.pem())},
		Secret:   privatePEM(signingKey()), WrongSecret: privatePEM(otherKey()),
		Serve: func(w http.ResponseWriter, r *http.Request, object func(id string) string) {
			if r.URL.Path == disputes {
				fmt.Fprint(w, `{"items":[]}`)
				return
			}
			id, _ := url.PathUnescape(path.Base(r.URL.EscapedPath()))
			fmt.Fprint(w, object(id))
		},
	}
}

func TestConformance(t *testing.T) { conformance.Run(t, conformanceSample(t)) }

func BenchmarkDelivery(b *testing.B) { conformance.Benchmark(b, conformanceSample(b)) }

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(),
		hook(1, "PAYMENT.CAPTURE.COMPLETED", captured.With("seller_receivable_breakdown", withFee.String())),
		hook(2, "PAYMENT.CAPTURE.REFUNDED", refunded), hook(3, "PAYMENT.SALE.REVERSED", refunded),
		hook(4, "CUSTOMER.DISPUTE.RESOLVED", lost),
		hook(5, "CHECKOUT.ORDER.COMPLETED", orderOf("COMPLETED", captured)), hook(6, "BILLING.SUBSCRIPTION.ACTIVATED", subscribed),
		at.Object{"capture": captured.String(), "returns": at.Array(hook(2, "PAYMENT.CAPTURE.REFUNDED", refunded)),
			"disputes": at.Array(lost)},
		at.Object{"withdrawal": withdrawn.String()},
	)
}
