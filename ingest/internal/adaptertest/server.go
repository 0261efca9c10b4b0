package adaptertest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/paystate/paystate/ingest"
)

// Client is an ingest.Client for one goroutine, which talks HTTP to a test's own server.
type Client struct {
	server *httptest.Server
	// Asked is the path and query of each request.
	Asked []string
}

// Serve starts a server that lasts as long as the test.
func Serve(t testing.TB, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &Client{server: server}
}

// Answer serves one body at every path.
func Answer(t testing.TB, body string) *Client {
	return Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

// Get implements ingest.Client.
func (c *Client) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server.URL+path, nil)
	if err != nil {
		return nil, err
	}
	c.Asked = append(c.Asked, request.URL.RequestURI())
	response, err := c.server.Client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &ingest.StatusError{Status: response.StatusCode}
	}
	return io.ReadAll(response.Body)
}
