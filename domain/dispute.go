package domain

import (
	"cmp"
	"slices"
)

type dispute struct {
	Dispute
	At instant `json:"at"`
}

// losesTo prefers the newer snapshot, and on a tie the later step: closed over open, withheld over a warning, won over lost.
func (d dispute) losesTo(e dispute) bool {
	return cmp.Or(cmp.Compare(e.At, d.At), compareFlags(e.Closed, d.Closed),
		compareFlags(e.Withheld != e.Closed, d.Withheld != d.Closed), e.Amount.Cmp(d.Amount)) > 0
}

// mergeDispute reports whether the dispute is new or has changed.
func (k *knowledge) mergeDispute(seen *Dispute, at instant) (learnt bool) {
	if seen == nil {
		return false
	}
	offered := dispute{*seen, at}
	i, found := slices.BinarySearchFunc(k.Disputes, seen.ID, func(held dispute, id string) int { return cmp.Compare(held.ID, id) })
	if found && !k.Disputes[i].losesTo(offered) {
		return false
	}
	learnt = !found || k.Disputes[i].Withheld != seen.Withheld || k.Disputes[i].Closed != seen.Closed || !k.Disputes[i].Amount.Equal(seen.Amount)
	k.Disputes = withItem(k.Disputes, i, found, offered)
	return learnt
}

// disputed is the funds now withheld.
func (k *knowledge) disputed() (sum Amount) {
	for _, d := range k.Disputes {
		if d.Withheld {
			sum = sum.Add(d.Amount)
		}
	}
	return sum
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
