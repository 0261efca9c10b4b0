package node

import (
	"hash/maphash"
	"testing"

	"github.com/paystate/paystate/domain"
)

func TestAReadingIsHandedOverOnceAndOnlyForTheSameInput(t *testing.T) {
	t.Parallel()
	by := func(reader string) readFunc {
		return func(domain.Event) (domain.Reading, error) { return domain.Reading{Type: reader}, nil }
	}
	r := &readings{seed: maphash.MakeSeed()}
	delivered := domain.Event{Source: "shop", ID: "e", Origin: domain.FromWebhook, Body: []byte(`{"amount":1}`)}
	expectReader := func(name string, e domain.Event, want string) {
		t.Helper()
		if got, _ := r.taking(by("projector"))(e); got.Type != want {
			t.Errorf("%s was read by the %s, not the %s", name, got.Type, want)
		}
	}
	_, _ = r.leaving(by("receiver"))(delivered)
	for name, change := range map[string]func(*domain.Event){
		"another body under the id": func(e *domain.Event) { e.Body = []byte(`{"amount":2}`) },
		"other settings":            func(e *domain.Event) { e.Settings.Currency = "EUR" },
		"another source":            func(e *domain.Event) { e.Source = "other" },
		"a lookup":                  func(e *domain.Event) { e.Origin = domain.FromLookup },
	} {
		stored := delivered
		change(&stored)
		expectReader(name, stored, "projector")
	}
	expectReader("the event", delivered, "receiver")
	expectReader("the event at a replay", delivered, "projector")
}
