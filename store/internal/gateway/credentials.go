package gateway

import (
	"crypto/tls"
	"errors"
	"sync/atomic"
)

// Credentials are the subscribers' token and the port's certificate. A change applies to later connections.
type Credentials struct {
	token       atomic.Pointer[string]
	certificate atomic.Pointer[tls.Certificate]
}

// Set replaces both.
func (c *Credentials) Set(token string, certificate *tls.Certificate) {
	c.token.Store(&token)
	c.certificate.Store(certificate)
}

// Token is empty if nobody may subscribe.
func (c *Credentials) Token() string {
	if c == nil || c.token.Load() == nil {
		return ""
	}
	return *c.token.Load()
}

// TLS serves whichever certificate was set last.
func (c *Credentials) TLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if certificate := c.certificate.Load(); certificate != nil {
			return certificate, nil
		}
		return nil, errors.New("the subscriber port has no certificate yet")
	}}
}
