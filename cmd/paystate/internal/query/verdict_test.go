package query

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

func amount(text string) *domain.Amount {
	a, err := SignedAmount(text)
	if err != nil {
		panic(err)
	}
	return a
}

func chargeAt(status domain.Status) domain.Object {
	return domain.Object{
		Source: "shop", Kind: domain.Charge, ID: "ch", Status: status, Currency: new("EUR"), Amount: amount("10"), AmountReceived: amount("10"),
	}
}

func TestOnlyAChargeThatWasPaidIsCalledPaid(t *testing.T) {
	titles := map[string]domain.Status{}
	for _, status := range domain.Charge.Statuses() {
		c := chargeAt(status)
		title := evidence{charge: c, shipping: shipping{released: true}}.verdict().Title
		if strings.HasPrefix(title, "Paid") != (c.HoldsPayment() || status == domain.Refunded) || titles[title] != "" {
			t.Errorf("%s has the verdict %q, which is wrong or also that of %q", status, title, titles[title])
		}
		titles[title] = status
	}
}

func TestAVerdictGivesItsReason(t *testing.T) {
	paid, sumless := chargeAt(domain.Paid), domain.Object{Kind: domain.Charge, Status: domain.Paid}
	open := func(reason domain.Reason, text string) []Review {
		return []Review{{Review: domain.Review{Reason: reason}, Text: text}}
	}
	told := func(states ...outbox.State) shipping {
		s := shipping{released: true}
		for _, state := range states {
			s.news = append(s.news, outbox.Delivery{Destination: string(state), State: state})
		}
		return s
	}
	held := func(reasons ...domain.Hold) (s shipping) {
		for _, reason := range reasons {
			s.holds = append(s.holds, Hold{reason, HoldText(reason)})
		}
		return s
	}
	owed, writer := Share{Next: Refund, Owed: *amount("3")}, Viewer{CanWrite: true}
	for _, c := range []struct {
		evidence
		tone Tone
		ends string
	}{
		{evidence{charge: sumless, shipping: told()}, Good, "received an unknown amount. It was released to ship."},
		{evidence{charge: paid, shipping: told(outbox.Delivered, outbox.Retrying)}, Warning, "still to be delivered to “retrying”."},
		{evidence{charge: paid, shipping: shipping{released: true, newsUnavailable: true}}, Good, "cannot be read just now."},
		{evidence{charge: paid, shipping: told(outbox.Dead)}, Bad, "have a colleague with write access send the delivery again."},
		{evidence{charge: paid, shipping: held(domain.HoldImported), Viewer: writer}, Warning, "If it was never shipped, release it."},
		{evidence{charge: paid, shipping: held(domain.HoldImported, domain.HoldRiskReview)}, Waiting, "checking the payment for fraud."},
		{evidence{charge: paid, shipping: told(), share: owed}, Warning, "Refund 3.00 EUR of this charge at shop."},
		{evidence{charge: chargeAt(domain.Expired), reviews: open(domain.ReviewConflict, ""), Viewer: writer}, Warning, "decide the review."},
		{evidence{charge: chargeAt(domain.Underpaid), share: owed, reviews: open(domain.ReviewUnderpaid, "")}, Warning, "to count it as paid."},
		{evidence{charge: chargeAt(domain.Underpaid)}, Neutral, "Nothing is owed to the payer."},
		{evidence{charge: chargeAt(domain.Pending), declines: 2, canAsk: true}, Bad, "a webhook may have been lost."},
		{evidence{charge: chargeAt(domain.Pending)}, Waiting, "the provider’s dashboard."},
	} {
		if got := c.verdict(); got.Tone != c.tone || !strings.HasSuffix(strings.TrimSpace(got.Reason+" "+got.Advice), c.ends) {
			t.Errorf("got %+v, want it %s and ending %q", got, c.tone, c.ends)
		}
	}
}

func TestEveryHoldHasItsWords(t *testing.T) {
	for _, hold := range domain.Holds() {
		if holdTexts[hold].why == "" {
			t.Errorf("%s has none", hold)
		}
	}
}

func TestNoRefundIsAdvisedInADisputeOnAGuessOrAfterADecision(t *testing.T) {
	random, advised := rand.New(rand.NewPCG(1, 2)), 0
	chance := func() bool { return random.IntN(2) == 0 }
	for range 2000 {
		c, inDoubt, allDecided := chargeAt([]domain.Status{domain.Paid, domain.Underpaid}[random.IntN(2)]), chance(), true
		if chance() {
			c.Disputes = []domain.DisputeReport{{Status: domain.DisputeStatuses()[random.IntN(len(domain.DisputeStatuses()))]}}
		}
		var debts []view.Debt
		for reason, figure := range map[domain.Reason]string{domain.ReviewPaidTwice: "8", domain.ReviewOverpaid: "2", domain.ReviewRefundFailed: "10"} {
			debts = append(debts, view.Debt{Source: c.Source, ChargeID: c.ID, Reason: reason, Amount: *amount(figure)})
		}
		slices.SortFunc(debts, func(a, b view.Debt) int { return a.Amount.Cmp(b.Amount) })
		debts = slices.DeleteFunc(debts, func(view.Debt) bool { return chance() })
		for i := range debts {
			if chance() {
				debts[i].Decision = &domain.Resolution{Action: domain.Dismiss}
			}
			allDecided = allDecided && debts[i].Decision != nil
		}
		share := shareOf(c, debts, inDoubt)
		words := evidence{charge: c, share: share}.verdict().Advice + advise([]Share{share})
		advises := share.Next == Refund || strings.Contains(strings.ReplaceAll(words, "Refund nothing", ""), "Refund")
		if advises && (c.InDispute() || inDoubt || allDecided) || share.Owed.Cmp(*c.AmountReceived) > 0 {
			t.Fatalf("%+v with %+v, in doubt %t, gives %+v and %q", c.Disputes, debts, inDoubt, share, words)
		}
		if advises {
			advised++
		}
	}
	if advised == 0 {
		t.Error("no case advised a refund")
	}
}

func TestASubscriptionWhoseEndHasPassedHasNoAccess(t *testing.T) {
	end := time.Date(2026, 11, 3, 0, 0, 0, 0, time.UTC)
	for _, status := range domain.Subscription.Statuses() {
		s := domain.Object{Kind: domain.Subscription, Status: status, Access: &domain.Access{Granted: true}, AccessUntil: &end}
		if v := subscriptionVerdict(withAccessAt(s, end), nil, end); !strings.HasPrefix(v.Title, "No access") || v.Tone == Good {
			t.Errorf("%s gives %+v", status, v)
		}
	}
}

func TestTheFoldsSentencesArePutPlainlyAndWhatTheyQuoteIsKept(t *testing.T) {
	for text, want := range map[string]string{
		"Booked order_paid 1234.5 EUR. Booked overpayment_reversal 1 JPY.": "Booked a sale of 1,234.50 EUR. Booked an overpayment reversal of 1 JPY.",
		"Booked fee 0.3 USD. Booked tax_withheld_reversal 2 USD.":          "Booked a fee of 0.30 USD. Booked a tax withheld reversal of 2.00 USD.",
		"For the order past_due 5 USD: Opened the paid_twice review.":      "For the order past_due 5 USD: Opened the paid twice review.",
		"Received 150 EUR, which is 50 above the amount.":                  "Received 150.00 EUR, which is 50.00 EUR above the amount.",
		"Opened the price_unknown review of my_order.":                     "Opened the price unknown review of my_order.",
		"Closed the underpaid review: dismiss by ann ().":                  "Closed the underpaid review: dismissed by ann.",
		"Closed the underpaid review: accept by ann (5 USD fee). For the order A: Went from partially_paid to paid.": "Closed the " +
			"underpaid review: accepted by ann (5 USD fee). For the order A: Went from partially paid to paid.",
	} {
		if got := Plain(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAnOrderIsJudgedByItsNearestAttempt(t *testing.T) {
	for _, c := range [][]domain.Status{ // the last is the one to pick
		{domain.Failed, domain.Expired, domain.Expired},
		{domain.Paid, domain.Failed, domain.Pending, domain.Paid},
		{domain.Underpaid, domain.Pending, domain.Underpaid},
		{domain.PartiallyRefunded, domain.Refunded, domain.PartiallyRefunded},
	} {
		var attempts []view.Listed
		for _, status := range c[:len(c)-1] {
			attempt := chargeAt(status)
			attempt.UpdatedAt = time.Unix(int64(len(attempts)), 0)
			attempts = append(attempts, view.Listed{Object: attempt})
		}
		if got := nearestFirst(attempts)[0].Status; got != c[len(c)-1] {
			t.Errorf("of %v, %s is picked", c[:len(c)-1], got)
		}
	}
}
