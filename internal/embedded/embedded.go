// Package embedded runs a NATS server inside the process.
package embedded

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/gateway"
	"github.com/paystate/paystate/internal/streams"
)

// The embedded server has two accounts, whether or not it listens, since an account's name is part of its files' path.
const (
	ownAccount        = "paystate"
	subscriberAccount = "subscribers"
	maxConnections    = 1024
)

// accounts gives subscribers no JetStream. They reach the gateway, and the gateway alone may use the imports.
var accounts = fmt.Sprintf(`accounts {
	%[1]s {
		jetstream: enabled
		exports: [{service: "$JS.API.>", response_type: stream}, {service: "$JS.ACK.>", response_type: stream}]
	}
	%[2]s {
		imports: [
			{service: {account: %[1]s, subject: "$JS.API.>"}, to: "%[3]sAPI.>"}
			{service: {account: %[1]s, subject: "$JS.ACK.>"}, to: "%[3]sACK.>"}
		]
		mappings: {"$JS.API.>": "%[4]sAPI.>", "$JS.ACK.>": "%[4]sACK.>"}
	}
}
# A new connection is in the global account, and the server maps what arrives together with CONNECT only if that has a mapping.
mappings: {unused: unmapped}`, ownAccount, subscriberAccount, gateway.PassedPrefix, gateway.AskedPrefix)

// Options say where the server keeps its files, and whether subscribers may connect.
type Options struct {
	Namespace streams.Namespace
	Dir       string
	// MaxBytes 0 leaves the limit to the disk.
	MaxBytes int64
	// Listen is empty if there are no subscribers.
	Listen          string
	SubscriberToken string
	Log             *slog.Logger
	// Unsynced leaves syncing to the caller.
	Unsynced bool
}

// Server is a running server.
type Server struct {
	options Options
	nats    *server.Server
	auth    *authenticator
}

// Start returns once the server takes connections.
func Start(o Options) (*Server, error) {
	s := &Server{options: o}
	s.auth = &authenticator{own: rand.Text(), gateway: rand.Text(), subscriber: o.SubscriberToken}
	s.auth.permissions = gateway.Permissions(o.Namespace)
	if err := s.start(); err != nil {
		s.Stop()
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	return s, nil
}

func (s *Server) start() error {
	options := &server.Options{
		ServerName: "paystate", DontListen: true, NoSigs: true, MaxConn: maxConnections, CustomClientAuthentication: s.auth,
		JetStream: true, StoreDir: s.options.Dir, JetStreamMaxStore: s.options.serverLimit(),
		// By default the server acknowledges at once and syncs every two minutes.
		SyncAlways:             !s.options.Unsynced,
		DisableJetStreamBanner: true,
	}
	if err := errors.Join(options.ProcessConfigString(accounts), s.listenOn(options)); err != nil {
		return err
	}
	started, err := server.NewServer(options)
	if err != nil {
		return err
	}
	log := &serverLog{log: s.options.Log.With("component", "nats")}
	started.SetLogger(log, false, false)
	s.nats, s.auth.server = started, started
	started.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	if !started.ReadyForConnections(10 * time.Second) {
		return errors.New("it did not start within 10 s")
	}
	if options.DontListen {
		return nil
	}
	return gateway.Open(started, s.auth.gateway, s.options.Namespace, s.options.Log)
}

// Stop returns once the server's files are closed.
func (s *Server) Stop() {
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
}

// ClientOptions connect to the server with every right.
func (s *Server) ClientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s.nats), nats.Token(s.auth.own)}
}

func (s *Server) listenOn(options *server.Options) error {
	if s.options.Listen == "" {
		return nil
	}
	address, err := net.ResolveTCPAddr("tcp", s.options.Listen)
	if err != nil {
		return err
	}
	// The server takes port 0 to mean 4222.
	options.DontListen, options.Port = false, cmp.Or(address.Port, server.RANDOM_PORT)
	if address.IP != nil {
		options.Host = address.IP.String()
	}
	return nil
}

// Address is where the server listens, or nil.
func (s *Server) Address() net.Addr { return s.nats.Addr() }

// authenticator picks a connection's account by its token, which the server's own token check cannot do.
type authenticator struct {
	server                   *server.Server
	own, gateway, subscriber string
	permissions              *server.Permissions
}

func (a *authenticator) Check(client server.ClientAuthentication) bool {
	holds := func(token string) bool {
		return token != "" && subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(token)) == 1
	}
	name, permissions := subscriberAccount, a.permissions
	switch {
	case holds(a.own):
		name, permissions = ownAccount, nil
	case holds(a.gateway):
		permissions = nil
	case !holds(a.subscriber):
		return false
	}
	account, err := a.server.LookupAccount(name)
	if err == nil {
		client.RegisterUser(&server.User{Account: account, Permissions: permissions})
	}
	return err == nil
}

// serverLog passes on the server's warnings and errors, and keeps the reason for which it could not start.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any)  { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l *serverLog) Errorf(format string, v ...any) { l.log.Error(fmt.Sprintf(format, v...)) }

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, v...)))
	l.Errorf(format, v...)
}
