package fold

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// refunds holds the two ways in which providers describe the same money: items and running totals.
type refunds struct {
	Items  []refundItem  `json:"items,omitempty"`  // by id
	Totals []refundTotal `json:"totals,omitempty"` // by amount, then time
	// Full and Partial are the times of the newest claims that came with no figure.
	Full    *instant `json:"full,omitempty"`
	Partial *instant `json:"partial,omitempty"`
	Release *release `json:"release,omitempty"`
}

type refundItem struct {
	ID        string        `json:"id"`
	Amount    domain.Amount `json:"amount"`
	CreatedAt instant       `json:"created"`
	FailedAt  *instant      `json:"failed,omitempty"` // when it was first reported failed
	// Reversed says that the provider took it back on purpose, so its failure leaves nothing owed.
	Reversed bool           `json:"reversed,omitempty"`
	Tax      *domain.Amount `json:"tax,omitempty"`
}

type refundTotal struct {
	Amount domain.Amount `json:"amount"`
	At     instant       `json:"at"`
}

type release struct {
	input.Release
	Received domain.Amount `json:"received"`
}

// mergeRefunds reports whether the snapshot told of a refund, a figure or a failure not heard of before.
func (c *charge) mergeRefunds(s *input.Snapshot, at instant) (learnt bool) {
	total, full := orZero(s.RefundedTotal), s.Status == domain.Refunded || s.AllReturned
	partial := s.Status == domain.PartiallyRefunded && total.IsZero()
	if total.IsZero() && !full && !partial && s.Refund == nil && s.Release == nil {
		return false
	}
	r := *cmp.Or(c.Refunds, &refunds{})
	if full {
		learnt, r.Full = r.Full == nil, new(max(at, *cmp.Or(r.Full, &at)))
	}
	if partial {
		learnt, r.Partial = learnt || r.Partial == nil, new(max(at, *cmp.Or(r.Partial, &at)))
	}
	if !total.IsZero() {
		learnt = r.addTotal(refundTotal{total, at}) || learnt
	}
	if s.Refund != nil {
		learnt = r.addItem(*s.Refund, at) || learnt
	}
	if s.Release != nil {
		if offered := (release{*s.Release, orZero(s.Received)}); r.Release.losesTo(offered) {
			r.Release = &offered
		}
	}
	c.Refunds = &r
	return learnt
}

func (r *release) losesTo(q release) bool {
	return r == nil || cmp.Or(q.Received.Cmp(r.Received), compareFlags(q.Certain, r.Certain), q.Amount.Cmp(r.Amount)) > 0
}

// addTotal keeps every time at which a figure was given, since a failure heard later reduces only some of them.
func (r *refunds) addTotal(t refundTotal) (newFigure bool) {
	newFigure = !slices.ContainsFunc(r.Totals, func(held refundTotal) bool { return held.Amount.Equal(t.Amount) })
	i, found := slices.BinarySearchFunc(r.Totals, t, func(a, b refundTotal) int {
		return cmp.Or(a.Amount.Cmp(b.Amount), cmp.Compare(a.At, b.At))
	})
	if !found {
		r.Totals = withItem(r.Totals, i, false, t)
	}
	return newFigure
}

func (r *refunds) addItem(seen input.Refund, at instant) (learnt bool) {
	item := refundItem{ID: seen.ID, Amount: seen.Amount, CreatedAt: cmp.Or(instantOf(seen.CreatedAt), at), Reversed: seen.Reversed, Tax: seen.Tax}
	if seen.Failed {
		item.FailedAt = &at
	}
	i, found := r.find(seen.ID)
	learnt = !found
	if found {
		held := r.Items[i]
		learnt = seen.Failed && held.FailedAt == nil
		item.Amount, item.CreatedAt = greater(item.Amount, held.Amount), min(item.CreatedAt, held.CreatedAt)
		item.Reversed = item.Reversed || held.Reversed
		if held.Tax != nil {
			item.Tax = new(greater(orZero(item.Tax), *held.Tax))
		}
		if held.FailedAt != nil && (!seen.Failed || *held.FailedAt < at) {
			item.FailedAt = held.FailedAt
		}
	}
	r.Items = withItem(r.Items, i, found, item)
	return learnt
}

// sum is the amount refunded: the larger of the items that have not failed and the greatest corrected total.
func (r *refunds) sum(received domain.Amount) domain.Amount {
	if r == nil {
		return domain.Amount{}
	}
	var released, refunded domain.Amount
	if r.Release != nil {
		released = r.Release.Amount
	}
	releaseFound := released.IsZero()
	for _, item := range r.Items {
		switch {
		case item.FailedAt != nil:
		case !releaseFound && item.Amount.Equal(released):
			releaseFound = true
		default:
			refunded = refunded.Add(item.Amount)
		}
	}
	failed := r.failures()
	for _, t := range r.Totals {
		refunded = greater(refunded, t.without(failed).Sub(released))
	}
	if r.Full != nil {
		refunded = greater(refunded, refundTotal{received, *r.Full}.without(failed))
	}
	return refunded
}

// level is the sum of the failed items that a total includes, from a time on.
type level struct {
	from instant
	sum  domain.Amount
}

// failures gives the levels in order of time. A total includes an item created by then that failed at or after it.
func (r *refunds) failures() []level {
	var levels []level
	for _, item := range r.Items {
		if item.FailedAt != nil && item.CreatedAt <= *item.FailedAt {
			levels = append(levels, level{item.CreatedAt, item.Amount}, level{*item.FailedAt + 1, item.Amount.Neg()})
		}
	}
	slices.SortFunc(levels, func(a, b level) int { return cmp.Compare(a.from, b.from) })
	for i := 1; i < len(levels); i++ {
		levels[i].sum = levels[i].sum.Add(levels[i-1].sum)
	}
	return levels
}

// without takes off the failed items that the total included.
func (t refundTotal) without(failed []level) domain.Amount {
	after := sort.Search(len(failed), func(i int) bool { return failed[i].from > t.At })
	if after == 0 {
		return t.Amount
	}
	return t.Amount.Sub(failed[after-1].sum)
}

func (r *refunds) find(id string) (int, bool) {
	return slices.BinarySearchFunc(r.Items, id, func(held refundItem, id string) int { return cmp.Compare(held.ID, id) })
}

// complete reports whether all that was received has gone back.
func (r *refunds) complete(received, refunded domain.Amount) bool {
	if received.IsZero() {
		return r != nil && r.Full != nil
	}
	return refunded.Cmp(received) >= 0
}

// sizeUnknown reports a partial refund that no figure as new as itself accounts for.
func (r *refunds) sizeUnknown() bool {
	return r != nil && r.Partial != nil &&
		!slices.ContainsFunc(r.Totals, func(t refundTotal) bool { return t.At >= *r.Partial }) &&
		!slices.ContainsFunc(r.Items, func(item refundItem) bool { return item.CreatedAt >= *r.Partial })
}

func (r *refunds) causes(currency string) []cause {
	if r == nil {
		return nil
	}
	count, sum := 0, domain.Amount{}
	for _, item := range r.Items {
		if item.FailedAt != nil && !item.Reversed {
			count, sum = count+1, sum.Add(item.Amount)
		}
	}
	if count == 0 {
		return nil
	}
	detail := fmt.Sprintf("A refund of %s %s failed or was canceled: the payer did not get that money.", sum, currency)
	if count > 1 {
		detail = fmt.Sprintf("%d refunds, together %s %s, failed or were canceled: the payer did not get that money.", count, sum, currency)
	}
	return []cause{{domain.ReviewRefundFailed, strconv.Itoa(count), detail, false}}
}

// stillPromised adds up the refunds that failed, less the refunds that were made after them.
func (r *refunds) stillPromised() (promised domain.Amount) {
	items := slices.SortedFunc(slices.Values(r.Items), func(a, b refundItem) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	for _, item := range items {
		switch {
		case item.FailedAt == nil:
			promised = excess(promised, item.Amount)
		case !item.Reversed:
			// A second try that fails too is the same promise.
			promised = greater(promised, item.Amount)
		}
	}
	return promised
}
