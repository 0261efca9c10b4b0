package fold_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func subtotal(a string) change { return func(s *input.Snapshot) { s.Subtotal = amount(a) } }
func taxed(a string) change    { return func(s *input.Snapshot) { s.Tax = amount(a) } }

func partOf(id, total string, partial bool) change {
	return func(s *input.Snapshot) { s.PartOf = &input.PartOf{ID: id, Total: amount(total), Partial: partial} }
}

func TestWhatMeetsAPrice(t *testing.T) {
	costs := steps{orderCosts("o", "100", "USD")}
	clean := shows{"order o": "status=paid surplus= reviews="}
	total := named("po", about(ProviderOrder, 0, input.Snapshot{OrderRef: "o", Currency: "USD", Amount: amount("100")}))
	inSubscription := func(invoice string) change {
		return func(s *input.Snapshot) { s.SubscriptionID, s.InvoiceID = "sub", invoice }
	}
	runStories(t, []story{
		{name: "tax", first: costs, events: steps{pays("a", 1, "120"), pays("a", 1, "120", subtotal("100"))}, shows: clean, facts: ships},
		{name: "a coupon", first: costs, events: steps{pays("a", 1, "90"), pays("a", 1, "90", subtotal("100"))}, shows: clean, facts: ships},
		{name: "twice with tax", first: costs, events: steps{pays("a", 1, "120", subtotal("100")), pays("b", 2, "120", subtotal("100"))},
			shows: shows{"order o": "surplus=[{source:shop,id:b,amount:120,currency:USD}]"}},
		{name: "twice with a coupon", first: costs, events: steps{pays("a", 1, "90", subtotal("100")), pays("b", 2, "90", subtotal("100"))},
			shows: shows{"order o": "surplus=[{source:shop,id:b,amount:90,currency:USD}]"}},
		{name: "too much before tax", first: costs, events: steps{pays("a", 1, "150", subtotal("125"))},
			shows: shows{"order o": "surplus=[{source:shop,id:a,amount:25,currency:USD}]"}},
		{name: "a deposit and the rest", events: steps{pays("a", 1, "30"), pays("b", 2, "70")}, shows: shows{"order o": "surplus= reviews=price_unknown"}},
		{name: "whose price then comes", events: steps{pays("a", 1, "30"), pays("b", 2, "70"), costs[0]}, shows: clean, facts: ships},
		{name: "one decision on a short payment", first: steps{costs[0], pays("a", 1, "100", got("80")), named("a", decide(Accept, ReviewUnderpaid))},
			shows: clean, facts: ships},

		{name: "a gift card waits for the total", events: steps{pays("a", 1, "5", partOf("po", "", true))},
			shows: shows{"order o": "status=partially_paid"}, facts: shipsNot},
		{name: "which an event of its own gives", events: steps{total, pays("a", 1, "5", partOf("", "", true))},
			shows: shows{"order o": "status=partially_paid amount=100"}, facts: shipsNot},
		{name: "and the rest completes", events: steps{total, pays("a", 1, "30"), pays("b", 2, "70")}, shows: clean, facts: ships},
		{name: "equal parts", events: steps{pays("a", 1, "50", partOf("po", "", true)), pays("b", 2, "50", partOf("po", "100", false))}, shows: clean},
		{name: "equal parts of no known total", events: steps{pays("a", 1, "50", partOf("po", "", false)), pays("b", 2, "50", partOf("po", "", false))},
			shows: clean},
		{name: "parts above the total", events: steps{pays("a", 1, "80", partOf("po", "100", true)), pays("b", 2, "50", partOf("po", "100", true))},
			shows: shows{"order o": "surplus=[{source:shop,id:b,amount:30,currency:USD}]"}},
		{name: "two orders at the provider", events: steps{pays("a", 1, "30", partOf("p1", "30", false)), pays("b", 2, "70", partOf("p2", "70", false))},
			shows: shows{"order o": "surplus= reviews=price_unknown"}},
		{name: "the registered price wins", first: steps{orderCosts("o", "200", "USD")}, events: steps{pays("a", 1, "100", partOf("po", "100", false))},
			facts: shipsNot},
		{name: "a first period after a deposit", events: steps{pays("a", 1, "500", inSubscription("i1")), pays("b", 2, "100", inSubscription("i2"))},
			shows: shows{"order o": "members=[{source:shop,id:a}] surplus= reviews="}, facts: ships},
	})
}

func TestMoneyThatHasGoneBack(t *testing.T) {
	disputes := func(figure string, stage disputeStage) step { return named("a", hook(9, dispute("d", figure, stage))) }
	runStories(t, []story{
		{name: "a refund and a dispute together", events: steps{pays("a", 1, "100"), refunds("a", 2, "30"), disputes("70", lost)},
			shows: shows{"order o": "status=revoked"}},
		{name: "an overpayment", events: steps{pays("a", 1, "100", got("120")), disputes("120", lost)},
			shows: shows{"charge a": "reviews="}, balances: "chargebacks 100, sales -100"},
		{name: "an underpayment", events: steps{pays("a", 1, "100", got("80")), pays("b", 1, "1"), disputes("80", lost)},
			shows: shows{"charge a": "status=underpaid reviews="}, balances: "provider 1, sales -1"},
	})
}

func TestNobodyIsToldToRefundAChargeInDispute(t *testing.T) {
	s := newShop(t)
	s.deliver(pays("a", 1, "100"), pays("b", 2, "100"), named("b", hook(3, dispute("d", "100", warning))))
	order := s.order("o")
	assert.Same(t, "surplus", len(order.Object().Surplus), 0)
	assert.Same(t, "advice", strings.Contains(strings.ToLower(order.Reviews()[0].Detail), "refund"), false)
	s.deliver(named("b", hook(4, dispute("d", "100", won))))
	assert.Same(t, "advice once it is decided", s.order("o").Reviews()[0].Detail, "Paid 100 USD too much. Refund that from the charge b at shop.")
}

func concerns(reason Reason, from int, over bool) change {
	return func(s *input.Snapshot) {
		s.Concern = &input.Concern{Reason: reason, From: second(from), About: "x", Over: over}
	}
}

func TestValueThatMovesWithNoPayment(t *testing.T) {
	credit := func(at int, voided bool) step {
		return named("in", about(Invoice, at, input.Snapshot{Credit: &input.Credit{ID: "cn", Amount: *amount("60"), Voided: voided}}))
	}
	invoice := named("in", about(Invoice, 1, input.Snapshot{Payments: []string{"a"}}))
	balance := func(at int, left string) step {
		return about(CashBalance, at, is("", priced(left), concerns(ReviewUnappliedFunds, at+3600, left == "0")))
	}
	unknown := hook(1, is(Authorized, ref("o"), concerns(ReviewCaptureUnknown, 5, false)))
	ours := func(account string) change { return func(s *input.Snapshot) { s.Account = account } }
	runStories(t, []story{
		{name: "a credit note", events: steps{pays("a", 1, "60"), invoice, credit(2, false)}, shows: shows{"charge a": "reviews=credited"}},
		{name: "that is voided", events: steps{pays("a", 1, "60"), invoice, credit(2, false), credit(3, true)}, shows: shows{"charge a": "reviews="}},
		{name: "a transfer within its hour", events: steps{balance(0, "500")}, shows: shows{"cash_balance x": "status=unapplied reviews="}},
		{name: "after it", first: steps{balance(0, "500"), wakes(CashBalance, "x", second(3600))}, shows: shows{"cash_balance x": "reviews=unapplied_funds"}},
		{name: "that pays at once", events: steps{balance(-9000, "500"), balance(-9000, "0")}, shows: shows{"cash_balance x": "status=applied reviews="}},
		{name: "a seller's sale", events: steps{pays("a", 1, "100", func(s *input.Snapshot) { s.Unbooked = true })},
			facts: facts{"o order.fulfill": 1, "a ledger.order_paid": 0}},
		{name: "a platform's fee", events: steps{pays("a", 1, "10", func(s *input.Snapshot) { s.NoGoods = true })},
			facts: facts{"o order.fulfill": 0, "a charge.fulfill": 0, "a ledger.order_paid": 1}},
		{name: "a method that may have no capture", events: steps{unknown}, shows: shows{"charge x": "reviews=capture_unknown"}, facts: shipsNot},
		{name: "accepted as paid", first: steps{unknown, decide(Accept, ReviewCaptureUnknown)}, shows: shows{"charge x": "status=paid reviews="}, facts: ships},
		{name: "another account's payout", first: steps{pays("a", 1, "1", ours("shop")), about(Payout, 2, is(Paid, ours("seller")))},
			shows: shows{"payout x": "reviews=account_unknown"}, facts: facts{"x ledger.payout": 0}},
	})
}

func TestTax(t *testing.T) {
	sale := hook(1, is(Paid, priced("120"), taxed("20")))
	stated, recovered := refund("r", "60", 2), dispute("d", "120", lost)
	stated.Refund.Tax, recovered.Dispute.Tax = amount("7"), amount("20")
	runStories(t, []story{
		{name: "a sale", events: steps{sale}, shows: shows{"charge x": "tax=20"}, balances: "provider 120, sales -100, tax -20"},
		{name: "a refund's share", events: steps{sale, hook(2, refund("r", "10", 2))}, balances: "provider 110, refunds 8.33, sales -100, tax -18.33"},
		{name: "shares that add up", events: steps{sale, hook(2, refund("r", "10", 2)), hook(3, refund("s", "110", 3))}, balances: "refunds 100, sales -100"},
		{name: "the provider's figure", events: steps{sale, hook(2, stated)}, balances: "provider 60, refunds 53, sales -100, tax -13"},
		{name: "a chargeback", events: steps{sale, hook(2, dispute("d", "120", lost))}, balances: "chargebacks 120, sales -100, tax -20"},
		{name: "at a merchant of record", events: steps{sale, hook(2, recovered)}, balances: "chargebacks 100, sales -100"},
		{name: "half of an invoice", balances: "provider 60, sales -50, tax -10", events: steps{
			hook(1, is(Paid, priced("60"))), about(Invoice, 1, is("", priced("120"), taxed("20"), func(s *input.Snapshot) { s.Payments = []string{"x"} })),
		}},
	})
}

func TestEachMovementHasItsOwnTimeInAnyOrder(t *testing.T) {
	guessed := is(Paid, paidAt(0), func(s *input.Snapshot) { s.PaidAtGuessed = true })
	events := steps{
		hook(0, guessed), hook(100, is(Paid, paidAt(100))), hook(200, refund("r", "10", 200)), hook(300, is(Paid, total("30"))),
		hook(400, dispute("d", "50", contested)), hook(500, dispute("d", "50", lost)),
	}
	for _, order := range permutations(len(events)) {
		r := &run{t: inOrder{t, order}}
		for _, i := range order {
			r.deliver(events[i])
		}
		var dated []string
		for _, m := range r.state.Movements() {
			dated = append(dated, fmt.Sprint(m.Type, " ", m.Amount, " at ", m.At.Sub(epoch).Seconds()))
		}
		assert.Same(r.t, "movements", strings.Join(dated, ", "), "order_paid 100 at 100, refund 10 at 200, refund 20 at 300, chargeback 50 at 400")
	}
	r := play(t, events[4], events[1])
	assert.Same(t, "the entry of a chargeback that was heard first", r.facts[len(r.facts)-2].Entry.OccurredAt, second(400))
}
