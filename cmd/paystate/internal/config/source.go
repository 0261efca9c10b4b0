package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/internal/limits"
)

// Source is one account at a provider.
type Source struct {
	Provider    Word          `yaml:"provider"`
	Secrets     []Secret      `yaml:"secrets"`
	Tolerance   time.Duration `yaml:"tolerance"`
	Environment Word          `yaml:"environment"`
	Currency    string        `yaml:"currency"`
	OrderKey    string        `yaml:"order_key"`
	CustomerKey string        `yaml:"customer_key"`
	Metadata    []string      `yaml:"metadata"`
	Access      Access        `yaml:"access"`
	Orders      Word          `yaml:"orders"`
	FulfillOn   Word          `yaml:"fulfill_on"`
	FulfillFrom time.Time     `yaml:"fulfill_from"`
	API         *API          `yaml:"api"`
	Reconcile   Reconcile     `yaml:"reconcile"`

	// Started is when a node first ran with the source. The node fills it in from the store.
	Started time.Time

	// Description and Keys, the provider's own, are nil if Provider is none of Choices.
	Description *provider.Description
	Keys        provider.Keys
	Choices     []string
}

// Access says how long subscriptions give access.
type Access struct {
	// Grace is how long a subscription that is past due keeps its access.
	Grace time.Duration `yaml:"grace"`
}

// API is how a source's provider is asked. URL and PerMinute default to the adapter's.
type API struct {
	URL string `yaml:"url"`
	// ID is the first half of credentials that have two.
	ID Secret `yaml:"id"`
	// KeyID names the key, where the provider signs its tokens with one of several.
	KeyID     string `yaml:"key_id"`
	Key       Secret `yaml:"key"`
	PerMinute *int   `yaml:"per_minute"`
}

// Reconcile is when a source's provider is asked.
type Reconcile struct {
	Every  time.Duration `yaml:"every"`
	After  time.Duration `yaml:"after"`
	GiveUp time.Duration `yaml:"give_up"`
	Stream bool          `yaml:"stream"`

	// Transactions and Backfill are on if the source has an API key and its provider offers them, unless the file says otherwise.
	Transactions bool `yaml:"transactions"`
	Backfill     bool
	// BackfillEvery is 0 for the reconciler's own pace.
	BackfillEvery time.Duration `yaml:"backfill_every"`
}

// useAPI turns on all that the provider offers, once the source's keys have been read. It leaves alone
// the keys of reconcile that were given, such as "transactions: false".
func (s *Source) useAPI(given func(key string) bool) {
	if s.API == nil {
		return
	}
	r := &s.Reconcile
	r.Transactions = r.Transactions || !given("transactions")
	var offered provider.API
	if account, err := s.Account(); err == nil && account.API != nil { // Check reports the error
		offered = *account.API
	}
	if !given("transactions") {
		r.Transactions = offered.Transactions != nil
	}
	r.Backfill = r.BackfillEvery > 0 || !given("backfill_every") && offered.List != nil
}

func (s *Source) setDefaults() {
	s.Tolerance, s.Environment, s.Orders, s.FulfillOn = 5*time.Minute, "live", "auto", "paid"
	s.Access.Grace = input.DefaultGrace
	s.Reconcile = Reconcile{Every: time.Minute, After: 10 * time.Minute, GiveUp: 30 * 24 * time.Hour}
}

func (s *Source) choose(providers provider.Set) {
	s.Description, s.Choices = providers[string(s.Provider)], providers.Names()
	if s.Description != nil {
		s.Keys = s.Description.Keys()
	}
}

// NewSource has the defaults for all but its provider and secret.
func (c *Config) NewSource(name Word, secret Secret) Source {
	s := Source{Provider: name, Secrets: []Secret{secret}}
	s.setDefaults()
	s.choose(c.Providers)
	return s
}

// Settings are what each of the source's events carries.
func (s Source) Settings() input.Settings {
	settings := input.Settings{
		Provider: string(s.Provider), Test: s.Environment == "test", Currency: strings.ToUpper(s.Currency), OrderKey: s.OrderKey,
		FulfillOnSettled: s.FulfillOn == "settled", CanLookUp: s.API != nil, FulfillFrom: s.FulfillFrom,
		CustomerKey: s.CustomerKey, Metadata: strings.Join(s.Metadata, ","), Grace: s.Access.Grace, Started: s.Started,
	}
	if s.Orders != "auto" {
		settings.Orders = input.OrderMode(s.Orders)
	}
	if s.Keys != nil {
		settings.Options = s.Keys.Options().Encode()
	}
	if mapping := s.Mapping(); mapping != nil {
		settings.Mapping = "mapping_" + ingest.Payload{Body: mapping}.StoredID()
	}
	return settings
}

// Mapping is the body of the event that the source's Settings name, or nil.
func (s Source) Mapping() []byte {
	if mapper, ok := s.Keys.(provider.Mapper); ok {
		return mapper.Mapping()
	}
	return nil
}

// Reader reads the source's events before they are stored. The source has a known provider.
func (s Source) Reader() func(input.Event) (input.Reading, error) {
	mapping := s.Mapping()
	return func(e input.Event) (input.Reading, error) {
		e.Mapping = mapping
		return s.Description.ReadEvent(e)
	}
}

// Account sets the provider up for this source.
func (s Source) Account() (provider.Account, error) {
	if s.Keys == nil {
		return provider.Account{}, fmt.Errorf("provider is %.40q, and must be one of: %s", s.Provider, strings.Join(s.Choices, ", "))
	}
	source := provider.Source{
		Secrets: reveal(s.Secrets), Tolerance: s.Tolerance, Settings: s.Settings(), Transactions: s.Reconcile.Transactions,
	}
	if a := s.API; a != nil {
		source.API = provider.Credentials{URL: a.URL, ID: string(a.ID), KeyID: a.KeyID, Key: string(a.Key)}
	}
	return s.Keys.Open(source)
}

// Sign makes the delivery that the provider would send now. An empty secret stands for the source's first.
func (s Source) Sign(payload []byte, secret string) (ingest.Delivery, error) {
	account, err := s.Account()
	if err != nil {
		return ingest.Delivery{}, err
	}
	if secret == "" && len(s.Secrets) > 0 {
		secret = string(s.Secrets[0])
	}
	if secret == "" && s.Description.Secrets == provider.Required {
		return ingest.Delivery{}, errors.New("it has no secret here")
	}
	d, err := account.Sign(payload, secret, time.Now())
	if err != nil {
		return d, err
	}
	if d.Header == nil {
		d.Header = http.Header{}
	}
	d.Header.Set("Content-Type", cmp.Or(d.Header.Get("Content-Type"), "application/json"))
	return d, nil
}

// Receiving is the source as the receiver needs it.
func (s Source) Receiving() (ingest.Source, error) {
	account, err := s.Account()
	if err != nil {
		return ingest.Source{}, err
	}
	return ingest.Source{
		Settings: s.Settings(), Accept: account.Accept, RefusalStatus: account.RefusalStatus, Read: s.Reader(),
		LogID: s.Description.LogID,
	}, nil
}

// Reconciling is the source as the reconciler needs it. The source has an API section.
func (s Source) Reconciling(name string) (reconcile.Source, error) {
	account, err := s.Account()
	api := account.API
	switch {
	case err != nil:
		return reconcile.Source{}, err
	case api == nil:
		return reconcile.Source{}, fmt.Errorf("api cannot be used, since %s has no API to ask", s.Provider)
	case api.URL == "" && s.API.URL == "":
		return reconcile.Source{}, fmt.Errorf("api.url is required, since %s has no address of its own", s.Provider)
	case api.Auth.Token != nil: // the adapter has checked its own credentials
	case !api.Auth.NeedsID() && s.API.ID != "":
		return reconcile.Source{}, fmt.Errorf("api.id cannot be used, since %s takes api.key alone", s.Provider)
	case api.Auth.NeedsID() && s.API.ID == "" && !strings.Contains(string(s.API.Key), ":"):
		return reconcile.Source{}, fmt.Errorf("api.id is required: %s takes the id that belongs to the secret in api.key", s.Provider)
	}
	key := string(s.API.Key)
	if s.API.ID != "" {
		key = string(s.API.ID) + ":" + key
	}
	endpoint := ingest.Endpoint{
		URL: cmp.Or(s.API.URL, api.URL), PerMinute: *cmp.Or(s.API.PerMinute, &api.PerMinute), Headers: api.Headers,
	}
	r := s.Reconcile
	return reconcile.Source{
		Name: name, Settings: s.Settings(), API: api, Read: s.Reader(),
		Endpoint: endpoint, Key: key, After: r.After, Every: r.Every, GiveUp: r.GiveUp, Stream: r.Stream, Transactions: r.Transactions,
	}, nil
}

func (s Source) check(p *problems, name string) {
	at := "sources." + name
	p.name(at, name)
	p.oneOf(at+".environment", s.Environment, "live", "test")
	p.oneOf(at+".orders", s.Orders, "auto", "expected", "off")
	p.oneOf(at+".fulfill_on", s.FulfillOn, "paid", "settled")
	p.require(s.Tolerance > 0, at+".tolerance", "must be above 0")
	p.require(s.Access.Grace >= 0, at+".access.grace", "must not be negative")
	s.checkMetadataKeys(p, at)
	p.require(len(s.Settings().Options) <= limits.Options, at, "has keys of its provider's that are over %d bytes long", limits.Options)
	if s.Currency != "" {
		p.add(at+".currency", input.CheckCurrency(s.Settings().Currency))
	}
	if s.Description != nil {
		s.checkSecrets(p, at+".secrets")
		// Without this check, such a source would take payments and never ship.
		p.require(s.FulfillOn != "settled" || s.Description.Settles, at+".fulfill_on",
			"cannot be settled, since %s reports no settlement", s.Provider)
	}
	if s.API != nil {
		s.checkAPI(p, name)
		return
	}
	_, err := s.Account()
	p.under(at, err)
	p.require(!s.Reconcile.Stream, at+".reconcile.stream", "needs api.key")
	p.require(!s.Reconcile.Transactions, at+".reconcile.transactions", "needs api.key")
	p.require(s.Reconcile.BackfillEvery == 0, at+".reconcile.backfill_every", "needs api.key")
}

func (s Source) checkMetadataKeys(p *problems, at string) {
	p.require(len(s.OrderKey) <= domain.MaxText, at+".order_key", "is longer than %d bytes", domain.MaxText)
	p.require(len(s.CustomerKey) <= domain.MaxText, at+".customer_key", "is longer than %d bytes", domain.MaxText)
	p.require(s.CustomerKey == "" || !input.SameKey(s.CustomerKey, cmp.Or(s.OrderKey, "order_id")), at+".customer_key",
		"names the same field as order_key, and a field holds either an order or a customer")
	p.require(len(s.Metadata) <= limits.MetadataKeys, at+".metadata", "has more than %d keys", limits.MetadataKeys)
	for i, key := range s.Metadata {
		at := fmt.Sprintf("%s.metadata[%d]", at, i)
		p.require(key != "" && len(key) <= maxMetadataKey, at, "must have 1 to %d bytes", maxMetadataKey)
		p.require(!strings.Contains(key, ","), at, "holds a comma: write several keys as a list, such as [plan, sku]")
	}
}

func (s Source) checkSecrets(p *problems, at string) {
	switch need := s.Description.Secrets; {
	case need == provider.Unused:
		p.require(len(s.Secrets) == 0, at, "cannot be used, since %s signs with no shared secret", s.Provider)
	case need == provider.Required || len(s.Secrets) > 0:
		p.require(len(s.Secrets) > 0 && len(s.Secrets) <= maxSecrets, at, "must hold 1 to %d signing secrets", maxSecrets)
	}
	for i, secret := range s.Secrets {
		p.require(secret != "", fmt.Sprintf("%s[%d]", at, i), "is empty")
	}
}

func (s Source) checkAPI(p *problems, name string) {
	at := "sources." + name
	p.require(s.API.Key != "", at+".api.key", "is empty")
	if s.API.URL != "" {
		p.httpURL(at+".api.url", s.API.URL)
	}
	source, err := s.Reconciling(name)
	p.under(at, err)
	p.require(s.Reconcile.BackfillEvery == 0 || s.Reconcile.BackfillEvery >= time.Second, at+".reconcile.backfill_every",
		"must be at least 1s")
	if err == nil && s.API.Key != "" {
		p.require(s.Reconcile.BackfillEvery == 0 || source.API.List != nil, at+".reconcile.backfill_every",
			"cannot be used, since %s has no list of its charges", s.Provider)
		_, err = reconcile.New(reconcile.Config{Sources: []reconcile.Source{source}, Logger: silent})
		p.add(at, errors.Unwrap(err))
	}
}

// under adds each line of an error, which begins with a key of the given section.
func (p *problems) under(section string, err error) {
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		*p = append(*p, errors.New(section+"."+line))
	}
}

// SettingsOf gives what an event of a source carries. Orders and customers span sources, and have two sources of their own.
func (c *Config) SettingsOf(source string) (settings input.Settings, known bool) {
	if s, configured := c.Sources[source]; configured {
		return s.Settings(), true
	}
	return input.Settings{Started: c.OrdersStarted}, source == domain.LiveOrders || source == domain.TestOrders
}
