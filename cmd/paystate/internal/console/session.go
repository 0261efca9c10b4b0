package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/access"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

const (
	sessionCookie = "paystate_session"
	sessionFormat = "1"
	sessionLength = 12 * time.Hour
)

// session is a known visitor. Its cookie is format.expiry.nonce.signature, signed with the token: any node that has the
// token can check it, and none can once the token is gone.
type session struct {
	access.Caller
	// FormToken ties forms to the cookie. It is empty where no tokens are configured, and so there is no cookie.
	FormToken string
}

func sign(token config.Secret, purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintf(mac, "paystate console %s %s", purpose, text)
	return hex.EncodeToString(mac.Sum(nil))
}

func newSessionCookie(token config.Secret, expires time.Time) string {
	claim := fmt.Sprintf("%s.%d.%s", sessionFormat, expires.Unix(), rand.Text())
	return claim + "." + sign(token, "session", claim)
}

// findSession gives nil for a stranger.
func findSession(tokens []config.Token, r *http.Request) *session {
	if caller, known := access.Identify(tokens, ""); known {
		return &session{Caller: caller}
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return nil
	}
	parts := strings.Split(cookie.Value, ".")
	if len(parts) != 4 || parts[0] != sessionFormat {
		return nil
	}
	if expires, err := strconv.ParseInt(parts[1], 10, 64); err != nil || time.Now().Unix() >= expires {
		return nil
	}
	claim := strings.Join(parts[:3], ".")
	for _, t := range tokens {
		if hmac.Equal([]byte(parts[3]), []byte(sign(t.Token, "session", claim))) {
			caller, _ := access.Identify(tokens, string(t.Token))
			return &session{caller, sign(t.Token, "form", claim)}
		}
	}
	return nil
}

func (s *session) madeForm(r *http.Request) bool {
	return hmac.Equal([]byte(r.PostForm.Get("csrf")), []byte(s.FormToken))
}

// setCookie removes the cookie if life is negative.
func (v *visit) setCookie(name, value string, life time.Duration) {
	// Behind a proxy that ends TLS, only the browser's own Origin header shows it.
	secure := v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://")
	// Lax, so that a link in a support ticket opens signed in.
	http.SetCookie(v.w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: int(life / time.Second), HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
}

type signInPage struct{ Action, Problem string }

func showSignIn(v *visit) error {
	if v.Session != nil {
		return v.redirect(v.back())
	}
	return render(v, "sign-in", heading{Title: "Sign in"}, signInPage{Action: link("/sign-in", "back", v.back())})
}

func askToSignIn(v *visit, back, problem string) error {
	v.Session = nil
	return render(v, "sign-in", heading{Title: "Sign in", status: http.StatusUnauthorized}, signInPage{link("/sign-in", "back", back), problem})
}

func signIn(v *visit) error {
	token := strings.TrimSpace(v.r.PostForm.Get("token"))
	caller, known := access.Identify(v.config.Admin.Tokens, token)
	if !known {
		return askToSignIn(v, v.back(), "That token is not known. Check that all of it was pasted.")
	}
	v.node.Log.Info("console sign-in", "by", caller.Name)
	v.setCookie(sessionCookie, newSessionCookie(config.Secret(token), time.Now().Add(sessionLength)), sessionLength)
	return v.redirect(v.back())
}

func signOut(v *visit) error {
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect("/sign-in")
}
