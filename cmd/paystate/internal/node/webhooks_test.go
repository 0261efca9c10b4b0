package node_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/internal/assert"
)

func molliePayment(id string) string {
	return fmt.Sprintf(`{"resource":"payment","id":%q,"status":"paid","amount":{"value":"20.00","currency":"EUR"}}`, id)
}

// post gives the status of the answer to a webhook, which has no signature if that is empty.
func post(t *testing.T, n *nodetest.Node, source, body, signature string) int {
	request := assert.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, n.WebhookURL()+"/webhooks/"+source, strings.NewReader(body)))
	if signature != "" {
		request.Header.Set("X-Mollie-Signature", signature)
	}
	response, err := n.API.HTTP.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestAPingDoesNotVouchForTheSigningSecret(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, molliePayment(path.Base(r.URL.Path)))
	}))
	t.Cleanup(api.Close)
	n := nodetest.Start(t, fmt.Sprintf(`
sources:
  both: {provider: mollie, secrets: [secret], api: {key: key, url: %q}}
  pings: {provider: mollie, api: {key: key, url: %[1]q}}
`, api.URL))
	pings := 0
	afterAPing := func(source, what string, want status.SourceHealth) {
		t.Helper()
		pings++
		post(t, n, source, fmt.Sprint("id=tr_", pings), "")
		books(t, n)
		for _, s := range n.Monitor.Status(t.Context()).Sources {
			if s.Name == source && s.Health != want {
				t.Errorf("after %s and a ping, %s is %s, want %s", what, source, s.Health, want)
			}
		}
	}
	event := `{"resource":"event","id":"event_1","type":"payment.paid","_embedded":{"entity":` + molliePayment("tr_signed") + `}}`
	wrong := "sha256=" + strings.Repeat("0", 64)

	post(t, n, "pings", event, wrong)
	afterAPing("pings", "a signature for which it has no secret", status.Receiving)
	post(t, n, "both", "junk", "")
	afterAPing("both", "unsigned junk", status.Receiving)
	post(t, n, "both", event, wrong)
	afterAPing("both", "a wrong signature", status.Refusing)
	post(t, n, "both", "junk", "")
	afterAPing("both", "a wrong signature, junk", status.Refusing)
	n.Deliver(t, "both", event)
	afterAPing("both", "a right signature", status.Receiving)
}
