package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestAFloodOfPingsStoresNothingAndHoldsUpNoLookup(t *testing.T) {
	t.Parallel()
	var invented atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := path.Base(r.URL.Path)
		if !strings.HasPrefix(id, "tr_real") {
			invented.Add(1)
			w.WriteHeader(http.StatusNotFound)
			return
		}
		fmt.Fprintf(w, `{"resource":"payment","id":%q,"status":"paid","amount":{"value":"20.00","currency":"EUR"}}`, id)
	}))
	defer api.Close()
	n := startNode(t, `sources: {mollie: {provider: mollie, api: {key: key, per_minute: 1200, url: "`+api.URL+`"}}}`)
	ping := func(id string) int {
		status, _, _ := rig.Request(t.Context(), http.MethodPost, "http://"+n.Listen+"/webhooks/mollie", http.Header{}, []byte("id="+id))
		return status
	}
	call := func(method, path, body string) {
		status, answer, err := n.Call(t.Context(), method, "/v1/charges/mollie/"+path, []byte(body))
		if err != nil || status/100 != 2 {
			t.Fatalf("%s: %d %s %v", path, status, answer, err)
		}
	}
	file := filepath.Join(t.TempDir(), "ping")
	assert.NoError(t, os.WriteFile(file, []byte("id=tr_real1\r\n"), 0o600))
	run(t, n, 0, "send", "--source", "mollie", file)
	call(http.MethodPut, "tr_real2/expectation", `{"amount":"20","currency":"EUR"}`)

	const senders, each = 100, 20
	var flood sync.WaitGroup
	var refused atomic.Int64
	for sender := range senders {
		flood.Go(func() {
			for i := range each {
				if ping(fmt.Sprintf("tr_s%dn%d", sender, i)) == http.StatusServiceUnavailable {
					refused.Add(1)
				}
			}
		})
	}
	eventually(t, "the flood is refused", func() bool { return refused.Load() > 0 })
	assert.Equal(t, "the answer to a ping about a known charge", ping("tr_real2"), http.StatusOK)
	call(http.MethodPost, "tr_real3/refresh", "")
	flood.Wait()
	for range 5 {
		ping("tr_real1")
	}
	eventually(t, "all three are booked", func() bool { return balances(t, n)["mollie sales EUR"] == "-60" })

	assert.Equal(t, "charges", len(list[domain.Object](t, n, "/v1/charges")), 3)
	assert.Equal(t, "events: three answers, an expectation and a refresh", len(list[struct{}](t, n, "/v1/events")), 5)
	if invented.Load() > senders*each/2 {
		t.Errorf("%d of %d invented ids were looked up", invented.Load(), senders*each)
	}
	t.Logf("%d pings: %d looked up, %d refused", senders*each, invented.Load(), refused.Load())
}
