package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// knowledge is all that an object's events and notes have said. Each kind has a type of its own. It does not depend on
// what has been announced or booked, so it can be worked out again. A clone is independent: slices, maps and pointers
// in it are replaced, never written to.
type knowledge interface {
	shared() *common
	clone() knowledge
	// observe takes in one event's snapshots, which date from at.
	observe(e *input.Event, snapshots []input.Snapshot, at instant) news
	standing(key domain.Key, a *announced) standing
	// moves dates a change in one of the figures booked. Before is nil if nothing was booked until now.
	moves(change booking, before knowledge) []move
	checkLimits() error
}

func emptyKnowledge(kind domain.Kind) knowledge {
	switch kind {
	case domain.Subscription:
		return &subscription{}
	case domain.Payout:
		return &payout{}
	case domain.Order:
		return &order{}
	case domain.Invoice:
		return &invoice{}
	case domain.Transaction:
		return &transaction{}
	default:
		return &charge{}
	}
}

// news is what an event meant to the knowledge, before anything is announced.
type news struct {
	learnt   bool   // something worth keeping, though it may not show yet
	behind   bool   // older or less advanced than what is held
	unsure   bool   // only the provider can say how it stands
	conflict string // the claim that contradicts what is held
	refusal  string // why a command had no effect
}

// standing is what the knowledge implies. An object with no status is not shown.
type standing struct {
	object   domain.Object
	bookings []booking
	causes   []cause
	// fulfill is the fact to give if the goods may ship, or "".
	fulfill domain.FactType
	// barred says that an order must never ship.
	barred bool
	// member is what a charge tells its order.
	member member
}

// common is what every kind of object may know.
type common struct {
	Newest      instant               `json:"newest,omitempty"`
	Status      *claim[domain.Status] `json:"status,omitempty"`
	Price       *price                `json:"price,omitempty"`
	Currency    *claim[string]        `json:"currency,omitempty"` // named with no amount
	OrderRef    *claim[string]        `json:"order_ref,omitempty"`
	FallbackRef *claim[string]        `json:"fallback_ref,omitempty"`
	Customer    *claim[string]        `json:"customer,omitempty"`
	Aliases     []string              `json:"aliases,omitempty"`
	Test        bool                  `json:"test,omitempty"`
	// Dismissed holds the cause that a person saw, so that a new cause opens a new review.
	Dismissed map[domain.Reason]string `json:"dismissed,omitempty"`
}

func (k *common) shared() *common { return k }

func (*common) moves(booking, knowledge) []move { return nil }

func (*common) checkLimits() error { return nil }

// heard reports whether the provider has said anything of the object.
func (k *common) heard() bool { return k.Newest != 0 || k.Status != nil || k.Price != nil }

// describe takes in what every kind of object has.
func (k *common) describe(s *input.Snapshot, rank int, at instant) {
	k.Newest = max(k.Newest, at)
	if s.Amount == nil {
		k.Currency = stronger(k.Currency, claim[string]{s.Currency, rank, at})
	} else {
		k.Price = k.Price.or(price{*s.Amount, s.Currency, rank, at})
	}
	k.OrderRef = stronger(k.OrderRef, claim[string]{s.OrderRef, rank, at})
	k.FallbackRef = stronger(k.FallbackRef, claim[string]{s.FallbackRef, rank, at})
	k.Customer = stronger(k.Customer, claim[string]{s.CustomerID, rank, at})
	k.Aliases = withLeast(k.Aliases, s.Aliases, limits.Aliases)
}

func (k *common) currency() string {
	if k.Price != nil {
		return k.Price.Currency
	}
	return k.Currency.value()
}

func (k *common) amountIn(currency string) *domain.Amount {
	if k.Price == nil || k.Price.Currency != currency {
		return nil
	}
	return &k.Price.Amount
}

func (k *common) orderRef() string { return cmp.Or(k.OrderRef.value(), k.FallbackRef.value()) }

// described is the object with what every kind has.
func (k *common) described(key domain.Key, status domain.Status) domain.Object {
	return domain.Object{
		Source: key.Source, Kind: key.Kind, ID: key.ID, Status: status, Currency: orNull(k.currency()), Amount: k.amountIn(k.currency()),
		OrderRef: orNull(k.orderRef()), Aliases: k.Aliases, CustomerID: k.Customer.value(), Test: k.Test,
	}
}

// fewItems cannot reach limits.KnownBytes however long their texts, so most events need no measuring.
const fewItems = 16

func checkSize(k knowledge) error {
	if len(jsonText(k)) > limits.KnownBytes {
		return fmt.Errorf("what is known of the object would take more than %d bytes", limits.KnownBytes)
	}
	return nil
}

// withLeast adds texts to a sorted set and keeps the first, which are the same in whichever order they came.
func withLeast(set, texts []string, limit int) []string {
	for _, text := range texts {
		if text != "" {
			set = withMember(set, text)
			set = set[:min(len(set), limit)]
		}
	}
	return set
}

// withMember returns the sorted set with member in it, leaving the given slice alone.
func withMember(set []string, member string) []string {
	i, found := slices.BinarySearch(set, member)
	if found {
		return set
	}
	return withItem(set, i, false, member)
}

func hasMember(set []string, member string) bool {
	_, found := slices.BinarySearch(set, member)
	return found
}

// withItem returns a copy of items in which item replaces, or is inserted at, position i.
func withItem[T any](items []T, i int, replace bool, item T) []T {
	rest := items[i:]
	if replace {
		rest = rest[1:]
	}
	return slices.Concat(items[:i], []T{item}, rest)
}

// without returns a copy of items that lacks those for which drop is true.
func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}
