package adaptertest

import (
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
)

// ExpectAccess checks how a subscription stands after the events, in every order and with a repeat: "trialing",
// "active until 2026-07-01" or "canceled without access". A Ledger's clock reads 13 June 2026.
func ExpectAccess(t *testing.T, p provider.Description, settings input.Settings, id string, events []ingest.Listed, want string) {
	t.Helper()
	for order := range orders(len(events)) {
		l := NewLedger(t, p, settings)
		for _, i := range append(order, order[0]) {
			_ = l.Hear(events[i])
		}
		o := l.Object(domain.Subscription, id)
		got := string(o.Status)
		if o.Access == nil || !o.Access.Granted {
			got += " without access"
		} else if o.AccessUntil != nil {
			got += " until " + o.AccessUntil.Format(time.DateOnly)
		}
		if got != want {
			t.Errorf("in the order %v: got %s, want %s", order, got, want)
			return
		}
	}
}
