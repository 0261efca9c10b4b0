package mollie

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

var asking = provider.Source{Settings: input.Settings{CanLookUp: true}}

// The digest is what SignatureValidator.createSignature gives in Mollie's npm package mollie-api-typescript 1.12.28.
func TestSignatureAgreesWithMolliesLibrary(t *testing.T) {
	const secret, digest = "geheim é", "feb9e7407994f096898f0f6d17d6e7c7ef607be8903a6f345d4e9245be24a446"
	body := []byte(`{"resource":"event","id":"event_1","type":"payment.paid","entityId":"tr_1"}`)
	if d, _ := sign(body, secret, time.Now()); d.Header.Get(scheme.Header) != "sha256="+digest {
		t.Errorf("we sign %v", d.Header)
	}
	for _, values := range [][]string{{digest}, {"sha256=" + strings.Repeat("0", 64), "sha256=" + digest}} {
		d := ingest.Delivery{Header: http.Header{"X-Mollie-Signature": values}, Body: body}
		accepted, err := accept(provider.Source{Secrets: []string{secret}})(t.Context(), d)
		if err != nil || !accepted.Authentic || accepted.Events[0].ID != "event_1" {
			t.Errorf("%v gave %+v and %v", values, accepted, err)
		}
	}
}

func TestAPingOnlyNamesAPayment(t *testing.T) {
	for _, body := range []string{"id=tr_1", "id=tr_1\r\n", "\uFEFFid=tr_1", "status=paid&id=tr_1&amount=5", "id=tr%5F1"} {
		d, _ := sign([]byte(body), "", time.Now())
		accepted, err := accept(asking)(t.Context(), d)
		if err != nil || accepted.Authentic || accepted.Events != nil || accepted.Ping != (input.Ref{Type: "charge", ID: "tr_1"}) {
			t.Errorf("%q gave %+v and %v", body, accepted, err)
		}
	}
}

func TestWhatIsNeitherSignedNorAPingIsRefused(t *testing.T) {
	refused := func(s provider.Source, d ingest.Delivery) {
		accepted, err := accept(s)(t.Context(), d)
		if _, ok := errors.AsType[signature.Refusal](err); !ok || accepted.Authentic || accepted.Ping.ID != "" {
			t.Errorf("%.60q gave %+v and %v", d.Body, accepted, err)
		}
	}
	event := notification(0, "payment.paid", paid).String()
	for _, body := range []string{"", "id=", "id=tr_", "id=tr_../../refunds", "id=tr_" + strings.Repeat("a", 65), event, paid.String()} {
		refused(asking, ingest.Delivery{Body: []byte(body)})
	}
	refused(asking, ingest.Delivery{Body: []byte(event),
		Header: http.Header{scheme.Header: {scheme.Sign([]byte(event), "", time.Now())}}})
	refused(provider.Source{Secrets: []string{"secret"}}, ingest.Delivery{Body: []byte("id=tr_1")})
}

func TestKeysThatCannotWorkAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		keys
		provider.Source
	}{
		"api.key is required":      {},
		"access_token is for":      {keys{"token"}, provider.Source{Settings: input.Settings{CanLookUp: true, Test: true}}},
		"access_token is required": {keys{}, provider.Source{Settings: asking.Settings, Transactions: true}},
	} {
		if _, err := c.Open(c.Source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzPing(f *testing.F) {
	f.Add([]byte("id=tr_WDqYK6vllg"))
	f.Fuzz(func(t *testing.T, body []byte) {
		accepted, _ := accept(asking)(t.Context(), ingest.Delivery{Body: body})
		if accepted.Authentic || len(accepted.Events) > 0 || len(accepted.Ping.ID) > 80 || strings.ContainsAny(accepted.Ping.ID, "./%?\n") {
			t.Fatalf("got %+v", accepted)
		}
	})
}
