// Package store keeps events and commits in JetStream, on an embedded server or on a cluster.
package store

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/embedded"
	"github.com/paystate/paystate/store/internal/gateway"
	"github.com/paystate/paystate/store/streams"
)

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
	// SubscriberTLS makes subscribers use TLS. SetCredentials gives the certificate.
	SubscriberTLS bool
	// RestoreOnly makes Restore fast: the embedded server syncs once, at its end. Such a store cannot be prepared.
	RestoreOnly bool
	// CheckEveryByte has the embedded server's files checked as after a crash.
	CheckEveryByte bool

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
	embedded *embedded.Server
	conn     *streams.Conn
	archive  *archive.Archive
	appender *appender

	credentials atomic.Pointer[Credentials]
	subscribers gateway.Credentials

	stop    context.CancelFunc
	closed  <-chan struct{}
	stopped sync.WaitGroup
}

// Open starts the embedded server, or starts connecting. Nothing can be stored before Prepare has returned.
func Open(options Options) (*Store, error) {
	s := &Store{options: options}
	s.SetCredentials(Credentials{Password: options.Password, Token: options.Token, SubscriberToken: options.SubscriberToken})
	s.appender = newAppender(s)
	if err := s.connect(); err != nil {
		s.Close()
		return nil, err
	}
	s.archive = archive.Of(s.conn)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.closed = ctx.Done()
	s.stopped.Go(func() { s.appender.run(ctx) })
	return s, nil
}

func (s *Store) connect() (err error) {
	o, namespace := s.options, streams.Namespace(s.options.Namespace)
	options := s.remote()
	if s.Embedded() {
		s.embedded, err = embedded.Start(embedded.Options{
			Namespace: namespace, Dir: o.Dir, MaxBytes: o.MaxBytes, Listen: o.Listen, Log: o.Log,
			Subscribers: &s.subscribers, SubscriberTLS: o.SubscriberTLS, Unsynced: o.RestoreOnly, CheckEveryByte: o.CheckEveryByte,
		})
		if err != nil {
			return err
		}
		options = s.embedded.ClientOptions()
	}
	s.conn, err = streams.Connect(o.URL, streams.Settings{
		Namespace: namespace, Replicas: o.Replicas, DuplicateWindow: o.DuplicateWindow, Log: o.Log, OnDisconnect: s.appender.forget,
		Embedded: s.Embedded(),
	}, options...)
	return err
}

func (s *Store) remote() []nats.Option {
	o := s.options
	// A paused or cut-off server closes no socket, so only pings show that it is gone.
	options := []nats.Option{nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(limits.Request)}
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.User != "" {
		options = append(options, nats.UserInfoHandler(func() (string, string) { return o.User, s.credentials.Load().Password }))
	}
	// Credentials in the URL come first, and the client refuses a handler beside them.
	if o.Token != "" && !strings.Contains(o.URL, "@") {
		options = append(options, nats.TokenHandler(func() string { return s.credentials.Load().Token }))
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options
}

// Prepare waits for NATS, creates the streams that are missing, and refuses a server or stream that could lose history.
func (s *Store) Prepare(ctx context.Context) error {
	if s.options.RestoreOnly {
		return errors.New("the store was opened only for a restore")
	}
	return s.conn.Prepare(ctx)
}

// Conn is the connection under the store.
func (s *Store) Conn() *streams.Conn { return s.conn }

// Embedded reports whether the server runs inside this process, which is then its only node.
func (s *Store) Embedded() bool { return s.options.URL == "" }

// SubscriberAddress is where the embedded server listens, or nil.
func (s *Store) SubscriberAddress() net.Addr {
	if s.embedded == nil {
		return nil
	}
	return s.embedded.Address()
}

// Shared reads a small value that the nodes share. It may be stale. A key never written has revision 0.
func (s *Store) Shared(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	return s.conn.Shared(ctx, key)
}

// SwapShared writes a shared value of up to 64 KiB if its revision is still the one given.
func (s *Store) SwapShared(ctx context.Context, key string, value []byte, revision uint64) (swapped bool, err error) {
	return s.conn.SwapShared(ctx, key, value, revision)
}

// SourceStart is when a node first ran with the source, in whole seconds. The first call for a source sets it, for all
// nodes and for good: a restore keeps it. It needs Prepare to have returned.
func (s *Store) SourceStart(ctx context.Context, source string) (time.Time, error) {
	if _, err := s.conn.Handles(); err != nil {
		return time.Time{}, err
	}
	return s.conn.SourceStart(ctx, source, time.Now())
}

// Close stops the connection and the embedded server. Appends still waiting fail at once.
func (s *Store) Close() {
	if s.stop != nil {
		s.stop()
		s.stopped.Wait()
	}
	if s.conn != nil {
		s.conn.NATS.Close()
	}
	if s.embedded != nil {
		s.embedded.Stop()
	}
}
