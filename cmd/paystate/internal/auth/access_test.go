package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store"
)

var (
	quiet    = slog.New(slog.DiscardHandler)
	settings = config.Admin{
		Tokens: []config.Token{{Name: "support", Role: config.RoleWrite, Token: "secret"}, {Name: "shop", Role: config.RoleExpect, Token: "shop"}},
		OIDC: &config.OIDC{ClientSecret: "client", GroupsClaim: "groups", Groups: map[string]config.Group{
			"desk": {Role: config.RoleWrite, HideBodies: true}, "audit": {Role: config.RoleRead},
		}},
		TrustedProxies: []string{"10.0.0.0/8"},
	}
)

// bucket is a real shared bucket that can be cut off.
type bucket struct {
	*store.Store
	down bool
}

func (b *bucket) Shared(ctx context.Context, key string) ([]byte, uint64, error) {
	if b.down {
		return nil, 0, errors.New("no connection")
	}
	return b.Store.Shared(ctx, key)
}

func openStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(store.Options{Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: quiet})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if err := s.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func from(address string, forwardedFor ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr, r.Header["X-Forwarded-For"] = address, forwardedFor
	return r
}

func sessionOf(cookie string) *Session {
	return NewGate(&bucket{down: true}, quiet).Session(settings, from("192.0.2.1:1"), cookie)
}

func TestASessionExpiresAndCannotBeAltered(t *testing.T) {
	for name, issue := range map[string]func(time.Time) string{
		"support": func(at time.Time) string { return tokenCookie("secret", at) },
		"ana":     func(at time.Time) string { return personCookie(settings.OIDC, person{"ana", []string{"desk"}}, at) },
	} {
		cookie := issue(time.Now().Add(time.Hour))
		if s := sessionOf(cookie); s == nil || s.Name != name || strings.Contains(cookie, s.FormToken) {
			t.Fatalf("a fresh cookie gives %+v", s)
		}
		if sessionOf(issue(time.Now().Add(-time.Second))) != nil {
			t.Error("an expired cookie is taken")
		}
		for i := range cookie {
			altered := []byte(cookie)
			altered[i] ^= 1
			if sessionOf(string(altered)) != nil {
				t.Errorf("a cookie altered at byte %d is taken", i)
			}
		}
	}
}

func TestASessionNeedsARoleThatReads(t *testing.T) {
	removed := personCookie(settings.OIDC, person{"ana", []string{"removed"}}, time.Now().Add(time.Hour))
	for _, cookie := range []string{TokenCookie("shop"), removed} {
		if s := sessionOf(cookie); s != nil {
			t.Errorf("%s has a session", s.Name)
		}
	}
}

func FuzzNoMadeUpCookieSignsIn(f *testing.F) {
	f.Add("secret")
	f.Add("1.99999999999..")
	f.Add("2.99999999999...")
	f.Add(TokenCookie(""))
	f.Fuzz(func(t *testing.T, cookie string) {
		if sessionOf(cookie) != nil {
			t.Fatalf("%q is taken", cookie)
		}
	})
}

func TestSignOutsAtOnceReachEveryNode(t *testing.T) {
	shared, r := openStore(t), from("192.0.2.1:1")
	cookies := make([]string, 8)
	var leaving sync.WaitGroup
	for i := range cookies {
		cookies[i] = TokenCookie("secret")
		leaving.Go(func() {
			if err := NewGate(shared, quiet).SignOut(t.Context(), sessionOf(cookies[i])); err != nil {
				t.Error(err)
			}
		})
	}
	leaving.Wait()
	other := NewGate(shared, quiet)
	for _, cookie := range cookies {
		if other.Session(settings, r, cookie) != nil {
			t.Error("a cookie works after its sign-out")
		}
	}
	if other.Session(settings, r, TokenCookie("secret")) == nil {
		t.Error("another session of the same token has ended")
	}
}

func TestASignOutDuringAnOutageIsPassedOnAfterwards(t *testing.T) {
	shared, r, cookie := &bucket{Store: openStore(t), down: true}, from("192.0.2.1:1"), TokenCookie("secret")
	gate := NewGate(shared, quiet)
	if gate.SignOut(t.Context(), sessionOf(cookie)) == nil {
		t.Error("a sign-out that no other node knows of reports success")
	}
	if gate.Session(settings, r, cookie) != nil {
		t.Error("the cookie works on the node where it was signed out")
	}
	shared.down = false
	gate.Session(settings, r, TokenCookie("secret"))
	if NewGate(shared, quiet).Session(settings, r, cookie) != nil {
		t.Error("the cookie works on another node")
	}
}

func TestNoSignOutIsForgottenWhenThereAreTooManyToList(t *testing.T) {
	all, soon := endedSessions{Expiries: map[string]int64{}}, time.Now().Unix()+3600
	for i := range int64(3 * limits.SignedOutSessions) {
		all.Expiries[fmt.Sprintf("%026d", i)] = soon + i
	}
	kept := endedSessions{}.merged(all)
	data, _ := json.Marshal(kept)
	if !kept.covers(all) || len(data) > 64<<10 || kept.ends("new", soon+4000) {
		t.Errorf("%d sessions are kept in %d bytes, through %d", len(kept.Expiries), len(data), kept.Through)
	}
}

func TestFailedSignInsAreLimitedByAddress(t *testing.T) {
	gate := NewGate(&bucket{down: true}, quiet)
	try := func(r *http.Request, token string, want error) {
		t.Helper()
		if _, err := gate.Identify(settings, r, token); !errors.Is(err, want) {
			t.Fatalf("%q from %s gives %v, want %v", token, r.RemoteAddr, err, want)
		}
	}
	office := from("192.0.2.1:1")
	try(office, "shop", nil)
	for range 3 * limits.FailedSignIns {
		try(office, "outdated", ErrUnknown)
		try(office, "", ErrUnknown)
	}
	for i := range limits.FailedSignIns - 2 {
		try(office, fmt.Sprint("slip", i), ErrUnknown)
	}
	gate.Session(settings, office, TokenCookie("slip"))
	try(office, "one more", ErrTooManyFailures)
	try(office, "secret", ErrTooManyFailures)
	if gate.Session(settings, office, TokenCookie("secret")) != nil {
		t.Error("a cookie gets round the limit")
	}
	try(office, "shop", nil)
	try(from("192.0.2.2:1"), "secret", nil)
}

func TestTheClientsAddress(t *testing.T) {
	for want, r := range map[string]*http.Request{
		"192.0.2.1/32":  from("192.0.2.1:1", "192.0.2.9"),
		"192.0.2.2/32":  from("10.0.0.1:1", "192.0.2.9, 192.0.2.2", "10.0.0.2"),
		"192.0.2.3/32":  from("[::ffff:10.0.0.1]:1", "192.0.2.3:4000"),
		"10.0.0.1/32":   from("10.0.0.1:1", "192.0.2.9, unknown"),
		"2001:db8::/64": from("[2001:db8::7]:1"),
	} {
		if got := clientAddress(settings, r).String(); got != want {
			t.Errorf("%s with %v is %s, want %s", r.RemoteAddr, r.Header, got, want)
		}
	}
}

func TestClaimsGiveANameAndRoles(t *testing.T) {
	for text, want := range map[string]string{
		`{"sub":"1","email":"a@x","groups":["other","desk"]}`:                                    "a@x (oidc:1) write=true bodies=false",
		`{"sub":"1","email":"a@x","groups":["audit","desk"]}`:                                    "a@x (oidc:1) write=true bodies=true",
		`{"sub":"1","email":"a@x","email_verified":false,"groups":"audit"}`:                      "a@x (oidc:1) write=false bodies=true",
		`{"sub":"1","email":"a@x","email_verified":"false","preferred_username":"b","groups":7}`: "b (oidc:1) is in none of",
		`{"sub":"1","groups":["Desk"]}`:                                                          "somebody (oidc:1) is in none of",
		`{"sub":"` + strings.Repeat("x", 129) + `","groups":["desk"]}`:                           "at most 128 bytes",
	} {
		var c claims
		if err := json.Unmarshal([]byte(text), &c); err != nil {
			t.Fatal(err)
		}
		p, err := c.person(settings.OIDC)
		who := p.caller(settings.OIDC)
		if got := fmt.Sprintf("%s write=%t bodies=%t %v", who.Name, who.CanWrite, who.SeesBodies, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
