package client_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/assert"
)

// issue makes a certificate for shop.example and the addresses. With no issuer it is self-signed.
func issue(t *testing.T, issuer *tls.Certificate, addresses ...net.IP) *tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	assert.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"shop.example"}, IPAddresses: addresses, NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true}
	if issuer == nil {
		template.Subject.CommonName = "authority"
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey)
	assert.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	assert.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func TestOnlyTheListenersOwnCertificateIsTrustedUnderAnyName(t *testing.T) {
	own, loopback := issue(t, nil), net.IPv4(127, 0, 0, 1)
	file := filepath.Join(t.TempDir(), "cert.pem")
	assert.NoError(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Leaf.Raw}), 0o600))
	for name, c := range map[string]struct {
		served  *tls.Certificate
		trusted bool
	}{
		"its own, for another name":           {own, true},
		"a stranger's, for this address":      {issue(t, nil, loopback), false},
		"one that it issued for this address": {issue(t, own, loopback), true},
		"one that it issued for another name": {issue(t, own), false},
	} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		server.TLS = &tls.Config{Certificates: []tls.Certificate{*c.served}}
		server.StartTLS()
		trusting, err := client.Trusting(config.TLS{CertFile: config.Path(file)})
		assert.NoError(t, err)
		answer, err := (&client.Client{URL: server.URL, HTTP: trusting}).Open(t.Context(), http.MethodGet, "/", nil, nil)
		if err == nil {
			assert.NoError(t, answer.Close())
		}
		server.Close()
		if (err == nil) != c.trusted {
			t.Errorf("%s: trusted should be %t, and the error is %v", name, c.trusted, err)
		}
	}
}
