package adaptertest

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// Scenario is one object's webhooks and how they must end, in every order and with a repeat.
type Scenario struct {
	Name   string
	Events []Object
	// Want is what Books.String gives at the end.
	Want string
	// Facts, if set, are how many facts of these types there must be.
	Facts map[domain.FactType]int
	// AsWritten is for a history whose ending rightly depends on its order.
	AsWritten bool
}

// Shipped and NotShipped are the usual Facts.
var (
	Shipped    = map[domain.FactType]int{domain.ChargeFulfill: 1}
	NotShipped = map[domain.FactType]int{domain.ChargeFulfill: 0}
)

// Shipments are the Facts of a history that ships so many orders.
func Shipments(n int) map[domain.FactType]int { return map[domain.FactType]int{domain.OrderFulfill: n} }

// Reader reads webhooks. ReaderOf makes one of a provider's description.
type Reader interface {
	Read(body []byte, settings input.Settings) (input.Reading, error)
}

// ReaderOf reads as the engine does.
func ReaderOf(p provider.Description) Reader { return described{p} }

type described struct{ provider provider.Description }

func (d described) Read(body []byte, settings input.Settings) (input.Reading, error) {
	return d.provider.ReadEvent(input.Event{Origin: input.FromWebhook, Settings: settings, Body: body})
}

// Run checks each scenario.
func Run(t *testing.T, p Reader, settings input.Settings, scenarios []Scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			var readings []input.Reading
			for _, e := range s.Events {
				readings = append(readings, Must(t)(p.Read([]byte(e.String()), settings)))
			}
			for order := range orders(len(readings)) {
				var b Books
				for _, i := range append(order, order[0]) {
					b.Fold(t, input.Event{Origin: input.FromWebhook, Settings: settings}, readings[i])
				}
				if got := b.String(); got != s.Want {
					t.Fatalf("in the order %v\n got %s\nwant %s", order, got, s.Want)
				}
				for fact, want := range s.Facts {
					if b.Facts[fact] != want {
						t.Fatalf("in the order %v: %d of %s, want %d", order, b.Facts[fact], fact, want)
					}
				}
				if s.AsWritten {
					break
				}
			}
		})
	}
}

// orders gives every permutation of 0 to n-1, the ascending one first.
func orders(n int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if n == 0 {
			yield(nil)
			return
		}
		for shorter := range orders(n - 1) {
			for at := n - 1; at >= 0; at-- {
				if !yield(slices.Insert(slices.Clone(shorter), at, n-1)) {
					return
				}
			}
		}
	}
}

// Must takes what Read or ReadLookup returned, and fails the test unless it is readable.
func Must(t testing.TB) func(input.Reading, error) input.Reading {
	return func(r input.Reading, err error) input.Reading {
		t.Helper()
		if err == nil {
			err = r.Check()
		}
		if err != nil {
			t.Fatalf("unreadable: %v", err)
		}
		return r
	}
}

// Books is one object, folded.
type Books struct {
	State   fold.State
	Facts   map[domain.FactType]int
	net     map[string]domain.Amount
	count   int
	objects fold.Objects
}

// Fold applies a reading, which must be about the same object as those before it.
func (b *Books) Fold(t testing.TB, e input.Event, r input.Reading) {
	t.Helper()
	if o := b.State.Object(); r.Ignored != "" || b.State.Exists() && (o.Kind != r.Kind || o.ID != r.ObjectID) {
		t.Fatalf("the reading is not about %s %q: %+v", o.Kind, o.ID, r)
	}
	b.count++
	if b.Facts == nil {
		b.Facts, b.net = map[domain.FactType]int{}, map[string]domain.Amount{}
	}
	e.Source, e.ID, e.StoredAt = "shop", strconv.Itoa(b.count), At(1000+b.count)
	if b.objects == nil {
		b.objects = fold.Objects{}
	}
	result := b.objects.Apply(e, r)
	b.State = result.State
	for _, f := range result.Facts {
		b.Facts[f.Type]++
		if b.Facts[f.Type] > 1 && (f.Type == domain.ChargeFulfill || f.Type == domain.EntryOrderPaid.Fact()) {
			t.Fatalf("a second %s", f.Type)
		}
		if f.Entry != nil {
			b.book(f.Entry)
		}
	}
}

func (b *Books) book(e *domain.Entry) {
	name, reversed := strings.CutSuffix(string(e.Type), "_reversal")
	if name == string(domain.EntryAdjustment) {
		name = string(domain.EntryOrderPaid)
	}
	if reversed {
		b.net[name] = b.net[name].Sub(e.Amount)
	} else {
		b.net[name] = b.net[name].Add(e.Amount)
	}
}

// String is the status, amount and currency, then the order, settlement, net bookings and open reviews if any:
// "paid 49.9 USD order=o1 order_paid=49.9 review=overpaid".
func (b *Books) String() string {
	o := b.State.Object()
	words := []string{string(o.Status)}
	if o.Amount != nil {
		words = append(words, o.Amount.String(), *o.Currency)
	}
	if o.OrderRef != nil {
		words = append(words, "order="+*o.OrderRef)
	}
	if o.Settlement != nil {
		words = append(words, "settling="+string(*o.Settlement))
	}
	for _, name := range slices.Sorted(maps.Keys(b.net)) {
		if !b.net[name].IsZero() {
			words = append(words, fmt.Sprintf("%s=%s", name, b.net[name]))
		}
	}
	for _, review := range b.State.Reviews() {
		words = append(words, "review="+string(review.Reason))
	}
	return strings.Join(words, " ")
}
