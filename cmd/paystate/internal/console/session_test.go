package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

var oneToken = []config.Token{{Name: "support", Role: config.RoleWrite, Token: "secret"}}

func sessionOf(cookie string) *session {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Cookie", sessionCookie+"="+cookie)
	return findSession(oneToken, r)
}

func TestASessionExpiresAndCannotBeAltered(t *testing.T) {
	cookie := newSessionCookie("secret", time.Now().Add(time.Hour))
	if s := sessionOf(cookie); s == nil || s.Name != "support" || strings.Contains(cookie, s.FormToken) {
		t.Fatalf("a fresh cookie gives %+v", s)
	}
	if sessionOf(newSessionCookie("secret", time.Now().Add(-time.Second))) != nil {
		t.Error("an expired cookie is taken")
	}
	for i := range cookie {
		altered := []byte(cookie)
		if altered[i] ^= 1; sessionOf(string(altered)) != nil {
			t.Errorf("a cookie altered at byte %d is taken", i)
		}
	}
}

func FuzzNoMadeUpCookieSignsIn(f *testing.F) {
	f.Add("secret")
	f.Add("1.99999999999..")
	f.Add(newSessionCookie("", time.Now().Add(time.Hour)))
	f.Fuzz(func(t *testing.T, cookie string) {
		if sessionOf(cookie) != nil {
			t.Fatalf("%q is taken", cookie)
		}
	})
}

func FuzzAnIDSurvivesItsLinkAndTheWayBack(f *testing.F) {
	for _, id := range []string{"..", "a/b?c#d&source=e", "\x00\r\n+%2F", "\xff"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		v := visit{query: url.Values{"back": {objectLink("charge", "shop", id)}}}
		address, err := url.Parse(v.back())
		if err != nil || address.Path != "/charge" || address.Query().Get("id") != id || address.Query().Get("source") != "shop" {
			t.Fatalf("%q became %s (%v)", id, v.back(), err)
		}
	})
}
