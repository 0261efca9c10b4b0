package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

const (
	headerTimeout  = 5 * time.Second
	readTimeout    = 10 * time.Second
	writeTimeout   = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// port is one HTTP listener.
type port struct {
	key         string // in the configuration
	listener    net.Listener
	http        *http.Server
	tls         config.TLS
	certificate atomic.Pointer[tls.Certificate]
}

func listen(key, address string, certificate config.TLS, maxConnections int64, log *slog.Logger) (p *port, err error) {
	p = &port{key: key, tls: certificate}
	if p.listener, err = net.Listen("tcp", address); err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	p.http = &http.Server{
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ConnState: capConnections(maxConnections), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return p.certificate.Load(), nil
		}},
	}
	return p, nil
}

// capConnections closes those beyond the limit at once, rather than leaving them to wait unanswered.
func capConnections(limit int64) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			if open.Add(1) > limit {
				conn.Close()
			}
		case http.StateClosed, http.StateHijacked:
			open.Add(-1)
		default:
		}
	}
}

func (p *port) url() string { return config.URL(p.listener.Addr().String(), p.tls) }

func (p *port) serve(handler http.Handler) (err error) {
	p.http.Handler = handler
	if p.tls.Enabled() {
		err = p.http.ServeTLS(p.listener, "", "")
	} else {
		err = p.http.Serve(p.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("%s: %w", p.key, err)
}

// drain lets the requests under way finish, and cuts those that outlast the limit.
func (p *port) drain(limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if p.http.Shutdown(ctx) != nil {
		p.http.Close()
	}
}

// close frees a port that was never served. It does nothing to one that has been drained, or was never opened.
func (p *port) close() {
	if p != nil {
		p.listener.Close()
	}
}
