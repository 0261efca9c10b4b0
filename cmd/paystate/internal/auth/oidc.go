package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

// CallbackPath is where the provider sends the browser back to.
const CallbackPath = "/sign-in/callback"

const (
	providerTimeout = 10 * time.Second
	// discoveryLife is how long the provider's endpoints are kept. Its keys are fetched again whenever one is unknown.
	discoveryLife = time.Hour
)

var providerClient = &http.Client{Timeout: providerTimeout}

// discovery asks the provider at the first sign-in, so that a node starts and takes webhooks while the provider is down.
type discovery struct {
	mu       sync.Mutex
	issuer   string
	at       time.Time
	provider *oidc.Provider
}

func (d *discovery) find(ctx context.Context, issuer string) (*oidc.Provider, error) {
	d.mu.Lock()
	provider, fresh := d.provider, d.issuer == issuer && time.Since(d.at) < discoveryLife
	d.mu.Unlock()
	if fresh {
		return provider, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, providerClient), issuer)
	if err != nil {
		return nil, fmt.Errorf("the identity provider cannot be asked: %.300s", err.Error())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.issuer, d.at, d.provider = issuer, time.Now(), provider
	return provider, nil
}

func oauthConfig(o *config.OIDC, provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: string(o.ClientSecret), Scopes: scopes(o, provider),
		Endpoint: provider.Endpoint(), RedirectURL: o.Link(CallbackPath),
	}
}

// scopes asks for groups only if the provider offers that scope. Google and Entra refuse a sign-in that names it.
func scopes(o *config.OIDC, provider *oidc.Provider) []string {
	if o.Scopes != nil {
		return o.Scopes
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	asked := []string{oidc.ScopeOpenID, "email", "profile"}
	if o.GroupsClaim == "groups" && provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		asked = append(asked, "groups")
	}
	return asked
}

// The nonce and the PKCE verifier are worked out from the state, so any node can finish a sign-in that another began.
func nonce(o *config.OIDC, state string) string    { return sign(o.ClientSecret, "nonce", state) }
func verifier(o *config.OIDC, state string) string { return sign(o.ClientSecret, "verifier", state) }

// BeginSignIn gives the provider's page to send a browser to, and the state that the browser must bring back.
func (g *Gate) BeginSignIn(ctx context.Context, o *config.OIDC) (address, state string, err error) {
	provider, err := g.discovery.find(ctx, o.Issuer)
	if err != nil {
		return "", "", err
	}
	state = rand.Text()
	address = oauthConfig(o, provider).AuthCodeURL(state, oidc.Nonce(nonce(o, state)), oauth2.S256ChallengeOption(verifier(o, state)))
	return address, state, nil
}

// FinishSignIn takes the provider's callback and the state that this browser began with, and gives the session's cookie.
func (g *Gate) FinishSignIn(admin config.Admin, r *http.Request, state string) (name, cookie string, err error) {
	o, query := admin.OIDC, r.URL.Query()
	if state == "" || query.Get("state") != state {
		return "", "", errors.New("this sign-in took too long, or began in another browser: try again")
	}
	if query.Get("error") == "invalid_scope" {
		return "", "", errors.New("the identity provider refused a scope: list only those that it allows in admin.oidc.scopes")
	}
	if query.Has("error") {
		return "", "", fmt.Errorf("the identity provider refused: %.200s", cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	from, code := clientAddress(admin, r), query.Get("code")
	// An address that has run out of tries causes no request to the provider.
	if g.failures.exhausted(from, o.ClientSecret) {
		return "", "", ErrTooManyFailures
	}
	p, err := g.redeem(oidc.ClientContext(r.Context(), providerClient), o, state, code)
	if err != nil {
		_ = g.failures.judge(from, code, "") // err says more
		return "", "", err
	}
	return p.Name, personCookie(o, p, time.Now().Add(limits.Session)), nil
}

func (g *Gate) redeem(ctx context.Context, o *config.OIDC, state, code string) (person, error) {
	provider, err := g.discovery.find(ctx, o.Issuer)
	if err != nil {
		return person{}, err
	}
	token, err := oauthConfig(o, provider).Exchange(ctx, code, oauth2.VerifierOption(verifier(o, state)))
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		// The description is left out, since some providers quote the client secret in it.
		return person{}, fmt.Errorf("the identity provider refused the code: %s %.40s", refusal.Response.Status, refusal.ErrorCode)
	}
	if err != nil {
		return person{}, fmt.Errorf("the identity provider cannot be asked: %w", err)
	}
	raw, _ := token.Extra("id_token").(string) // a missing one fails as malformed
	id, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err != nil {
		return person{}, fmt.Errorf("the identity provider's ID token is not valid: %w", err)
	}
	if id.Nonce != nonce(o, state) {
		return person{}, errors.New("the identity provider's ID token is for another sign-in")
	}
	var c claims
	if err := id.Claims(&c); err != nil {
		return person{}, err
	}
	// Some providers keep ID tokens small, and name the groups only when asked.
	if c.find(o.GroupsClaim) == nil && !c.overflows(o.GroupsClaim) && provider.UserInfoEndpoint() != "" {
		if err := c.addUserInfo(ctx, provider, token, id.Subject); err != nil {
			return person{}, fmt.Errorf("the ID token has no %s claim, and the identity provider's user info failed: %.200s",
				o.GroupsClaim, err.Error())
		}
	}
	return c.person(o)
}
