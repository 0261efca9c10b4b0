package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

// A session's cookie is format.expiry.id.signature for a token, and format.expiry.id.person.signature for a person.
// It is signed with the token or the provider's client secret: any node that has that can check it, and none can once it is gone.
const (
	tokenFormat  = "1"
	personFormat = "2"
)

// Session is a visitor of the console who has signed in.
type Session struct {
	Caller
	// FormToken ties forms to the cookie. It is empty where nobody has to sign in, and so there is no cookie.
	FormToken string

	id      string
	expires int64
}

// person is somebody whom the provider vouched for. Roles are worked out from the groups at each request.
type person struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups"`
}

func (p person) caller(o *config.OIDC) Caller {
	c := Caller{Name: p.Name}
	for _, name := range p.Groups {
		c.grant(o.Groups[name].Role, o.Groups[name].HideBodies)
	}
	return c
}

func sign(secret config.Secret, purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "paystate console %s %s", purpose, text)
	return hex.EncodeToString(mac.Sum(nil))
}

// TokenCookie begins a session for a token that Identify has accepted.
func TokenCookie(token config.Secret) string {
	return tokenCookie(token, time.Now().Add(limits.Session))
}

func tokenCookie(token config.Secret, expires time.Time) string {
	claim := fmt.Sprintf("%s.%d.%s", tokenFormat, expires.Unix(), rand.Text())
	return claim + "." + sign(token, "session", claim)
}

func personCookie(o *config.OIDC, p person, expires time.Time) string {
	data, _ := json.Marshal(p) // strings always encode
	claim := fmt.Sprintf("%s.%d.%s.%s", personFormat, expires.Unix(), rand.Text(), base64.RawURLEncoding.EncodeToString(data))
	return claim + "." + sign(o.ClientSecret, "session", claim)
}

// Session gives nil for a stranger.
func (g *Gate) Session(admin config.Admin, r *http.Request, cookie string) *Session {
	if admin.Open() {
		return &Session{Caller: local}
	}
	if cookie == "" {
		return nil
	}
	s, secret := readCookie(admin, cookie)
	// A made-up cookie is one more way to guess a token.
	if g.failures.judge(clientAddress(admin, r), cookie, secret) != nil {
		return nil
	}
	if time.Now().Unix() >= s.expires || !s.CanRead || g.signedOut.has(r.Context(), s) {
		return nil
	}
	return s
}

// readCookie gives the session and the secret that signed it, or neither.
func readCookie(admin config.Admin, cookie string) (*Session, config.Secret) {
	parts := strings.Split(cookie, ".")
	claim, signature := strings.Join(parts[:len(parts)-1], "."), parts[len(parts)-1]
	signedWith := func(secret config.Secret) bool {
		return hmac.Equal([]byte(signature), []byte(sign(secret, "session", claim)))
	}
	session := func(c Caller, secret config.Secret) (*Session, config.Secret) {
		expires, _ := strconv.ParseInt(parts[1], 10, 64) // anything else has expired
		return &Session{Caller: c, FormToken: sign(secret, "form", claim), id: parts[2], expires: expires}, secret
	}
	switch {
	case len(parts) == 4 && parts[0] == tokenFormat:
		for _, t := range admin.Tokens {
			if signedWith(t.Token) {
				return session(holder(t), t.Token)
			}
		}
	case len(parts) == 5 && parts[0] == personFormat && admin.OIDC != nil && signedWith(admin.OIDC.ClientSecret):
		var p person
		data, err := base64.RawURLEncoding.DecodeString(parts[3])
		if err == nil && json.Unmarshal(data, &p) == nil {
			return session(p.caller(admin.OIDC), admin.OIDC.ClientSecret)
		}
	}
	return nil, ""
}

// MadeForm reports whether a form's token is this session's.
func (s *Session) MadeForm(token string) bool { return hmac.Equal([]byte(token), []byte(s.FormToken)) }

// SignOut ends a session on every node. If it fails, the session has ended on this node, which tells the others when it can.
func (g *Gate) SignOut(ctx context.Context, s *Session) error {
	if s.id == "" {
		return nil
	}
	return g.signedOut.add(ctx, s)
}
