package store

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
mappings: {unused: unmapped}`, ownAccount, subscriberAccount, passedPrefix, askedPrefix)

// startEmbedded starts the server, and gives the options that connect to it.
func (s *Store) startEmbedded() ([]nats.Option, error) {
	door := &doorkeeper{own: rand.Text(), gateway: rand.Text(), subscriber: s.options.SubscriberToken, permissions: s.subscriberPermissions()}
	options := &server.Options{
		ServerName: "paystate", DontListen: true, NoSigs: true, MaxConn: maxConnections, CustomClientAuthentication: door,
		JetStream: true, StoreDir: s.options.Dir, JetStreamMaxStore: s.options.serverLimit(),
		// By default the server acknowledges at once and syncs every two minutes.
		SyncAlways:             true,
		DisableJetStreamBanner: true,
	}
	if err := errors.Join(options.ProcessConfigString(accounts), s.listenOn(options)); err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	embedded, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	log := &serverLog{log: s.options.Log.With("component", "nats")}
	embedded.SetLogger(log, false, false)
	s.embedded, door.server = embedded, embedded
	embedded.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		return nil, fmt.Errorf("embedded NATS: %s", *fatal)
	}
	if !embedded.ReadyForConnections(10 * time.Second) {
		return nil, errors.New("embedded NATS did not start within 10 s")
	}
	if !options.DontListen {
		if err := s.openGateway(door.gateway); err != nil {
			return nil, fmt.Errorf("embedded NATS: %w", err)
		}
	}
	return []nats.Option{nats.InProcessServer(embedded), nats.Token(door.own)}, nil
}

func (s *Store) listenOn(options *server.Options) error {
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

// SubscriberAddress is where the embedded server listens, or nil.
func (s *Store) SubscriberAddress() net.Addr {
	if s.embedded == nil {
		return nil
	}
	return s.embedded.Addr()
}

// doorkeeper picks a connection's account by its token, which the server's own token check cannot do.
type doorkeeper struct {
	server                   *server.Server
	own, gateway, subscriber string
	permissions              *server.Permissions
}

func (d *doorkeeper) Check(client server.ClientAuthentication) bool {
	holds := func(token string) bool {
		return token != "" && subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(token)) == 1
	}
	name, permissions := subscriberAccount, d.permissions
	switch {
	case holds(d.own):
		name, permissions = ownAccount, nil
	case holds(d.gateway):
		permissions = nil
	case !holds(d.subscriber):
		return false
	}
	account, err := d.server.LookupAccount(name)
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
