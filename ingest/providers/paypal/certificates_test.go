package paypal

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

const (
	webhookID = "1AB23456CD789012E"
	liveCerts = "https://api.paypal.com/v1/notifications/certs/"
)

func newKey() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
}

var signingKey, otherKey = sync.OnceValue(newKey), sync.OnceValue(newKey)

func privatePEM(key *rsa.PrivateKey) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

type issued struct {
	*x509.Certificate
	key *rsa.PrivateKey
}

// issue makes a certificate that is valid for a day either side of the tests' time. With no issuer it signs itself.
func issue(t testing.TB, name string, key *rsa.PrivateKey, issuer *issued) *issued {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: at.At(0).Add(-day), NotAfter: at.At(0).Add(day),
		BasicConstraintsValid: true, IsCA: !strings.Contains(name, "."),
	}
	if issuer == nil {
		issuer = &issued{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, &key.PublicKey, issuer.key)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &issued{parsed, key}
}

func (i *issued) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Raw}))
}

func writeFile(t testing.TB, text string) provider.Path {
	t.Helper()
	name := filepath.Join(t.TempDir(), "pinned.pem")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return provider.Path(name)
}

// publisher is a source whose every connection goes to the test's own HTTPS server, whatever host it names.
type publisher struct {
	*verifier
	fetches atomic.Int64
}

func publish(t *testing.T, test, simulator bool) *publisher {
	root := issue(t, "root", otherKey(), nil)
	middle := issue(t, "middle", otherKey(), root)
	chain := func(name string, key *rsa.PrivateKey) string { return issue(t, name, key, middle).pem() + middle.pem() }
	files := map[string]string{
		"live": chain(liveName, signingKey()), "rotated": chain(liveName, otherKey()), "sandbox": chain(sandboxName, signingKey()),
		"other-name": chain(liveName+".shop.example", signingKey()), "self-signed": issue(t, liveName, signingKey(), nil).pem(),
		"no-chain": issue(t, liveName, signingKey(), middle).pem(), "html": "<html>",
		"huge": chain(liveName, signingKey()) + strings.Repeat("\n", limits.CertificateBytes),
	}
	p := &publisher{verifier: &verifier{webhookID: webhookID, published: newCertificates(test, simulator)}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.fetches.Add(1)
		name, _, _ := strings.Cut(path.Base(r.URL.Path), "_")
		switch {
		case name == "moved":
			http.Redirect(w, r, "live", http.StatusFound)
		case files[name] == "":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprint(w, files[name])
		}
	}))
	t.Cleanup(server.Close)
	transport := server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "example.com" // the name in httptest's certificate
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	p.published.client.Transport, p.published.roots = transport, x509.NewCertPool()
	p.published.roots.AddCert(root.Certificate)
	return p
}

func signedBy(t *testing.T, key *rsa.PrivateKey) ingest.Delivery {
	t.Helper()
	d, err := (&verifier{webhookID: webhookID}).sign([]byte(`{"id":"WH-1"}`), privatePEM(key), at.At(0))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

var errNoTelling = errors.New("answered 503")

// judge gives nil, a refusal or errNoTelling.
func (p *publisher) judge(d ingest.Delivery, address string, now time.Time) error {
	d.Header, d.At = d.Header.Clone(), now
	d.Header.Set(certificateHeader, address)
	accepted, err := p.accept(context.Background(), d)
	if _, refused := errors.AsType[signature.Refusal](err); refused || accepted.Authentic {
		return err
	}
	return errNoTelling
}

func TestOnlyPayPalsAddressesAreFetched(t *testing.T) {
	p, d := publish(t, false, false), signedBy(t, signingKey())
	for _, address := range []string{
		"", "http://api.paypal.com/v1/notifications/certs/live", "https://shop.example/v1/notifications/certs/live",
		"https://api.paypal.com.shop.example/v1/notifications/certs/live",
		"https://api.paypal.com@shop.example/v1/notifications/certs/live",
		"https://api.paypal.com:8443/v1/notifications/certs/live", "https://apixpaypal.com/v1/notifications/certs/live",
		"https://api.paypal.com/live", liveCerts + "../live", liveCerts + "live?a=1", liveCerts + "live\n",
		"https://shop.example/" + liveCerts + "live",
	} {
		if err := p.judge(d, address, at.At(0)); !errors.Is(err, signature.Untrusted) || p.fetches.Load() != 0 {
			t.Errorf("%q gave %v after %d fetches", address, err, p.fetches.Load())
		}
	}
}

func TestACertificateIsChecked(t *testing.T) {
	p, d := publish(t, false, false), signedBy(t, signingKey())
	now := at.At(0)
	for name, want := range map[string]error{
		"live": nil, "rotated": signature.Wrong,
		"sandbox": signature.Untrusted, "other-name": signature.Untrusted, "self-signed": signature.Untrusted,
		"no-chain": signature.Untrusted,
		"missing":  errNoTelling, "moved": errNoTelling, "html": errNoTelling, "huge": errNoTelling,
	} {
		now = now.Add(limits.CertificateEvery)
		before := p.fetches.Load()
		if err := p.judge(d, liveCerts+name, now); !errors.Is(err, want) || p.fetches.Load() != before+1 {
			t.Errorf("%s gave %v after %d fetches, want %v", name, err, p.fetches.Load()-before, want)
		}
	}
	if err := p.judge(signedBy(t, otherKey()), liveCerts+"rotated", now); err != nil {
		t.Errorf("after a rotation: %v", err)
	}
	if err := p.judge(d, liveCerts+"live", now.Add(2*day)); !errors.Is(err, signature.Untrusted) {
		t.Errorf("a certificate that expired in the cache gave %v", err)
	}
	if err := publish(t, false, false).judge(d, liveCerts+"live", now.Add(-2*day)); !errors.Is(err, signature.Untrusted) {
		t.Errorf("a certificate that is not valid yet gave %v", err)
	}
}

func TestEachEnvironmentHasItsOwnHosts(t *testing.T) {
	const live, sandbox = "https://api-m.paypal.com/v1/notifications/certs/live",
		"https://api.sandbox.paypal.com/v1/notifications/certs/sandbox"
	for _, c := range []struct {
		test, simulator bool
		address         string
		want            error
	}{
		{false, false, live, nil}, {false, false, sandbox, signature.OtherEnvironment},
		{true, false, sandbox, nil}, {true, false, live, signature.OtherEnvironment}, {true, true, live, nil},
	} {
		if err := publish(t, c.test, c.simulator).judge(signedBy(t, signingKey()), c.address, at.At(0)); !errors.Is(err, c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestFetchesAreSharedAndBounded(t *testing.T) {
	p, d := publish(t, false, false), signedBy(t, signingKey())
	var deliveries sync.WaitGroup
	for range 20 {
		deliveries.Go(func() {
			if err := p.judge(d, liveCerts+"live", at.At(0)); err != nil {
				t.Error(err)
			}
		})
	}
	deliveries.Wait()
	if n := p.fetches.Load(); n != 1 {
		t.Errorf("20 deliveries made %d fetches", n)
	}
	for i := range 100 {
		if err := p.judge(d, fmt.Sprint(liveCerts, "missing_", i), at.At(0)); !errors.Is(err, errNoTelling) {
			t.Fatalf("got %v", err)
		}
	}
	if err := p.judge(d, liveCerts+"live", at.At(0)); err != nil || p.fetches.Load() != limits.CertificateBurst {
		t.Errorf("after 100 unknown names and %d fetches, the known one gave %v", p.fetches.Load(), err)
	}
	for i := range 2 * limits.Certificates {
		if err := p.judge(d, fmt.Sprint(liveCerts, "live_", i), at.At(0).Add(time.Duration(i+1)*limits.CertificateEvery)); err != nil {
			t.Fatal(err)
		}
	}
	if n := p.published.cache.Len(); n != limits.Certificates {
		t.Errorf("%d certificates are kept", n)
	}
}
