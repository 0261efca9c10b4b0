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

// evidence is what a charge's verdict rests on.
type evidence struct {
	charge  domain.Object
	reviews []domain.Review
	// unreadable says that an event about the charge was stored but not understood.
	unreadable bool
	// fulfilled says that charge.fulfill was given.
	fulfilled       bool
	awaitsSettling  bool
	canAsk          bool
	news            []outbox.Delivery // for each destination, the fact that tells it of the payment
	newsUnavailable bool
}

func (e evidence) review(reason domain.Reason) (domain.Review, bool) {
	i := slices.IndexFunc(e.reviews, func(r domain.Review) bool { return r.Reason == reason })
	if i < 0 {
		return domain.Review{}, false
	}
	return e.reviews[i], true
}

func (e evidence) money(a *domain.Amount) string {
	if a == nil {
		return "an unknown amount"
	}
	return money(a, e.charge.Currency)
}

func isPositive(a *domain.Amount) bool { return a != nil && !a.IsZero() }

func (e evidence) verdict() verdict {
	c := e.charge
	switch {
	case c.HoldsPayment():
		return e.paidVerdict()
	case c.Status == domain.Refunded:
		return verdict{neutral, "Paid, then refunded in full", fmt.Sprintf("The payer paid %s, and all of it went back.", e.money(c.AmountReceived)), ""}
	}
	v := e.unpaidVerdict()
	if conflict, open := e.review(domain.ReviewConflict); open {
		v = verdict{warning, "Not paid: the provider contradicts itself", conflict.Detail + " The first report stands.", "Check the payment with the provider, then decide the review."}
	}
	if e.unreadable {
		v.Tone = warning
		v.Advice = "An event about this charge could not be read, so it may be paid after all. See the timeline, and tell whoever runs paystate."
	}
	return v
}

func (e evidence) unpaidVerdict() verdict {
	c, check := e.charge, "If the payer has a receipt, look for the payment in the provider’s dashboard."
	if e.canAsk {
		check = "If the payer has a receipt, ask the provider now: a webhook may have been lost."
	}
	switch c.Status {
	case domain.Underpaid:
		if review, open := e.review(domain.ReviewUnderpaid); open {
			return verdict{warning, "Not paid: the payment fell short", plain(review.Detail), "Accept the review to count it as paid, or have the payer top it up, or refund it."}
		}
		if isPositive(c.AmountRefunded) {
			return verdict{neutral, "Not paid: the payment fell short", fmt.Sprintf("The payer sent %s, and %s went back.", e.money(c.AmountReceived), e.money(c.AmountRefunded)), ""}
		}
		return verdict{warning, "Not paid: the payment fell short", fmt.Sprintf("The payer sent %s, and the review was dismissed.", e.money(c.AmountReceived)), "That money is still owed to the payer."}
	case domain.PartiallyPaid:
		return verdict{warning, "Not paid yet: only part has arrived", fmt.Sprintf("The provider has received %s of %s.", e.money(c.AmountReceived), e.money(c.Amount)), check}
	case domain.Authorized:
		return verdict{waiting, "Not paid yet: the money is only reserved", "The payment is authorized, so the payer may see it on a statement, but it has not been captured.", "Capture it at the provider."}
	case domain.Failed:
		return verdict{bad, "Not paid: the payment failed", "The provider reported that it failed.", check}
	case domain.Expired:
		return verdict{bad, "Not paid: the charge expired", "The provider closed it before it was paid.", check}
	case domain.Canceled:
		return verdict{bad, "Not paid: the charge was canceled", "The provider reported that it was canceled. A hold on the payer’s card may take days to go.", check}
	default:
		return verdict{waiting, "Not paid yet", "The provider has reported no payment for this charge.", check}
	}
}

func (e evidence) paidVerdict() verdict {
	c := e.charge
	v := verdict{Tone: good, Title: "Paid", Reason: fmt.Sprintf("The provider received %s.", e.money(c.AmountReceived))}
	if c.Status == domain.PartiallyRefunded {
		v.Title = "Paid, and partly refunded"
	}
	if isPositive(c.AmountRefunded) {
		v.Reason += fmt.Sprintf(" Of that, %s went back.", e.money(c.AmountRefunded))
	}
	if isPositive(c.AmountDisputed) {
		v.Tone, v.Title = warning, "Paid, but disputed"
		v.Reason += fmt.Sprintf(" A dispute withholds %s.", e.money(c.AmountDisputed))
	}
	dead, late, told := e.destinations(outbox.Dead), e.destinations(outbox.Retrying, outbox.Waiting), e.destinations(outbox.Delivered)
	switch {
	case !e.fulfilled && e.awaitsSettling:
		v.Tone, v.Title = waiting, "Paid, and waiting for settlement"
		v.Reason += " This source releases an order only once the money has settled."
	case !e.fulfilled && isPositive(c.AmountDisputed):
		v.Reason += " The order was not released."
	case !e.fulfilled:
		v.Reason += " The order was not released: it is imported history, or was paid while the source waited for settlement."
	case dead != "":
		v.Tone, v.Title, v.Advice = bad, "Paid, but your system has not been told", "Once the destination works again, redrive the delivery."
		v.Reason += " Every attempt to deliver the news to " + dead + " has failed."
	case late != "":
		v.Tone, v.Title = warning, "Paid, but your system has not been told yet"
		v.Reason += " The news is still to be delivered to " + late + "."
	case e.newsUnavailable:
		v.Reason += " Whether the news was delivered cannot be read just now."
	case told != "":
		v.Reason += " The news was delivered to " + told + "."
		v.Advice = "If the order still shows as unpaid, the fault lies there."
	default:
		v.Reason += " The order was released to ship."
	}
	return v
}

// destinations names those with news in one of the states.
func (e evidence) destinations(states ...outbox.State) string {
	var names []string
	for _, d := range e.news {
		if slices.Contains(states, d.State) {
			names = append(names, "“"+d.Destination+"”")
		}
	}
	return strings.Join(names, " and ")
}

// decisive picks the attempt that says most about an order: the nearest to paid, and of equals the newest.
func decisive(attempts []domain.Object) (best domain.Object) {
	nearness := []domain.Status{domain.Pending, domain.Refunded, domain.Authorized, domain.PartiallyPaid, domain.Underpaid, domain.PartiallyRefunded, domain.Paid}
	for _, attempt := range attempts {
		if slices.Index(nearness, attempt.Status) >= slices.Index(nearness, best.Status) {
			best = attempt
		}
	}
	return best
}

var paidTwice = verdict{bad, "Paid more than once", "More than one attempt for this order holds a payment.", "Refund the extra payment at its provider."}
