package fold_test

import (
	"testing"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

func TestCharges(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "paid in the second it was created", events: steps{hook(0, is(Pending)), hook(0, is(Authorized)), hook(0, is(Paid))},
			status: Paid, shows: "amount=100 amount_received=100 amount_refunded=0 amount_disputed=0 settlement=null", ledger: "order_paid 100", facts: once},
		{name: "nothing moves back", events: steps{hook(1, is(Authorized)), hook(9, is(Pending))}, status: Authorized, facts: never},
		{name: "failed", events: steps{hook(0, is(Pending)), hook(1, is(Failed))}, status: Failed, shows: "amount_received=null", facts: never},
		{name: "expired", events: steps{hook(0, is(Pending)), hook(1, is(Expired))}, status: Expired, facts: never},
		{name: "a part payment is not booked", events: steps{hook(1, is(PartiallyPaid, got("20"))), hook(1, is(PartiallyPaid, got("30")))},
			status: PartiallyPaid, shows: "amount_received=30"},
		{name: "details come from the most advanced snapshot", events: steps{hook(9, is(Pending, priced("900"), in("EUR"), ref("z"))), hook(1, is(Paid, ref("a")))},
			status: Paid, shows: "amount=100 currency=USD order_ref=a", ledger: "order_paid 100"},
		{name: "then the newest", events: steps{hook(0, is(Pending, priced("900"), ref("z"))), hook(5, is(Pending, ref("a")))},
			status: Pending, shows: "amount=100 order_ref=a"},
		{name: "then the greater value", events: steps{hook(0, is(Pending, priced("99"), ref("z"))), hook(0, is(Pending, ref("a")))},
			status: Pending, shows: "amount=100 order_ref=z"},
		{name: "paid with no figure, after a part payment", events: steps{hook(1, is(PartiallyPaid, got("20"))), hook(2, is(Paid))},
			status: Paid, shows: "amount_received=100", ledger: "order_paid 100", facts: once},
		{name: "paid but short", events: steps{hook(0, is(Pending)), hook(1, is(Paid, got("99.99")))},
			status: Underpaid, ledger: "underpayment 99.99", reviews: "underpaid", facts: never},
		{name: "short, then topped up, with no times", events: steps{untimed(hook(0, is(Paid, got("10")))), untimed(hook(0, is(Paid, got("100"))))},
			status: Paid, ledger: "order_paid 100", facts: once},
		{name: "with no amount, what was received is the amount", events: steps{hook(1, is(Paid, priced(""), got("10"))), hook(2, is(Paid, priced(""), got("25")))},
			status: Paid, shows: "amount=25", ledger: "order_paid 25", facts: once},
		{name: "an amount learnt after the booking takes nothing back", first: steps{hook(1, is(Paid, priced(""), got("60"))), hook(0, is(Pending))},
			status: Paid, ledger: "order_paid 60", reviews: "mismatch"},
		{name: "a partial capture is not short", events: steps{hook(0, is(Authorized, got("0"))), hook(1, is(Paid, captured("60")))},
			status: Paid, shows: "amount=100 amount_received=60", ledger: "order_paid 60", facts: once},
		{name: "a second capture is an adjustment", first: steps{hook(1, is(Paid, captured("60"))), hook(2, is(Paid, captured("90")))},
			status: Paid, ledger: "order_paid 90", facts: counts{"ledger.adjustment": 1, "charge.updated": 1, ChargeFulfill: 1}},
		{name: "overpaid, to 18 places", events: steps{hook(1, is(Paid, got("100.000000000000000001")))},
			status: Paid, ledger: "order_paid 100, overpayment 0.000000000000000001", reviews: "overpaid", facts: once},
		{name: "paid with no amount at all", events: steps{hook(1, is(Paid, bare))},
			status: Paid, shows: "amount=null currency=null", reviews: "amount_missing", facts: once},
		{name: "the amount comes from another event", events: steps{hook(0, is(Pending)), hook(1, is(Paid, bare))},
			status: Paid, ledger: "order_paid 100", facts: once},
		{name: "a free order ships and books nothing", events: steps{hook(1, is(Paid, priced("0")))}, status: Paid, facts: once},
		{name: "each attempt is declined once", events: steps{hook(1, is(Pending, declined("a"))), hook(1, is("", declined("a"))), hook(2, is("", declined("b")))},
			last: steps{hook(3, is(Paid)), hook(2, is("", declined("c")))}, status: Paid, ledger: "order_paid 100", facts: counts{ChargeDeclined: 2}},
	})
}

func TestSettlement(t *testing.T) {
	paid := func(at int, s Settlement) step { return hook(at, is(Paid, got("100"), settled(s))) }
	runScenarios(t, []scenario{
		{name: "completed is final", events: steps{paid(1, SettlementPending), paid(2, SettlementCompleted), paid(3, SettlementFailed)},
			status: Paid, shows: "settlement=completed", ledger: "order_paid 100, settlement 100"},
		{name: "otherwise the newest wins", events: steps{paid(1, SettlementPending), paid(2, SettlementFailed), paid(3, SettlementPending)},
			status: Paid, shows: "settlement=pending", ledger: "order_paid 100"},
		{name: "and the later step on a tie", events: steps{paid(1, SettlementPending), paid(1, SettlementBelowMinimum), paid(1, SettlementFailed)},
			status: Paid, shows: "settlement=failed", ledger: "order_paid 100"},
		{name: "it proves nothing about full payment", events: steps{hook(1, is(PartiallyPaid, got("20"))), hook(2, is(Underpaid, got("20"))),
			hook(3, is("", settled(SettlementCompleted)))}, status: Underpaid, ledger: "settlement 20, underpayment 20", reviews: "underpaid", facts: never},
		{name: "it waits for the outcome", events: steps{hook(1, is(PartiallyPaid, got("20"), settled(SettlementCompleted)))}, status: PartiallyPaid},
		{name: "fulfill_on settled holds back", onSettled: true, events: steps{paid(1, ""), paid(2, SettlementFailed)},
			status: Paid, ledger: "order_paid 100", facts: never},
		{name: "until it is completed", onSettled: true, events: steps{paid(1, SettlementPending), paid(2, SettlementCompleted)},
			status: Paid, ledger: "order_paid 100, settlement 100", facts: once},
	})
}

func TestRefunds(t *testing.T) {
	paid := hook(0, is(Paid))
	runScenarios(t, []scenario{
		{name: "fully refunded means all that was received", events: steps{hook(0, is(Pending)), paid, hook(2, is(Refunded, bare))},
			status: Refunded, shows: "amount_refunded=100", ledger: "order_paid 100, refund 100"},
		{name: "nothing ships when the refund is heard first", first: steps{hook(2, is(Refunded)), paid},
			status: Refunded, ledger: "order_paid 100, refund 100", facts: never},
		{name: "refunded with no amounts", first: steps{hook(2, is(Refunded, bare)), hook(1, is(Paid, bare))},
			status: Refunded, reviews: "amount_missing", facts: never},
		{name: "running totals", events: steps{paid, hook(2, is(PartiallyRefunded, total("2"))), hook(2, is(PartiallyRefunded, total("5")))},
			status: PartiallyRefunded, ledger: "order_paid 100, refund 5", facts: once},
		{name: "an older event may be the only record", events: steps{hook(9, is(Paid)), hook(1, is(Paid, total("5")))},
			status: PartiallyRefunded, ledger: "order_paid 100, refund 5"},
		{name: "a part of unknown size", events: steps{paid, hook(2, is(PartiallyRefunded))},
			status: PartiallyRefunded, ledger: "order_paid 100", reviews: "amount_missing", facts: once},
		{name: "whose size is learnt", events: steps{paid, hook(2, is(PartiallyRefunded)), hook(3, is(PartiallyRefunded, total("5")))},
			status: PartiallyRefunded, ledger: "order_paid 100, refund 5"},
		{name: "but not from an older figure", events: steps{hook(1, is(PartiallyRefunded, total("5"))), hook(2, is(PartiallyRefunded))},
			status: PartiallyRefunded, ledger: "order_paid 100, refund 5", reviews: "amount_missing"},
		{name: "or that is followed by the rest", events: steps{paid, hook(2, is(PartiallyRefunded)), hook(3, is(Refunded))},
			status: Refunded, ledger: "order_paid 100, refund 100"},
		{name: "totals and items are the same money", events: steps{hook(1, is(Paid, total("2"))), hook(1, refund("a", "2", 1)),
			hook(2, is(Paid, total("4"))), hook(2, refund("b", "2", 2))}, status: PartiallyRefunded, ledger: "order_paid 100, refund 4"},
		{name: "a refund waits for the outcome", events: steps{hook(1, refund("a", "2", 1))}, status: Pending, shows: "amount_refunded=0"},
		{name: "a failed refund stops counting, and stays failed", events: steps{hook(1, is(Paid, total("100"))), hook(5, failedRefund("a", "100", 1)),
			hook(9, refund("a", "100", 1))}, status: Paid, ledger: "order_paid 100", reviews: "refund_failed", facts: once},
		{name: "a total after the failure did not include it", events: steps{hook(1, is(Paid, total("30"))), hook(5, failedRefund("a", "30", 1)),
			hook(6, is(Paid, total("20")))}, status: PartiallyRefunded, ledger: "order_paid 100, refund 20", reviews: "refund_failed"},
		{name: "nor did one before its creation", events: steps{hook(1, is(Paid, total("20"))), hook(5, failedRefund("a", "30", 2))},
			status: PartiallyRefunded, ledger: "order_paid 100, refund 20", reviews: "refund_failed"},
		{name: "one in the same second did", events: steps{hook(1, is(Paid, total("50"))), hook(1, failedRefund("a", "30", 1))},
			status: PartiallyRefunded, ledger: "order_paid 100, refund 20", reviews: "refund_failed"},
		{name: "the excess is repaid first", events: steps{hook(1, is(Paid, got("110"))), hook(2, refund("a", "15", 2))},
			status: PartiallyRefunded, ledger: "order_paid 100, overpayment 10, refund 5, repayment 10"},
		{name: "part of the excess is repaid", events: steps{hook(1, is(Paid, got("110"))), hook(2, refund("a", "4", 2))},
			status: PartiallyRefunded, ledger: "order_paid 100, overpayment 10, repayment 4", reviews: "overpaid"},
		{name: "an underpayment goes back, with no times", events: steps{untimed(hook(0, is(Underpaid, got("20")))), untimed(hook(0, is(Underpaid, got("20"), returned)))},
			status: Underpaid, ledger: "repayment 20, underpayment 20", facts: never},
		{name: "a released authorisation is no refund", events: steps{hook(0, is(Authorized)), hook(1, is(Canceled, total("100"))), hook(1, refund("a", "100", 1))},
			status: Canceled, shows: "amount_refunded=0", facts: never},
		{name: "nor is the rest of a partial capture", events: steps{hook(1, is(Paid, captured("40"), total("60"), released("60", true))),
			hook(1, refund("a", "60", 1)), hook(1, is(Paid, captured("40")))}, status: Paid, ledger: "order_paid 40", facts: once},
		{name: "but a second refund of that size is", events: steps{hook(1, is(Paid, captured("60"), total("40"), released("40", true))),
			hook(1, refund("a", "40", 1)), hook(2, refund("b", "40", 2))}, status: PartiallyRefunded, ledger: "order_paid 60, refund 40"},
		{name: "the last capture says what was released", events: steps{hook(1, is(Paid, captured("30"), released("0", true))),
			hook(2, is(Paid, captured("60"), total("40"), released("40", false)))}, status: Paid, ledger: "order_paid 60"},
		{name: "a certain release beats a presumed one", events: steps{hook(1, is(Paid, captured("60"), released("0", true))),
			hook(2, is(Paid, captured("60"), total("40"), released("40", false)))}, status: PartiallyRefunded, ledger: "order_paid 60, refund 40"},
	})
}

func TestDisputes(t *testing.T) {
	paid := hook(0, is(Paid))
	runScenarios(t, []scenario{
		{name: "lost, then won", events: steps{paid, hook(1, dispute("a", "100", contested)), hook(2, dispute("a", "100", lost)), hook(3, dispute("a", "100", won))},
			status: Paid, shows: "amount_disputed=0", ledger: "order_paid 100", facts: once},
		{name: "closed beats open on a tie", events: steps{paid, hook(1, dispute("a", "30", contested)), hook(1, dispute("a", "30", won))},
			status: Paid, ledger: "order_paid 100"},
		{name: "withheld beats a warning on a tie", events: steps{paid, hook(1, dispute("a", "30", warning)), hook(1, dispute("a", "30", contested))},
			status: Paid, ledger: "chargeback 30, order_paid 100", facts: once},
		{name: "each is kept by its id", events: steps{paid, hook(1, dispute("a", "30", contested)), hook(1, dispute("b", "20", contested)), hook(2, dispute("a", "30", won))},
			status: Paid, shows: "amount_disputed=20", ledger: "chargeback 20, order_paid 100"},
		{name: "nothing ships while all is disputed", first: steps{hook(1, dispute("a", "100", contested)), paid},
			status: Paid, ledger: "chargeback 100, order_paid 100", facts: never},
		{name: "with refunds they may exceed the payment", events: steps{paid, hook(1, refund("a", "100", 1)), hook(2, dispute("a", "100", lost))},
			status: Refunded, ledger: "chargeback 100, order_paid 100, refund 100"},
	})
}

func TestOutcomes(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "of a charge's events", first: steps{hook(5, is(Paid)), hook(5, is(Paid)), hook(6, is(Paid)), hook(1, is(Paid)), hook(6, is(Pending)),
			hook(1, is(Pending, ref("o"))), hook(7), command(input.Command{Refresh: true})},
			status: Paid, ledger: "order_paid 100", outcomes: "applied unchanged unchanged stale stale applied unchanged unchanged"},
		{name: "a refund that does not show yet is applied", first: steps{hook(5, is(Pending)), hook(1, refund("a", "2", 1)), hook(5, refund("a", "2", 1))},
			status: Pending, outcomes: "applied applied unchanged"},
		{name: "an ask or a stray decision makes nothing known", first: steps{hook(1), command(input.Command{Refresh: true}), decide(Dismiss, ReviewConflict)},
			outcomes: "unchanged unchanged unchanged"},
	})
}

func TestSubscriptionsAndPayouts(t *testing.T) {
	sub := func(at int, s Status, changes ...change) step {
		return about(Subscription, at, is(s, changes...))
	}
	payout := func(at int, s Status, changes ...change) step {
		return about(Payout, at, is(s, changes...))
	}
	runScenarios(t, []scenario{
		{name: "the newest wins, even a silent repeat", events: steps{sub(1, Active), sub(5, PastDue), sub(9, Active)}, status: Active},
		{name: "the later status wins a tie", events: steps{sub(1, Incomplete), sub(1, Trialing), sub(1, Active)}, status: Active},
		{name: "also among the troubled ones", events: steps{sub(1, Active), sub(1, PastDue), sub(1, Unpaid), sub(1, Paused)}, status: Paused},
		{name: "canceled is final", events: steps{sub(1, Canceled), sub(2, Active)}, status: Canceled},
		{name: "each renewal counts once, however late", events: steps{sub(1, Active, renewal("a")), sub(1, "", renewal("a")), sub(2, "", renewal("b")), sub(3, Canceled)},
			status: Canceled, shows: "renewals=2", facts: counts{SubscriptionRenewed: 2, "subscription.updated": 0}},
		{name: "a renewal alone implies active", events: steps{sub(1, "", renewal("a"))}, status: Active},
		{name: "a subscription's outcomes", first: steps{sub(5, Active), sub(5, Active), sub(1, PastDue), sub(1, PastDue, renewal("a"))},
			status: Active, outcomes: "applied unchanged stale applied"},
		{name: "a payout never goes back", events: steps{payout(1, Paid), payout(9, Requested)}, status: Paid, ledger: "payout 100"},
		{name: "a paid payout fails", events: steps{payout(0, Requested), payout(0, Paid), payout(0, Failed)}, status: Failed, reviews: "payout_failed"},
		{name: "or is canceled", events: steps{payout(1, Paid), payout(0, Canceled)}, status: Canceled},
		{name: "a payout with no amount", events: steps{payout(1, Paid, bare)}, status: Paid, reviews: "amount_missing"},
		{name: "whose amount is learnt", events: steps{payout(1, Paid, bare), payout(0, Requested)}, status: Paid, ledger: "payout 100"},
	})
}
