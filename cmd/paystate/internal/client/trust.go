package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

// Trusting gives an HTTP client that follows no redirect, and also trusts a listener's own certificate if it has one.
func Trusting(listener config.TLS) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if listener.Enabled() {
		chain, err := os.ReadFile(string(listener.CertFile))
		if err != nil {
			return nil, err
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		roots.AppendCertsFromPEM(chain)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12} // for a proxy's tunnel
		transport.DialTLSContext = trust{firstCertificate(chain), roots}.dial
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}, nil
}

func firstCertificate(chain []byte) []byte {
	for block, rest := pem.Decode(chain); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return block.Bytes
		}
	}
	return nil
}

// trust takes the listener's own certificate under any name, since it seldom names the address that the listener is bound to.
type trust struct {
	own   []byte
	roots *x509.CertPool
}

func (t trust) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection verifies instead
		VerifyConnection:   func(s tls.ConnectionState) error { return t.verify(host, s.PeerCertificates) },
	}}
	return dialer.DialContext(ctx, network, address)
}

func (t trust) verify(host string, chain []*x509.Certificate) error {
	if slices.Equal(chain[0].Raw, t.own) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Roots: t.roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return fmt.Errorf("its certificate is not the one in cert_file (SIGHUP loads a renewed one): %w", err)
	}
	return nil
}
