package auth

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

func parseClaims(t *testing.T, members string) (c claims) {
	t.Helper()
	if err := json.Unmarshal([]byte(`{"sub":"42",`+members+`}`), &c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestClaimsDecideWhoIsAdmittedAndUnderWhichName(t *testing.T) {
	const ana = `"email":"ana@shop.example","email_verified":true`
	for _, c := range []struct{ claim, idToken, userInfo, name, refusal string }{
		{claim: "groups", idToken: ana + `,"groups":["desk"]`, name: "ana@shop.example"},
		{claim: "groups", idToken: ana, userInfo: `"groups":"desk"`, name: "ana@shop.example"},
		{claim: "groups", idToken: `"preferred_username":"ops","groups":["desk"]`, name: "ops (oidc:42)"},
		{claim: "groups", idToken: `"email":"kim@shop.example","groups":["desk"]`, name: "kim@shop.example (oidc:42)"},
		{claim: "groups", idToken: `"groups":["desk"],"preferred_username":"` + strings.Repeat("é", 99) + `"`,
			name: strings.Repeat("é", 59) + " (oidc:42)"},
		{claim: "realm_access.roles", idToken: ana + `,"realm_access":{"roles":["desk"]}`, name: "ana@shop.example"},
		{claim: "resource_access.pay.shop.roles", idToken: ana + `,"resource_access":{"pay.shop":{"roles":["desk"]}}`, name: "ana@shop.example"},
		{claim: "https://shop.example/roles", idToken: ana + `,"https://shop.example/roles":["desk"]`, name: "ana@shop.example"},
		{claim: "groups", idToken: ana + `,"roles":["desk"]`, refusal: "no groups claim for ana@shop.example, only these: email, email_verified, roles"},
		{claim: "groups", idToken: ana + `,"_claim_names":{"groups":"src1"}`, refusal: "too many groups"},
		{claim: "groups", idToken: ana + `,"hasgroups":true`, refusal: "too many groups"},

		{claim: "email", idToken: `"email":"Kim@Shop.example","email_verified":"true"`, name: "Kim@Shop.example"},
		{claim: "email", idToken: `"email":"\u212aim@shop.example","email_verified":true`, refusal: "is in none of"},
		{claim: "email", idToken: `"email":"kim@shop.example","email_verified":false`, refusal: "verified"},
		{claim: "email", idToken: `"email":"kim@shop.example"`, refusal: "verified"},
		{claim: "email", idToken: `"email_verified":true`, userInfo: `"email":"kim@shop.example"`, refusal: "verified"},
		{claim: "email", idToken: `"email":"kim@shop.example"`, userInfo: ana, refusal: "verified"},
	} {
		all := parseClaims(t, c.idToken)
		if c.userInfo != "" {
			all.add(parseClaims(t, c.userInfo))
		}
		p, err := all.person(&config.OIDC{GroupsClaim: c.claim, Groups: map[string]config.Group{"desk": {}, "kim@shop.example": {}}})
		if p.Name != c.name || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gave %q, %v", c, p.Name, err)
		}
	}
}

func TestTheScopeGroupsIsAskedForOnlyWhereItIsOffered(t *testing.T) {
	for offered, want := range map[string]string{
		`["openid","email","profile","offline_access"]`: "openid email profile",
		`["openid","email","profile","groups"]`:         "openid email profile groups",
		`null`:                                          "openid email profile",
	} {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"issuer":"http://%s","authorization_endpoint":"http://%[1]s/authorize","scopes_supported":%s}`, r.Host, offered)
		}))
		address, _, err := new(Gate).BeginSignIn(t.Context(), &config.OIDC{Issuer: issuer.URL, GroupsClaim: "groups"})
		issuer.Close()
		if u, _ := url.Parse(address); err != nil || u.Query().Get("scope") != want {
			t.Errorf("with %s offered, it goes to %s (%v)", offered, address, err)
		}
	}
}

func TestAPortWithNoTokensIsClosedToAProxy(t *testing.T) {
	r := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8081/v1/orders", nil)
	if err := CheckOrigin(config.Admin{}, r); err != nil {
		t.Fatal(err)
	}
	r.Header.Set("X-Forwarded-For", "203.0.113.9")
	if CheckOrigin(config.Admin{}, r) == nil || CheckOrigin(settings, r) != nil {
		t.Error("a proxy's request must be refused with no tokens, and only then")
	}
}
