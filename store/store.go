// Package store is all that is JetStream: the streams, appends to EVENTS, commits to JOURNAL,
// the embedded server, and backup.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// requestTimeout bounds a question to JetStream. A lost request is never answered, and asking again is cheap.
const requestTimeout = 2 * time.Second

// Options say where the streams are. With no URL, a server is embedded.
type Options struct {
	Namespace       string
	Replicas        int
	DuplicateWindow time.Duration
	Log             *slog.Logger

	// Dir, MaxBytes, Listen and SubscriberToken are for the embedded server. MaxBytes 0 leaves the limit to the disk.
	Dir             string
	MaxBytes        int64
	Listen          string
	SubscriberToken string

	// URL is one or more server URLs, comma-separated. The rest is for those servers.
	URL             string
	CredentialsFile string
	User, Password  string
	Token           string
	CAFile          string
	CertFile        string
	KeyFile         string
	// MonitorURLs are the servers' HTTP monitoring addresses, the only place where syncing can be confirmed.
	MonitorURLs []string
}

// Store is a connection to the streams. It reconnects for ever.
type Store struct {
	options  Options
	embedded *server.Server
	conn     *nats.Conn
	js       jetstream.JetStream
	appender *appender
	prepared atomic.Pointer[prepared]
	outbox   atomic.Pointer[jetstream.Stream]
	// disconnects lets readers notice that the server may be another one, with another history.
	disconnects atomic.Uint64
	lastError   atomic.Pointer[error]

	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// Open starts the embedded server, or starts connecting. Nothing can be stored before Prepare has returned.
func Open(options Options) (*Store, error) {
	s := &Store{options: options}
	s.appender = newAppender(s)
	if err := s.connect(); err != nil {
		s.Close()
		return nil, err
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.stopped.Go(func() { s.appender.run(ctx) })
	return s, nil
}

func (s *Store) connect() (err error) {
	o := s.options
	options := []nats.Option{
		nats.Name("paystate"), nats.MaxReconnects(-1), nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond), nats.Timeout(time.Second),
		// A publish held back during an outage would land long after its sender was told 503.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(s.disconnected),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { s.lastError.Store(&err) }),
		nats.ReconnectHandler(func(c *nats.Conn) { o.Log.Info("connected to NATS", "server", c.ConnectedServerName()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			o.Log.Warn("NATS reported an error", "error", err)
		}),
	}
	if s.Embedded() {
		own, err := s.startEmbedded()
		if err != nil {
			return err
		}
		options = append(options, own...)
	} else {
		options = append(options, o.remote()...)
	}
	if s.conn, err = nats.Connect(o.URL, options...); err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(requestTimeout), jetstream.WithPublishAsyncTimeout(publishTimeout))
	return err
}

func (o Options) remote() []nats.Option {
	// A paused or cut-off server closes no socket, so only pings show that it is gone.
	options := []nats.Option{nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(requestTimeout)}
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.User != "" {
		options = append(options, nats.UserInfo(o.User, o.Password))
	}
	if o.Token != "" {
		options = append(options, nats.Token(o.Token))
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options
}

func (s *Store) disconnected(_ *nats.Conn, err error) {
	s.disconnects.Add(1)
	s.appender.forget()
	if err != nil {
		s.lastError.Store(&err)
		s.options.Log.Warn("disconnected from NATS; deliveries are answered 503 until it is back", "error", err)
	}
}

// Embedded reports whether the server runs inside this process, which is then its only node.
func (s *Store) Embedded() bool { return s.options.URL == "" }

func (s *Store) connected() error {
	if s.conn.IsConnected() {
		return nil
	}
	cause := s.conn.LastError()
	if last := s.lastError.Load(); cause == nil && last != nil {
		cause = *last
	}
	if cause == nil {
		return errors.New("not connected to NATS")
	}
	return fmt.Errorf("not connected to NATS: %w", cause)
}

// Close stops the connection and the embedded server. Appends still waiting fail.
func (s *Store) Close() {
	if s.stop != nil {
		s.stop()
		s.stopped.Wait()
	}
	if s.conn != nil {
		s.conn.Close()
	}
	if s.embedded != nil {
		s.embedded.Shutdown()
		s.embedded.WaitForShutdown()
	}
}

// pause waits for d, or less if ctx ends.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
