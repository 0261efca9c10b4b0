package console

import (
	"net/http"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/auth"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
)

const sessionCookie = "paystate_session"

func (c *console) sessionRoutes() {
	c.mux.Handle("GET /sign-in", c.open(showSignIn))
	c.mux.Handle("POST /sign-in", c.open(signIn))
	c.mux.Handle("GET "+beginPath, c.open(beginSignIn))
	c.mux.Handle("GET "+auth.CallbackPath, c.open(finishSignIn))
	c.mux.Handle("POST /sign-out", c.open(signOut))
	c.mux.Handle("GET "+resumePath, c.private(showResume))
}

// private serves those who are signed in. A form also needs the role write, and its session's token.
func (c *console) private(handle handler) http.Handler {
	return c.open(func(v *visit) error {
		posted := v.r.Method == http.MethodPost
		switch {
		case v.Session == nil && posted:
			return holdForm(v)
		case v.Session == nil:
			return v.redirect(link("/sign-in", "back", v.Here()))
		case posted && !v.Session.CanWrite:
			return forbidden("your role may only read")
		case posted && !v.Session.MadeForm(v.r.PostForm.Get("csrf")):
			return confirmOldForm(v)
		}
		return handle(v)
	})
}

// signOut takes no form token, so that it also works from a tab of an earlier session. The check of the origin keeps other
// sites from signing anybody out.
func signOut(v *visit) error {
	if v.Session == nil {
		return v.redirect("/sign-in")
	}
	err := v.node.Gate.SignOut(v.ctx, v.Session)
	v.node.Log.Info("console sign-out", "by", v.Session.Name)
	v.Session = nil
	v.removeCookie(sessionCookie)
	v.removeCookie(heldFormCookie)
	if err != nil {
		v.node.Log.Warn("the other nodes could not be told of a sign-out", "error", err)
		return refusal.New(refusal.Unavailable, "you are signed out here, but the other nodes could not be told yet")
	}
	return v.redirect("/sign-in")
}

// cookie is empty if the browser sent none of that name.
func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life / time.Second), HttpOnly: true, Secure: v.overHTTPS(),
		SameSite: http.SameSiteLaxMode, // so that a link in a support ticket opens signed in
	})
}

func (v *visit) removeCookie(name string) { v.setCookie(name, "", -time.Second) }

// overHTTPS reports whether the browser uses TLS. Behind a proxy that ends it, only the Origin header or console_url shows that.
func (v *visit) overHTTPS() bool {
	if o := v.config.Admin.OIDC; o != nil && strings.EqualFold(o.Link(""), "https://"+v.r.Host) {
		return true
	}
	return v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://")
}
