package node

import (
	"hash/maphash"
	"testing"

	"github.com/paystate/paystate/domain/input"
)

func TestAReadingIsHandedOverOnceAndOnlyForTheSameInput(t *testing.T) {
	t.Parallel()
	by := func(reader string) readFunc {
		return func(input.Event) (input.Reading, error) { return input.Reading{Type: reader}, nil }
	}
	r := &readings{seed: maphash.MakeSeed()}
	delivered := input.Event{Source: "shop", ID: "e", Origin: input.FromWebhook, Body: []byte(`{"amount":1}`)}
	expectReader := func(name string, e input.Event, want string) {
		t.Helper()
		if got, _ := r.reusing(by("projector"))(e); got.Type != want {
			t.Errorf("%s was read by the %s, not the %s", name, got.Type, want)
		}
	}
	_, _ = r.saving(by("receiver"))(delivered)
	for name, change := range map[string]func(*input.Event){
		"another body under the id": func(e *input.Event) { e.Body = []byte(`{"amount":2}`) },
		"other settings":            func(e *input.Event) { e.Settings.Currency = "EUR" },
		"another source":            func(e *input.Event) { e.Source = "other" },
		"a lookup":                  func(e *input.Event) { e.Origin = input.FromLookup },
	} {
		stored := delivered
		change(&stored)
		expectReader(name, stored, "projector")
	}
	expectReader("the event", delivered, "receiver")
	expectReader("the event at a replay", delivered, "projector")
}
