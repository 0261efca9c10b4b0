package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/internal/assert"
)

const narrowTokens = `
admin:
  tokens:
    - {name: ana, role: write, token: w}
    - {name: prometheus, role: metrics, token: m}
    - {name: shop, role: expect, token: e}
    - {name: site, role: shop, token: s}
    - {name: desk, role: write, token: h, hide_bodies: true}
`

func TestNarrowRolesReachOnlyTheirOwnRoutes(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources+narrowTokens)
	document, err := client.Get[struct {
		Paths map[string]map[string]json.RawMessage
	}](t.Context(), n.API, "/openapi.json", nil)
	assert.NoError(t, err)
	document.Paths["/metrics"], document.Paths["/openapi.json"] = document.Paths["/v1/status"], document.Paths["/v1/status"]
	delete(document.Paths, "/healthz")
	delete(document.Paths, "/readyz")
	for pattern, operations := range document.Paths {
		for method := range operations {
			method, path := strings.ToUpper(method), regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "expectation")
			isPrice := strings.HasSuffix(pattern, "/expectation")
			isShops := slices.Contains([]string{
				"/v1/orders/{ref}", "/v1/customers/{ref}", "/v1/customers/{ref}/links/{source}/{id}", "/v1/sources/{source}/confirm",
			}, pattern)
			for token, allowed := range map[string]bool{"m": pattern == "/metrics", "e": isPrice, "s": isPrice || isShops} {
				status, _ := call(t, n, method, path, "", "Authorization", "Bearer "+token)
				assert.Equal(t, fmt.Sprintf("%s %s is refused to %s", method, pattern, token), status == http.StatusForbidden, !allowed)
			}
		}
	}
	status, _ := call(t, n, "PUT", "/v1/charges/shop/ch_1/expectation", `{"amount":"10","currency":"BRL"}`, "Authorization", "Bearer e")
	assert.Equal(t, "an expectation's status", status, http.StatusAccepted)
}

func TestHideBodiesKeepsBodiesAndBackupsFromAToken(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources+narrowTokens)
	n.Deliver(t, "shop", charge("ch_1", "paid", 0, "ORDER-1"))
	for route, hidden := range map[string]bool{
		"GET /v1/events/1/body": true, "POST /v1/backup": true, "GET /v1/events": false, "POST /v1/verify": false,
	} {
		method, path, _ := strings.Cut(route, " ")
		status, _ := call(t, n, method, path, "", "Authorization", "Bearer h")
		assert.Equal(t, route+" is refused", status == http.StatusForbidden, hidden)
		status, _ = call(t, n, method, path, "", "Authorization", "Bearer w")
		assert.Equal(t, route+" without hide_bodies", status, http.StatusOK)
	}
}

func TestWrongTokensAreAnswered429InTheEnd(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, sources+narrowTokens)
	status := http.StatusUnauthorized
	for i := 0; i < 100 && status == http.StatusUnauthorized; i++ {
		status, _ = call(t, n, "GET", "/v1/status", "", "Authorization", fmt.Sprint("Bearer slip", i))
	}
	assert.Equal(t, "the status", status, http.StatusTooManyRequests)
	status, _ = call(t, n, "GET", "/readyz", "")
	assert.Equal(t, "the probe's status", status, http.StatusOK)
}
