package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// claim is a value, with how advanced and how new the snapshot was that gave it. Keeping the strongest claim gives the
// same result in whichever order the snapshots arrive.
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

// dated is embedded in a value of which the newest report wins whole.
type dated struct {
	At instant `json:"at,omitempty"`
}

func (d dated) reportedAt() instant { return d.At }

// newest keeps the newer report, and makes a fixed choice between two of one moment.
func newest[T interface{ reportedAt() instant }](held, offered *T) *T {
	if held == nil || cmp.Or(cmp.Compare((*offered).reportedAt(), (*held).reportedAt()), cmp.Compare(jsonText(offered), jsonText(held))) > 0 {
		return offered
	}
	return held
}

// price is a claim on the amount. It keeps its currency, so that one snapshot's figure never takes another's unit.
type price struct {
	Amount   domain.Amount `json:"v"`
	Currency string        `json:"c"`
	Rank     int           `json:"r,omitempty"`
	At       instant       `json:"t,omitempty"`
}

// or keeps the stronger of two prices, as stronger does for other claims.
func (p *price) or(q price) *price {
	if p != nil &&
		cmp.Or(cmp.Compare(q.Rank, p.Rank), cmp.Compare(q.At, p.At), q.Amount.Cmp(p.Amount), cmp.Compare(q.Currency, p.Currency)) <= 0 {
		return p
	}
	return new(q)
}

// in is the amount if it is in that currency, and otherwise nil.
func (p *price) in(currency string) *domain.Amount {
	if p == nil || p.Currency != currency {
		return nil
	}
	return &p.Amount
}

// undated is the price alone, for a note that should change only when the amount does.
func (p *price) undated() *price {
	if p == nil {
		return nil
	}
	return &price{Amount: p.Amount, Currency: p.Currency}
}

// orGiven is or for an amount that a snapshot may lack.
func (p *price) orGiven(amount *domain.Amount, currency string, rank int, at instant) *price {
	if amount == nil {
		return p
	}
	return p.or(price{*amount, currency, rank, at})
}

// orUnranked takes another object's price as a snapshot with no status would have offered it.
func (p *price) orUnranked(q *price) *price {
	if q == nil {
		return p
	}
	return p.or(price{Amount: q.Amount, Currency: q.Currency, At: q.At})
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
