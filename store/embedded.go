package store

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// startEmbedded starts the server, and gives the options that connect to it.
func (s *Store) startEmbedded() ([]nats.Option, error) {
	options := &server.Options{
		ServerName: "paystate", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: s.options.Dir, JetStreamMaxStore: s.options.MaxBytes,
		// By default the server acknowledges at once and syncs every two minutes.
		SyncAlways:             true,
		DisableJetStreamBanner: true,
	}
	embedded, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	log := &serverLog{log: s.options.Log.With("component", "nats")}
	embedded.SetLogger(log, false, false)
	s.embedded = embedded
	embedded.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		return nil, fmt.Errorf("embedded NATS: %s", *fatal)
	}
	if !embedded.ReadyForConnections(10 * time.Second) {
		return nil, errors.New("embedded NATS did not start within 10 s")
	}
	return []nats.Option{nats.InProcessServer(embedded)}, nil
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
