package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
)

// evidence is what a charge's verdict rests on.
type evidence struct {
	Viewer
	// canAsk says that the charge's source has an API key.
	canAsk   bool
	charge   domain.Object
	reviews  []Review
	share    Share
	declines int
	// unreadable says that an event about the charge was stored but not understood.
	unreadable bool
	// order is nil for a charge that is a member of none.
	order *Order
	// shipping is left out for a member, since its order is what ships.
	shipping shipping
}

func (e evidence) money(a *domain.Amount) string {
	if a == nil {
		return unknownAmount
	}
	return Money(a, e.charge.Currency)
}

func (e evidence) orderIsPaid() bool { return e.order != nil && e.order.Paid }

func (e evidence) verdict() Verdict {
	c := e.charge
	switch {
	case c.HoldsPayment():
		return e.paidVerdict()
	case c.Status == domain.Refunded:
		reason := fmt.Sprintf("The payer paid %s, and all of it went back.", e.money(c.AmountReceived))
		return Verdict{Neutral, "Paid, then refunded in full", reason + e.disputes(), ""}
	}
	v := e.unpaidVerdict()
	if conflict, open := findOpen(e.reviews, domain.ReviewConflict); open {
		v = Verdict{Warning, "Not paid: the provider contradicts itself", conflict.Text + " The first report stands.",
			"Check the payment with the provider, then " + e.step("decide the review") + "."}
	}
	if e.orderIsPaid() && !e.share.owes() && !c.InDispute() {
		v.Advice = ""
	}
	if e.unreadable {
		v.Tone = Warning
		v.Advice = "An event about this charge could not be read, so it may be paid after all. Its timeline has the event: " +
			"tell whoever runs paystate."
	}
	return v
}

// returns says what has gone back of the charge, by refund and by dispute.
func (e evidence) returns() string {
	if isPositive(e.charge.AmountRefunded) {
		return fmt.Sprintf(" Of that, %s went back.", e.money(e.charge.AmountRefunded)) + e.disputes()
	}
	return e.disputes()
}

func (e evidence) disputes() string {
	switch {
	case isPositive(e.charge.AmountDisputed):
		return fmt.Sprintf(" A dispute withholds %s.", e.money(e.charge.AmountDisputed))
	case e.charge.InDispute():
		return " A dispute is open, and withholds nothing yet."
	}
	return ""
}

const awaitDispute = "Refund nothing of this charge until its dispute is decided, or the payer may get the money twice."

// withShare says what the payer is owed, and either what to do about it or what a person has decided.
func (e evidence) withShare(v Verdict) Verdict {
	switch e.share.Next {
	case Decided:
		v.Reason += " " + e.share.Advice
	case Refund:
		v.Reason += fmt.Sprintf(" %s is still owed to the payer.", e.money(&e.share.Owed))
		v.Advice = fmt.Sprintf("Refund %s of this charge at %s.", e.money(&e.share.Owed), e.charge.Source)
	case AwaitReview:
		v.Advice = e.share.Advice
	case Keep, AwaitDispute:
	}
	if e.charge.InDispute() {
		v.Advice = awaitDispute
	}
	return v
}

func (e evidence) unpaidVerdict() Verdict {
	c, check := e.charge, "If the payer has a receipt, look for the payment in the provider’s dashboard."
	if e.canAsk {
		check = "If the payer has a receipt, " + e.step("ask the provider now") + ": a webhook may have been lost."
	}
	declined := ""
	if e.declines == 1 {
		declined = fmt.Sprintf(" 1 attempt to pay %s was declined.", e.money(c.Amount))
	} else if e.declines > 1 {
		declined = fmt.Sprintf(" %d attempts to pay %s were declined.", e.declines, e.money(c.Amount))
	}
	switch c.Status {
	case domain.Underpaid:
		return e.shortVerdict()
	case domain.PartiallyPaid:
		reason := fmt.Sprintf("The provider has received %s of %s.", e.money(c.AmountReceived), e.money(c.Amount))
		return Verdict{Warning, "Not paid yet: only part has arrived", reason + declined, check}
	case domain.Authorized:
		reason := fmt.Sprintf("The provider holds %s, so the payer may see it on a statement, but it is not captured.", e.money(c.Amount))
		return Verdict{Waiting, "Not paid yet: the money is only reserved", reason, "Capture it at the provider."}
	case domain.Failed:
		return Verdict{Bad, "Not paid: the payment failed", "The provider reported that it failed." + declined, check}
	case domain.Expired:
		return Verdict{Bad, "Not paid: the charge expired", "The provider closed it before it was paid." + declined, check}
	case domain.Canceled:
		const reason = "The provider reported that it was canceled. A hold on the payer’s card may take days to go."
		return Verdict{Bad, "Not paid: the charge was canceled", reason + declined, check}
	default:
	}
	if declined != "" {
		return Verdict{Bad, "Not paid yet: the payment was declined", strings.TrimSpace(declined) + " The payer can try again.", check}
	}
	return Verdict{Waiting, "Not paid yet", "The provider has reported no payment for this charge.", check}
}

func (e evidence) shortVerdict() Verdict {
	v := Verdict{Tone: Warning, Title: "Not paid: the payment fell short", Reason: "The payer sent " + e.money(e.charge.AmountReceived) + "."}
	review, open := findOpen(e.reviews, domain.ReviewUnderpaid)
	if open {
		v.Reason = review.Text
	}
	v.Reason += e.returns()
	v = e.withShare(v)
	switch {
	case e.charge.InDispute():
	case e.share.Next == Decided:
		v.Tone = Neutral
	case !e.share.owes():
		v.Tone = Neutral
		v.Reason += " Nothing is owed to the payer."
	case open && !e.orderIsPaid():
		v.Reason += fmt.Sprintf(" %s is still owed to the payer.", e.money(&e.share.Owed))
		v.Advice = "Have the payer top it up, or refund it, or " + e.step("accept the review") + " to count it as paid."
	}
	return v
}

func (e evidence) paidVerdict() Verdict {
	c := e.charge
	v := Verdict{Tone: Good, Title: "Paid", Reason: fmt.Sprintf("The provider received %s.", e.money(c.AmountReceived))}
	if c.Status == domain.PartiallyRefunded {
		v.Title = "Paid, and partly refunded"
	}
	if isPositive(c.Amount) && orZero(c.AmountReceived).Cmp(*c.Amount) > 0 {
		v.Reason += fmt.Sprintf(" The charge was for %s.", e.money(c.Amount))
	}
	v.Reason += e.returns()
	isSurplus := e.order != nil && slices.ContainsFunc(e.order.Surplus, func(s domain.Surplus) bool { return s.Source == c.Source && s.ID == c.ID })
	switch {
	case e.share.Next == Decided:
	case e.share.Next == AwaitReview:
		v.Tone, v.Title = Warning, "Paid, but it needs a look"
	case isSurplus:
		v.Tone, v.Title = Bad, "Paid, and more than the order needs"
	case e.share.owes():
		v.Tone, v.Title = Warning, "Paid too much"
	case e.share.Next == Keep && e.order != nil && len(adviceFor(e.order.Shares, Refund)) > 0:
		v.Advice = "Keep this payment: what the payer is owed is on another charge."
	}
	v = e.withShare(v).withFailedRefund(e.reviews)
	if (isPositive(c.AmountDisputed) || c.InDispute()) && v.Tone != Bad {
		v.Tone, v.Title = Warning, "Paid, but disputed"
	}
	if e.order == nil {
		return e.shipping.amend(v, e.Viewer)
	}
	return v
}

// withFailedRefund tells of a payer who may be waiting for money, if such a review is open.
func (v Verdict) withFailedRefund(reviews []Review) Verdict {
	if failed, open := findOpen(reviews, domain.ReviewRefundFailed); open {
		v.Tone, v.Title = Warning, "Paid, and a refund failed"
		v.Reason += " " + failed.Text
	}
	return v
}
