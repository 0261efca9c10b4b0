package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/projection/outbox"
)

const (
	maxDestinations = 64
	maxRetries      = 100
	maxRetryWait    = 30 * 24 * time.Hour
	maxTimeout      = 5 * time.Minute
	maxConcurrency  = 256
)

// Destination is an HTTP receiver of facts.
type Destination struct {
	// URL may hold a password or a token.
	URL         Secret          `yaml:"url"`
	Secret      Secret          `yaml:"secret"`
	Secrets     []Secret        `yaml:"secrets"`
	Types       []Word          `yaml:"types"`
	Environment Word            `yaml:"environment"`
	Retry       []time.Duration `yaml:"retry"`
	Timeout     time.Duration   `yaml:"timeout"`
	Concurrency int             `yaml:"concurrency"`
	Start       Word            `yaml:"start"`
}

func (d *Destination) setDefaults() {
	d.Types, d.Timeout, d.Concurrency, d.Start = []Word{"*"}, 15*time.Second, 16, "now"
	d.Retry = []time.Duration{
		5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour,
		14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
	}
}

// NewDestination has the defaults for all but its URL and secret.
func NewDestination(url string, secret Secret) Destination {
	d := Destination{URL: Secret(url), Secret: secret}
	d.setDefaults()
	return d
}

// Sending is the destinations as the outbox needs them.
func (c *Config) Sending() map[string]outbox.Destination {
	destinations := make(map[string]outbox.Destination, len(c.Destinations))
	for name, d := range c.Destinations {
		sending := outbox.Destination{
			URL: string(d.URL), Secrets: reveal(d.Secrets), Retry: d.Retry, Timeout: d.Timeout,
			Concurrency: d.Concurrency, FromBeginning: d.Start == "beginning", Environment: c.environmentOf(d),
		}
		if d.Secret != "" {
			sending.Secrets = []string{string(d.Secret)}
		}
		for _, t := range d.Types {
			sending.Types = append(sending.Types, string(t))
		}
		destinations[name] = sending
	}
	return destinations
}

// environmentOf keeps test payments from a destination that names no environment, unless every source is a test one.
func (c *Config) environmentOf(d Destination) outbox.Environment {
	switch d.Environment {
	case "both":
		return outbox.Both
	case "live", "test":
		return outbox.Environment(d.Environment)
	}
	for _, s := range c.Sources {
		if s.Environment != "test" {
			return outbox.Live
		}
	}
	return outbox.Both
}

func (c *Config) checkDestinations(p *problems) {
	p.require(len(c.Destinations) <= maxDestinations, "destinations", "may name at most %d receivers", maxDestinations)
	names := slices.Sorted(maps.Keys(c.Destinations))
	for i, name := range names {
		at := "destinations." + name
		p.name(at, name)
		// Names become directories in NATS, and some file systems ignore case.
		first := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
		p.require(first == i, at, "differs from %s in letter case alone", names[first])
		c.Destinations[name].check(p, at)
	}
}

func (d Destination) check(p *problems, at string) {
	p.httpURL(at+".url", string(d.URL))
	p.require(d.Secret != "" || len(d.Secrets) > 0, at+".secret", "is empty")
	p.require(d.Secret == "" || len(d.Secrets) == 0, at, "has both secret and secrets: keep one")
	p.require(len(d.Secrets) <= maxSecrets, at+".secrets", "may hold at most %d", maxSecrets)
	if d.Secret != "" {
		p.add(at+".secret", outbox.CheckSecret(string(d.Secret)))
	}
	for i, secret := range d.Secrets {
		p.add(fmt.Sprintf("%s.secrets[%d]", at, i), outbox.CheckSecret(string(secret)))
	}
	p.require(len(d.Types) > 0, at+".types", "is empty: leave it out to send every fact")
	for i, t := range d.Types {
		p.add(fmt.Sprintf("%s.types[%d]", at, i), outbox.CheckType(string(t)))
	}
	p.require(len(d.Retry) <= maxRetries, at+".retry", "may hold at most %d waits", maxRetries)
	for i, wait := range d.Retry {
		p.require(wait > 0 && wait <= maxRetryWait, fmt.Sprintf("%s.retry[%d]", at, i), "must be above 0 and at most 720h")
	}
	p.require(d.Timeout > 0 && d.Timeout <= maxTimeout, at+".timeout", "must be above 0 and at most 5m")
	p.require(d.Concurrency >= 1 && d.Concurrency <= maxConcurrency, at+".concurrency", "must be from 1 to %d", maxConcurrency)
	if d.Environment != "" {
		p.oneOf(at+".environment", d.Environment, "live", "test", "both")
	}
	p.oneOf(at+".start", d.Start, "now", "beginning")
}
