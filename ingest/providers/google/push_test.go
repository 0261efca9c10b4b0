package google

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

var tokensFile = flag.String("tokens", "", "write the tokens for testdata/library.cjs to this file")

var (
	key     = assert.Must(rsa.GenerateKey(rand.Reader, 2048))
	keyText = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: assert.Must(x509.MarshalPKCS8PrivateKey(key))}))
	keySet  = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: "1"}}}
)

// verifying serves a set of keys, or 500 for an empty one, and counts the requests.
func verifying(t testing.TB, keys jose.JSONWebKeySet) (verifier, *atomic.Int64) {
	fetches := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if fetches.Add(1); len(keys.Keys) == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = w.Write(assert.Must(json.Marshal(keys)))
	}))
	t.Cleanup(server.Close)
	return newVerifier(pushKeys{Audience: "https://pay.shop.example", Email: "push@shop.example", KeysURL: server.URL}), fetches
}

func token(pairs ...string) string {
	claims := at.Object{
		"iss": `"https://accounts.google.com"`, "aud": `"https://pay.shop.example"`, "email": `"push@shop.example"`, "email_verified": "true",
		"iat": at.Unix(-1800), "exp": at.Unix(1800),
	}
	signer := assert.Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithHeader("kid", "1")))
	return assert.Must(assert.Must(signer.Sign([]byte(claims.With(pairs...).String()))).CompactSerialize())
}

func delivery(token string) ingest.Delivery {
	return ingest.Delivery{Header: http.Header{"Authorization": {"Bearer " + token}}, Body: []byte(`{"message":{"messageId":"7"}}`), At: at.At(0)}
}

type judged struct {
	Name     string `json:"name"`
	Token    string `json:"token"`
	Accepted bool   `json:"accepted"`
	// cause is in the refusal.
	cause string
}

func samples() []judged {
	good, other := token(), token("sub", `"2"`)
	return []judged{
		{"good", good, true, ""},
		{"the short issuer", token("iss", `"accounts.google.com"`), true, ""},
		{"another issuer", token("iss", `"https://other.example"`), false, "issuer"},
		{"another audience", token("aud", `"https://other.example"`), false, "push.audience"},
		{"another service account", token("email", `"push@other.example"`), false, "push.email"},
		{"an address that is not verified", token("email_verified", "false"), false, "push.email"},
		{"expired", token("exp", at.Unix(-600)), false, "clocks"},
		{"with no end", token("exp", ""), false, "clocks"},
		{"forged", good[:strings.LastIndex(good, ".")] + other[strings.LastIndex(other, "."):], false, "none of Google's keys"},
		{"cut", good[:len(good)/3], false, "not a whole JWT"},
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	v, fetches := verifying(t, keySet)
	all := append(samples(), judged{"none", "", false, "enable authentication"}, judged{"long", strings.Repeat("a", limits.GoogleToken+1), false, "longer"})
	for _, c := range append(all, all...) {
		accepted, err := v.accept(t.Context(), delivery(c.Token))
		_, refused := errors.AsType[signature.Refusal](err)
		if c.Accepted && (err != nil || accepted.Events[0].ID != "7") || !c.Accepted && (!refused || !strings.Contains(err.Error(), c.cause)) {
			t.Errorf("%s gave %+v and %v, want %q", c.Name, accepted, err, c.cause)
		}
	}
	if fetches.Load() != 1 {
		t.Errorf("forged tokens had the keys fetched %d times", fetches.Load())
	}
	if _, err := v.accept(t.Context(), assert.Must(v.sign([]byte("{}"), keyText, time.Now()))); err != nil {
		t.Errorf("what paystate send signs gave %v", err)
	}
}

func TestWithoutGooglesKeysThereIsNoTelling(t *testing.T) {
	v, _ := verifying(t, jose.JSONWebKeySet{})
	if accepted, err := v.accept(t.Context(), delivery(token())); !errors.Is(err, errNoKeys) || accepted.Authentic {
		t.Errorf("got %+v and %v", accepted, err)
	}
}

func TestGooglesLibraryJudgesAsWeDo(t *testing.T) {
	record := struct {
		Keys   jose.JSONWebKeySet `json:"keys"`
		At     time.Time          `json:"at"`
		Tokens []judged           `json:"tokens"`
	}{keySet, at.At(0), samples()}
	if *tokensFile != "" {
		assert.Must(0, os.WriteFile(*tokensFile, assert.Must(json.Marshal(record)), 0o600))
		t.Skip("the tokens are written")
	}
	record.Keys, record.Tokens = jose.JSONWebKeySet{}, nil
	assert.Must(0, json.Unmarshal(assert.Must(os.ReadFile("testdata/library.json")), &record))
	if len(record.Tokens) != len(samples()) || !record.Tokens[0].Accepted {
		t.Fatalf("%d tokens are recorded, or Google's library refuses the good one", len(record.Tokens))
	}
	v, _ := verifying(t, record.Keys)
	for _, c := range record.Tokens {
		if _, err := v.accept(t.Context(), delivery(c.Token)); (err == nil) != c.Accepted {
			t.Errorf("%s: Google's library says %v, and we say %v", c.Name, c.Accepted, err)
		}
	}
}

func TestMistakesInTheKeysAreNamed(t *testing.T) {
	_, err := (&Keys{Consumables: []string{"["}}).Open(provider.Source{})
	for _, want := range []string{"package is required", "push.audience is required", "push.email is required", "api.key is required", "consumables must"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzAccept(f *testing.F) {
	v, _ := verifying(f, keySet)
	good := token()
	f.Add(good)
	f.Fuzz(func(t *testing.T, token string) {
		_, err := v.accept(t.Context(), delivery(token))
		if _, refused := errors.AsType[signature.Refusal](err); !refused && !strings.Contains(token, strings.Split(good, ".")[1][:40]) {
			t.Fatalf("%q gave %v", token, err)
		}
	})
}
