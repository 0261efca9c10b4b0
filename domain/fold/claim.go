package fold

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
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

func (i instant) orNull() *time.Time {
	if i == 0 {
		return nil
	}
	return new(i.time())
}

// claim is a value with the standing of the snapshot that gave it.
type claim[T cmp.Ordered] struct {
	Value T       `json:"v"`
	Rank  int     `json:"r,omitempty"`
	At    instant `json:"t,omitempty"`
}

// stronger keeps the most advanced claim, then the newest, then the greater value. An empty value claims nothing.
func stronger[T cmp.Ordered](held *claim[T], offered claim[T]) *claim[T] {
	var empty T
	if offered.Value == empty {
		return held
	}
	if held != nil &&
		cmp.Or(cmp.Compare(offered.Rank, held.Rank), cmp.Compare(offered.At, held.At), cmp.Compare(offered.Value, held.Value)) <= 0 {
		return held
	}
	return new(offered)
}

// latest keeps the newest value, and the later in order on a tie. The last in order is final whatever its time.
func latest[T ~string](held *claim[T], offered T, at instant, order []T) *claim[T] {
	rank, final := slices.Index(order, offered), len(order)-1
	switch {
	case offered == "":
		return held
	case held != nil && (held.Rank == final) != (rank == final):
		if held.Rank == final {
			return held
		}
	case held != nil && cmp.Or(cmp.Compare(at, held.At), cmp.Compare(rank, held.Rank)) <= 0:
		return held
	}
	return &claim[T]{offered, rank, at}
}

func (c *claim[T]) value() (value T) {
	if c == nil {
		return value
	}
	return c.Value
}

// unranked is the claim as a snapshot with no status would have made it.
func (c *claim[T]) unranked() claim[T] {
	if c == nil {
		return claim[T]{}
	}
	return claim[T]{Value: c.Value, At: c.At}
}

// price is a claim on the amount. It keeps its currency, so that one snapshot's figure never takes another's unit.
type price struct {
	Amount   domain.Amount `json:"v"`
	Currency string        `json:"c"`
	Rank     int           `json:"r,omitempty"`
	At       instant       `json:"t,omitempty"`
}

// or is stronger for prices.
func (p *price) or(q price) *price {
	if p != nil &&
		cmp.Or(cmp.Compare(q.Rank, p.Rank), cmp.Compare(q.At, p.At), q.Amount.Cmp(p.Amount), cmp.Compare(q.Currency, p.Currency)) <= 0 {
		return p
	}
	return new(q)
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// How well a time of payment is known.
const (
	paidAtRefund = iota // only a refund has proved the payment, which may be years older
	paidAtEvent
	paidAtGuessed
	paidAtExact
)

// paidTime keeps the best known time of payment, and of those the earliest. The snapshot proves payment.
func paidTime(held *claim[instant], s *input.Snapshot, at instant) *claim[instant] {
	offered := claim[instant]{Value: instantOf(s.PaidAt), Rank: paidAtExact}
	refunded := s.Status == domain.PartiallyRefunded || s.Status == domain.Refunded || s.AllReturned || !orZero(s.RefundedTotal).IsZero()
	switch {
	case s.PaidAt.IsZero() && refunded:
		offered = claim[instant]{Value: at, Rank: paidAtRefund}
	case s.PaidAt.IsZero():
		offered = claim[instant]{Value: at, Rank: paidAtEvent}
	case s.PaidAtGuessed:
		offered.Rank = paidAtGuessed
	}
	if offered.Value == 0 || held != nil && cmp.Or(cmp.Compare(offered.Rank, held.Rank), cmp.Compare(held.Value, offered.Value)) <= 0 {
		return held
	}
	return new(offered)
}
