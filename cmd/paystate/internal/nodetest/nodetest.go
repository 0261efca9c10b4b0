// Package nodetest runs a whole node inside a test's process, where the race detector sees it.
package nodetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/console"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/internal/assert"
)

// Node is a running node with an embedded server.
type Node struct {
	*node.Node
	// API has the first configured token.
	API *client.Client
	// Stop drains and closes the node. The test's end does so too.
	Stop func()
}

// Start runs a node on free ports in a new directory. Settings is YAML, whose listen and admin.listen are ignored.
func Start(t testing.TB, settings string) *Node {
	t.Helper()
	path := filepath.Join(t.TempDir(), "paystate.yaml")
	assert.NoError(t, os.WriteFile(path, []byte(settings), 0o600))
	c, err := config.Load(path, providers.All())
	assert.NoError(t, err)
	c.Listen, c.Admin.Listen = "127.0.0.1:0", "127.0.0.1:0"
	return run(t, c)
}

// Restart stops the node unless it is stopped, and gives another with its settings and data, on new ports.
func (n *Node) Restart(t testing.TB) *Node {
	t.Helper()
	n.Stop()
	return run(t, n.Config())
}

func run(t testing.TB, c *config.Config) *Node {
	t.Helper()
	s, err := node.Open(c, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	assert.NoError(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := s.Run(ctx, api.Handler(s, console.New(s))); err != nil {
			t.Error(err)
		}
	}()
	n := &Node{Node: s, API: &client.Client{URL: s.AdminURL()}, Stop: func() { cancel(); <-ended }}
	t.Cleanup(n.Stop)
	if len(c.Admin.Tokens) > 0 {
		n.API.Token = string(c.Admin.Tokens[0].Token)
	}
	n.API.HTTP, err = client.Trusting(c.Admin.TLS)
	assert.NoError(t, err)
	assert.NoError(t, s.AwaitReady(t.Context(), time.Minute))
	assert.NoError(t, s.Projector.CatchUp(t.Context()))
	return n
}

// Deliver signs and posts payloads in turn, and waits until they are booked.
func (n *Node) Deliver(t testing.TB, source string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		signed, err := n.Config().Sources[source].Sign([]byte(body), "")
		assert.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, n.WebhookURL()+"/webhooks/"+source,
			bytes.NewReader(signed.Body))
		assert.NoError(t, err)
		request.Header = signed.Header
		response, err := n.API.HTTP.Do(request)
		assert.NoError(t, err)
		text, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			assert.NoError(t, fmt.Errorf("a delivery was answered %s: %s", response.Status, text))
		}
	}
	assert.NoError(t, n.Projector.CatchUp(t.Context()))
}
