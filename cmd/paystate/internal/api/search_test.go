package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/view"
)

func TestListsAreFilteredAndSearched(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources)
	for i, cents := range []string{"999", "1000", "10000"} {
		body := strings.Replace(charge(fmt.Sprint("ch_", i), "paid", 0, fmt.Sprint("ORDER-100", i)), `"amount":1000`, `"amount":`+cents, 1)
		n.Deliver(t, "shop", strings.Replace(body, "03-01", fmt.Sprint("03-0", i+1), 1))
	}
	for address, want := range map[string]string{
		"/v1/charges?newest_first=true&limit=1":                         "ch_2 ch_1 ch_0",
		"/v1/charges?min_amount=9.991&currency=brl":                     "ch_1 ch_2",
		"/v1/charges?min_amount=9.99&max_amount=10.00":                  "ch_0 ch_1",
		"/v1/charges?from=2026-03-02T23:30:00Z&to=2026-03-03T23:30:00Z": "ch_1",
		"/v1/charges?declined=true":                                     "",
		"/v1/charges?currency=USD":                                      "",
		"/v1/orders?min_amount=10&newest_first=true":                    "ORDER-1002 ORDER-1001",
		"/v1/charges?order_ref=ORDER-1000&max_amount=9.99&status=paid":  "ch_0",
		"/v1/charges?order_ref=order-1000":                              "",
	} {
		u, err := url.Parse(address)
		assert.NoError(t, err)
		objects, err := client.All[domain.Object](t.Context(), n.API, u.Path, u.Query())
		assert.NoError(t, err)
		var ids []string
		for _, o := range objects {
			ids = append(ids, o.ID)
		}
		assert.Equal(t, address, strings.Join(ids, " "), want)
	}
	for _, address := range []string{
		"/v1/charges?min_amount=1,5", "/v1/orders?min_amount=2&max_amount=1", "/v1/reviews?reason=odd", "/v1/search",
		"/v1/charges?from=2026-03-02T00:00:00Z&to=2026-03-01T00:00:00Z",
	} {
		status, _ := call(t, n, http.MethodGet, address, "")
		assert.Equal(t, address, status, http.StatusUnprocessableEntity)
	}
	found, err := client.Get[view.Matches](t.Context(), n.API, "/v1/search", url.Values{"q": {"Order 1002."}})
	assert.NoError(t, err)
	if found.Exact || len(found.References) != 1 || found.References[0].Order.ID != "ORDER-1002" {
		t.Errorf("the search found %+v", found)
	}
}

func TestAnOrderCountsEveryAttemptInItsOwnMoney(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, `sources:
  shop: {provider: krokopay, secrets: [s], orders: "off"}
  trial: {provider: krokopay, secrets: [s], environment: test}
`)
	var bodies []string
	for i := range view.MaxLimit + 1 {
		bodies = append(bodies, charge(fmt.Sprint("ch_", i), "failed", 0, "A"))
	}
	n.Deliver(t, "trial", charge("ch_trial", "paid", 0, "A"))
	n.Deliver(t, "shop", bodies...)
	before := time.Now().Format(time.RFC3339Nano)
	n.Deliver(t, "shop", charge("ch_last", "paid", 0, "A"))
	for _, c := range []struct{ source, asOf, want string }{
		{"@live", "", "1002 attempts from ch_0"},
		{"@live", before, "1001 attempts from ch_0"},
		{"@test", "", "1 attempts from ch_trial"},
		{"", before, "1002 attempts from ch_trial"},
	} {
		o, err := client.Get[query.Order](t.Context(), n.API, "/v1/orders/A", url.Values{"source": {c.source}, "as_of": {c.asOf}})
		assert.NoError(t, err)
		assert.Equal(t, c.source+" "+c.asOf, fmt.Sprintf("%d attempts from %s", o.Attempts, o.Charges[0].ID), c.want)
	}
}
