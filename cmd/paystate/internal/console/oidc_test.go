package console_test

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/internal/assert"
)

// useProvider starts an identity provider, at which the group "desk" may write and "audit" may read all but bodies.
func (w *world) useProvider() *mockoidc.MockOIDC {
	w.t.Helper()
	provider, err := mockoidc.Run()
	assert.NoError(w.t, err)
	w.t.Cleanup(func() { provider.Server.Close() })
	w.changeAdmin(func(a *config.Admin) {
		a.OIDC = &config.OIDC{
			Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: config.Secret(provider.ClientSecret), ConsoleURL: w.AdminURL(),
			Scopes: []string{"openid", "email", "profile", "groups"}, GroupsClaim: "groups",
			Groups: map[string]config.Group{"desk": {Role: config.RoleWrite}, "audit": {Role: config.RoleRead, HideBodies: true}},
		}
	})
	return provider
}

func (w *world) changeAdmin(change func(*config.Admin)) {
	w.t.Helper()
	next := *w.Config()
	if next.Admin.OIDC != nil {
		next.Admin.OIDC = new(*next.Admin.OIDC)
	}
	change(&next.Admin)
	err := node.ApplyConfig(w.Node.Node, &next)
	assert.NoError(w.t, err)
}

func member(groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "42", Email: "ana@shop.example", EmailVerified: true, Groups: groups}
}

func TestAPersonSignsInAndKeepsANoteInChromium(t *testing.T) {
	w := start(t, "")
	w.underpay("inv_1")
	provider := w.useProvider()
	provider.QueueUser(member("everybody", "desk"))
	provider.QueueUser(member("desk"))
	c := openChromium(t, w.AdminURL(), provider.Addr())

	c.follow(chromedp.Navigate(w.AdminURL()+"/reviews"), "Sign in with your work account")
	c.follow(click("a.primary"), "ana@shop.example", "inv_1")
	assert.NoError(t, chromedp.Do(c.ctx, typeInto("textarea", "fee agreed\nby phone")))
	_, err := chromedp.Call(c.ctx, network.DeleteCookies, network.DeleteCookiesParams{Name: "paystate_session", URL: w.AdminURL()})
	assert.NoError(t, err)
	c.follow(click("[value=accept]"), "nothing was done", "Your note is kept")
	c.follow(click("a.primary"), "Confirm: accept")
	c.follow(click(".resume button"), "Accepted")
	c.follow(chromedp.Navigate(w.AdminURL()+"/reviews?show=closed"), "Accepted by ana@shop.example", "fee agreed", "by phone")
	c.follow(click(`[action="/sign-out"] button`), "Sign in with your work account")
}

func TestGroupsDecideWhatAPersonMayDo(t *testing.T) {
	w := start(t, "")
	w.underpay("inv_1")
	provider := w.useProvider()
	w.stranger().get("/v1/charges").shows(http.StatusUnauthorized)

	provider.QueueUser(member("everybody"))
	w.stranger().get("/sign-in/provider").shows(http.StatusUnauthorized, "is in none of admin.oidc.groups")

	provider.QueueUser(member("audit"))
	v := w.stranger()
	v.get("/sign-in/provider?back=/reviews").shows(http.StatusOK, "ana@shop.example · read only", "inv_1")
	if event := v.get("/event?seq=1").shows(http.StatusOK, "hidden from your role"); strings.Contains(event.body, "paid_amount") {
		t.Error("the page shows the body")
	}
	v.get("/event/body?seq=1").shows(http.StatusForbidden)

	w.changeAdmin(func(a *config.Admin) { a.OIDC.Groups = map[string]config.Group{"audit": {Role: config.RoleRead}} })
	v.get("/event/body?seq=1").shows(http.StatusOK, "paid_amount")
	w.changeAdmin(func(a *config.Admin) { a.OIDC.Groups = map[string]config.Group{"desk": {Role: config.RoleRead}} })
	v.get("/reviews").shows(http.StatusOK, "Sign in with your work account")
}

func TestAFailedSignInAtTheProviderSaysWhy(t *testing.T) {
	w := start(t, tokens)
	provider := w.useProvider()
	begin := func(v *visitor) string { return w.beginSignIn(provider, v, "/") }
	v := w.stranger()
	w.stranger().get(begin(v)).shows(http.StatusUnauthorized, "another browser")
	v.get(begin(v)+"&error=access_denied").shows(http.StatusUnauthorized, "refused: access_denied")

	provider.FastForward(-time.Hour)
	v.get(begin(v)).shows(http.StatusUnauthorized, "ID token is not valid", "expired")
	provider.FastForward(time.Hour)

	w.changeAdmin(func(a *config.Admin) { a.OIDC.ClientSecret = "outdated-secret" })
	if p := v.get(begin(v)).shows(http.StatusUnauthorized, "invalid_client"); strings.Contains(p.body, "outdated-secret") {
		t.Error("the page shows the client secret")
	}
	w.changeAdmin(func(a *config.Admin) { a.OIDC.Issuer = provider.Addr() + "/misspelt" })
	v.get("/sign-in/provider").shows(http.StatusBadGateway, "cannot be asked", "Or with a token")
	w.signIn(writeToken)
}

func TestACookieIsDeadAfterItsSignOut(t *testing.T) {
	w := start(t, tokens)
	cookie := w.stranger().sessionCookie(writeToken)
	header := []string{"Cookie", cookie.Name + "=" + cookie.Value}
	form := url.Values{"csrf": {w.stranger().get("/reviews", header...).formToken()}}
	w.stranger().withoutRedirects().post("/sign-out", form, header...).shows(http.StatusSeeOther)
	if p := w.stranger().get("/reviews", header...); !strings.HasPrefix(p.address, "/sign-in") {
		t.Errorf("the cookie still opens %s", p.address)
	}
}

func TestANoteIsNeverLostWithItsSession(t *testing.T) {
	w := start(t, tokens)
	w.underpay("inv_1")
	v := w.signIn(writeToken)
	reviews := v.get("/reviews")
	v.submit(reviews, "/sign-out")

	var long strings.Builder
	for range 300 {
		long.WriteString(rand.Text())
	}
	v.submit(reviews, "/resolve", "action", "accept", "note", long.String()).shows(http.StatusUnauthorized, "Copy your note", long.String())

	ended := v.submit(reviews, "/resolve", "action", "accept", "note", "<b>fee</b>").shows(http.StatusUnauthorized, "Your note is kept")
	v.post(ended.find(`action="([^"]*)"`), url.Values{"token": {writeToken}}).shows(http.StatusOK, "Confirm: accept", "<b>fee</b>")
	v.submit(reviews, "/resolve", "action", "accept", "note", "old tab").shows(http.StatusForbidden, "Confirm: accept", "old tab")
	if open := w.status().OpenReviews; open != 1 {
		t.Errorf("%d reviews are open, though nothing was confirmed", open)
	}
}

func TestTwoTabsSignInAtOnceAndTheOlderSignsOut(t *testing.T) {
	w := start(t, "")
	provider, v := w.useProvider(), w.stranger()
	first, second := w.beginSignIn(provider, v, "/reviews"), w.beginSignIn(provider, v, "/held")
	older := v.get(first).shows(http.StatusOK, "Nothing to decide", "ana@shop.example")
	v.get(second).shows(http.StatusOK, "No held orders", "ana@shop.example")
	v.submit(older, "/sign-out").shows(http.StatusOK, "Sign in with your work account")
	v.get("/held").shows(http.StatusOK, "Sign in with your work account")
	v.submit(older, "/sign-out").shows(http.StatusOK, "Sign in with your work account").hides("nothing was done")
}

// beginSignIn goes as far as the provider's answer, and gives the callback that it leads to.
func (w *world) beginSignIn(provider *mockoidc.MockOIDC, v *visitor, back string) string {
	provider.QueueUser(member("desk"))
	atProvider := &visitor{w.t, "", v.withoutRedirects().client}
	callback := atProvider.get(v.withoutRedirects().get("/sign-in/provider?back=" + back).header.Get("Location")).header.Get("Location")
	return strings.TrimPrefix(callback, w.AdminURL())
}
