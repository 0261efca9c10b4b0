package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/providers"
)

const shop = "sources:\n  shop:\n    provider: klappay\n    secrets: [whsec_private]\n"

func loadText(t *testing.T, dir, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(dir, "paystate.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, providers.All())
}

// bySettings leaves out what holds functions, and the hashes of the files.
var bySettings = cmp.Options{cmp.Options{cmpopts.IgnoreFields(Source{}, "Description", "Keys"), cmpopts.IgnoreFields(Config{}, "Providers")}, cmpopts.IgnoreFields(Config{}, "Inputs")}

func TestTheExampleLoadsHoweverItIsSaved(t *testing.T) {
	example, err := os.ReadFile("../../../../docs/paystate.example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range reference.FindAllString(string(example), -1) {
		t.Setenv(strings.Trim(name, "${}"), "whsec_"+strings.Repeat("c2Vj", 8)+strings.Repeat("YWJj", len(name)))
	}
	dir, clean := t.TempDir(), string(example)
	want, err := loadText(t, dir, clean)
	if err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": wide, "blank lines": strings.ReplaceAll(clean, "\n", "  \n\n"),
		"markers": "---\n" + clean + "---\n", "letter case": strings.NewReplacer("provider: stripe", "provider: Stripe", "role: write", "role: WRITE").Replace(clean),
	} {
		if got, err := loadText(t, dir, text); err != nil || !cmp.Equal(got, want, bySettings) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got, bySettings))
		}
	}
}

func TestAMistakeIsNamedAndNoSecretIs(t *testing.T) {
	t.Setenv("EMPTY", " ")
	for text, cause := range map[string]string{
		"":                                                               "the file is empty",
		"listen: 127.0.0.1:1":                                            "sources must name",
		shop + "    leeway: 5m":                                          "sources.shop.leeway is an unknown key",
		shop + "    tolerance: 5":                                        "sources.shop.tolerance is \"5\", and must be a duration",
		shop + "    api: {key: '${UNSET_}'}":                             "UNSET_",
		shop + "    api: {key: '${EMPTY}'}":                              "EMPTY",
		shop + "    api: {key: '${file:no}'}":                            "cannot be read",
		shop + "    environment: staging":                                "sources.shop.environment",
		shop + "    orders: on":                                          "sources.shop.orders is",
		shop + "    fulfill_from: 1.11.2026":                             "must be a date such as",
		shop + "    api: {id: a, key: b}":                                "sources.shop.api.id cannot be used",
		shop + "    account: acct_1":                                     "sources.shop.account is an unknown key",
		shop + "    secrets: [other]":                                    "secrets",
		shop + "admin: {listen: '0.0.0.0:1'}":                            "admin.tokens are required",
		shop + "nats: {listen: '127.0.0.1:1'}":                           "nats.subscriber_token is required",
		shop + "nats: {replicas: 3}":                                     "nats.replicas",
		shop + "nats: {namespace: 'a.>'}":                                "nats.namespace",
		shop + "---\nlisten: 127.0.0.1:1":                                "a second document",
		"sources: {'a.b': {provider: stripe, secrets: [whsec_private]}}": "sources.a.b",
		"sources: {a: {provider: stripe, secrets: ['']}}":                "sources.a.secrets[0] is empty",
		"sources: {a: {provider: stripe, secrets: {whsec_private: x}}}":  "must be a single value",
		"sources: {a: {provider: nobody, secrets: [whsec_private]}}":     "klappay, kriptogo, krokopay, ",
		"sources: {a: {provider: kriptogo, secrets: [whsec_private]}}":   "sources.a.currency is required",
		"sources: {a: {provider: stripe, secrets: [whsec_private], fulfill_on: settled}}": "reports no settlement",
	} {
		_, err := loadText(t, t.TempDir(), text)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "whsec_private") {
			t.Errorf("%q gave %v, and should name %q", text, err, cause)
		}
	}
}

func TestEventsCarryTheSourcesSettings(t *testing.T) {
	for _, from := range []string{"2026-11-01", "'2026-11-01'", "2026-11-01T01:00:00+01:00", "2026-11-01 00:00:00z"} {
		c, err := loadText(t, t.TempDir(), "sources: {a: {provider: stripe, secrets: s, account: acct_1, orders: OFF, fulfill_from: "+from+"}}")
		if err != nil {
			t.Fatal(err)
		}
		want := input.Settings{
			Provider: "stripe", Orders: input.OrdersOff, FulfillFrom: time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC), Options: "account=acct_1",
			Grace: input.DefaultGrace,
		}
		if got := c.Sources["a"].Settings(); got != want {
			t.Errorf("%s gave %+v", from, got)
		}
	}
}

func TestOrdersAreOffAfterHelmHasMadeABooleanOfIt(t *testing.T) {
	c, err := loadText(t, t.TempDir(), "sources: {a: {provider: stripe, secrets: s, orders: false}}")
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Sources["a"].Settings().Orders; got != input.OrdersOff {
		t.Errorf("orders is %q", got)
	}
}

func TestVariablesMakeASource(t *testing.T) {
	t.Setenv("KRIPTOGO_SECRET_KEY", " ${NOT_EXPANDED} ")
	if _, err := Load("", providers.All()); err == nil || !strings.Contains(err.Error(), "KRIPTOGO_CURRENCY is not set") {
		t.Errorf("with no currency: %v", err)
	}
	t.Setenv("KRIPTOGO_CURRENCY", "usdt")
	t.Setenv("PAYSTATE_ENVIRONMENT", "Test")
	c, err := Load("", providers.All())
	if err != nil {
		t.Fatal(err)
	}
	s := c.Sources["kriptogo"]
	want := input.Settings{Provider: "kriptogo", Test: true, Currency: "USDT", Grace: input.DefaultGrace}
	if got := s.Settings(); got != want || s.Secrets[0] != "${NOT_EXPANDED}" {
		t.Errorf("got %+v and %q", got, reveal(s.Secrets))
	}
}

func TestAVariableIsOnlyEverAValue(t *testing.T) {
	const tricky = `a", b]: ${OTHER} #c`
	t.Setenv("TRICKY", tricky)
	c, err := loadText(t, t.TempDir(), `sources: {a: {provider: stripe, secrets: ["${TRICKY}", "$${TRICKY}", 007]}}`)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{tricky, "${TRICKY}", "007"}, reveal(c.Sources["a"].Secrets)); diff != "" {
		t.Error(diff)
	}
}

func TestARestoreNeedsTheStoresKeysAndNoOthers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "paystate.yaml")
	for text, works := range map[string]bool{`sources: {a: {secrets: ["${UNSET_}"]}}`: true, `nats: {url: "${UNSET_}"}`: false, `data_dir: "${UNSET_}"`: false} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadStore(path); (err == nil) != works {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shop + "admin: {tokens: [{name: a, role: read, token: '${A}'}]}\nnats: &n {replicas: 1, tls: *n}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file:") { // it would read whatever path the fuzzer made up
			t.Skip()
		}
		c, err := parse([]byte(text), "paystate.yaml", providers.All(), func(string) bool { return true })
		if err != nil || c.Check() != nil {
			return
		}
		for name, s := range c.Sources {
			if r, err := s.Receiving(); err != nil || r.Accept == nil || strings.ContainsAny(name, ".*> /:") {
				t.Fatalf("the source %q passed the check", name)
			}
		}
	})
}
