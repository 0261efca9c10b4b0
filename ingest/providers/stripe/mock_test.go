package stripe

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

// stripeMock starts Stripe's own server, which checks each request against its OpenAPI specification.
func stripeMock(t *testing.T) *at.Client {
	t.Helper()
	if _, err := exec.LookPath("stripe-mock"); err != nil && os.Getenv("CI") == "" {
		t.Skip("stripe-mock is not installed; .ci/run shows how")
	}
	socket := filepath.Join(t.TempDir(), "s")
	mock := exec.CommandContext(t.Context(), "stripe-mock", "-http-unix", socket)
	if err := mock.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mock.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(socket); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("stripe-mock did not start: ", err)
		}
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	return at.Connect(t, api(), "sk_test_123", proxy.ServeHTTP)
}

// everyRequest gives the path and query of each kind of request that the adapter makes.
func everyRequest(t *testing.T) []string {
	t.Helper()
	converted := charge(8000, 0, "currency", `"jpy"`, "payment_method_details", `{"card":{"multicapture":{"status":"available"}}}`)
	a := account{
		intent("succeeded", 8000, "customer", `"cus_1"`), charge(8000, 0), charge(8000, 0, lone...).With("id", `"ch_2"`),
		session("complete", "paid"), refund("re_1", 0, 5), dispute("du_1", "won", 5), part(kindFraudWarning, "issfr_1", "", 0),
		subscription("active"), renewal("in_1"), paying("in_1"), payout("paid"), transaction("txn_1", "charge", 5300, 0, converted),
		objectOf(kindCreditNote, "cn_1", "issued"), objectOf(kindFee, "fee_1", ""),
	}
	client, discard := at.Serve(t, a.serve), func(ingest.Listed) error { return nil }
	for _, o := range a {
		ref := input.Ref{Type: kind(strings.Trim(o["object"], `"`)).refType(), ID: strings.Trim(o["id"], `"`)}
		if _, err := lookUp(t.Context(), client, ref); err != nil {
			t.Fatal(ref, err)
		}
	}
	since := at.At(-400 * day)
	for _, err := range []error{
		listSince(t.Context(), client, since, discard),
		transactions(t.Context(), client, since, time.Now(), discard),
		contents(t.Context(), client, input.Ref{Type: refPayoutContents, ID: "po_1"}, discard),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return client.Asked
}

func TestAgainstStripeMock(t *testing.T) {
	mock := stripeMock(t)
	for _, query := range []url.Values{{"payment_intents": {"pi_1"}}, {"limit": {"many"}}} {
		if _, err := mock.Get(t.Context(), "/v1/charges", query); !remote.Answered(err, http.StatusBadRequest) {
			t.Fatalf("%v gave %v, so the mock checks nothing", query, err)
		}
	}
	read := map[kind]bool{}
	for _, request := range everyRequest(t) {
		asked, _ := url.Parse(request)
		body, err := mock.Get(t.Context(), asked.Path, asked.Query())
		if err != nil {
			t.Errorf("%s: %v", request, err)
			continue
		}
		var a answer
		if err := json.Unmarshal(body, &a.Subject); err != nil || !a.Subject.kind().followed() {
			continue
		}
		// The mock answers with the specification's own example of the object.
		stored, _ := a.encode()
		reading, err := readLookup(stored, input.Settings{Test: true})
		if err != nil || reading.Check() != nil {
			t.Errorf("%s is unreadable: %v, %v", request, err, reading.Check())
		}
		read[a.Subject.kind()] = true
	}
	if len(read) != len(collections) {
		t.Errorf("only %v were read", read)
	}
}
