// Package config reads and checks a node's configuration. docs/configuration.md describes every key.
package config

import (
	"log/slog"
	"net"
	"time"

	"github.com/paystate/paystate/ingest/provider"
)

// Config is a node's whole configuration.
type Config struct {
	// File is where it was read from, or empty if it came from the environment.
	File string
	// Inputs are that file and those that it names, as they were then.
	Inputs Inputs
	// Providers are those that its sources may name, and with which its node reads events.
	Providers provider.Set
	// OrdersStarted is Source.Started for the events about orders and customers. The node fills it in from the store.
	OrdersStarted time.Time

	Listen  string            `yaml:"listen"`
	TLS     TLS               `yaml:"tls"`
	DataDir Path              `yaml:"data_dir"`
	Node    string            `yaml:"node"`
	Log     Log               `yaml:"log"`
	Admin   Admin             `yaml:"admin"`
	NATS    NATS              `yaml:"nats"`
	Sources map[string]Source `yaml:"sources"`
	Plans   Plans             `yaml:"plans"`

	Destinations map[string]Destination `yaml:"destinations"`
	Retention    *Retention             `yaml:"retention"`
	Accounting   Accounting             `yaml:"accounting"`
	Mirror       *Mirror                `yaml:"mirror"`

	Backup *Backup `yaml:"backup"`
	Verify Verify  `yaml:"verify"`
}

// Path is a file or directory. A relative one starts at the configuration file's directory.
type Path = provider.Path

// Secret is text that no log or error may show.
type Secret = provider.Secret

// Word is one of a few fixed choices, in lower case however it was typed.
type Word = provider.Word

// TLS is a listener's certificate. The zero value serves plain HTTP.
type TLS struct {
	CertFile Path `yaml:"cert_file"`
	KeyFile  Path `yaml:"key_file"`
}

// Enabled reports whether there is a certificate.
func (t TLS) Enabled() bool { return t.CertFile != "" }

// URL is how a program on the same machine reaches a listener.
func URL(address string, t TLS) string {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	if t.Enabled() {
		return "https://" + address
	}
	return "http://" + address
}

// Log says what is logged, and how.
type Log struct {
	Level  slog.Level `yaml:"level"`
	Format Word       `yaml:"format"`
}

// NATS says where the streams are.
type NATS struct {
	// URL may hold a password.
	URL             Secret        `yaml:"url"`
	Replicas        int           `yaml:"replicas"`
	Namespace       string        `yaml:"namespace"`
	DuplicateWindow time.Duration `yaml:"duplicate_window"`

	Listen          string `yaml:"listen"`
	SubscriberToken Secret `yaml:"subscriber_token"`
	SubscriberTLS   TLS    `yaml:"subscriber_tls"`
	MaxBytes        int64  `yaml:"max_bytes"`

	CredentialsFile Path     `yaml:"credentials_file"`
	User            string   `yaml:"user"`
	Password        Secret   `yaml:"password"`
	Token           Secret   `yaml:"token"`
	TLS             NATSTLS  `yaml:"tls"`
	MonitorURLs     []string `yaml:"monitor_urls"`
}

// NATSTLS is how the servers are trusted, and the client certificate if they ask for one.
type NATSTLS struct {
	CAFile   Path `yaml:"ca_file"`
	CertFile Path `yaml:"cert_file"`
	KeyFile  Path `yaml:"key_file"`
}

// defaulted is a section that fills itself in before the file's keys are applied.
type defaulted interface{ setDefaults() }

func (c *Config) setDefaults() {
	c.Listen, c.DataDir, c.Admin.Listen, c.Log.Format = "127.0.0.1:8080", "data", "127.0.0.1:8081", "text"
	c.NATS.Replicas, c.NATS.Namespace, c.NATS.DuplicateWindow = 1, "paystate", 10*time.Minute
}

// Default has no sources.
func Default() *Config {
	c := &Config{Sources: map[string]Source{}}
	c.setDefaults()
	return c
}

// Reloaded is c with those keys of loaded that a running node can put in force. The others take a restart.
func (c *Config) Reloaded(loaded *Config) Config {
	next := *c
	next.Sources, next.Destinations, next.Accounting = loaded.Sources, loaded.Destinations, loaded.Accounting
	next.Backup, next.Verify, next.Plans = loaded.Backup, loaded.Verify, loaded.Plans
	next.Inputs, next.TLS, next.Admin = loaded.Inputs, c.TLS.renewed(loaded.TLS), loaded.Admin
	next.Admin.Listen, next.Admin.TLS = c.Admin.Listen, c.Admin.TLS.renewed(loaded.Admin.TLS)
	next.NATS.Password = renewedSecret(c.NATS.Password, loaded.NATS.Password)
	next.NATS.Token = renewedSecret(c.NATS.Token, loaded.NATS.Token)
	next.NATS.SubscriberToken = renewedSecret(c.NATS.SubscriberToken, loaded.NATS.SubscriberToken)
	next.NATS.SubscriberTLS = c.NATS.SubscriberTLS.renewed(loaded.NATS.SubscriberTLS)
	next.Retention = loaded.Retention
	return next
}

// renewedSecret is next, unless that would add or remove the secret, which takes a restart.
func renewedSecret(s, next Secret) Secret {
	if s == "" || next == "" {
		return s
	}
	return next
}

// reveal gives secrets as the text to sign with.
func reveal(secrets []Secret) []string {
	texts := make([]string, len(secrets))
	for i, s := range secrets {
		texts[i] = string(s)
	}
	return texts
}
