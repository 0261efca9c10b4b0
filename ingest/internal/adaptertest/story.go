package adaptertest

import (
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
)

// Story is one user's events, and how the access and the books must end, in every order and with a repeat.
// A Ledger folds them about 11 days after At(0).
type Story struct {
	Name   string
	Events []ingest.Listed
	// User is u1 if it is empty.
	User             string
	Access, Balances string
	Facts            map[domain.FactType]int
}

// RunStories checks each story.
func RunStories(t *testing.T, p provider.Description, settings input.Settings, stories []Story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.Name, func(t *testing.T) {
			if s.User == "" {
				s.User = "u1"
			}
			for order := range orders(len(s.Events)) {
				l := NewLedger(t, p, settings)
				for _, i := range append(order, order[0]) {
					_ = l.Hear(s.Events[i])
				}
				if l.Access(s.User) != s.Access || l.Balances() != s.Balances {
					t.Fatalf("in the order %v\n got %s | %s\nwant %s | %s", order, l.Access(s.User), l.Balances(), s.Access, s.Balances)
				}
				for fact, want := range s.Facts {
					if l.Facts[fact] != want {
						t.Fatalf("in the order %v: %d of %s, want %d", order, l.Facts[fact], fact, want)
					}
				}
			}
		})
	}
}
