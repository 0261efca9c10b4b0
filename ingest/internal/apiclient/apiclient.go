// Package apiclient makes authorised requests to a provider's API. No error of its holds a key, a URL or a reply's body.
package apiclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/retryafter"
)

// ErrReplyTooLarge is an answer that would be as long if it were asked for again.
var ErrReplyTooLarge = errors.New("the provider's answer is too long")

// dateSlack allows for a Date header's whole seconds, and for a server that updates it once a second.
const dateSlack = 2 * time.Second

// Client is a provider.Client that keeps to no budget.
type Client struct {
	// Timeout bounds each Get and Post.
	Timeout time.Duration
	HTTP    *http.Client

	api      *provider.API
	endpoint ingest.Endpoint
	key      string
	// ahead is in nanoseconds.
	ahead atomic.Int64

	mu    sync.Mutex
	token *oauth2.Token
}

// New takes the key as id:key where the credentials have two parts.
func New(api *provider.API, endpoint ingest.Endpoint, key string) *Client {
	const wait = limits.APIRequest
	endpoint.URL = strings.TrimRight(endpoint.URL, "/")
	return &Client{Timeout: wait, api: api, endpoint: endpoint, key: key, HTTP: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: wait}).DialContext, ForceAttemptHTTP2: true,
			TLSHandshakeTimeout: wait, ResponseHeaderTimeout: wait, MaxResponseHeaderBytes: 64 << 10,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second,
		},
		// A redirect could carry the key elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close closes the idle connections.
func (c *Client) Close() { c.HTTP.CloseIdleConnections() }

// Get implements provider.Client.
func (c *Client) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return c.fetch(ctx, http.MethodGet, path, nil)
}

// Post implements provider.Client.
func (c *Client) Post(ctx context.Context, path string, body []byte) ([]byte, error) {
	return c.fetch(ctx, http.MethodPost, path, body)
}

// Stream opens server-sent events, which last as long as ctx.
func (c *Client) Stream(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.open(ctx, http.MethodGet, path, nil, "text/event-stream")
}

func (c *Client) fetch(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	reply, err := c.open(ctx, method, path, body, "application/json")
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	limit := cmp.Or(c.api.MaxReply, limits.APIReply)
	answer, err := io.ReadAll(io.LimitReader(reply, int64(limit)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the provider's answer broke off: %w", err)
	case len(answer) > limit:
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrReplyTooLarge, limit)
	}
	return answer, nil
}

// open gives the body of a 200.
func (c *Client) open(ctx context.Context, method, path string, body []byte, accept string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.address(path), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("api.url is not a URL")
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("User-Agent", "paystate")
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range c.endpoint.Headers {
		request.Header.Set(name, value)
	}
	if err := c.authorise(request, path); err != nil {
		return nil, err
	}
	sentAt := time.Now()
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, unanswered(err)
	}
	c.compareClocks(sentAt, response.Header)
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		c.forgetToken()
	}
	return nil, refusal(response)
}

// Ahead is how far this node's clock was ahead of the provider's at the last answer, or 0 if it was not.
func (c *Client) Ahead() time.Duration { return time.Duration(c.ahead.Load()) }

// compareClocks errs on the high side, since a lookup that is dated too early only loses to newer events.
func (c *Client) compareClocks(sentAt time.Time, header http.Header) {
	date, err := http.ParseTime(header.Get("Date"))
	switch {
	case err != nil:
	case sentAt.Sub(date) > dateSlack:
		c.ahead.Store(int64(time.Since(date)))
	default:
		c.ahead.Store(0)
	}
}

func (c *Client) address(path string) string {
	if host, rest, _ := strings.Cut(path, ":"); c.api.Hosts[host] != "" {
		return strings.TrimRight(c.api.Hosts[host], "/") + rest
	}
	return c.endpoint.URL + path
}

func unanswered(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("the provider did not answer: %w", err)
}

func refusal(response *http.Response) *ingest.StatusError {
	wait := retryafter.Parse(response.Header.Get("Retry-After"), time.Now(), limits.APIHold)
	return &ingest.StatusError{Status: response.StatusCode, RetryAfter: wait}
}

func (c *Client) authorise(request *http.Request, path string) error {
	key, auth := c.key, c.api.Auth
	if c.api.KeyFor != nil {
		key = cmp.Or(c.api.KeyFor(path), key)
	}
	id, secret, _ := strings.Cut(key, ":")
	switch {
	case auth.TokenPath != "", auth.Token != nil:
		token, err := c.validToken(request.Context(), id, secret)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	case auth.Basic:
		request.SetBasicAuth(id, secret)
	case auth.Header != "":
		request.Header.Set(auth.Header, auth.Prefix+key)
	default:
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return nil
}

// validToken asks for a token only when the last has expired or been refused.
func (c *Client) validToken(ctx context.Context, id, secret string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token.Valid() {
		return c.token.AccessToken, nil
	}
	token, err := c.newToken(context.WithValue(ctx, oauth2.HTTPClient, c.HTTP), id, secret)
	refused, isRefusal := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case isRefusal && refused.Response.StatusCode == http.StatusNotFound: // which must not pass for an unknown object
		return "", errors.New("the provider gives no access tokens at this address: check api.url")
	case isRefusal:
		return "", fmt.Errorf("get an access token: %w", refusal(refused.Response))
	case err != nil:
		return "", fmt.Errorf("get an access token: %w", unanswered(err))
	}
	c.token = token
	return token.AccessToken, nil
}

func (c *Client) newToken(ctx context.Context, id, secret string) (*oauth2.Token, error) {
	if c.api.Auth.Token != nil {
		return c.api.Auth.Token(ctx, c.HTTP)
	}
	grant := clientcredentials.Config{
		ClientID: id, ClientSecret: secret, TokenURL: c.endpoint.URL + c.api.Auth.TokenPath, AuthStyle: oauth2.AuthStyleInHeader,
	}
	return grant.Token(ctx)
}

func (c *Client) forgetToken() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = nil
}
