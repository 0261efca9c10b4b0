// Package embedded runs a NATS server inside the process.
package embedded

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/internal/gateway"
	"github.com/paystate/paystate/store/streams"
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
	Listen        string
	Subscribers   *gateway.Credentials
	SubscriberTLS bool
	Log           *slog.Logger
	// Unsynced leaves syncing to the caller.
	Unsynced bool
	// CheckEveryByte has the files checked as after a crash.
	CheckEveryByte bool
}

// Server is a running server. It outlasts the restarts of the NATS server in it.
type Server struct {
	options Options
	// ownToken and gatewayToken are those of the node's own connections.
	ownToken, gatewayToken string
	running                atomic.Pointer[instance]
	corrected              atomic.Int64

	restarting   sync.Mutex
	stopped      bool
	stopWatching context.CancelFunc
}

// instance is the NATS server from one start to the next.
type instance struct {
	*server.Server
	log *serverLog
}

// Start returns once the server takes connections.
func Start(o Options) (*Server, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{options: o, ownToken: rand.Text(), gatewayToken: rand.Text(), stopWatching: cancel}
	if err := s.start(o.CheckEveryByte); err != nil {
		s.Stop()
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	if address := s.Address(); address != nil {
		s.options.Listen = address.String() // a restart keeps a port that was left to chance
	}
	// A restart would hide from a restore that what it wrote unsynced is in doubt.
	if !o.Unsynced {
		go s.restartAfterFailures(ctx)
		go s.exitIfStuck(ctx)
	}
	return s, nil
}

func (s *Server) start(thoroughCheck bool) error {
	if err := s.checkFiles(thoroughCheck); err != nil {
		return err
	}
	auth := &authenticator{
		own: s.ownToken, gateway: s.gatewayToken, subscriber: s.options.Subscribers,
		permissions: gateway.Permissions(s.options.Namespace),
	}
	options := &server.Options{
		ServerName: "paystate", DontListen: true, NoSigs: true, MaxConn: maxConnections, CustomClientAuthentication: auth,
		JetStream: true, StoreDir: s.options.Dir, JetStreamMaxStore: int64(s.options.maxBytes()) + reserve,
		// By default the server acknowledges at once and syncs every two minutes.
		SyncAlways:             !s.options.Unsynced,
		DisableJetStreamBanner: true,
		JetStreamLimits:        server.JSLimitOpts{MaxBatchSize: limits.EmbeddedBatch},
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
	auth.server = started
	started.Start()
	// Only from here may clients reconnect: earlier they would find streams missing.
	s.running.Store(&instance{started, log})
	if fatal := log.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	if !started.ReadyForConnections(10 * time.Second) {
		return errors.New("it did not start within 10 s")
	}
	if options.DontListen {
		return nil
	}
	return gateway.Open(started, s.gatewayToken, s.options.Namespace, s.options.Log)
}

// Stop returns once the server's files are closed.
func (s *Server) Stop() {
	s.stopWatching()
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.stopped = true
	s.shutDown()
}

func (s *Server) shutDown() {
	if running := s.running.Load(); running != nil {
		running.Shutdown()
		running.WaitForShutdown()
	}
}

// InProcessConn connects to the server that is running now.
func (s *Server) InProcessConn() (net.Conn, error) {
	running := s.running.Load()
	if !running.Running() {
		return nil, errors.New("the embedded server is being restarted")
	}
	return running.InProcessConn()
}

// ClientOptions connect to the server with every right.
func (s *Server) ClientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s), nats.Token(s.ownToken)}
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
	if s.options.SubscriberTLS {
		options.TLSConfig = s.options.Subscribers.TLS()
	}
	if address.IP != nil {
		options.Host = address.IP.String()
	}
	return nil
}

// Address is where the server listens, or nil.
func (s *Server) Address() net.Addr { return s.running.Load().Addr() }

// authenticator picks a connection's account by its token, which the server's own token check cannot do.
type authenticator struct {
	server       *server.Server
	own, gateway string
	subscriber   *gateway.Credentials
	permissions  *server.Permissions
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
	case !holds(a.subscriber.Token()):
		return false
	}
	account, err := a.server.LookupAccount(name)
	if err == nil {
		client.RegisterUser(&server.User{Account: account, Permissions: permissions})
	}
	return err == nil
}

// serverLog passes on the server's warnings and errors, and keeps the reasons for which it cannot start or write.
type serverLog struct {
	log                 *slog.Logger
	fatal, writeFailure atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) { l.log.Warn(fmt.Sprintf(format, v...)) }

// Errorf watches for the words with which the server gives a stream up, or JetStream as a whole. It has no other signal.
func (l *serverLog) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	if strings.Contains(strings.ToLower(text), "critical write error") || strings.Contains(text, "will be DISABLED") {
		l.writeFailure.CompareAndSwap(nil, &text)
	}
	l.log.Error(text)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, v...)))
	l.Errorf(format, v...)
}
