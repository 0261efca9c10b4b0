package square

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

	"golang.org/x/oauth2"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// maxTokenReply is far more than a token with its scopes.
const maxTokenReply = 64 << 10

// tokens gives the bearer token for Square's API. An OAuth token lasts 30 days, and a personal one for ever.
type tokens struct {
	provider.Credentials
	refreshToken string
}

func newTokens(api *provider.API, credentials provider.Credentials, refreshToken provider.Secret) tokens {
	credentials.URL = strings.TrimRight(cmp.Or(credentials.URL, api.URL), "/")
	return tokens{credentials, string(refreshToken)}
}

func (t tokens) token(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	if t.refreshToken != "" {
		return t.refresh(ctx, client)
	}
	status, err := t.post(ctx, client, "/oauth2/token/status", "Bearer "+t.Key, nil)
	if _, answered := errors.AsType[*ingest.StatusError](err); err != nil && !answered {
		return nil, err
	}
	if expires := payload.OptionalTime(status.Member("expires_at")); !expires.IsZero() {
		return nil, fmt.Errorf("api.key is an OAuth token, which expires on %s: use the application's personal access token, "+
			"or set refresh_token, with the application's id and secret as api.id and api.key", expires.Format("2 January 2006"))
	}
	return &oauth2.Token{AccessToken: t.Key}, nil
}

// refresh does not go through x/oauth2, since Square takes JSON and answers with expires_at.
func (t tokens) refresh(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	grant, _ := json.Marshal(map[string]string{ // strings always encode
		"grant_type": "refresh_token", "refresh_token": t.refreshToken, "client_id": t.ID, "client_secret": t.Key,
	})
	answer, err := t.post(ctx, client, "/oauth2/token", "", grant)
	if refusal, ok := errors.AsType[*ingest.StatusError](err); ok && refusal.Status == http.StatusNotFound {
		return nil, errors.New("no access tokens are given at this address: check api.url")
	} else if err != nil {
		return nil, fmt.Errorf("use refresh_token: %w", err)
	}
	r := new(payload.Reader)
	token := &oauth2.Token{AccessToken: answer.Member("access_token").Text(), Expiry: r.Time("expires_at", answer.Member("expires_at"))}
	if token.AccessToken == "" {
		r.Fail("access_token", "missing")
	}
	return token, r.Err()
}

func (t tokens) post(ctx context.Context, client *http.Client, path, authorization string, body []byte) (payload.Value, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL+path, bytes.NewReader(body))
	if err != nil {
		return "", errors.New("api.url is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Square-Version", apiVersion)
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", &ingest.StatusError{Status: response.StatusCode}
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxTokenReply))
	return payload.Of(answer), err
}
