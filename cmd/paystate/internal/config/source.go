package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/ingest/reconcile"
)

// Source is one account at a provider.
type Source struct {
	Provider    Word          `yaml:"provider"`
	Secrets     []Secret      `yaml:"secrets"`
	Tolerance   time.Duration `yaml:"tolerance"`
	Environment Word          `yaml:"environment"`
	Currency    string        `yaml:"currency"`
	OrderKey    string        `yaml:"order_key"`
	FulfillOn   Word          `yaml:"fulfill_on"`
	API         *API          `yaml:"api"`
	Reconcile   Reconcile     `yaml:"reconcile"`
}

// API is how a source's provider is asked. URL and PerMinute default to the adapter's.
type API struct {
	URL       string `yaml:"url"`
	Key       Secret `yaml:"key"`
	PerMinute *int   `yaml:"per_minute"`
}

// Reconcile is when a source's provider is asked.
type Reconcile struct {
	Every  time.Duration `yaml:"every"`
	After  time.Duration `yaml:"after"`
	GiveUp time.Duration `yaml:"give_up"`
	Stream bool          `yaml:"stream"`
}

func (s *Source) setDefaults() {
	s.Tolerance, s.Environment, s.FulfillOn = 5*time.Minute, "live", "paid"
	s.Reconcile = Reconcile{Every: time.Minute, After: 10 * time.Minute, GiveUp: 30 * 24 * time.Hour}
}

// NewSource has the defaults for all but its provider and secret.
func NewSource(provider Word, secret Secret) Source {
	s := Source{Provider: provider, Secrets: []Secret{secret}}
	s.setDefaults()
	return s
}

// Settings are what each of the source's events carries.
func (s Source) Settings() domain.Settings {
	return domain.Settings{
		Provider: string(s.Provider), Test: s.Environment == "test", Currency: strings.ToUpper(s.Currency), OrderKey: s.OrderKey,
		FulfillOnSettled: s.FulfillOn == "settled", CanLookUp: s.API != nil,
	}
}

// Receiving is the source as the receiver needs it.
func (s Source) Receiving() ingest.Source {
	adapter, _ := providers.ByName(string(s.Provider))
	return ingest.Source{Provider: adapter, Secrets: Reveal(s.Secrets), Tolerance: s.Tolerance, Settings: s.Settings()}
}

// Reconciling is the source as the reconciler needs it, if its provider can be asked.
func (s Source) Reconciling(name string) (reconcile.Source, bool) {
	api, ok := s.Receiving().Provider.(ingest.API)
	if !ok || s.API == nil {
		return reconcile.Source{}, false
	}
	endpoint := api.Endpoint()
	if s.API.URL != "" {
		endpoint.URL = strings.TrimSuffix(s.API.URL, "/")
	}
	if s.API.PerMinute != nil {
		endpoint.PerMinute = *s.API.PerMinute
	}
	r := s.Reconcile
	return reconcile.Source{
		Name: name, Settings: s.Settings(), API: api, Endpoint: endpoint, Key: string(s.API.Key),
		After: r.After, Every: r.Every, GiveUp: r.GiveUp, Stream: r.Stream,
	}, true
}

func (s Source) check(p *problems, name string) {
	at := "sources." + name
	p.name(at, name)
	p.oneOf(at+".provider", s.Provider, providers.Names()...)
	p.oneOf(at+".environment", s.Environment, "live", "test")
	p.oneOf(at+".fulfill_on", s.FulfillOn, "paid", "settled")
	p.require(len(s.Secrets) > 0 && len(s.Secrets) <= maxSecrets, at+".secrets", "must hold 1 to %d signing secrets", maxSecrets)
	for i, secret := range s.Secrets {
		p.require(secret != "", fmt.Sprintf("%s.secrets[%d]", at, i), "is empty")
	}
	p.require(s.Tolerance > 0, at+".tolerance", "must be above 0")
	p.require(len(s.OrderKey) <= domain.MaxText, at+".order_key", "is longer than %d bytes", domain.MaxText)
	p.require(s.Currency != "" || s.Provider != "kriptogo", at+".currency", "is required, since KriptoGo's payloads name none")
	if s.Currency != "" {
		p.add(at+".currency", domain.CheckCurrency(s.Settings().Currency))
	}
	// Without this check, such a source would take payments and never ship.
	p.require(s.FulfillOn != "settled" || slices.Contains(settling, s.Provider), at+".fulfill_on", "cannot be settled, since %s reports no settlement", s.Provider)
	if s.API == nil {
		p.require(!s.Reconcile.Stream, at+".reconcile.stream", "needs api.key")
		return
	}
	p.require(s.API.Key != "", at+".api.key", "is empty")
	if s.API.URL != "" {
		p.httpURL(at+".api.url", s.API.URL)
	}
	if r, ok := s.Reconciling(name); !ok {
		p.require(!providers.Knows(string(s.Provider)), at+".api", "cannot be used, since %s has no API to ask", s.Provider)
	} else if _, err := reconcile.New(reconcile.Config{Sources: []reconcile.Source{r}, Logger: silent}); err != nil && r.Key != "" {
		p.add(at, errors.Unwrap(err))
	}
}

// settling are the providers that report a charge's settlement.
var settling = []Word{"klappay"}
