package adaptertest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/apiclient"
	"github.com/paystate/paystate/ingest/provider"
)

// Client is a provider.Client for one goroutine: the product's own, talking HTTP to a test's server.
type Client struct {
	client *apiclient.Client
	// Asked is the path and query of each request.
	Asked []string
}

// Connect starts a server that lasts as long as the test, and authorises requests to it as the API says.
// The key is id:key where the credentials have two parts.
func Connect(t testing.TB, api *provider.API, key string, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := apiclient.New(api, ingest.Endpoint{URL: server.URL, Headers: api.Headers}, key)
	t.Cleanup(client.Close)
	return &Client{client: client}
}

// Serve is Connect with a bearer token.
func Serve(t testing.TB, handler http.HandlerFunc) *Client {
	return Connect(t, &provider.API{}, "key", handler)
}

// Answer serves one body at every path.
func Answer(t testing.TB, body string) *Client {
	return Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

// Get implements provider.Client.
func (c *Client) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	asked := path
	if len(query) > 0 {
		asked += "?" + query.Encode()
	}
	c.Asked = append(c.Asked, asked)
	return c.client.Get(ctx, path, query)
}

// Post implements provider.Client.
func (c *Client) Post(ctx context.Context, path string, body []byte) ([]byte, error) {
	c.Asked = append(c.Asked, path)
	return c.client.Post(ctx, path, body)
}
