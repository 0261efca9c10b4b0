// Package dating gives ledger entries the best known times of their money.
//
// An entry is dated when it is booked, by what is known then. Say a charge reports 30 refunded on the 20th, and its two
// refunds are heard of later: 10 on the 1st and 20 on the 5th. The one entry of 30 then has two parts, on those days.
package dating

import (
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
)

// Part is some or all of an entry's amount, with the time at which it moved.
type Part struct {
	Amount domain.Amount
	At     time.Time
}

// share is what is still to be placed of an entry or a movement.
type share struct {
	figure   domain.EntryType
	currency string
	falls    bool
	left     domain.Amount
	at       time.Time
}

func shares(movements []fold.Movement) []share {
	all := make([]share, len(movements))
	for i, m := range movements {
		name, reversal := strings.CutSuffix(string(m.Type), string(domain.EntryType("").Reversal()))
		all[i] = share{domain.EntryType(name), m.Currency, reversal != (m.Amount.Sign() < 0), m.Amount.Abs(), m.At}
		if all[i].figure == domain.EntryAdjustment {
			all[i].figure = domain.EntryOrderPaid
		}
	}
	return all
}

func (s *share) open(other *share) bool {
	return s.figure == other.figure && s.currency == other.currency && !s.left.IsZero() && !other.left.IsZero()
}

// Parts splits each of one object's entries, which are in booking order, among the object's movements. An entry's parts
// always add up to it. Money that was booked and then reversed is in no movement, and keeps its times.
func Parts(entries, movements []fold.Movement) [][]Part {
	booked, moved, parts := shares(entries), shares(movements), make([][]Part, len(entries))
	place := func(i int, amount domain.Amount, at time.Time) {
		// A manual entry's time is a person's word, and no provider corrects it.
		if at.IsZero() || booked[i].figure == domain.EntryManual {
			at = booked[i].at
		}
		booked[i].left = booked[i].left.Sub(amount)
		if last := len(parts[i]) - 1; last >= 0 && parts[i][last].At.Equal(at) {
			parts[i][last].Amount = parts[i][last].Amount.Add(amount)
		} else {
			parts[i] = append(parts[i], Part{amount, at})
		}
	}
	pair := func(fits func(entry, movement *share) bool) {
		for i := range booked {
			for j := 0; j < len(moved) && !booked[i].left.IsZero(); j++ {
				if e, m := &booked[i], &moved[j]; e.open(m) && e.falls == m.falls && fits(e, m) {
					amount := lesser(e.left, m.left)
					m.left = m.left.Sub(amount)
					place(i, amount, m.at)
				}
			}
		}
	}
	cancel := func(fits func(later, earlier *share) bool) {
		for i := range booked {
			for j := i - 1; j >= 0 && !booked[i].left.IsZero(); j-- {
				if later, earlier := &booked[i], &booked[j]; later.open(earlier) && later.falls != earlier.falls && fits(later, earlier) {
					amount := lesser(later.left, earlier.left)
					place(i, amount, time.Time{})
					place(j, amount, time.Time{})
				}
			}
		}
	}
	sameTime := func(a, b *share) bool { return a.at.Equal(b.at) }
	sameAmount := func(a, b *share) bool { return a.left.Equal(b.left) }
	always := func(_, _ *share) bool { return true }

	// The surest pairs come first.
	pair(func(e, m *share) bool { return sameTime(e, m) && sameAmount(e, m) })
	pair(sameTime)
	cancel(sameAmount)
	cancel(always)
	pair(sameAmount)
	pair(always)
	for i, e := range booked {
		if !e.left.IsZero() || len(parts[i]) == 0 {
			place(i, e.left, time.Time{})
		}
	}
	return parts
}

func lesser(a, b domain.Amount) domain.Amount {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}
