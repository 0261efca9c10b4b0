package config

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/providers"
)

func parseAndCheck(text string) (*Config, error) {
	c, err := parse([]byte(text), "paystate.yaml", providers.All(), func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	return c, c.Check()
}

func TestAnAPIKeyTurnsOnAllThatTheProviderOffers(t *testing.T) {
	for keys, want := range map[string]struct{ transactions, backfill bool }{
		"":                                      {false, false},
		"api: {key: k}":                         {true, true},
		"api: {key: k}, reconcile: {every: 1s}": {true, true},
		"api: {key: k}, reconcile: {transactions: }":      {true, true},
		"api: {key: k}, reconcile: {transactions: false}": {false, true},
		"api: {key: k}, reconcile: {backfill_every: 0}":   {true, false},
		"api: {key: k}, reconcile: {backfill_every: 1h}":  {true, true},
	} {
		c, err := parseAndCheck("sources: {s: {provider: stripe, secrets: s, " + keys + "}}")
		if err != nil {
			t.Fatalf("%s: %v", keys, err)
		}
		if r := c.Sources["s"].Reconcile; r.Transactions != want.transactions || r.Backfill != want.backfill {
			t.Errorf("%s: %+v, want %+v", keys, r, want)
		}
	}
	c, err := parseAndCheck("sources: {s: {provider: klappay, secrets: s, api: {key: k}}}")
	if err != nil || c.Sources["s"].Reconcile.Transactions {
		t.Errorf("a provider with no balance transactions is asked for them, or refused: %v", err)
	}
}

func TestTwoVariablesAreAWholeConfiguration(t *testing.T) {
	t.Setenv("STRIPE_WEBHOOK_SECRET", "whsec_1")
	t.Setenv("STRIPE_API_KEY", "rk_live_1")
	c, err := Load("", providers.All())
	if err != nil {
		t.Fatal(err)
	}
	if s := c.Sources["stripe"]; !s.Reconcile.Backfill || !s.Reconcile.Transactions || s.Settings().Grace != input.DefaultGrace {
		t.Errorf("%+v", s)
	}
}

func TestCustomerKeysReachEventsAndPlansNameProducts(t *testing.T) {
	c, err := parseAndCheck(`
sources: {s: {provider: stripe, secrets: s, customer_key: account, metadata: [plan, sku], access: {grace: 0}}}
plans: {pro: [price_1, com.shop.pro], team: [price_1, price_2], free: }`)
	if err != nil {
		t.Fatal(err)
	}
	if s := c.Sources["s"].Settings(); s.CustomerKey != "account" || s.Metadata != "plan,sku" || s.Grace != 0 {
		t.Errorf("%+v", s)
	}
	for product, want := range map[string]string{"price_1": "pro team", "com.shop.pro": "pro", "free": "free", "other": ""} {
		if got := strings.Join(c.Plans.Of(product), " "); got != want {
			t.Errorf("%s is in the plans %q, want %q", product, got, want)
		}
	}
	for keys, cause := range map[string]string{
		"customer_key: OrderId":                         "names the same field as order_key",
		`metadata: "plan, sku"`:                         "write several keys as a list",
		"access: {grace: -1h}":                          "must not be negative",
		"metadata: [" + strings.Repeat("k, ", 17) + "]": "has more than 16 keys",
	} {
		if _, err := parseAndCheck("sources: {s: {provider: stripe, secrets: s, " + keys + "}}"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %q", keys, err, cause)
		}
	}
}
