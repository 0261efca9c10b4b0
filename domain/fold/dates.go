package fold

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

// This file gives each ledger entry the time of its own movement of money, in whatever order the events came.

// move is money that moved at a time which the provider gave. With no amount it stands for the whole change.
type move struct {
	amount domain.Amount
	at     instant
}

// split shares a change out among the newest moves, and gives the parts oldest first. What is left has no time.
func split(change domain.Amount, moves []move, most int) []move {
	slices.SortFunc(moves, func(a, b move) int { return cmp.Or(cmp.Compare(b.at, a.at), b.amount.Cmp(a.amount)) })
	var parts []move
	for _, m := range moves {
		if m.amount.IsZero() || m.amount.Cmp(change) >= 0 || len(parts) == most-1 {
			parts, change = append(parts, move{change, m.at}), domain.Amount{}
			break
		}
		parts, change = append(parts, m), change.Sub(m.amount)
	}
	slices.Reverse(parts)
	if !change.IsZero() {
		parts = append(parts, move{amount: change})
	}
	return parts
}

func (c *charge) moves(change booking, before knowledge) []move {
	was, booked := before.(*charge)
	if !booked {
		was = &charge{}
	}
	rose := change.Amount.Sign() > 0
	switch change.Type {
	case domain.EntryOrderPaid, domain.EntryOverpayment, domain.EntryUnderpayment:
		if !booked {
			return []move{{at: c.PaidAt.value()}}
		}
	case domain.EntryTaxCollected:
		return []move{{at: c.PaidAt.value()}}
	case domain.EntryRefund:
		if rose {
			return c.Refunds.movesSince(was.Refunds)
		}
	case domain.EntryTaxRefunded:
		if rose {
			return inProportion(change, c.Refunds.movesSince(was.Refunds))
		}
	case domain.EntryRepayment:
		// Money that goes back repays what is owed first, so this is the oldest of it.
		if moves := append(c.Refunds.movesSince(was.Refunds), c.disputeMovesSince(was, true)...); rose && len(moves) > 0 {
			return []move{{at: slices.MinFunc(moves, func(a, b move) int { return cmp.Compare(a.at, b.at) }).at}}
		}
	case domain.EntryChargeback:
		return c.disputeMovesSince(was, rose)
	case domain.EntryTaxChargedBack:
		return inProportion(change, c.disputeMovesSince(was, rose))
	case domain.EntrySettlement:
		if rose {
			return []move{{at: c.Settlement.At}}
		}
	default:
	}
	return nil
}

// inProportion shares a change in tax out among the moves that carried it.
func inProportion(tax booking, moves []move) (shares []move) {
	var whole, soFar, given domain.Amount
	for _, m := range moves {
		whole = whole.Add(m.amount)
	}
	for _, m := range moves {
		soFar = soFar.Add(m.amount)
		if share := shareOf(tax.Amount.Abs(), soFar, whole, tax.Currency).Sub(given); !share.IsZero() {
			shares, given = append(shares, move{share, m.at}), given.Add(share)
		}
	}
	return shares
}

// movesSince gives the refunds that count now and were not known before. A refund that is known only from a rise in the
// running total has the time of the first report of that total.
func (r *refunds) movesSince(before *refunds) (moves []move) {
	r, before = cmp.Or(r, &refunds{}), cmp.Or(before, &refunds{})
	released := cmp.Or(r.Release, &release{}).Amount
	for _, item := range r.Items {
		_, known := before.find(item.ID)
		switch {
		case item.FailedAt != nil || item.Amount.IsZero():
		case item.Amount.Equal(released):
			released = domain.Amount{}
		case !known:
			moves = append(moves, move{item.Amount, item.CreatedAt})
		}
	}
	dated := greater(before.sum(domain.Amount{}), (&refunds{Items: r.Items, Release: r.Release}).sum(domain.Amount{}))
	failed := r.failures()
	for _, t := range r.Totals {
		if total := t.without(failed).Sub(cmp.Or(r.Release, &release{}).Amount); total.Cmp(dated) > 0 {
			moves, dated = append(moves, move{total.Sub(dated), t.At}), total
		}
	}
	if r.Full != nil && before.Full == nil && len(moves) == 0 {
		moves = []move{{at: *r.Full}}
	}
	return moves
}

// disputeMovesSince gives the disputes that have taken more since before, or else those that have taken less.
func (c *charge) disputeMovesSince(before *charge, more bool) (moves []move) {
	earlier := before.matchedDisputes()
	for _, d := range c.matchedDisputes() {
		change, at := d.taken(), d.MovedAt
		if i, found := findDispute(earlier, d.ID); found {
			change = change.Sub(earlier[i].taken())
		}
		if more {
			at = cmp.Or(at, d.WithheldAt)
		}
		if at != 0 && !change.IsZero() && change.Sign() > 0 == more {
			moves = append(moves, move{change.Abs(), at})
		}
	}
	return moves
}

// Movement is a part of a booked figure, with the best known time at which that money moved.
type Movement struct {
	Type     domain.EntryType
	Currency string
	// Amount has the sign of the figure. Adjustments count under domain.EntryOrderPaid.
	Amount domain.Amount
	// At is zero if the provider has given no time.
	At time.Time
}

// Movements splits each figure that the object has booked, net of its reversals, into its movements, oldest first. An
// entry keeps the time that was known when it was booked. These are the times that are known now.
func (s State) Movements() (movements []Movement) {
	if !s.Exists() {
		return nil
	}
	for _, b := range s.held.announced.Booked {
		for _, part := range split(b.Amount.Abs(), s.held.known.moves(b, nil), math.MaxInt) {
			if b.Amount.Sign() < 0 {
				part.amount = part.amount.Neg()
			}
			movements = append(movements, Movement{b.Type, b.Currency, part.amount, part.at.time()})
		}
	}
	return movements
}
