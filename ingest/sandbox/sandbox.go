// Package sandbox is a local stand-in for the payment providers. It serves their read APIs, sends their signed
// webhooks, and keeps its own books, against which an integration can be checked. It holds everything in memory.
// docs/sandbox.md describes its routes.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/paystate/paystate/ingest/sandbox/appstore"
)

// Limits on what one sandbox holds.
const (
	maxCharges       = 50_000
	maxSubscriptions = 5000 // of one account
	maxEvents        = 300_000
	maxSteps         = 64 // of one charge
)

var (
	errUnknown = errors.New("not found")
	errFull    = errors.New("the sandbox is full")
)

// Source is one account at a provider.
type Source struct {
	Name string
	// Provider is krokopay, kriptogo, klappay or stripe.
	Provider string
	// Secret signs the webhooks.
	Secret string
	// APIKey opens the read API, and tells this account from the others. Empty leaves it closed.
	APIKey string
	// Currency is for charges that name none.
	Currency string
	// OrderKey is the metadata key of the order reference. Empty means order_id.
	OrderKey string
	// Test makes the account one of the provider's test environment.
	Test bool
	// Fees gives a Stripe account a balance, with fees, conversion and payouts.
	Fees bool
}

// Config sets a sandbox up.
type Config struct {
	Sources []Source
	// AppStores are the sources at Apple and Google, which Faults and PerMinute do not affect.
	AppStores []appstore.Source
	// Target is the receiver's address. Deliveries go to Target/webhooks/<source>.
	Target string
	// Seed decides the simulated payments, and which deliveries the faults hit.
	Seed   uint64
	Faults Faults
	// PerMinute, if not zero, is how many requests each account's API answers in a minute before it gives 429.
	PerMinute int
	// Log, if set, hears of deliveries that fail.
	Log *slog.Logger
}

// Sandbox is an http.Handler for the read APIs and the control API. Its methods are safe for concurrent use.
type Sandbox struct {
	AppStores *appstore.Stores

	routes  http.Handler
	courier *courier
	// run is in every id, so that a receiver never takes a new sandbox's events for repeats of an earlier one's.
	run string

	mu              sync.Mutex // guards the rest, and all that an account holds
	accounts        map[string]*account
	checkouts       map[string]*checkout // by session
	faults          Faults
	serial          int
	charges, events int
}

// account is the provider's side of a source.
type account struct {
	Source
	provider      *provider
	payments      map[string]*payment
	subscriptions map[string]*subscription
	payouts       map[string]*payout
	transactions  []*transaction
	catalogs      map[string]*catalog // by the API's name for the resource
	// Histories and faults draw apart, so that changing the faults leaves the payments the same.
	histories, mishaps *rand.Rand
	limit              window
	streams            int
}

// Providers lists those that the sandbox stands in for.
func Providers() []string { return slices.Sorted(maps.Keys(providers)) }

// New makes a sandbox. Nothing is delivered until Run is called.
func New(config Config) (*Sandbox, error) {
	if target, err := url.Parse(config.Target); err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, fmt.Errorf("target %q is not an address such as http://127.0.0.1:8080", config.Target)
	}
	if config.PerMinute < 0 {
		return nil, fmt.Errorf("a limit of %d requests a minute is negative", config.PerMinute)
	}
	s := &Sandbox{
		courier:  newCourier(config.Target, cmp.Or(config.Log, slog.New(slog.DiscardHandler))),
		run:      strconv.FormatInt(time.Now().UnixMicro(), 36),
		accounts: make(map[string]*account), checkouts: make(map[string]*checkout),
	}
	for i, source := range config.Sources {
		p := providers[source.Provider]
		switch other := s.accountWithKey(source.APIKey); {
		case p == nil:
			return nil, fmt.Errorf("source %q: provider %q is not one of %v", source.Name, source.Provider, Providers())
		case source.Name == "" || source.Secret == "" || s.accounts[source.Name] != nil:
			return nil, fmt.Errorf("source %q needs a secret and a name of its own", source.Name)
		case other != nil:
			return nil, fmt.Errorf("sources %q and %q have the same API key: the sandbox tells accounts apart by key", other.Name, source.Name)
		}
		source.OrderKey, source.Currency = cmp.Or(source.OrderKey, "order_id"), cmp.Or(source.Currency, p.currencies[0])
		source.Fees = source.Fees && source.Provider == "stripe"
		s.accounts[source.Name] = &account{
			subscriptions: make(map[string]*subscription), payouts: make(map[string]*payout),
			Source: source, provider: p, payments: make(map[string]*payment), catalogs: make(map[string]*catalog),
			histories: rand.New(rand.NewPCG(config.Seed, uint64(2*i))), mishaps: rand.New(rand.NewPCG(config.Seed, uint64(2*i+1))),
			limit: window{perMinute: config.PerMinute},
		}
	}
	var err error
	if s.AppStores, err = appstore.New(config.Target, config.AppStores); err != nil {
		return nil, err
	}
	s.routes = s.AppStores.Before(s.newRoutes())
	return s, s.SetFaults(config.Faults)
}

func (s *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Run sends webhooks until ctx ends.
func (s *Sandbox) Run(ctx context.Context) { s.courier.run(ctx) }

// Drain waits until every webhook so far is delivered, dropped or given up.
func (s *Sandbox) Drain(ctx context.Context) (Deliveries, error) {
	err := s.courier.waitUntilAtMost(ctx, 0)
	return s.courier.tally(), err
}

// SetFaults applies to the webhooks of later steps.
func (s *Sandbox) SetFaults(faults Faults) error {
	if err := faults.check(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
	return nil
}

// Create opens a pending charge.
func (s *Sandbox) Create(source string, order Order) (Charge, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.account(source)
	if err != nil {
		return Charge{}, err
	}
	p, err := s.rightNow().open(a, order, nil)
	if err != nil {
		return Charge{}, err
	}
	return p.charge(), nil
}

// Apply moves a charge on, or says why its provider could not.
func (s *Sandbox) Apply(source, id string, step Step) (Charge, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.payment(source, id)
	if err != nil {
		return Charge{}, err
	}
	if err := s.rightNow().step(p, step); err != nil {
		return Charge{}, err
	}
	return p.charge(), nil
}

// Charges lists a source's charges in the order in which they were made.
func (s *Sandbox) Charges(source string) ([]Charge, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.account(source)
	if err != nil {
		return nil, err
	}
	charges := make([]Charge, 0, len(a.payments))
	for _, p := range slices.SortedFunc(maps.Values(a.payments), func(p, q *payment) int { return cmp.Compare(p.serial, q.serial) }) {
		charges = append(charges, p.charge())
	}
	return charges, nil
}

func (s *Sandbox) account(source string) (*account, error) {
	if a := s.accounts[source]; a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("source %.40q %w: the sandbox has %v", source, errUnknown, slices.Sorted(maps.Keys(s.accounts)))
}

// withAccount calls use under the lock.
func (s *Sandbox) withAccount(source string, use func(*account) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.account(source)
	if err != nil {
		return err
	}
	return use(a)
}

func (s *Sandbox) accountWithKey(key string) *account {
	for _, a := range s.accounts {
		if key != "" && a.APIKey == key {
			return a
		}
	}
	return nil
}

func (s *Sandbox) payment(source, id string) (*payment, error) {
	a, err := s.account(source)
	if err != nil {
		return nil, err
	}
	if p := a.payments[id]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("charge %.60q %w", id, errUnknown)
}

func (s *Sandbox) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s_%s_%d", prefix, s.run, s.serial)
}

func (s *Sandbox) checkRoom() error {
	switch {
	case s.events >= maxEvents:
		return fmt.Errorf("%w: it has made %d events; restart it", errFull, maxEvents)
	case s.courier.tally().Waiting >= maxWaiting:
		return fmt.Errorf("%w: %d webhooks wait for the receiver", errFull, maxWaiting)
	}
	return nil
}
