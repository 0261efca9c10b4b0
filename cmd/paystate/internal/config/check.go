package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/limits"
)

const (
	maxSecrets = 16
	maxSources = 1000
	// maxMetadataKey is short because every event carries its source's keys.
	maxMetadataKey = 64
)

var (
	// A name becomes part of subjects, routes and metric labels.
	namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	silent      = slog.New(slog.DiscardHandler)
)

// problems gathers every fault, so that one run shows them all.
type problems []error

func (p *problems) add(key string, err error) {
	if err != nil {
		*p = append(*p, fmt.Errorf("%s: %w", key, err))
	}
}

func (p *problems) require(holds bool, key, format string, args ...any) {
	if !holds {
		*p = append(*p, fmt.Errorf("%s %s", key, fmt.Sprintf(format, args...)))
	}
}

func (p *problems) oneOf(key string, value Word, allowed ...string) {
	p.require(slices.Contains(allowed, string(value)), key, "is %.40q, and must be one of: %s", value, strings.Join(allowed, ", "))
}

func (p *problems) name(key, name string) {
	p.require(namePattern.MatchString(name), key, "needs a name of 1 to 64 letters, digits, _ or -, not %.80q", name)
}

func (p *problems) address(key, address string) {
	_, port, err := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	p.require(err == nil && portErr == nil, key, "is %.80q, and must be a host and port such as 127.0.0.1:8080", address)
}

// httpURL does not quote the URL, which may hold a password.
func (p *problems) httpURL(key, address string) {
	u, err := url.Parse(address)
	p.require(err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https"), key, "must be an http:// or https:// URL")
}

func (p *problems) keyPair(key string, cert, private Path) {
	p.require((cert == "") == (private == ""), key, "needs both cert_file and key_file")
	if cert != "" && private != "" {
		_, err := tls.LoadX509KeyPair(string(cert), string(private))
		p.add(key, err)
	}
}

func (p *problems) readable(key string, path Path) {
	if path != "" {
		_, err := os.ReadFile(string(path))
		p.add(key, err)
	}
}

// Check names every key whose value cannot work.
func (c *Config) Check() error {
	p := &problems{}
	p.address("listen", c.Listen)
	p.keyPair("tls", c.TLS.CertFile, c.TLS.KeyFile)
	p.require(c.DataDir != "", "data_dir", "is empty")
	p.require(len(c.Node) <= limits.Name, "node", "is longer than %d bytes", limits.Name)
	p.oneOf("log.format", c.Log.Format, "text", "json")
	c.Admin.check(p)
	c.checkJobs(p)
	apart := c.Listen != c.Admin.Listen || strings.HasSuffix(c.Listen, ":0")
	p.require(apart, "admin.listen", "must differ from listen, which may face the internet")
	c.NATS.check(p)
	c.Retention.check(p)
	p.keyPair("nats.subscriber_tls", c.NATS.SubscriberTLS.CertFile, c.NATS.SubscriberTLS.KeyFile)
	p.require(!c.NATS.SubscriberTLS.Enabled() || c.NATS.Listen != "", "nats.subscriber_tls", "needs nats.listen")
	p.require(len(c.Sources) > 0 && len(c.Sources) <= maxSources, "sources", "must name 1 to %d provider accounts", maxSources)
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		c.Sources[name].check(p, name)
	}
	c.Plans.check(p)
	c.checkDestinations(p)
	c.checkAccounting(p)
	c.Mirror.check(p)
	return errors.Join(*p...)
}

func (n NATS) check(p *problems) {
	p.name("nats.namespace", n.Namespace)
	p.require(n.Replicas >= 1 && n.Replicas <= 5, "nats.replicas", "must be from 1 to 5")
	p.require(n.DuplicateWindow >= 100*time.Millisecond, "nats.duplicate_window", "must be at least 100ms")
	if n.URL != "" {
		p.require(n.Listen == "" && n.SubscriberToken == "" && n.MaxBytes == 0,
			"nats.listen, nats.subscriber_token and nats.max_bytes", "are for the embedded server, and nats.url is set")
		p.require(n.Password == "" || n.User != "", "nats.password", "needs nats.user")
		p.require(n.User == "" || n.Password != "", "nats.password", "is empty")
		p.readable("nats.credentials_file", n.CredentialsFile)
		p.readable("nats.tls.ca_file", n.TLS.CAFile)
		p.keyPair("nats.tls", n.TLS.CertFile, n.TLS.KeyFile)
		for i, address := range n.MonitorURLs {
			p.httpURL(fmt.Sprintf("nats.monitor_urls[%d]", i), address)
		}
		return
	}
	p.require(n.Replicas <= 1, "nats.replicas", "must be 1 on the embedded server: set nats.url for a cluster")
	p.require(n.MaxBytes >= 0, "nats.max_bytes", "must not be negative")
	remote := n.CredentialsFile != "" || n.User != "" || n.Password != "" || n.Token != "" || n.TLS != NATSTLS{} || len(n.MonitorURLs) > 0
	p.require(!remote, "nats.url", "is empty, but credentials, tls or monitor_urls for a cluster are set")
	if n.Listen != "" {
		p.address("nats.listen", n.Listen)
		p.require(n.SubscriberToken != "", "nats.subscriber_token", "is required with nats.listen")
	}
}

// IsLoopback reports whether a host, without its port, can only be this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
