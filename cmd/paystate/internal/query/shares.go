package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Next is what to do about a charge's money.
type Next string

// Only Refund is advice to send money back.
const (
	Keep   Next = "keep"
	Refund Next = "refund"
	// AwaitDispute is for a charge with an open dispute or inquiry. A refund could give the payer the same money twice.
	AwaitDispute Next = "await_dispute"
	// AwaitReview is for money that may be the merchant's after all, which a person must decide.
	AwaitReview Next = "await_review"
	// Decided means that a person has dismissed the review, as after paying the money back by bank transfer.
	Decided Next = "decided"
)

// Share is how much of one charge's money is the merchant's, and how much the payer's.
type Share struct {
	Source   string             `json:"source"`
	ChargeID string             `json:"charge_id"`
	Currency string             `json:"currency"`
	Keep     domain.Amount      `json:"keep"`
	Owed     domain.Amount      `json:"owed"`
	Next     Next               `json:"next" enum:"keep,refund,await_dispute,await_review,decided" doc:"Refund what is owed only if this is refund."`
	Advice   string             `json:"advice" doc:"The same in a sentence."`
	Decision *domain.Resolution `json:"decision,omitempty" doc:"The dismissal of a review about this money."`
}

// shareOf takes the debts of a charge and of its order. inDoubt says that a person has yet to decide whose the money is.
func shareOf(c domain.Object, debts []view.Debt, inDoubt bool) Share {
	s := Share{Source: c.Source, ChargeID: c.ID, Next: Keep}
	var extra, extraOpen, failed, failedOpen domain.Amount
	for _, d := range debts {
		if d.Source != c.Source || d.ChargeID != c.ID {
			continue
		}
		open := d.Amount
		if d.Decision != nil {
			open, s.Decision = domain.Amount{}, d.Decision
		}
		if d.Reason == domain.ReviewRefundFailed {
			failed, failedOpen = d.Amount, open
		} else {
			extra, extraOpen = extra.Add(d.Amount), extraOpen.Add(open)
		}
	}
	// A failed refund of a duplicate is the same money as the duplicate, and so is a decision about that refund.
	total, due := greater(extra, failed), greater(extraOpen.Sub(failed.Sub(failedOpen)), failedOpen)
	s.Keep, s.Owed = greater(stillHeld(c).Sub(total), domain.Amount{}), due
	if c.Currency != nil {
		s.Currency = *c.Currency
	}
	where := c.ID + " at " + c.Source
	switch {
	case total.IsZero():
		s.Advice = "Keep " + where + "."
	case due.IsZero():
		s.Next, s.Owed = Decided, total
		s.Advice = fmt.Sprintf("The review about %s of %s was %s", Money(&total, c.Currency), where, describeDecision(*s.Decision))
	case c.InDispute():
		s.Next, s.Advice = AwaitDispute, "Refund nothing of "+where+" until its dispute is decided, or the payer may get the money twice."
	case inDoubt:
		s.Next, s.Advice = AwaitReview, "Check whose money "+where+" is before you act on it."
	default:
		s.Next, s.Advice = Refund, "Refund "+Money(&due, c.Currency)+" of "+where+"."
	}
	return s
}

func describeDecision(end domain.Resolution) string {
	text := fmt.Sprintf("%sed by %s on %s", end.Action, end.By, Time(end.At))
	if end.Note != "" {
		text += ": “" + end.Note + "”"
	}
	return text + "."
}

// stillHeld is what a charge received that has not gone back.
func stillHeld(c domain.Object) domain.Amount {
	return orZero(c.AmountReceived).Sub(orZero(c.AmountRefunded)).Sub(orZero(c.AmountDisputed))
}

// tookMoney leaves out an attempt whose amount was only asked for.
func tookMoney(c domain.Object) bool {
	return c.HoldsPayment() || slices.Contains([]domain.Status{domain.Refunded, domain.Underpaid, domain.PartiallyPaid}, c.Status)
}

// counts reports whether a charge still pays towards its order.
func counts(c domain.Object) bool {
	return c.HoldsPayment() && (!isPositive(c.AmountDisputed) || stillHeld(c).Sign() > 0)
}

// namedShares is how many charges of one sort a verdict spells out. The order's shares list them all.
const namedShares = 3

// advise says what to do about an order's money. What has been decided needs no advice.
func advise(shares []Share) string {
	var sentences []string
	if !slices.ContainsFunc(shares, func(s Share) bool { return s.Next != Keep && s.Next != Decided }) {
		return ""
	}
	for _, sort := range []struct {
		next Next
		many string
	}{
		{Keep, "Keep %d of the charges."},
		{Refund, "Refund the %d charges that the order lists."},
		{AwaitDispute, "Refund nothing of %d charges until their disputes are decided."},
		{AwaitReview, "Check whose money %d of the charges are before you act on them."},
	} {
		named := adviceFor(shares, sort.next)
		if len(named) > namedShares {
			named = []string{fmt.Sprintf(sort.many, len(named))}
		}
		sentences = append(sentences, named...)
	}
	return strings.Join(sentences, " ")
}

func adviceFor(shares []Share, next Next) (sentences []string) {
	for _, s := range shares {
		if s.Next == next {
			sentences = append(sentences, s.Advice)
		}
	}
	return sentences
}

// sum adds up one figure of some charges, by currency.
func sum(charges []domain.Object, figure func(domain.Object) *domain.Amount) []domain.Money {
	totals := []domain.Money{}
	for _, c := range charges {
		if !tookMoney(c) || c.Currency == nil || !isPositive(figure(c)) {
			continue
		}
		i := slices.IndexFunc(totals, func(m domain.Money) bool { return m.Currency == *c.Currency })
		if i < 0 {
			i, totals = len(totals), append(totals, domain.Money{Currency: *c.Currency})
		}
		totals[i].Amount = totals[i].Amount.Add(*figure(c))
	}
	return totals
}

func isPositive(a *domain.Amount) bool { return a != nil && a.Sign() > 0 }

func orZero(a *domain.Amount) domain.Amount {
	if a == nil {
		return domain.Amount{}
	}
	return *a
}

func greater(a, b domain.Amount) domain.Amount {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}
