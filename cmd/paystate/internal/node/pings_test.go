package node_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/view"
)

func TestInventedPingsDoNotStarveThoseOfNewPayments(t *testing.T) {
	t.Parallel()
	var page []string
	for i := range 250 {
		page = append(page, molliePayment(fmt.Sprint("tr_real", i)))
	}
	var listings atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch id := path.Base(r.URL.Path); {
		case id == "payments":
			fmt.Fprintf(w, `{"_embedded":{"payments":[%s]},"_links":{"next":{"href":"/v2/payments?from=tr_%d"}}}`,
				strings.Join(page, ","), listings.Add(1))
		case strings.HasPrefix(id, "tr_real"):
			fmt.Fprint(w, molliePayment(id))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(api.Close)
	n := nodetest.Start(t, fmt.Sprintf("sources: {mollie: {provider: mollie, api: {key: key, per_minute: 3000, url: %q}}}", api.URL))
	const pinged = 10
	invented := 0
	for i := range pinged {
		for post(t, n, "mollie", fmt.Sprint("id=tr_invented", invented), "") == http.StatusOK {
			invented++
			if invented > 1000 {
				t.Fatal("no invented ping is refused")
			}
		}
		if status := post(t, n, "mollie", fmt.Sprint("id=tr_real", i), ""); status != http.StatusOK {
			t.Errorf("the first ping of payment %d was answered %d", i, status)
		}
	}
	stored := assert.Must(books(t, n).Events(t.Context(), view.EventFilter{}, view.Window{Limit: view.MaxLimit})).Items
	// A slow machine may reach a second listing.
	if len(stored) != pinged || listings.Load() > 2 {
		t.Errorf("%d pings of real payments stored %d events, with %d requests for the list", pinged, len(stored), listings.Load())
	}
}
