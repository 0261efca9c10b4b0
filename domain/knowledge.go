package domain

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Limits on one object, which keep its state and the commits that carry it bounded.
const (
	maxItems    = 1000 // of refunds, of refund totals, of disputes
	maxRenewals = 10_000
	maxAliases  = 64
	// maxKnownBytes bounds the encoded knowledge. What has been told repeats at most as much again.
	maxKnownBytes = 256 << 10
	// fewItems cannot reach maxKnownBytes however long their texts, so most events need no measuring.
	fewItems = 16
)

// instant is Unix time in microseconds. Zero, which is older than any event, stands for no time.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMicro())
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

// knowledge is all that an object's events have said. It does not depend on what has been announced or booked, so it
// can be worked out again. A copy is independent: slices, maps and pointers in it are replaced, never written to.
type knowledge struct {
	Newest   instant        `json:"newest,omitempty"`
	Status   *claim[Status] `json:"status,omitempty"`
	Price    *price         `json:"price,omitempty"`
	Currency *claim[string] `json:"currency,omitempty"` // named with no amount
	OrderRef *claim[string] `json:"order_ref,omitempty"`
	Aliases  []string       `json:"aliases,omitempty"`
	// Dismissed holds the cause that a person saw, so that a new cause opens a new review.
	Dismissed map[Reason]string `json:"dismissed,omitempty"`

	Received       *Amount            `json:"received,omitempty"`
	ReceivedIn     string             `json:"received_in,omitempty"` // the first currency in which money was reported
	Counted        bool               `json:"counted,omitempty"`     // an outcome came with its own figure for Received
	PartialCapture bool               `json:"partial_capture,omitempty"`
	Settlement     *claim[Settlement] `json:"settlement,omitempty"`
	Refunds        *refunds           `json:"refunds,omitempty"`
	Disputes       []dispute          `json:"disputes,omitempty"`
	Conflict       *conflict          `json:"conflict,omitempty"`
	Expected       *Expectation       `json:"expected,omitempty"`
	ExpectedLate   *Expectation       `json:"expected_late,omitempty"` // registered after the booking
	StaysPaid      bool               `json:"stays_paid,omitempty"`    // has shown as paid, and nothing moves back
	Accepted       bool               `json:"accepted,omitempty"`      // a person took what was received as payment
	NeedsSettling  bool               `json:"needs_settling,omitempty"`
	Imported       bool               `json:"imported,omitempty"`

	Renewals []string `json:"renewals,omitempty"` // marks, sorted
}

// claim is a value with the standing of the snapshot that gave it.
type claim[T ~string] struct {
	Value T       `json:"v"`
	Rank  int     `json:"r,omitempty"`
	At    instant `json:"t,omitempty"`
}

// stronger keeps the most advanced claim, then the newest, then the greater value.
func stronger[T ~string](held *claim[T], offered claim[T]) *claim[T] {
	if offered.Value == "" ||
		held != nil && cmp.Or(cmp.Compare(offered.Rank, held.Rank), cmp.Compare(offered.At, held.At), cmp.Compare(offered.Value, held.Value)) <= 0 {
		return held
	}
	return &offered
}

func (c *claim[T]) value() T {
	if c == nil {
		return ""
	}
	return c.Value
}

// price is a claim on the amount. It keeps its currency, so that one snapshot's figure never takes another's unit.
type price struct {
	Amount   Amount  `json:"v"`
	Currency string  `json:"c"`
	Rank     int     `json:"r,omitempty"`
	At       instant `json:"t,omitempty"`
}

func (p *price) losesTo(q price) bool {
	return p == nil || cmp.Or(cmp.Compare(q.Rank, p.Rank), cmp.Compare(q.At, p.At), q.Amount.Cmp(p.Amount), cmp.Compare(q.Currency, p.Currency)) > 0
}

// describe takes in what every kind of object has.
func (k *knowledge) describe(s Snapshot, rank int, at instant) {
	k.Newest = max(k.Newest, at)
	if s.Amount == nil {
		k.Currency = stronger(k.Currency, claim[string]{s.Currency, rank, at})
	} else if offered := (price{*s.Amount, s.Currency, rank, at}); k.Price.losesTo(offered) {
		k.Price = &offered
	}
	k.OrderRef = stronger(k.OrderRef, claim[string]{s.OrderRef, rank, at})
	for _, alias := range s.Aliases {
		if alias != "" {
			k.Aliases = withMember(k.Aliases, alias)
		}
	}
	// The least in sorted order are the same in whichever order they came.
	k.Aliases = k.Aliases[:min(len(k.Aliases), maxAliases)]
}

func (k *knowledge) currency() string {
	if k.Price != nil {
		return cmp.Or(k.ReceivedIn, k.Price.Currency)
	}
	return cmp.Or(k.ReceivedIn, k.Currency.value())
}

func (k *knowledge) amount() *Amount {
	if k.Price == nil || k.Price.Currency != k.currency() {
		return nil
	}
	return &k.Price.Amount
}

// described is the object with what every kind has.
func (k *knowledge) described(key Key, status Status) Object {
	return Object{
		Source: key.Source, Kind: key.Kind, ID: key.ID, Status: status,
		Currency: orNull(k.currency()), Amount: k.amount(), OrderRef: orNull(k.OrderRef.value()), Aliases: k.Aliases,
	}
}

func (k *knowledge) checkLimits() error {
	var items, totals int
	if k.Refunds != nil {
		items, totals = len(k.Refunds.Items), len(k.Refunds.Totals)
	}
	mayBeLarge := k.Conflict != nil || items+totals+len(k.Disputes)+len(k.Aliases) > fewItems
	switch {
	case max(items, totals) > maxItems:
		return fmt.Errorf("the charge would have more than %d refunds or refund totals", maxItems)
	case len(k.Disputes) > maxItems:
		return fmt.Errorf("the charge would have more than %d disputes", maxItems)
	case len(k.Renewals) > maxRenewals:
		return fmt.Errorf("the subscription would have more than %d renewals", maxRenewals)
	case mayBeLarge && len(jsonText(*k)) > maxKnownBytes:
		return fmt.Errorf("what is known of the object would take more than %d bytes", maxKnownBytes)
	}
	return nil
}

// withMember returns the sorted set with member in it, leaving the given slice alone.
func withMember(set []string, member string) []string {
	i, found := slices.BinarySearch(set, member)
	if found {
		return set
	}
	return withItem(set, i, false, member)
}

// withItem returns a copy of items in which item replaces, or is inserted at, position i.
func withItem[T any](items []T, i int, replace bool, item T) []T {
	rest := items[i:]
	if replace {
		rest = rest[1:]
	}
	return slices.Concat(items[:i], []T{item}, rest)
}
