package adaptertest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
)

// Now is the second at which a Ledger begins to hear events.
const Now = 1_000_000

// Ledger folds all the objects of one source, with what each event says of others.
type Ledger struct {
	// Facts counts them by type, and Asks holds what the readings asked to be looked up.
	Facts map[domain.FactType]int
	Asks  []input.Ref

	t        testing.TB
	provider provider.Description
	settings input.Settings
	states   fold.Objects
	balances map[string]domain.Amount
	count    int
}

// NewLedger is empty.
func NewLedger(t testing.TB, p provider.Description, settings input.Settings) *Ledger {
	return &Ledger{
		Facts: map[domain.FactType]int{}, t: t, provider: p, settings: settings,
		states: fold.Objects{}, balances: map[string]domain.Amount{},
	}
}

// Webhook is a delivery, for a Ledger or a History.
func Webhook(body Object) ingest.Listed {
	return ingest.Listed{Origin: input.FromWebhook, Body: []byte(body.String())}
}

// Lookup is an answer to a request that began so many seconds into the history.
func Lookup(second int, body Object) ingest.Listed {
	return ingest.Listed{Origin: input.FromLookup, Body: []byte(body.String()), StartedAt: At(second)}
}

// Hear is a provider.Found. It fails the test if the item is unreadable.
func (l *Ledger) Hear(item ingest.Listed) error {
	l.t.Helper()
	l.count++
	e := input.Event{
		Source: "shop", ID: strconv.Itoa(l.count), Origin: item.Origin, Settings: l.settings, Body: item.Body,
		StartedAt: item.StartedAt, StoredAt: At(Now + l.count),
	}
	r := Must(l.t)(l.provider.ReadEvent(e))
	if r.Ignored == "" {
		l.fold(e, r)
	}
	return nil
}

func (l *Ledger) fold(e input.Event, r input.Reading) {
	result := l.states.Apply(e, r)
	if result.Outcome == input.Unreadable {
		l.t.Fatal(result.Reason)
	}
	l.Asks = append(l.Asks, result.Asks...)
	l.book(result.Facts)
	for _, change := range result.Others {
		l.book(change.Facts)
	}
}

func (l *Ledger) book(facts []domain.Fact) {
	for _, f := range facts {
		l.Facts[f.Type]++
		if entry := f.Entry; entry != nil {
			debit, credit := string(entry.Debit)+" "+entry.Currency, string(entry.Credit)+" "+entry.Currency
			l.balances[debit] = l.balances[debit].Add(entry.Amount)
			l.balances[credit] = l.balances[credit].Sub(entry.Amount)
		}
	}
}

// Object is what one object shows.
func (l *Ledger) Object(kind domain.Kind, id string) domain.Object {
	return l.states[domain.Key{Source: "shop", Kind: kind, ID: id}].Object()
}

// Payouts implements remote.Books.
func (l *Ledger) Payouts(context.Context) (payouts []domain.Object, _ error) {
	for key, state := range l.states {
		if key.Kind == domain.Payout {
			payouts = append(payouts, state.Object())
		}
	}
	return payouts, nil
}

// Balances are those that are not 0, as debits: "provider USD=25, sales USD=-25".
func (l *Ledger) Balances() string {
	var balances []string
	for _, name := range slices.Sorted(maps.Keys(l.balances)) {
		if !l.balances[name].IsZero() {
			balances = append(balances, fmt.Sprintf("%s=%s", name, l.balances[name]))
		}
	}
	return strings.Join(balances, ", ")
}

// Objects are the charges, subscriptions and payouts by id, and any other object with a review:
// "p1 paid order=o1 review=overpaid, s1 active".
func (l *Ledger) Objects() string {
	var objects []string
	for key, state := range l.states {
		o := state.Object()
		words := []string{o.ID, string(o.Status)}
		if o.OrderRef != nil && key.Kind != domain.Order {
			words = append(words, "order="+*o.OrderRef)
		}
		for _, review := range state.Reviews() {
			words = append(words, "review="+string(review.Reason))
		}
		listed := key.Kind == domain.Charge || key.Kind == domain.Subscription || key.Kind == domain.Payout
		if listed && state.Shown() || len(state.Reviews()) > 0 {
			objects = append(objects, strings.Join(words, " "))
		}
	}
	slices.Sort(objects)
	return strings.Join(objects, ", ")
}

// Expect fails the test unless the objects and the balances are these.
func (l *Ledger) Expect(objects, balances string) {
	l.t.Helper()
	if l.Objects() != objects || l.Balances() != balances {
		l.t.Fatalf("\n got %s | %s\nwant %s | %s", l.Objects(), l.Balances(), objects, balances)
	}
}

// History is webhooks and lookups about any objects, and how they must end in every order and with a repeat.
type History struct {
	Name     string
	Events   []ingest.Listed
	Objects  string
	Balances string
	// Facts, if set, are how many facts of these types there must be.
	Facts map[domain.FactType]int
}

// RunHistories checks each history.
func RunHistories(t *testing.T, p provider.Description, settings input.Settings, histories []History) {
	t.Helper()
	for _, h := range histories {
		t.Run(h.Name, func(t *testing.T) {
			for order := range orders(len(h.Events)) {
				l := NewLedger(t, p, settings)
				for _, i := range append(order, order[0]) {
					_ = l.Hear(h.Events[i])
				}
				if l.Objects() != h.Objects || l.Balances() != h.Balances {
					t.Fatalf("in the order %v\n got %s | %s\nwant %s | %s", order, l.Objects(), l.Balances(), h.Objects, h.Balances)
				}
				for fact, want := range h.Facts {
					if l.Facts[fact] != want {
						t.Fatalf("in the order %v: %d of %s, want %d", order, l.Facts[fact], fact, want)
					}
				}
			}
		})
	}
}
