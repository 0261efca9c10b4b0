package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
)

// verdict answers "I paid, but it shows unpaid".
type verdict struct {
	Tone   tone
	Title  string
	Reason string
	// Advice is what to do next, if anything.
	Advice string
}

// powers are what the visitor can do about a verdict.
type powers struct{ canWrite, canAsk bool }

// step words something that takes one of the console's buttons, which a reader lacks.
func (p powers) step(action string) string {
	if p.canWrite {
		return action
	}
	return "have a colleague with write access " + action
}

// release says whether a charge or an order was released to ship, and who has heard of that.
type release struct {
	fulfilled      bool
	awaitsSettling bool
	// news has, for each destination, the fact that tells it of the payment.
	news            []outbox.Delivery
	newsUnavailable bool
}

// evidence is what a charge's verdict rests on.
type evidence struct {
	powers
	charge   domain.Object
	reviews  []domain.Review
	declines int
	// unreadable says that an event about the charge was stored but not understood.
	unreadable bool
	// order is nil for a charge that is a member of none.
	order *domain.Object
	// release is left out for a member, since its order is what ships.
	release release
}

func findReview(reviews []domain.Review, reason domain.Reason) (domain.Review, bool) {
	i := slices.IndexFunc(reviews, func(r domain.Review) bool { return r.Reason == reason })
	if i < 0 {
		return domain.Review{}, false
	}
	return reviews[i], true
}

func (e evidence) money(a *domain.Amount) string {
	if a == nil {
		return "an unknown amount"
	}
	return money(a, e.charge.Currency)
}

func isPositive(a *domain.Amount) bool { return a != nil && a.Sign() > 0 }

func orZero(a *domain.Amount) domain.Amount {
	if a == nil {
		return domain.Amount{}
	}
	return *a
}

// owed is what a charge holds that is no sale and has not gone back, by refund or by dispute: a short payment, or the
// part above the amount.
func owed(c domain.Object) domain.Amount {
	rest := orZero(c.AmountReceived).Sub(orZero(c.AmountRefunded)).Sub(orZero(c.AmountDisputed))
	switch {
	case c.HoldsPayment():
		rest = rest.Sub(orZero(c.Amount))
	case c.Status != domain.Underpaid:
		return domain.Amount{}
	}
	if rest.Sign() < 0 {
		return domain.Amount{}
	}
	return rest
}

const awaitDispute = "Refund nothing of this charge until its dispute is decided, or the payer may get the money twice."

func (e evidence) adviseRefund(amount domain.Amount, which string) string {
	if e.charge.InDispute() {
		return awaitDispute
	}
	return fmt.Sprintf("Refund %s %sat %s.", e.money(&amount), which, e.charge.Source)
}

// returns says what has gone back of the charge, by refund and by dispute.
func (e evidence) returns() (text string) {
	c := e.charge
	if isPositive(c.AmountRefunded) {
		text += fmt.Sprintf(" Of that, %s went back.", e.money(c.AmountRefunded))
	}
	if isPositive(c.AmountDisputed) {
		text += fmt.Sprintf(" A dispute withholds %s.", e.money(c.AmountDisputed))
	}
	return text
}

func (e evidence) verdict() verdict {
	c := e.charge
	switch {
	case c.HoldsPayment():
		return e.paidVerdict()
	case c.Status == domain.Refunded:
		reason := fmt.Sprintf("The payer paid %s, and all of it went back.", e.money(c.AmountReceived))
		return verdict{neutral, "Paid, then refunded in full", reason, ""}
	}
	v := e.unpaidVerdict()
	if conflict, open := findReview(e.reviews, domain.ReviewConflict); open {
		v = verdict{warning, "Not paid: the provider contradicts itself", plain(conflict.Detail) + " The first report stands.",
			"Check the payment with the provider, then " + e.step("decide the review") + "."}
	}
	if e.orderIsPaid() && owed(c).IsZero() && !c.InDispute() {
		v.Advice = ""
	}
	if e.unreadable {
		v.Tone = warning
		v.Advice = "An event about this charge could not be read, so it may be paid after all. Its timeline has the event: " +
			"tell whoever runs paystate."
	}
	return v
}

func (e evidence) orderIsPaid() bool { return e.order != nil && e.order.Status == domain.Paid }

func (e evidence) unpaidVerdict() verdict {
	c, check := e.charge, "If the payer has a receipt, look for the payment in the provider’s dashboard."
	if e.canAsk {
		check = "If the payer has a receipt, " + e.step("ask the provider now") + ": a webhook may have been lost."
	}
	declined := ""
	if e.declines > 0 {
		declined = fmt.Sprintf(" %s to pay %s %s declined.", plural(e.declines, "attempt", "attempts"), e.money(c.Amount), wasOrWere(e.declines))
	}
	switch c.Status {
	case domain.Underpaid:
		return e.shortVerdict()
	case domain.PartiallyPaid:
		reason := fmt.Sprintf("The provider has received %s of %s.", e.money(c.AmountReceived), e.money(c.Amount))
		return verdict{warning, "Not paid yet: only part has arrived", reason + declined, check}
	case domain.Authorized:
		reason := fmt.Sprintf("The provider holds %s, so the payer may see it on a statement, but it is not captured.", e.money(c.Amount))
		return verdict{waiting, "Not paid yet: the money is only reserved", reason, "Capture it at the provider."}
	case domain.Failed:
		return verdict{bad, "Not paid: the payment failed", "The provider reported that it failed." + declined, check}
	case domain.Expired:
		return verdict{bad, "Not paid: the charge expired", "The provider closed it before it was paid." + declined, check}
	case domain.Canceled:
		const reason = "The provider reported that it was canceled. A hold on the payer’s card may take days to go."
		return verdict{bad, "Not paid: the charge was canceled", reason + declined, check}
	default:
	}
	if declined != "" {
		return verdict{bad, "Not paid yet: the payment was declined", strings.TrimSpace(declined) + " The payer can try again.", check}
	}
	return verdict{waiting, "Not paid yet", "The provider has reported no payment for this charge.", check}
}

func wasOrWere(n int) string {
	if n == 1 {
		return "was"
	}
	return "were"
}

func (e evidence) shortVerdict() verdict {
	c, rest := e.charge, owed(e.charge)
	v := verdict{Tone: warning, Title: "Not paid: the payment fell short", Reason: "The payer sent " + e.money(c.AmountReceived) + "."}
	review, open := findReview(e.reviews, domain.ReviewUnderpaid)
	if open {
		v.Reason = plain(review.Detail)
	}
	v.Reason += e.returns()
	if c.InDispute() {
		v.Advice = awaitDispute
		return v
	}
	if rest.IsZero() && (!open || isPositive(c.AmountDisputed)) {
		v.Tone = neutral
		v.Reason += " Nothing is owed to the payer."
		if open {
			v.Advice = capital(e.step("dismiss the review")) + "."
		}
		return v
	}
	v.Reason += fmt.Sprintf(" %s is still owed to the payer.", e.money(&rest))
	v.Advice = e.adviseRefund(rest, "")
	if open && !e.orderIsPaid() {
		v.Advice = "Have the payer top it up, or refund it, or " + e.step("accept the review") + " to count it as paid."
	}
	return v
}

func (e evidence) paidVerdict() verdict {
	c := e.charge
	v := verdict{Tone: good, Title: "Paid", Reason: fmt.Sprintf("The provider received %s.", e.money(c.AmountReceived))}
	if c.Status == domain.PartiallyRefunded {
		v.Title = "Paid, and partly refunded"
	}
	v.Reason += e.returns()
	if rest := owed(c); !rest.IsZero() {
		v.Tone, v.Title = warning, "Paid too much"
		v.Reason += fmt.Sprintf(" The charge was for %s, so %s is still owed to the payer.", e.money(c.Amount), e.money(&rest))
		v.Advice = e.adviseRefund(rest, "")
	}
	v = v.withFailedRefund(e.reviews)
	if isPositive(c.AmountDisputed) {
		v.Tone, v.Title = warning, "Paid, but disputed"
	}
	if e.order == nil {
		return e.release.amend(v, e.powers)
	}
	return e.amendForSurplus(v)
}

// withFailedRefund tells of a payer who may be waiting for money, if such a review is open.
func (v verdict) withFailedRefund(reviews []domain.Review) verdict {
	if failed, open := findReview(reviews, domain.ReviewRefundFailed); open {
		v.Tone, v.Title = warning, "Paid, and a refund failed"
		v.Reason += " " + plain(failed.Detail)
	}
	return v
}

// amendForSurplus says of a member whether it is one to keep or one to refund.
func (e evidence) amendForSurplus(v verdict) verdict {
	switch {
	case !surplusOf(*e.order, e.charge).IsZero():
		v.Tone, v.Title = bad, "Paid, and more than the order needs"
		v.Advice = e.adviseRefund(refundOf(*e.order, e.charge), "of this charge ")
	case len(e.order.Surplus) > 0 && counts(e.charge):
		v.Advice = strings.TrimSpace("Keep this payment: the order’s surplus is on another charge. " + v.Advice)
	}
	return v
}

// amend adds to the verdict on something paid whether it has shipped. What is already amiss keeps its title and advice.
func (r release) amend(v verdict, p powers) verdict {
	found := r.verdict(p)
	v.Reason += " " + found.Reason
	switch {
	case v.Tone == good && found.Title != "":
		v.Tone, v.Title, v.Advice = found.Tone, found.Title, found.Advice
	case v.Tone == good:
		v.Advice = found.Advice
	case found.Tone == bad:
		v.Tone, v.Advice = bad, strings.TrimSpace(v.Advice+" "+found.Advice)
	}
	return v
}

// verdict has no title if all is well.
func (r release) verdict(p powers) verdict {
	dead, late, told := r.destinations(outbox.Dead), r.destinations(outbox.Retrying, outbox.Waiting), r.destinations(outbox.Delivered)
	switch {
	case !r.fulfilled && r.awaitsSettling:
		return verdict{waiting, "Paid, and waiting for settlement", "The source releases an order only once the money has settled.", ""}
	case !r.fulfilled:
		return verdict{Reason: "It was not released to ship: it is imported history, or was held back when it was paid."}
	case dead != "":
		return verdict{bad, "Paid, but your system has not been told", "Every attempt to deliver the news to " + dead + " has failed.",
			"Once the destination works again, " + p.step("redrive the delivery") + "."}
	case late != "":
		return verdict{warning, "Paid, but your system has not been told yet", "The news is still to be delivered to " + late + ".", ""}
	case r.newsUnavailable:
		return verdict{Reason: "Whether the news was delivered cannot be read just now."}
	case told != "":
		return verdict{Reason: "The news was delivered to " + told + ".", Advice: "If the order still shows as unpaid, the fault lies there."}
	}
	return verdict{Reason: "It was released to ship."}
}

// destinations names those with news in one of the states.
func (r release) destinations(states ...outbox.State) string {
	var names []string
	for _, d := range r.news {
		if slices.Contains(states, d.State) {
			names = append(names, "“"+d.Destination+"”")
		}
	}
	return strings.Join(names, " and ")
}
