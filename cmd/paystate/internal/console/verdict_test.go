package console

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
)

func chargeAt(status domain.Status) domain.Object {
	return domain.Object{Kind: domain.Charge, Status: status, Currency: new("EUR"), Amount: amount("10"), AmountReceived: amount("10")}
}

func TestOnlyAChargeThatWasPaidIsCalledPaid(t *testing.T) {
	titles := map[string]domain.Status{}
	for _, status := range domain.Charge.Statuses() {
		c := chargeAt(status)
		title := evidence{charge: c, fulfilled: true}.verdict().Title
		if strings.HasPrefix(title, "Paid") != (c.HoldsPayment() || status == domain.Refunded) || titles[title] != "" {
			t.Errorf("%s has the verdict %q, which is wrong or also that of %q", status, title, titles[title])
		}
		titles[title] = status
	}
}

func TestAVerdictGivesItsReason(t *testing.T) {
	paid, disputed, sumless := chargeAt(domain.Paid), chargeAt(domain.Paid), domain.Object{Kind: domain.Charge, Status: domain.Paid}
	disputed.AmountDisputed = amount("10")
	conflict := []domain.Review{{Reason: domain.ReviewConflict, Detail: "First expired, then paid."}}
	news := []outbox.Delivery{{Destination: "mail", State: outbox.Delivered}, {Destination: "shop", State: outbox.Retrying}}
	for _, c := range []struct {
		evidence
		tone tone
		says string
	}{
		{evidence{charge: paid, fulfilled: true}, good, "received 10.00 EUR. The order was released"},
		{evidence{charge: sumless, fulfilled: true}, good, "received an unknown amount"},
		{evidence{charge: paid, fulfilled: true, news: news}, warning, "still to be delivered to “shop”."},
		{evidence{charge: paid, fulfilled: true, newsUnavailable: true}, good, "cannot be read just now"},
		{evidence{charge: paid, awaitsSettling: true}, waiting, "only once the money has settled"},
		{evidence{charge: paid}, good, "imported history"},
		{evidence{charge: disputed}, warning, "withholds 10.00 EUR. The order was not released."},
		{evidence{charge: chargeAt(domain.Expired), reviews: conflict}, warning, "First expired, then paid."},
		{evidence{charge: chargeAt(domain.Underpaid)}, warning, "still owed to the payer"},
		{evidence{charge: chargeAt(domain.Pending), canAsk: true}, waiting, "ask the provider now"},
		{evidence{charge: chargeAt(domain.Pending)}, waiting, "the provider’s dashboard"},
	} {
		if got := c.verdict(); got.Tone != c.tone || !strings.Contains(got.Reason+" "+got.Advice, c.says) {
			t.Errorf("got %+v, want it %s and saying %q", got, c.tone, c.says)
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
			attempts = append(attempts, chargeAt(status))
		}
		if got := decisive(attempts).Status; got != c[len(c)-1] {
			t.Errorf("of %v, %s is picked", c[:len(c)-1], got)
		}
	}
}
