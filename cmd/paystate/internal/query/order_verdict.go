package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

func (t teller) judgeOrder(order *Order, stored view.Listed, members []view.Listed) error {
	switch charges := objectsOf(members); order.Status {
	case domain.Pending:
		return t.judgeByNearest(order, members)
	case domain.Paid:
		var payment domain.Object
		if i := slices.IndexFunc(charges, func(c domain.Object) bool { return counts(c) && !order.shareOf(c).isAllOwed() }); i >= 0 {
			payment = charges[i]
		}
		order.Verdict = t.shipping(stored, payment).amend(order.paidVerdict(charges), t.Viewer)
	case domain.Revoked:
		order.Verdict = Verdict{Bad, "Revoked: the payment went back", "The order was paid, and no longer is." + order.returns(), advise(order.Shares)}
		if order.Released != nil && *order.Released {
			order.Verdict.Advice = strings.TrimSpace("It was released to ship before that, so stop it if you still can. " + order.Verdict.Advice)
		}
	default:
		order.Verdict = order.partVerdict(t.Viewer)
	}
	return nil
}

// shareOf gives the zero Share for a charge that owes nothing.
func (order *Order) shareOf(c domain.Object) Share {
	if i := slices.IndexFunc(order.Shares, func(s Share) bool { return s.Source == c.Source && s.ChargeID == c.ID }); i >= 0 {
		return order.Shares[i]
	}
	return Share{}
}

func (s Share) owes() bool { return !s.Owed.IsZero() }

func (s Share) isAllOwed() bool { return s.owes() && s.Keep.IsZero() }

// judgeByNearest gives a pending order the verdict of the attempt that says most about it.
func (t teller) judgeByNearest(order *Order, members []view.Listed) error {
	order.Verdict = Verdict{Waiting, "Not paid yet", "No provider has reported an attempt to pay this order.",
		"If the payer has a receipt, search for the charge’s id on it."}
	for i, attempt := range nearestFirst(members) {
		evidence, err := t.evidence(attempt, order)
		if err != nil {
			return err
		}
		// A later failure must not hide an attempt that may have been paid after all.
		verdict := evidence.verdict()
		if i == 0 || verdict.Tone == Warning {
			order.Verdict, order.Nearest = verdict, &attempt.Object
		}
		if verdict.Tone == Warning {
			break
		}
	}
	return nil
}

// nearestFirst puts first the attempts that are nearest to paid, and of equals the newest.
func nearestFirst(attempts []view.Listed) []view.Listed {
	nearness := []domain.Status{
		domain.Pending, domain.Refunded, domain.Authorized, domain.PartiallyPaid, domain.Underpaid, domain.PartiallyRefunded, domain.Paid,
	}
	return slices.SortedStableFunc(slices.Values(attempts), func(a, b view.Listed) int {
		if nearer := slices.Index(nearness, b.Status) - slices.Index(nearness, a.Status); nearer != 0 {
			return nearer
		}
		return b.UpdatedAt.Compare(a.UpdatedAt)
	})
}

// returns says what went back by refund, and names the disputes.
func (order *Order) returns() (text string) {
	if len(order.Refunded) > 0 {
		text += " The payer got " + Sums(order.Refunded) + " back."
	}
	if len(order.Disputed) > 0 {
		text += " A dispute withholds " + Sums(order.Disputed) + "."
	} else if order.inDispute() {
		text += " A dispute is open, and withholds nothing yet."
	}
	return text
}

func (order *Order) inDispute() bool {
	return slices.ContainsFunc(order.Disputes, func(d Dispute) bool {
		return d.Status == domain.DisputeOpen || d.Status == domain.DisputeInquiry
	})
}

func (order *Order) partVerdict(viewer Viewer) Verdict {
	accept, received := ".", "The provider received "+Sums(order.Received)
	if _, open := findOpen(order.Reviews, domain.ReviewUnderpaid); open {
		accept = ", or " + viewer.step("accept the review") + " to ship it for what was paid."
	}
	if order.Amount == nil {
		return Verdict{Warning, "Not paid yet: the order waits for its price",
			received + ", but your system has not said what the order costs." + order.returns(), "Have your system register the price" + accept}
	}
	return Verdict{Warning, "Not paid yet: only part has arrived",
		received + ", and the order costs " + Money(order.Amount, order.Currency) + "." + order.returns(), "Have the payer pay the rest" + accept}
}

func (order *Order) paidVerdict(charges []domain.Object) Verdict {
	payments := slices.DeleteFunc(slices.Clone(charges), func(c domain.Object) bool { return !tookMoney(c) })
	v := Verdict{Tone: Good, Title: "Paid", Reason: "The provider received " + Sums(order.Received)}
	switch {
	case len(payments) == 0:
		v.Reason = "No payment belongs to it now"
	case len(order.Received) == 0 && payments[0].AmountReceived != nil:
		v.Reason = "There was nothing to pay"
	case len(payments) > 1:
		v.Reason += fmt.Sprintf(" in %d payments", len(payments))
	}
	if order.Amount != nil {
		v.Reason += ", and the order costs " + Money(order.Amount, order.Currency)
	}
	v.Reason += "." + order.returns()
	if slices.ContainsFunc(payments, func(c domain.Object) bool { return c.Status == domain.PartiallyRefunded }) {
		v.Title = "Paid, and partly refunded"
	}
	if len(order.Disputed) > 0 || order.inDispute() {
		v.Tone, v.Title = Warning, "Paid, but disputed"
	}
	for _, reason := range []domain.Reason{domain.ReviewMismatch, domain.ReviewPriceUnknown} {
		if review, open := findOpen(order.Reviews, reason); open {
			v.Tone, v.Title = Warning, "Paid, but it needs a look"
			v.Reason += " " + review.Text
		}
	}
	for _, decision := range adviceFor(order.Shares, Decided) {
		v.Reason += " " + decision
	}
	return order.withDebts(v, charges).withFailedRefund(order.Reviews)
}

// withDebts tells of money that is a payer's, or may be, and that nobody has decided about.
func (order *Order) withDebts(v Verdict, charges []domain.Object) Verdict {
	if doubtful, open := findOpen(order.Reviews, domain.ReviewPaidTwice); open && doubtful.CanAccept {
		v.Tone, v.Title, v.Advice = Warning, doubtful.Title, askWhichPurchase
		return v
	}
	v.Advice = advise(order.Shares)
	switch {
	case v.Advice == "" && order.inDispute():
		v.Advice = "Refund nothing of a disputed charge until its dispute is decided, or the payer may get the money twice."
	case v.Advice == "" && (len(order.Shares) > 0 || len(order.Surplus) == 0):
	case len(order.Surplus) == 0:
		v.Tone, v.Title = Warning, "Paid, and money is owed to the payer"
	case paidMoreThanOnce(order.Object, charges):
		v.Tone, v.Title = Bad, "Paid more than once"
	default:
		v.Tone, v.Title = Bad, "Paid too much"
	}
	return v
}

const askWhichPurchase = "Ask the payer whether both payments were meant, and then decide the review."
