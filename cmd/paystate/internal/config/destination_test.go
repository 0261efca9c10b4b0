package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/ingest/providers"
)

const destinationSecret = "whsec_aGlkZGVuIGhpZGRlbiBoaWRkZW4gaGlkZGVu"

func loadDestinations(t *testing.T, text string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "paystate.yaml")
	text = strings.ReplaceAll("sources: {shop: {provider: stripe, secrets: x}}\ndestinations: {"+text+"}", "GOOD", "url: 'http://127.0.0.1:1/hidden', secret: "+destinationSecret)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, providers.All())
}

func TestADestinationAsPeopleTypeIt(t *testing.T) {
	c, err := loadDestinations(t, "a: {GOOD}, b: {GOOD, types: Charge.Fulfill, retry: [], start: Beginning}")
	if err != nil {
		t.Fatal(err)
	}
	a, b := c.Sending()["a"], c.Sending()["b"]
	if len(a.Retry) != 9 || a.FromBeginning || !slices.Equal(a.Secrets, []string{destinationSecret}) || len(b.Retry) != 0 || !b.FromBeginning || !slices.Equal(b.Types, []string{"charge.fulfill"}) {
		t.Fatalf("got %+v and %+v", a, b)
	}
}

func TestADestinationThatCannotWorkIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a: ":                                  "destinations.a.secret is empty",
		"a: {url: hidden}":                     "destinations.a.url must be",
		"a: {secret: hidden}":                  "destinations.a.secret: must be whsec_",
		"a: {secrets: [whsec_aGlkZGVu]}":       "destinations.a.secrets[0]: holds a key of 6 bytes",
		"a: {GOOD, secrets: [hidden]}":         "both secret and secrets",
		"a: {GOOD, types: []}":                 "destinations.a.types is empty",
		"a: {GOOD, types: [charge.fulfilled]}": "matches no fact",
		"a: {GOOD, types: ['*.paid']}":         "matches no fact",
		"a: {GOOD, retry: [5s, -1s]}":          "destinations.a.retry[1]",
		"a: {GOOD, timeout: 1h}":               "destinations.a.timeout",
		"a: {GOOD, concurrency: 0}":            "destinations.a.concurrency",
		"a: {GOOD, start: yesterday}":          "now, beginning",
		"a.b: {GOOD}":                          "needs a name",
		"a: {GOOD}, A: {GOOD}":                 "letter case",
	} {
		_, err := loadDestinations(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") || strings.Contains(err.Error(), "aGlkZGVu") {
			t.Errorf("%s: got %v, want %q and no secret", text, err, want)
		}
	}
}
