package paypal

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

// certificateURL is all that a delivery may name. Its group is set for the sandbox.
var certificateURL = regexp.MustCompile(`^https://api(?:-m)?\.(sandbox\.)?paypal\.com/v1/notifications/certs/[A-Za-z0-9_-]{1,100}$`)

const (
	liveName    = "messageverificationcerts.paypal.com"
	sandboxName = "messageverificationcerts.sandbox.paypal.com"
)

// certificates fetches and keeps those that one source's deliveries name. Anybody can name one, so only PayPal's own
// addresses are fetched, at a bounded rate, and only a certificate that passes every check takes a place in the cache.
type certificates struct {
	test bool
	// simulator lets a test source take the live certificate, with which the simulator signs.
	simulator bool
	client    *http.Client
	// roots are the system's if nil.
	roots   *x509.CertPool
	cache   *lru.Cache[string, certificate]
	budget  *rate.Limiter
	fetches singleflight.Group
}

// certificate is a key, and the time in which its whole chain is valid.
type certificate struct {
	key         *rsa.PublicKey
	from, until time.Time
}

func newCertificates(test, simulator bool) *certificates {
	cache, _ := lru.New[string, certificate](limits.Certificates) // the size is positive
	return &certificates{
		test: test, simulator: simulator, cache: cache,
		budget: rate.NewLimiter(rate.Every(limits.CertificateEvery), limits.CertificateBurst),
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

// key gives a refusal for an address or a certificate that is not PayPal's, and another error if it cannot be had.
func (c *certificates) key(ctx context.Context, address string, now time.Time) (*rsa.PublicKey, error) {
	parts := certificateURL.FindStringSubmatch(address)
	if parts == nil {
		return nil, fmt.Errorf("%w: its address is not one of PayPal's", signature.Untrusted)
	}
	sandbox := parts[1] != ""
	if sandbox != c.test && !c.simulator {
		return nil, signature.OtherEnvironment
	}
	if known, ok := c.valid(address, now); ok {
		return known.key, nil
	}
	// Others share the fetch, so it must outlast the request that began it.
	_, err, _ := c.fetches.Do(address, func() (any, error) { return nil, c.load(context.WithoutCancel(ctx), address, sandbox, now) })
	if err != nil {
		return nil, err
	}
	if known, ok := c.valid(address, now); ok {
		return known.key, nil
	}
	return nil, fmt.Errorf("%w: it is not valid at this time", signature.Untrusted)
}

func (c *certificates) valid(address string, now time.Time) (certificate, bool) {
	known, ok := c.cache.Get(address)
	return known, ok && !now.Before(known.from) && !now.After(known.until)
}

func (c *certificates) load(ctx context.Context, address string, sandbox bool, now time.Time) error {
	if _, ok := c.valid(address, now); ok { // another fetch has just ended
		return nil
	}
	if !c.budget.AllowN(now, 1) {
		return errors.New("too many deliveries name certificates that are not known yet")
	}
	text, err := c.fetch(ctx, address)
	if err != nil {
		return fmt.Errorf("fetch PayPal's certificate: %w", err)
	}
	chain, err := parseCertificates(text)
	if err != nil {
		return fmt.Errorf("fetch PayPal's certificate: the answer %w", err)
	}
	checked, err := c.check(chain, sandbox, now)
	if err != nil {
		return fmt.Errorf("%w: %w", signature.Untrusted, err)
	}
	c.cache.Add(address, checked)
	return nil
}

func (c *certificates) fetch(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.FetchCertificate)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer is %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, limits.CertificateBytes))
}

// check takes the first certificate as the signer's, and the rest as the way to a trusted root.
func (c *certificates) check(chain []*x509.Certificate, sandbox bool, now time.Time) (certificate, error) {
	leaf, name := chain[0], liveName
	if sandbox {
		name = sandboxName
	}
	if leaf.Subject.CommonName != name && !slices.Contains(leaf.DNSNames, name) {
		return certificate{}, fmt.Errorf("it is for %.60q, not for %s", leaf.Subject.CommonName, name)
	}
	key, ok := leaf.PublicKey.(*rsa.PublicKey)
	if !ok {
		return certificate{}, errors.New("its key is not RSA")
	}
	options := x509.VerifyOptions{
		Roots: c.roots, Intermediates: x509.NewCertPool(), CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	paths, err := leaf.Verify(options)
	if err != nil {
		return certificate{}, err
	}
	return certificate{
		key:   key,
		from:  slices.MaxFunc(paths[0], func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) }).NotBefore,
		until: slices.MinFunc(paths[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter,
	}, nil
}

// parseCertificates gives at least one.
func parseCertificates(text []byte) ([]*x509.Certificate, error) {
	var all []*x509.Certificate
	for _, block := range pemBlocks(text) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		one, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("holds a damaged certificate: %w", err)
		}
		all = append(all, one)
	}
	if len(all) == 0 {
		return nil, errors.New("holds no certificate in PEM form")
	}
	return all, nil
}

// readPinned gives the RSA key of each certificate in a file, which holds the old and the next one during a rotation.
func readPinned(path string) ([]*rsa.PublicKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	all, err := parseCertificates(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	var keys []*rsa.PublicKey
	for _, one := range all {
		if key, ok := one.PublicKey.(*rsa.PublicKey); ok {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no certificate with an RSA key", path)
	}
	return keys, nil
}
