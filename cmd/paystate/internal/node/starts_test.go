package node_test

import (
	"os"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func TestEveryEventCarriesWhenItsSourceStarted(t *testing.T) {
	t.Parallel()
	const shop = "sources:\n  shop: {provider: stripe, secrets: secret}\n"
	before := time.Now().Truncate(time.Second)
	n := nodetest.Start(t, shop)
	started := assert.Must(n.Store.SourceStart(t.Context(), "shop"))
	if started.Before(before) || started.After(time.Now()) {
		t.Fatalf("a source that was first run after %s started at %s", before, started)
	}
	ping := func(id string) string {
		return `{"id":"` + id + `","object":"event","type":"ping","livemode":true,"data":{"object":{}}}`
	}
	n.Deliver(t, "shop", ping("evt_1"))

	n = n.Restart(t)
	if err := os.WriteFile(n.Config().File, []byte(shop+"  added: {provider: stripe, secrets: secret}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := n.Reload(); err != nil {
		t.Fatal(err)
	}
	n.Deliver(t, "shop", ping("evt_2"))
	n.Deliver(t, "added", ping("evt_3"))
	price := input.Expectation{Amount: assert.Must(domain.ParseAmount("5")), Currency: "usd"}
	assert.Must(n.Commands.Expect(t.Context(), "test", "shop", "pi_1", price))
	assert.Must(n.Commands.ExpectOrder(t.Context(), "test", "", "A-1", price))

	for seq := range uint64(5) {
		e, _, err := n.Store.Event(t.Context(), seq+1)
		if want := assert.Must(n.Store.SourceStart(t.Context(), e.Source)); err != nil || !e.Settings.Started.Equal(want) {
			t.Errorf("event %d of %s says that it started at %s, not %s (%v)", seq+1, e.Source, e.Settings.Started, want, err)
		}
	}
}
