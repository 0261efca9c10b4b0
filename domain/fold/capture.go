package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

type capture struct {
	ID       string        `json:"id"`
	Amount   domain.Amount `json:"amount"`
	At       instant       `json:"at,omitempty"`
	FailedAt *instant      `json:"failed,omitempty"` // when it was first reported failed
}

func (c *charge) mergeCapture(s *input.Snapshot, at instant) {
	if s.Capture == nil {
		return
	}
	seen := capture{ID: s.Capture.ID, Amount: s.Capture.Amount, At: cmp.Or(instantOf(s.PaidAt), at)}
	if s.Capture.Failed {
		seen.FailedAt = &at
	}
	i, found := slices.BinarySearchFunc(c.Captures, seen.ID, func(held capture, id string) int { return cmp.Compare(held.ID, id) })
	if found {
		held := c.Captures[i]
		seen.Amount, seen.At = greater(seen.Amount, held.Amount), min(seen.At, held.At)
		if held.FailedAt != nil && (seen.FailedAt == nil || *held.FailedAt < at) {
			seen.FailedAt = held.FailedAt
		}
	}
	c.Captures = withItem(c.Captures, i, found, seen)
}

// captured adds the captures up, and says how much of that sum failed and has not been captured again.
func (c *charge) captured(amount *domain.Amount) (sum, uncollected domain.Amount) {
	type moment struct {
		at     instant
		failed bool
		amount domain.Amount
	}
	var moments []moment
	var collected domain.Amount
	for _, held := range c.Captures {
		moments = append(moments, moment{held.At, false, held.Amount})
		if held.FailedAt == nil {
			collected = collected.Add(held.Amount)
		} else {
			moments = append(moments, moment{max(held.At, *held.FailedAt), true, held.Amount})
		}
	}
	slices.SortFunc(moments, func(a, b moment) int { return cmp.Or(cmp.Compare(a.at, b.at), compareFlags(a.failed, b.failed)) })
	for _, m := range moments {
		if m.failed {
			uncollected = uncollected.Add(m.amount)
		} else {
			uncollected = excess(uncollected, m.amount)
		}
	}
	// A lookup dates a failure late. Captures beyond the amount can then only be the same money again.
	if amount != nil {
		uncollected = lesser(uncollected, excess(*amount, collected))
	}
	return collected.Add(uncollected), uncollected
}
