package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/view"
)

const (
	sources = "sources: {shop: {provider: krokopay, secrets: [s]}}\n"
	tokens  = "admin: {tokens: [{name: ana, role: write, token: w}, {name: desk, role: read, token: r}]}\n"
)

func charge(id, status string, refunded int, order string) string {
	text, _ := json.Marshal([]string{"evt_" + status + id, id, order}) // strings always encode
	var quoted []json.RawMessage
	_ = json.Unmarshal(text, &quoted)
	return fmt.Sprintf(`{"id":%s,"type":"charge.paid","created_at":"2026-03-01T23:30:00Z","data":{"object":{"id":%s,"object":"charge","status":%q,`+
		`"amount":1000,"amount_refunded":%d,"currency":"BRL","metadata":{"order_id":%s}}}}`, quoted[0], quoted[1], status, refunded, quoted[2])
}

// call takes headers as name, value, name, value.
func call(t *testing.T, n *nodetest.Node, method, path, body string, headers ...string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, n.AdminURL()+path, strings.NewReader(body))
	assert.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := n.API.HTTP.Do(request)
	assert.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	if response.StatusCode >= 400 {
		assert.Equal(t, method+" "+path+"'s media type", response.Header.Get("Content-Type"), "application/problem+json")
	}
	return response.StatusCode, string(text)
}

func TestEveryRouteInTheOpenAPIDocumentNeedsItsRole(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources+tokens)
	document, err := client.Get[struct {
		Paths map[string]map[string]json.RawMessage
	}](t.Context(), n.API, "/openapi.json", nil)
	assert.NoError(t, err)
	if len(document.Paths) < 25 {
		t.Fatalf("the document has only %d paths", len(document.Paths))
	}
	document.Paths["/metrics"], document.Paths["/openapi.json"] = document.Paths["/v1/status"], document.Paths["/v1/status"]
	for pattern, operations := range document.Paths {
		for method := range operations {
			method, path := strings.ToUpper(method), regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "1")
			want := map[bool]int{true: http.StatusOK, false: http.StatusUnauthorized}[path == "/healthz" || path == "/readyz"]
			for _, header := range []string{"", "Bearer ", "Bearer ww", "Basic w", "w"} {
				status, _ := call(t, n, method, path, "", "Authorization", header)
				assert.Equal(t, fmt.Sprintf("%s %s with %q", method, path, header), status, want)
			}
			status, _ := call(t, n, method, path, "", "Authorization", "bearer r")
			assert.Equal(t, method+" "+path+" is refused to a reader", status == http.StatusForbidden || status == http.StatusUnauthorized, method != http.MethodGet)
		}
	}
}

func TestWithNoTokensOtherSitesAreStillRefused(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources)
	for _, c := range []struct {
		method, path, header, value string
		want                        int
	}{
		{"GET", "/v1/charges", "Host", "localhost:8081", 200}, {"GET", "/v1/charges", "Host", "[::1]:8081", 200},
		{"GET", "/v1/charges", "Host", "shop.example", 403}, {"GET", "/metrics", "Host", "127.0.0.1.shop.example:8081", 403},
		{"POST", "/v1/verify", "Origin", n.AdminURL(), 200}, {"POST", "/v1/verify", "Origin", "https://shop.example", 403},
		{"POST", "/v1/verify", "Origin", "null", 403}, {"POST", "/v1/backup", "Sec-Fetch-Site", "cross-site", 403},
	} {
		n.Deliver(t, "shop")
		status, _ := call(t, n, c.method, c.path, "", c.header, c.value)
		assert.Equal(t, fmt.Sprint(c), status, c.want)
	}
}

func TestABodyIsJSONWhateverItIsCalled(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources)
	const path, body = "/v1/charges/shop/ch/expectation", `{"amount":"1","currency":"BRL"}`
	for _, mediaType := range []string{"", "application/x-www-form-urlencoded", "text/plain"} {
		status, _ := call(t, n, http.MethodPut, path, body, "Content-Type", mediaType)
		assert.Equal(t, mediaType, status, http.StatusAccepted)
		status, _ = call(t, n, http.MethodPut, path, body, "Content-Type", mediaType, "Origin", "https://shop.example")
		assert.Equal(t, mediaType+" from another site", status, http.StatusForbidden)
	}
}

func TestABadRequestIsToldItsCause(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources)
	const expectation = "PUT /v1/charges/shop/ch/expectation "
	for request, want := range map[string]string{
		"GET /v1/charges?limit=1001 ": "422 limit", "GET /v1/charges?limit=0 ": "422 limit", "GET /v1/charges?cursor=x ": "422 cursor",
		"GET /v1/charges?status=payed ": "422 partially_refunded", "GET /v1/charges?orderref=1 ": "422 orderref", "GET /v1/events?outcome=lost ": "422 outcome",
		"GET /v1/facts?type=ship ": "422 order.fulfill", "GET /v1/reviews?reason=x ": "422 reason",
		"GET /v1/ledger?type=sale ": "422 order_paid", "GET /v1/balances?as_of=yesterday ": "422 as_of", "GET /v1/charges/shop/ch ": "404 no charge",
		"GET /v1/charges?order_ref=50%off ": "422 percent-encoded", "GET /v1/charges?status=paid&status=failed ": "422 one value",
		"GET /v1/events/9/body ": "404 no event", "GET /v1/nothing ": "404 no such route", "DELETE /v1/charges ": "405 method",
		"GET /v1/ledger/export?source=shopp ": "404 shopp", "GET /v1/ledger/daily?zone=Mars ": "422 Mars",
		"GET /v1/ledger/export?from=2026-02-01T00:00:00Z&to=2026-01-01T00:00:00Z ": "422 before",
		"POST /v1/charges/shop/ch/refresh ":                                        "409 api.key", "POST /v1/sources/shop/backfill?since=2026-01-01T00:00:00Z ": "409 api.key",
		"POST /v1/replay?current_settings=true ":                               "422 repair",
		`POST /v1/reviews/none/resolve {"action":"accept"}`:                    "404 no review",
		`POST /v1/reviews/none/resolve {"action":"approve"}`:                   "422 accept",
		`PUT /v1/charges/other/ch/expectation {"amount":"1","currency":"BRL"}`: "404 no source",
		expectation + `{"amount":10.5,"currency":"BRL"}`:                       "422 expected string",
		expectation + `{"amount":"-1","currency":"BRL"}`:                       "422 amount",
		expectation + `{"amount":"1,50","currency":"BRL"}`:                     "422 1,50",
		expectation + `{"amount":"1","currency":""}`:                           "422 currency",
		expectation + `{"amount":"1","currency":"BRL","order":"1"}`:            "422 order",
		expectation + `{"amount":`:                                             "400 JSON",
		expectation + `{"order_ref":"` + strings.Repeat("x", 70_000) + `"}`:    "413 too large",
	} {
		parts := strings.SplitN(request, " ", 3)
		status, text := call(t, n, parts[0], parts[1], parts[2])
		if code, cause, _ := strings.Cut(want, " "); fmt.Sprint(status) != code || !strings.Contains(text, cause) {
			t.Errorf("%.100s gave %d %.300s, not %s", request, status, text, want)
		}
	}
	stands, err := client.Get[status.Status](t.Context(), n.API, "/v1/status", nil)
	assert.NoError(t, err)
	assert.Equal(t, "events stored", *stands.Events, 0)
}

func TestAnIDMayHoldAnyText(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources)
	for _, id := range []string{"a/b", "..", ".", "/a//b/", "50%", "%2F", "a b+c?d#e&f", "ü'\";--", "*.>", "a\r\nb\x00c", "expectation"} {
		n.Deliver(t, "shop", charge(id, "paid", 0, id))
		object, err := client.Get[domain.Object](t.Context(), n.API, client.Path("v1", "charges", "shop", id), nil)
		if err != nil {
			t.Errorf("%q: %v", id, err)
			continue
		}
		order, err := client.Get[query.Order](t.Context(), n.API, client.Path("v1", "orders", id), nil)
		assert.NoError(t, err)
		events, err := client.All[view.Event](t.Context(), n.API, "/v1/events", url.Values{"object_id": {id}})
		assert.NoError(t, err)
		_, body := call(t, n, "GET", fmt.Sprintf("/v1/events/%d/body", *events[0].Seq), "")
		assert.Equal(t, "the id, the order's and the body", []string{object.ID, order.Charges[0].ID, body}, []string{id, id, charge(id, "paid", 0, id)})
	}
}

func TestTwoDecisionsAtOnceHaveOneEffect(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources+tokens)
	_, err := client.Call[operator.Receipt](t.Context(), n.API, "PUT", "/v1/charges/shop/ch/expectation", nil, []byte(`{"amount":"25","currency":"brl","order_ref":null}`))
	assert.NoError(t, err)
	n.Deliver(t, "shop", charge("ch", "paid", 0, "order"))
	fulfilments := func() int {
		facts, err := client.All[domain.Fact](t.Context(), n.API, "/v1/facts", url.Values{"type": {"charge.fulfill"}})
		assert.NoError(t, err)
		return len(facts)
	}
	assert.Equal(t, "fulfilments of a charge that was paid short", fulfilments(), 0)
	open, err := client.All[domain.Review](t.Context(), n.API, "/v1/reviews", nil)
	assert.NoError(t, err)

	var people sync.WaitGroup
	for range 8 {
		people.Go(func() {
			_, _ = client.Send[operator.Receipt](t.Context(), n.API, "POST", "/v1/reviews/"+open[0].ID+"/resolve", api.Decision{Action: domain.Accept, Note: "agreed"}) // all but one may be refused
		})
	}
	people.Wait()
	n.Deliver(t, "shop")
	closed, err := client.All[domain.Review](t.Context(), n.API, "/v1/reviews", url.Values{"resolved": {"true"}})
	assert.NoError(t, err)
	assert.Equal(t, "fulfilments", fulfilments(), 1)
	assert.Equal(t, "closed reviews", len(closed), 1)
	assert.Equal(t, "the resolution", *closed[0].Resolution, domain.Resolution{Action: domain.Accept, By: "ana", Note: "agreed", At: closed[0].Resolution.At})
}

func TestAClosedRangeExportsTheSameBytesLater(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources)
	n.Deliver(t, "shop", charge("=cmd|' /C calc'!A0", "paid", 0, "\t+1,\"x\""), charge("late", "paid", 0, ""), charge("soon", "paid", 0, ""), charge("soon", "pending", 0, "learnt"))
	closed := "to=" + url.QueryEscape(time.Now().UTC().Format(time.RFC3339Nano))
	export := func(path string) string {
		status, text := call(t, n, "GET", path, "")
		assert.Equal(t, path, status, http.StatusOK)
		return text
	}
	asCSV, asLines := export("/v1/ledger/export?"+closed), export("/v1/ledger/export?format=jsonl&"+closed)
	for _, cells := range []string{`,order_paid,10,BRL,provider,sales,"'` + "\t" + `+1,""x""",charge,'=cmd|' /C calc'!A0,`, ",sales,,charge,late,", ",sales,learnt,charge,soon,"} {
		assert.Equal(t, cells+" is in "+asCSV, strings.Contains(asCSV, cells), true)
	}

	n.Deliver(t, "shop", charge("late", "partially_refunded", 250, "known_at_last"))
	_, err := n.API.Job(t.Context(), "/v1/replay", nil, func(api.JobLine) {})
	assert.NoError(t, err)
	assert.Equal(t, "the CSV", export("/v1/ledger/export?"+closed), asCSV)
	assert.Equal(t, "the JSON Lines", export("/v1/ledger/export?format=jsonl&"+closed), asLines)
	assert.Equal(t, "rows with the late reference in an open range", strings.Count(export("/v1/ledger/export"), "known_at_last"), 2)

	const header = "day,source,currency,sales,owed_to_payers,refunds,chargebacks,bank,provider,entries,fees,tax,conversion,other,environment,estimate\n"
	assert.Equal(t, "days in UTC", export("/v1/ledger/daily?by=provider"), header+"2026-03-01,shop,BRL,30,0,2.5,0,0,27.5,4,0,0,0,0,live,false\n")
	assert.Equal(t, "days in Berlin", export("/v1/ledger/daily?by=provider&zone=Europe/Berlin"), header+"2026-03-02,shop,BRL,30,0,2.5,0,0,27.5,4,0,0,0,0,live,false\n")
	assert.Equal(t, "days before", export("/v1/ledger/daily?by=provider&to=2026-03-01T23:30:00Z"), header)
}
