package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

const adyenAndPayPal = `
sources:
  adyen: {provider: adyen, secrets: [0f1e2d3c], capture: automatic, basic_auth: {username: adyen, password: pass}}
  paypal: {provider: paypal, webhook_id: HOOK1, certificate_file: paypal.pem}
`

// halves are each provider's word that it took 50 EUR for the order %[1]s.
var halves = map[string]string{
	"adyen": `{"live":"true","notificationItems":[{"NotificationRequestItem":{"pspReference":"A-%[1]s","merchantAccountCode":"Shop",
		"merchantReference":"%[1]s","eventCode":"AUTHORISATION","success":"true","eventDate":"2026-06-01T14:00:00+02:00",
		"amount":{"value":5000,"currency":"EUR"}}}]}`,
	"paypal": `{"id":"WH-%[1]s","event_type":"PAYMENT.CAPTURE.COMPLETED","create_time":"2026-06-01T12:01:00Z","resource":{
		"id":"P-%[1]s","status":"COMPLETED","custom_id":"%[1]s","amount":{"value":"50.00","currency_code":"EUR"},
		"seller_receivable_breakdown":{"paypal_fee":{"value":"1.80","currency_code":"EUR"}}}}`,
}

// writeIdentity writes NAME.pem and NAME.key.
func writeIdentity(t *testing.T, name string) {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	assert.NoError(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, &key.PublicKey, key)
	assert.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(name+".pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	assert.NoError(t, os.WriteFile(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

func TestAnOrderPaidHalfByAdyenAndHalfByPayPalShipsOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, adyenAndPayPal)
	writeIdentity(t, filepath.Join(n.Dir, "paypal"))
	assert.NoError(t, n.Start(t.Context()))
	pay := func(order, source string) {
		var flags []string
		if source == "paypal" {
			flags = []string{"--key", filepath.Join(n.Dir, "paypal.key")}
		}
		sendPayload(t, n, source, fmt.Sprintf(halves[source], order), flags...)
	}
	expectOrder := func(order, status string, shipments int) {
		t.Helper()
		assert.NoError(t, n.Settle(t.Context()))
		assert.Equal(t, "the status of "+order, get[struct{ Status string }](t, n, "/v1/orders/"+order).Status, status)
		shipped := 0
		for _, fact := range list[struct{ Type domain.FactType }](t, n, "/v1/facts?source=@live&object_id="+order) {
			if fact.Type == "order.fulfill" {
				shipped++
			}
		}
		assert.Equal(t, "the shipments of "+order, shipped, shipments)
	}
	for order, sources := range map[string][2]string{"o1": {"adyen", "paypal"}, "o2": {"paypal", "adyen"}} {
		status, _, err := n.Call(t.Context(), http.MethodPut, "/v1/orders/"+order+"/expectation", []byte(`{"amount":"100","currency":"EUR"}`))
		assert.NoError(t, err)
		assert.Equal(t, "the expectation is taken", status/100, 2)
		pay(order, sources[0])
		pay(order, sources[0])
		expectOrder(order, "partially_paid", 0)
		pay(order, sources[1])
		expectOrder(order, "paid", 1)
	}

	n.Kill()
	assert.NoError(t, n.Start(t.Context()))
	pay("o1", "adyen")
	pay("o1", "paypal")
	expectOrder("o1", "paid", 1)
	assert.Equal(t, "the balances", balances(t, n), map[string]string{
		"adyen provider EUR": "100", "adyen sales EUR": "-100",
		"paypal provider EUR": "96.4", "paypal fees EUR": "3.6", "paypal sales EUR": "-100",
	})
	run(t, n, 0, "verify")
}
