package fold_test

import (
	"testing"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func TestConflicts(t *testing.T) {
	expired, paid := hook(1, is(Expired)), hook(2, is(Paid))
	runScenarios(t, []scenario{
		{name: "the first outcome stands", first: steps{expired, paid, paid},
			status: Expired, reviews: "conflict", facts: counts{ChargeFulfill: 0, ReviewOpened: 1}, outcomes: "applied conflict conflict"},
		{name: "also when it is paid", first: steps{paid, expired}, status: Paid, ledger: "order_paid 100", reviews: "conflict", facts: once},
		{name: "the API says paid", first: steps{expired, paid, lookup(is(Paid))},
			status: Paid, ledger: "order_paid 100", facts: once, outcomes: "applied conflict applied"},
		{name: "even where no webhook did", first: steps{expired, lookup(is(Paid))}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "and a contested refund then counts", first: steps{expired, hook(3, is(Refunded)), lookup(is(Paid))},
			status: Refunded, ledger: "order_paid 100, refund 100", facts: never},
		{name: "an underpayment is overruled", first: steps{hook(1, is(Underpaid, got("20"))), paid, lookup(is(Paid))},
			status: Paid, ledger: "order_paid 100", facts: once},
		{name: "the API confirms what is held", first: steps{expired, paid, lookup(is(Expired))}, status: Expired, facts: never},
		{name: "a lookup begun before the conflict confirms nothing", first: steps{expired, paid, early(lookup(is(Expired)))}, status: Expired, reviews: "conflict"},
		{name: "nor does one that names no outcome", first: steps{expired, paid, lookup(is(Pending))}, status: Expired, reviews: "conflict"},
		{name: "the API denies a booked payment", first: steps{paid, expired, lookup(is(Expired))},
			status: Paid, ledger: "order_paid 100", reviews: "conflict", outcomes: "applied conflict conflict"},
		{name: "money in two currencies", first: steps{paid, hook(3, is(Paid, in("EUR")))},
			status: Paid, shows: "currency=USD", ledger: "order_paid 100", reviews: "conflict", outcomes: "applied conflict"},
		{name: "of which the API confirms the first", first: steps{paid, hook(3, is(Paid, in("EUR"))), lookup(is(Paid))}, status: Paid, ledger: "order_paid 100"},
		{name: "a lookup and a webhook book once", first: steps{hook(0, is(Pending)), lookup(is(Paid)), paid},
			status: Paid, ledger: "order_paid 100", facts: once, outcomes: "applied applied stale"},
		{name: "a lookup moves nothing back", first: steps{hook(2, is(Refunded)), lookup(is(Paid)), lookup(is(Pending))},
			status: Refunded, ledger: "order_paid 100, refund 100"},
		{name: "a lookup is timed at its start", first: steps{hook(1000, is(Pending, priced("7"))), early(lookup(is(Pending)))},
			status: Pending, shows: "amount=7", outcomes: "applied stale"},
	})
}

func TestExpectations(t *testing.T) {
	paid := hook(1, is(Paid))
	runScenarios(t, []scenario{
		{name: "makes a charge known", first: steps{command(input.Command{Expect: &input.Expectation{Amount: *amount("30"), Currency: "USD", OrderRef: "o1"}})},
			status: Pending, shows: "amount=30 currency=USD order_ref=o1 amount_received=null"},
		{name: "met", events: steps{expect("100.00", "USD"), hook(0, is(Pending))}, last: steps{paid}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "short of it", first: steps{expect("120", "USD"), expect("120", "USD"), paid},
			status: Underpaid, ledger: "underpayment 100", reviews: "underpaid", facts: never, outcomes: "applied unchanged applied"},
		{name: "in another currency", first: steps{expect("100", "EUR"), paid}, status: Underpaid, ledger: "underpayment 100", reviews: "underpaid", facts: never},
		{name: "corrected", first: steps{expect("120", "USD"), paid, expect("100", "USD")}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "gives the amount", first: steps{expect("20", "USD"), hook(1, is(Paid, priced(""), got("25")))},
			status: Paid, shows: "amount=20", ledger: "order_paid 20, overpayment 5", reviews: "overpaid"},
		{name: "gives a missing amount and currency", first: steps{hook(1, is(Paid, bare)), expect("20", "EUR")}, status: Paid, ledger: "order_paid EUR 20", facts: once},
		{name: "until the provider gives its own", first: steps{expect("20", "EUR"), hook(1, is(Paid, bare)), paid},
			status: Paid, ledger: "order_paid 100", reviews: "mismatch", facts: once},
		{name: "covered by a partial capture", first: steps{expect("100", "USD"), hook(1, is(Paid, captured("60")))}, status: Paid, ledger: "order_paid 60"},
		{name: "late and met, it changes no figure", first: steps{hook(1, is(Paid, priced(""), got("25"))), expect("20", "USD")},
			status: Paid, shows: "amount=25", ledger: "order_paid 25"},
		{name: "late and unmet, it undoes nothing", first: steps{paid, expect("120", "USD")}, status: Paid, ledger: "order_paid 100", reviews: "mismatch", facts: once},
		{name: "late and in another currency", first: steps{paid, expect("100", "EUR")}, status: Paid, ledger: "order_paid 100", reviews: "mismatch"},
		{name: "late, then corrected", first: steps{paid, expect("120", "USD"), expect("100", "USD")}, status: Paid, ledger: "order_paid 100"},
	})
}

func TestDecisions(t *testing.T) {
	short, accept, dismiss := hook(1, is(Paid, got("60"))), decide(Accept, ReviewUnderpaid), decide(Dismiss, ReviewUnderpaid)
	expired, paid := hook(1, is(Expired)), hook(2, is(Paid))
	runScenarios(t, []scenario{
		{name: "accept pays for what was received, once", first: steps{short, accept, accept, dismiss}, status: Paid, ledger: "order_paid 60",
			facts: counts{ChargeFulfill: 1, "ledger.underpayment_reversal": 1}, outcomes: "applied applied unchanged unchanged"},
		{name: "also what the provider closed as underpaid", first: steps{hook(1, is(Underpaid, got("60"))), accept, hook(2, is(Underpaid, got("60"), settled(SettlementCompleted)))},
			status: Paid, ledger: "order_paid 60, settlement 60", facts: once},
		{name: "also another currency", first: steps{expect("100", "EUR"), paid, accept}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "accept still waits for settlement", onSettled: true, first: steps{short, accept}, status: Paid, ledger: "order_paid 60", facts: never},
		{name: "a top-up after accept is an adjustment", first: steps{short, accept, hook(2, is(Paid, got("100")))}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "an expectation of what was accepted is met", first: steps{short, accept, expect("60", "USD")}, status: Paid, ledger: "order_paid 60"},
		{name: "one of more is not", first: steps{short, accept, expect("70", "USD")}, status: Paid, ledger: "order_paid 60", reviews: "mismatch"},
		{name: "dismiss changes nothing", first: steps{short, dismiss, short, accept},
			status: Underpaid, ledger: "underpayment 60", facts: never, outcomes: "applied applied unchanged unchanged"},
		{name: "a new cause opens a new review", first: steps{short, dismiss, hook(2, is(Paid, got("70")))},
			status: Underpaid, ledger: "underpayment 70", reviews: "underpaid", facts: counts{ReviewOpened: 2}},
		{name: "a decision on an outdated cause has no effect", first: steps{short, command(input.Command{Decide: &input.Decision{Reason: ReviewUnderpaid, Cause: "50", Action: Accept}})},
			status: Underpaid, ledger: "underpayment 60", reviews: "underpaid", outcomes: "applied unchanged"},
		{name: "accept needs a withheld payment", first: steps{hook(1, is(Paid, got("110"))), decide(Accept, ReviewOverpaid)},
			status: Paid, ledger: "order_paid 100, overpayment 10", reviews: "overpaid", outcomes: "applied unchanged"},
		{name: "a contested payment is accepted", first: steps{expired, paid, decide(Accept, ReviewConflict)}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "or dismissed", first: steps{expired, paid, decide(Dismiss, ReviewConflict), paid}, status: Expired, facts: never},
		{name: "a conflict with no payment cannot be accepted", first: steps{expired, hook(2, is(Failed)), decide(Accept, ReviewConflict)}, status: Expired, reviews: "conflict"},
	})
}

func TestImportedHistory(t *testing.T) {
	paid, completed := hook(1, is(Paid)), hook(2, is(Paid, settled(SettlementCompleted)))
	runScenarios(t, []scenario{
		{name: "books and never ships", first: steps{imported(paid), completed}, status: Paid, ledger: "order_paid 100, settlement 100", facts: never},
		{name: "a charge still open ships later", first: steps{imported(hook(0, is(Pending))), paid}, status: Paid, ledger: "order_paid 100", facts: once},
		{name: "its settlement does not ship", onSettled: true, events: steps{imported(paid), imported(completed)},
			status: Paid, ledger: "order_paid 100, settlement 100", facts: never},
		{name: "a live settlement does", onSettled: true, first: steps{imported(paid), completed}, status: Paid, ledger: "order_paid 100, settlement 100", facts: once},
		{name: "nor does a conflict settled later", first: steps{imported(hook(0, is(Expired))), imported(paid), lookup(is(Paid))},
			status: Paid, ledger: "order_paid 100", facts: never},
	})
}

func TestAResolutionSaysWhoAndWhy(t *testing.T) {
	short := hook(1, is(Paid, got("60")))
	for want, closing := range map[Resolution]step{
		{Action: Accept, By: "ops", Note: "checked", At: second(1002)}:  decide(Accept, ReviewUnderpaid),
		{Action: Dismiss, By: "ops", Note: "checked", At: second(1002)}: decide(Dismiss, ReviewUnderpaid),
		{Action: Cleared, At: second(1002)}:                             hook(2, is(Paid, got("100"))),
	} {
		r := play(t, short)
		review := r.state.Reviews()[0]
		review.Resolution = &want
		var resolved *Review
		for _, f := range r.deliver(closing).Facts {
			if f.Type == ReviewResolved {
				resolved = f.Review
			}
		}
		assert.Same(t, "resolved review", assert.JSON(resolved), assert.JSON(review))
	}
}

func TestDoubt(t *testing.T) {
	expired, paid := hook(1, is(Expired)), hook(2, is(Paid))
	for name, c := range map[string]struct {
		steps steps
		want  Doubt
	}{
		"expected":          {steps{expect("1", "USD")}, StillOpen},
		"authorized":        {steps{hook(1, is(Authorized))}, StillOpen},
		"no amount":         {steps{hook(1, is(Paid, bare))}, StillOpen},
		"unsettled":         {steps{hook(1, is(Paid, settled(SettlementFailed)))}, StillOpen},
		"settled":           {steps{hook(1, is(Paid, settled(SettlementCompleted)))}, NoDoubt},
		"paid":              {steps{paid}, NoDoubt},
		"payout":            {steps{about(Payout, 1, is(Requested))}, NoDoubt},
		"conflict":          {steps{paid, expired}, Contested},
		"asked too early":   {steps{paid, expired, early(lookup(is(Paid)))}, Contested},
		"left for a person": {steps{paid, expired, lookup(is(Expired))}, NoDoubt},
	} {
		doubt, _ := play(t, c.steps...).state.Doubt()
		assert.Same(t, name, doubt, c.want)
	}
}

func TestTheLastExpectationIsTheOneShown(t *testing.T) {
	r := play(t, hook(0, is(Pending)))
	_, found := r.state.Expectation()
	assert.Same(t, "found before any", found, false)
	r.deliver(expect("90", "USD"), hook(1, is(Paid)), expect("80", "USD"))
	last, _ := r.state.Expectation()
	assert.Same(t, "expectation", last.String(), "80 USD")
}

func TestHoldsPayment(t *testing.T) {
	for status, want := range map[Status]bool{Paid: true, PartiallyRefunded: true, Refunded: false, Underpaid: false, Authorized: false} {
		assert.Same(t, string(status), play(t, hook(1, is(status))).state.Object().HoldsPayment(), want)
	}
	assert.Same(t, "a paid payout", play(t, about(Payout, 1, is(Paid))).state.Object().HoldsPayment(), false)
}

func TestAReasonIsStoredAsCodesAndReadAsSentences(t *testing.T) {
	r := play(t, hook(1, is(Paid, got("60"))))
	decision := command(input.Command{Decide: &input.Decision{Reason: ReviewUnderpaid, Action: Dismiss, Note: "50% = a/b"}})
	stored := r.deliver(decision).Reason
	assert.Same(t, "stored", stored, "=review_decided/underpaid/dismiss/ops/50%25 %3D a%2Fb")
	assert.Same(t, "in words", InWords(stored), "Closed the underpaid review: dismiss by ops (50% = a/b).")
	assert.Same(t, "cut short", InWords("=ships=booked/refu"), "Ready to ship. …")
	assert.Same(t, "an earlier release's", InWords("It says nothing new."), "It says nothing new.")
}
