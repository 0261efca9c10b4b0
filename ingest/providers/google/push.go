package google

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

const (
	googleKeysURL = "https://www.googleapis.com/oauth2/v3/certs"
	issuer        = "accounts.google.com"
	// keysWait bounds a fetch of the keys. Pub/Sub waits 10 seconds for our answer.
	keysWait = 5 * time.Second
	// keysReuse is how long one fetch answers for the next ones.
	keysReuse = 10 * time.Second
)

// The refusals of a token that is well formed.
const (
	otherAudience signature.Refusal = "other_audience"
	otherSender   signature.Refusal = "other_sender"
	forged        signature.Refusal = "token_forged"
)

type claims struct {
	jwt.Claims
	Email         string `json:"email"`
	EmailVerified bool   `json:"email_verified"`
}

// verifier checks that a push comes from the source's own Pub/Sub subscription.
type verifier struct {
	pushKeys
	keys *oidc.RemoteKeySet
}

func newVerifier(p pushKeys) verifier {
	client := &http.Client{Transport: &keyFetcher{}, Timeout: keysWait}
	return verifier{p, oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), cmp.Or(p.KeysURL, googleKeysURL))}
}

// accept stores the push. The token does not cover the body, so reading it only causes a lookup.
func (v verifier) accept(ctx context.Context, d ingest.Delivery) (ingest.Accepted, error) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(d.Header.Get("Authorization")), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return ingest.Accepted{}, fmt.Errorf("%w: enable authentication on the push subscription", signature.Missing)
	}
	if err := v.checkClaims(token, cmp.Or(d.At, time.Now())); err != nil {
		return ingest.Accepted{}, err
	}
	if _, err := v.keys.VerifySignature(ctx, token); errors.Is(err, errNoKeys) || err != nil && ctx.Err() != nil {
		return ingest.Accepted{}, err
	} else if err != nil {
		return ingest.Accepted{}, fmt.Errorf("%w: none of Google's keys signed the token", forged)
	}
	message := payload.Of(d.Body).Member("message")
	id := payload.Optional().OptionalID("", payload.First(message.Member("messageId"), message.Member("message_id")))
	return provider.OneEvent(id, d.Body), nil
}

// checkClaims comes before the signature, so that a stranger's token costs no request for the keys.
func (v verifier) checkClaims(token string, now time.Time) error {
	if len(token) > limits.GoogleToken {
		return fmt.Errorf("%w: the token is longer than %d bytes", signature.Malformed, limits.GoogleToken)
	}
	var c claims
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
	switch {
	case err != nil || parsed.UnsafeClaimsWithoutVerification(&c) != nil:
		return fmt.Errorf("%w: the token is not a whole JWT with the algorithm RS256", signature.Malformed)
	case strings.TrimPrefix(c.Issuer, "https://") != issuer:
		return fmt.Errorf("%w: the token's issuer is not Google", otherSender)
	case !c.Audience.Contains(v.Audience):
		return fmt.Errorf("%w: the token is not for push.audience", otherAudience)
	case !strings.EqualFold(c.Email, v.Email) || !c.EmailVerified:
		return fmt.Errorf("%w: the token is not that of push.email", otherSender)
	case c.Expiry == nil || c.Validate(jwt.Expected{Time: now}) != nil:
		return signature.Untimely
	}
	return nil
}

// sign makes the push that Pub/Sub would send with this body. The key is an RSA private key that push.keys_url serves.
func (v verifier) sign(body []byte, key string, at time.Time) (ingest.Delivery, error) {
	private := parseRSAKey(key)
	if private == nil {
		return ingest.Delivery{}, errors.New("the key must be an RSA private key in PEM form")
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: private}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return ingest.Delivery{}, err
	}
	token, err := jwt.Signed(signer).Claims(claims{Email: v.Email, EmailVerified: true, Claims: jwt.Claims{
		Issuer: "https://" + issuer, Audience: jwt.Audience{v.Audience}, IssuedAt: jwt.NewNumericDate(at), Expiry: jwt.NewNumericDate(at.Add(time.Hour)),
	}}).Serialize()
	return ingest.Delivery{Header: http.Header{"Authorization": {"Bearer " + token}}, Body: body, At: at}, err
}

var errNoKeys = errors.New("cannot fetch Google's public keys")

// keyFetcher reuses its last answer for a while. The library asks again for each token that it cannot verify, and
// anybody can send those.
type keyFetcher struct {
	mu      sync.Mutex
	fetched time.Time
	keys    []byte
	err     error
}

func (f *keyFetcher) RoundTrip(request *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.fetched) > keysReuse {
		f.keys, f.err = fetchKeys(request)
		f.fetched = time.Now()
	}
	if f.err != nil {
		return nil, fmt.Errorf("%w: %w", errNoKeys, f.err)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(f.keys))}, nil
}

func fetchKeys(request *http.Request) ([]byte, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &ingest.StatusError{Status: response.StatusCode}
	}
	keys, err := io.ReadAll(io.LimitReader(response.Body, limits.GoogleKeys))
	if err == nil && json.Unmarshal(keys, new(jose.JSONWebKeySet)) != nil {
		err = errors.New("the answer is not a set of keys")
	}
	return keys, err
}
