package console

import (
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
)

func chargeAt(status domain.Status) domain.Object {
	return domain.Object{
		Source: "shop", Kind: domain.Charge, Status: status, Currency: new("EUR"), Amount: amount("10"), AmountReceived: amount("10"),
	}
}

func TestOnlyAChargeThatWasPaidIsCalledPaid(t *testing.T) {
	titles := map[string]domain.Status{}
	for _, status := range domain.Charge.Statuses() {
		c := chargeAt(status)
		title := evidence{charge: c, release: release{fulfilled: true}}.verdict().Title
		if strings.HasPrefix(title, "Paid") != (c.HoldsPayment() || status == domain.Refunded) || titles[title] != "" {
			t.Errorf("%s has the verdict %q, which is wrong or also that of %q", status, title, titles[title])
		}
		titles[title] = status
	}
}

func TestAVerdictGivesItsReason(t *testing.T) {
	with := func(status domain.Status, received, refunded, disputed string) domain.Object {
		c := chargeAt(status)
		c.AmountReceived, c.AmountRefunded, c.AmountDisputed = amount(received), amount(refunded), amount(disputed)
		return c
	}
	paid, sumless := chargeAt(domain.Paid), domain.Object{Kind: domain.Charge, Status: domain.Paid}
	conflict := []domain.Review{{Reason: domain.ReviewConflict, Detail: "First expired, then paid."}}
	short := []domain.Review{{Reason: domain.ReviewUnderpaid, Detail: "Received 6 of 10 EUR."}}
	news := []outbox.Delivery{{Destination: "mail", State: outbox.Delivered}, {Destination: "shop", State: outbox.Retrying}}
	shipped, dead := release{fulfilled: true}, release{fulfilled: true, news: []outbox.Delivery{{Destination: "shop", State: outbox.Dead}}}
	writer := powers{canWrite: true, canAsk: true}
	for _, c := range []struct {
		evidence
		tone tone
		says string
	}{
		{evidence{charge: paid, release: shipped}, good, "received 10.00 EUR. It was released"},
		{evidence{charge: sumless, release: shipped}, good, "received an unknown amount"},
		{evidence{charge: paid, release: release{fulfilled: true, news: news}}, warning, "still to be delivered to “shop”."},
		{evidence{charge: paid, release: release{fulfilled: true, newsUnavailable: true}}, good, "cannot be read just now"},
		{evidence{charge: paid, release: release{awaitsSettling: true}}, waiting, "only once the money has settled"},
		{evidence{charge: paid, release: dead}, bad, "have a colleague with write access redrive"},
		{evidence{charge: paid}, good, "imported history"},
		{evidence{charge: with(domain.Paid, "10", "0", "10")}, warning, "withholds 10.00 EUR. It was not released"},
		{evidence{charge: with(domain.Paid, "15", "0", "0"), release: shipped}, warning, "for 10.00 EUR, so 5.00 EUR is still owed"},
		{evidence{charge: with(domain.PartiallyRefunded, "15", "2", "0"), release: dead}, bad, "Refund 3.00 EUR at shop. Once the destination"},
		{evidence{charge: with(domain.PartiallyRefunded, "15", "7", "0"), release: shipped}, good, "7.00 EUR went back. It was released"},
		{evidence{charge: chargeAt(domain.Expired), reviews: conflict}, warning, "First expired, then paid."},
		{evidence{charge: with(domain.Underpaid, "6", "0", "0")}, warning, "6.00 EUR is still owed to the payer. Refund 6.00 EUR at shop."},
		{evidence{charge: with(domain.Underpaid, "6", "2", "0"), reviews: short}, warning, "2.00 EUR went back. 4.00 EUR is still owed"},
		{evidence{charge: with(domain.Underpaid, "6", "6", "0")}, neutral, "6.00 EUR went back. Nothing is owed"},
		{evidence{charge: chargeAt(domain.Pending), declines: 2}, bad, "2 attempts to pay 10.00 EUR were declined."},
		{evidence{charge: chargeAt(domain.Canceled), declines: 1}, bad, "1 attempt to pay 10.00 EUR was declined."},
		{evidence{charge: chargeAt(domain.Pending), powers: writer}, waiting, "receipt, ask the provider now"},
		{evidence{charge: chargeAt(domain.Pending), powers: powers{canAsk: true}}, waiting, "a colleague with write access ask"},
		{evidence{charge: chargeAt(domain.Pending)}, waiting, "the provider’s dashboard"},
	} {
		if got := c.verdict(); got.Tone != c.tone || !strings.Contains(got.Reason+" "+got.Advice, c.says) {
			t.Errorf("got %+v, want it %s and saying %q", got, c.tone, c.says)
		}
	}
}

func TestTheFoldsSentencesArePutPlainlyAndWhatTheyQuoteIsKept(t *testing.T) {
	for text, want := range map[string]string{
		"Booked order_paid 1234.5 EUR. Booked overpayment_reversal 1 JPY.": "Booked a sale of 1,234.50 EUR. Booked an overpayment reversal of 1 JPY.",
		"Booked fee 0.3 USD. Booked tax_withheld_reversal 2 USD.":          "Booked a fee of 0.30 USD. Booked a tax withheld reversal of 2.00 USD.",
		"For the order past_due 5 USD: Opened the paid_twice review.":      "For the order past_due 5 USD: Opened the paid twice review.",
		"Closed the underpaid review: dismiss by ann ().":                  "Closed the underpaid review: dismissed by ann.",
		"Closed the underpaid review: accept by ann (5 USD fee). For the order A: Went from partially_paid to paid.": "Closed the " +
			"underpaid review: accepted by ann (5 USD fee). For the order A: Went from partially paid to paid.",
	} {
		if got := plain(text); got != want {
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
		var attempts []domain.Object
		for _, status := range c[:len(c)-1] {
			attempt := chargeAt(status)
			attempt.UpdatedAt = time.Unix(int64(len(attempts)), 0)
			attempts = append(attempts, attempt)
		}
		if got := nearestFirst(attempts)[0].Status; got != c[len(c)-1] {
			t.Errorf("of %v, %s is picked", c[:len(c)-1], got)
		}
	}
}
