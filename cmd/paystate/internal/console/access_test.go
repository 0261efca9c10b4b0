package console_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/internal/assert"
)

func (v *visitor) withoutRedirects() *visitor {
	client := *v.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{v.t, v.base, &client}
}

func (v *visitor) sessionCookie(token string, headers ...string) *http.Cookie {
	v.t.Helper()
	answer := v.withoutRedirects().post("/sign-in", url.Values{"token": {token}}, headers...).shows(http.StatusSeeOther)
	cookie, err := http.ParseSetCookie(answer.header.Get("Set-Cookie"))
	assert.NoError(v.t, err)
	return cookie
}

func TestEveryPageAndForm(t *testing.T) {
	w := start(t, tokens)
	w.fill()
	writer, reader := w.signIn(writeToken), w.signIn(readToken)
	writable, readable := writer.crawl(), reader.crawl()
	pagesAreGuardedAndTextStaysText(t, writable)
	strangersSeeOnlyTheSignIn(t, w, readable)
	writesNeedTheRoleAndTheirOwnForm(t, w, writer, reader, writable)
	for _, p := range readable {
		if posts := p.findAll(`method="post" action="([^"]*)"`); !slices.Equal(posts, []string{"/sign-out"}) {
			t.Errorf("%s offers a reader %v", p.address, posts)
		}
	}
}

func strangersSeeOnlyTheSignIn(t *testing.T, w *world, pages []page) {
	addresses := []string{"/event/body?seq=1", "/ledger/download?file=ledger.csv"}
	for _, p := range pages {
		addresses = append(addresses, p.address)
	}
	for _, address := range addresses {
		if p := w.stranger().get(address); !strings.HasPrefix(p.address, "/sign-in") {
			t.Errorf("a stranger was shown %s", address)
		}
	}
}

func TestSignInLeadsBackButNeverElsewhere(t *testing.T) {
	w := start(t, tokens)
	v := w.stranger()
	action := v.get("/charges?status=paid").find(`action="([^"]*)"`)
	v.post(action, url.Values{"token": {"wrong"}}).shows(http.StatusUnauthorized, "That token is not known")
	v.post(action, nil).shows(http.StatusUnauthorized)
	signedIn := v.post(action, url.Values{"token": {" " + writeToken + "\n"}})
	if signedIn.address != "/charges?status=paid" {
		t.Errorf("signing in led to %s", signedIn.address)
	}
	const tieOut = "/tie-out?month=2026-11"
	if to := v.withoutRedirects().get("/sign-in?back=" + url.QueryEscape(tieOut)).header.Get("Location"); to != tieOut {
		t.Errorf("back=%q leads to %q", tieOut, to)
	}
	for _, back := range []string{"//example.test", `/\example.test`, "https://example.test", "/\t/example.test", "/a/../\\example.test", "javascript:1"} {
		if to := v.withoutRedirects().get("/sign-in?back=" + url.QueryEscape(back)).header.Get("Location"); to != "/" {
			t.Errorf("back=%q leads to %q", back, to)
		}
	}
	v.submit(signedIn, "/sign-out")
	v.get("/charges").shows(http.StatusOK, "Sign in")
}

func TestTheCookieIsGuardedAndHoldsNoToken(t *testing.T) {
	w := start(t, tokens)
	cookie := w.stranger().sessionCookie(writeToken)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure || cookie.MaxAge != 12*60*60 || strings.Contains(cookie.Value, writeToken) {
		t.Errorf("the cookie is %s", cookie)
	}
	if proxied := w.stranger().sessionCookie(writeToken, "Origin", "https://console.test", "Sec-Fetch-Site", "same-origin"); !proxied.Secure {
		t.Errorf("behind a TLS proxy, the cookie is %s", proxied)
	}
}

func TestTheCookieIsSecureUnderTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	assert.NoError(t, err)
	file := filepath.Join(t.TempDir(), "tls.pem")
	assert.NoError(t, os.WriteFile(file, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	), 0o600))
	w := start(t, tokens+fmt.Sprintf("  tls: {cert_file: %q, key_file: %[1]q}\n", file))
	if cookie := w.stranger().sessionCookie(writeToken); !cookie.Secure {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestASessionWorksOnAnotherNodeAndFollowsItsToken(t *testing.T) {
	cookie := start(t, tokens).stranger().sessionCookie(writeToken)
	t.Run("other node", func(t *testing.T) {
		w := start(t, tokens)
		reader := config.Token{Name: "finance", Role: config.RoleRead, Token: readToken}
		for _, c := range []struct {
			tokens []config.Token
			shows  string
		}{
			{w.Config().Admin.Tokens, "support Sign out"},
			{[]config.Token{{Name: "support", Role: config.RoleRead, Token: writeToken}}, "support · read only"},
			{[]config.Token{reader, {Name: "support", Role: config.RoleWrite, Token: "changed"}}, "Sign in Token"},
			{[]config.Token{reader}, "Sign in Token"},
		} {
			next := *w.Config()
			next.Admin.Tokens = c.tokens
			err := node.ApplyConfig(w.Node.Node, &next)
			assert.NoError(t, err)
			w.stranger().get("/reviews", "Cookie", cookie.Name+"="+cookie.Value).shows(http.StatusOK, c.shows)
		}
	})
}

func writesNeedTheRoleAndTheirOwnForm(t *testing.T, w *world, writer, reader *visitor, pages []page) {
	actions := map[string]string{}
	for _, p := range pages {
		for _, action := range p.findAll(`method="post" action="([^"]*)"`) {
			path, _, _ := strings.Cut(action, "?")
			actions[path] = action
		}
	}
	delete(actions, "/sign-out")
	if len(actions) != 9 {
		t.Fatalf("the writes are %v", actions)
	}
	form := func(v *visitor) url.Values {
		return url.Values{"csrf": {v.get("/reviews").formToken()}, "action": {"accept"}, "source": {"kroko"}}
	}
	own, readers, otherSessions := form(writer), form(reader), form(w.signIn(writeToken))
	before := w.status()
	for _, action := range actions {
		w.stranger().post(action, own).shows(http.StatusUnauthorized, "nothing was done")
		reader.post(action, readers).shows(http.StatusForbidden, "may only read")
		writer.post(action, url.Values{"action": {"accept"}}).shows(http.StatusForbidden, "your latest sign-in")
		writer.post(action, otherSessions).shows(http.StatusForbidden, "your latest sign-in")
		writer.post(action, own, "Sec-Fetch-Site", "same-site").shows(http.StatusForbidden, "another origin")
		writer.post(action, own, "Origin", "http://example.test").shows(http.StatusForbidden, "another origin")
		writer.get(action).shows(http.StatusNotFound)
	}
	writer.post(actions["/resolve"], url.Values{"note": {strings.Repeat("x", 70<<10)}}).shows(http.StatusUnprocessableEntity, "too large")
	if after := w.status(); *after.Events != *before.Events || after.Destinations[0].Dead != 1 || after.Destinations[0].Paused {
		t.Errorf("a refused write changed something: %+v", after)
	}
}

func TestWithNoTokensThereIsNoSignInButOtherSitesAreRefused(t *testing.T) {
	w := start(t, "")
	w.underpay("inv_1")
	v := w.stranger()
	reviews := v.get("/reviews").shows(http.StatusOK, "inv_1")
	v.get("/reviews", "Host", "example.test").shows(http.StatusForbidden, "Host header")
	v.post(reviews.find(`action="(/resolve[^"]*)"`), url.Values{"action": {"accept"}}, "Sec-Fetch-Site", "cross-site").shows(http.StatusForbidden)
	v.submit(reviews, "/resolve", "action", "dismiss").shows(http.StatusOK, "Dismissed.", "Nothing to decide")
}
