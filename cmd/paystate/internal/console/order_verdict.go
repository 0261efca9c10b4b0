package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
)

// namedRefunds is how many refunds a verdict spells out. The order's page lists them all.
const namedRefunds = 3

// orderEvidence is what an order's verdict rests on.
type orderEvidence struct {
	powers
	order   domain.Object
	reviews []domain.Review
	members []domain.Object
	// memberReviews are the members' open ones.
	memberReviews []domain.Review
	release       release
}

// counts reports whether a charge pays towards its order: it is paid, and neither fully refunded nor fully withheld.
func counts(c domain.Object) bool {
	return c.HoldsPayment() && (!isPositive(c.AmountDisputed) || c.AmountDisputed.Cmp(orZero(c.AmountReceived)) < 0)
}

func surplusOf(order, charge domain.Object) domain.Amount {
	for _, s := range order.Surplus {
		if s.Source == charge.Source && s.ID == charge.ID {
			return s.Amount
		}
	}
	return domain.Amount{}
}

// refundOf is all that is to go back of a member: its surplus, and what it owes the payer.
func refundOf(order, charge domain.Object) domain.Amount {
	surplus := surplusOf(order, charge)
	if !surplus.IsZero() {
		charge.AmountDisputed = nil // the surplus is already less by that
	}
	return surplus.Add(owed(charge))
}

// share is how much of one charge's money to keep, and how much to refund.
type share struct {
	Charge       domain.Object
	Keep, Refund *domain.Amount
}

// Waits reports whether the refund must wait for a dispute.
func (s share) Waits() bool { return s.Refund != nil && s.Charge.InDispute() }

// shares lists a paid order's money, what is kept first. It is nil if there is nothing to refund.
func (e orderEvidence) shares() []share {
	var kept, refunded []share
	for _, c := range e.members {
		refund := refundOf(e.order, c)
		keep := orZero(c.AmountReceived).Sub(orZero(c.AmountRefunded)).Sub(orZero(c.AmountDisputed)).Sub(refund)
		switch {
		case !refund.IsZero() && keep.Sign() > 0:
			refunded = append(refunded, share{c, &keep, &refund})
		case !refund.IsZero():
			refunded = append(refunded, share{Charge: c, Refund: &refund})
		case counts(c):
			kept = append(kept, share{Charge: c, Keep: &keep})
		}
	}
	if e.order.Status != domain.Paid || len(refunded) == 0 {
		return nil
	}
	return append(kept, refunded...)
}

// sum adds up a figure of the picked members, by currency.
func (e orderEvidence) sum(picked func(domain.Object) bool, figure func(domain.Object) *domain.Amount) string {
	var currencies []string
	totals := map[string]domain.Amount{}
	for _, c := range e.members {
		if !picked(c) || c.Currency == nil || figure(c) == nil {
			continue
		}
		if !slices.Contains(currencies, *c.Currency) {
			currencies = append(currencies, *c.Currency)
		}
		totals[*c.Currency] = totals[*c.Currency].Add(*figure(c))
	}
	if len(currencies) == 0 {
		return "an unknown amount"
	}
	parts := make([]string, len(currencies))
	for i, currency := range currencies {
		parts[i] = money(new(totals[currency]), &currency)
	}
	return strings.Join(parts, " and ")
}

func (e orderEvidence) received() string {
	return e.sum(counts, func(c domain.Object) *domain.Amount { return c.AmountReceived })
}

// returns says what went back by refund and by dispute, among the picked members.
func (e orderEvidence) returns(picked func(domain.Object) bool) (refunds, disputes string) {
	refunded := func(c domain.Object) bool { return picked(c) && isPositive(c.AmountRefunded) }
	disputed := func(c domain.Object) bool { return picked(c) && isPositive(c.AmountDisputed) }
	if slices.ContainsFunc(e.members, refunded) {
		refunds = " The payer got " + e.sum(refunded, func(c domain.Object) *domain.Amount { return c.AmountRefunded }) + " back."
	}
	if slices.ContainsFunc(e.members, disputed) {
		disputes = " A dispute withholds " + e.sum(disputed, func(c domain.Object) *domain.Amount { return c.AmountDisputed }) + "."
	}
	return refunds, disputes
}

// verdict is for an order that has left pending. Until then, its nearest attempt says more.
func (e orderEvidence) verdict() verdict {
	switch e.order.Status {
	case domain.Paid:
		return e.release.amend(e.paidVerdict(), e.powers)
	case domain.Revoked:
		refunds, disputes := e.returns(func(domain.Object) bool { return true })
		v := verdict{bad, "Revoked: the payment went back", "The order was paid, and no longer is." + refunds + disputes, ""}
		if e.release.fulfilled {
			v.Advice = "It was released to ship before that, so stop it if you still can."
		}
		return v
	default:
		return e.partVerdict()
	}
}

func (e orderEvidence) partVerdict() verdict {
	accept := "."
	if _, open := findReview(e.reviews, domain.ReviewUnderpaid); open {
		accept = ", or " + e.step("accept the review") + " to ship it for what was paid."
	}
	if e.order.Amount == nil {
		reason := "The provider received " + e.received() + ", but your system has not said what the order costs."
		return verdict{warning, "Not paid yet: the order waits for its price", reason, "Have your system register the expectation" + accept}
	}
	reason := fmt.Sprintf("The provider received %s, and the order costs %s.", e.received(), money(e.order.Amount, e.order.Currency))
	return verdict{warning, "Not paid yet: only part has arrived", reason, "Have the payer pay the rest" + accept}
}

func (e orderEvidence) paidVerdict() verdict {
	payments := len(slices.DeleteFunc(slices.Clone(e.members), func(c domain.Object) bool { return !counts(c) }))
	v := verdict{Tone: good, Title: "Paid", Reason: "The provider received " + e.received()}
	if payments > 1 {
		v.Reason += fmt.Sprintf(" in %d payments", payments)
	}
	if e.order.Amount != nil {
		v.Reason += ", and the order costs " + money(e.order.Amount, e.order.Currency)
	}
	if payments == 0 {
		v.Reason = "The charge that paid it has gone to another order"
	}
	refunds, disputes := e.returns(counts)
	v.Reason += "." + refunds + disputes
	if refunds != "" {
		v.Title = "Paid, and partly refunded"
	}
	v = v.withFailedRefund(e.memberReviews)
	if disputes != "" {
		v.Tone, v.Title = warning, "Paid, but disputed"
	}
	if mismatch, open := findReview(e.reviews, domain.ReviewMismatch); open {
		v.Tone, v.Title = warning, "Paid, but it needs a look"
		v.Reason += " " + plain(mismatch.Detail)
	}
	shares := e.shares()
	if shares == nil {
		return v
	}
	v.Tone, v.Title, v.Advice = warning, "Paid, and money is owed to the payer", refundAdvice(shares)
	if len(e.order.Surplus) > 0 {
		v.Tone, v.Title = bad, "Paid too much"
		if payments > 1 {
			v.Title = "Paid more than once"
		}
	}
	return v
}

func refundAdvice(shares []share) string {
	var keep, refund, wait []string
	for _, s := range shares {
		where := s.Charge.ID + " at " + s.Charge.Source
		switch {
		case s.Refund == nil:
			keep = append(keep, "Keep "+where+".")
		case s.Waits():
			wait = append(wait, "Refund nothing of "+where+" until its dispute is decided.")
		default:
			refund = append(refund, "Refund "+money(s.Refund, s.Charge.Currency)+" of "+where+".")
		}
	}
	if len(keep) > namedRefunds {
		keep = []string{fmt.Sprintf("Keep %d of the charges.", len(keep))}
	}
	if len(refund) > namedRefunds {
		refund = []string{fmt.Sprintf("Refund the %d charges that the order lists.", len(refund))}
	}
	if len(wait) > namedRefunds {
		wait = []string{fmt.Sprintf("Refund nothing of %d others until their disputes are decided.", len(wait))}
	}
	return strings.Join(slices.Concat(keep, refund, wait), " ")
}

// nearestFirst puts first the attempts that say most about an order: the nearest to paid, and of equals the newest.
func nearestFirst(attempts []domain.Object) []domain.Object {
	nearness := []domain.Status{
		domain.Pending, domain.Refunded, domain.Authorized, domain.PartiallyPaid, domain.Underpaid, domain.PartiallyRefunded, domain.Paid,
	}
	return slices.SortedStableFunc(slices.Values(attempts), func(a, b domain.Object) int {
		if nearer := slices.Index(nearness, b.Status) - slices.Index(nearness, a.Status); nearer != 0 {
			return nearer
		}
		return b.UpdatedAt.Compare(a.UpdatedAt)
	})
}
