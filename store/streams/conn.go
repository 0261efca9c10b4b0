// Package streams is the connection to JetStream: the streams' names and settings, and the reads and writes from which
// the store, the outbox's queues and backups are made.
package streams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
)

// Settings are what a connection needs beside its address.
type Settings struct {
	Namespace
	Replicas        int
	DuplicateWindow time.Duration
	Log             *slog.Logger
	// Embedded is whether the server is this process's own.
	Embedded bool
	// OnDisconnect is called each time that the connection is lost.
	OnDisconnect func()
}

// Conn reconnects for ever.
type Conn struct {
	Settings
	NATS *nats.Conn
	JS   jetstream.JetStream

	handles     atomic.Pointer[Handles]
	outbox      atomic.Pointer[jetstream.Stream]
	disconnects atomic.Uint64
	lastError   atomic.Pointer[error]
}

// Connect returns without waiting for a server. Nothing can be stored before Prepare has returned.
func Connect(url string, settings Settings, extra ...nats.Option) (*Conn, error) {
	c := &Conn{Settings: settings}
	options := []nats.Option{
		nats.Name("paystate"), nats.MaxReconnects(-1), nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond), nats.Timeout(time.Second),
		// A publish held back during an outage would land long after its sender was told 503.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(c.disconnected),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { c.lastError.Store(&err) }),
		nats.ReconnectHandler(func(conn *nats.Conn) { c.Log.Info("connected to NATS", "server", conn.ConnectedServerName()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.Log.Warn("NATS reported an error", "error", err)
		}),
	}
	var err error
	c.NATS, err = nats.Connect(url, append(options, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	c.JS, err = jetstream.New(c.NATS, jetstream.WithDefaultTimeout(limits.Request), jetstream.WithPublishAsyncTimeout(limits.Publish))
	if err != nil {
		c.NATS.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) disconnected(_ *nats.Conn, err error) {
	c.disconnects.Add(1)
	c.OnDisconnect()
	if err != nil {
		c.lastError.Store(&err)
		c.Log.Warn("disconnected from NATS; deliveries are answered 503 until it is back", "error", err)
	}
}

// Disconnects counts the connections lost. After each, the server may be another one, with another history.
func (c *Conn) Disconnects() uint64 { return c.disconnects.Load() }

// Connected returns nil if a server is connected now, and otherwise the last known cause.
func (c *Conn) Connected() error {
	if c.NATS.IsConnected() {
		return nil
	}
	cause := c.NATS.LastError()
	if last := c.lastError.Load(); cause == nil && last != nil {
		cause = *last
	}
	if cause == nil {
		return errors.New("not connected to NATS")
	}
	return fmt.Errorf("not connected to NATS: %w", cause)
}

// Info asks a stream's leader. It uses a handle of its own, since the client writes each answer into the handle that asked.
func (c *Conn) Info(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	if err := c.Connected(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	stream, err := c.JS.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, fmt.Errorf("stream %s has no leader", name)
	}
	return info, nil
}
