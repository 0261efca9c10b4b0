package fold_test

import (
	"fmt"
	"testing"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func TestWhatCountsAsHistory(t *testing.T) {
	cutOver := input.Settings{FulfillFrom: second(50)}
	runStories(t, []story{
		{name: "a payment that only its refund proves", settings: cutOver, events: steps{hook(99, is(PartiallyRefunded, ref("o")))},
			shows: shows{"order o": "status=paid"}, facts: facts{"x charge.fulfill": 0, "o order.fulfill": 0}},
		{name: "or only a total of refunds", settings: cutOver, events: steps{pays("a", 99, "100", total("5"))}, facts: shipsNot},
		{name: "until the payment is heard of", settings: cutOver, events: steps{pays("a", 99, "100", total("5")), pays("a", 60, "100")}, facts: ships},
		{name: "but not with no cut-over", events: steps{pays("a", 99, "100", total("5"))}, facts: ships},
		{name: "nor a part that an import meets again", facts: ships,
			first: steps{orderCosts("o", "100", "USD"), pays("a", 1, "60"), imported(pays("a", 1, "60")), pays("b", 2, "40")}},
	})
}

func TestADismissalDoesNotCoverTheNextDoublePayment(t *testing.T) {
	s := newShop(t)
	s.deliver(pays("a", 1, "100"), pays("b", 2, "100"))
	s.deliver(commandTo(Order, "o", input.Command{Decide: &input.Decision{Reason: ReviewPaidTwice, Action: Dismiss}}), refunds("b", 3, "100"))
	assert.Same(t, "reviews after the refund", len(s.order("o").Reviews()), 0)
	s.deliver(pays("c", 4, "100"))
	assert.Same(t, "reviews after another payment", len(s.order("o").Reviews()), 1)
}

// upgradeCharge adds a charge of format 1 for 100 USD, with further fields of its knowledge and of what it showed.
func (s *shop) upgradeCharge(id string, status Status, known, shown string) {
	rank, past := 1, ""
	if status == Paid {
		rank, known = 4, known+`,"received_in":"USD","stays_paid":true`
		shown += `,"amount_received":"100"`
		past = `,"counts":[{"type":"charge.paid","n":1},{"type":"ledger.order_paid","n":1},{"type":"charge.fulfill","n":1}],
			"booked":[{"type":"order_paid","currency":"USD","amount":"100"}]`
	}
	state, err := DecodeState(fmt.Appendf(nil, `{"known":{"newest":1,"status":{"v":%[2]q,"r":%[3]d,"t":1},"price":{"v":"100","c":"USD"}%[4]s},
		"told":{"object":{"source":"shop","kind":"charge","id":%[1]q,"version":1,"status":%[2]q,"currency":"USD","amount":"100",
		"amount_refunded":"0","amount_disputed":"0","updated_at":"2026-01-01T00:00:00Z"%[5]s}%[6]s}}`, id, status, rank, known, shown, past))
	assert.Same(s.t, "error", err, nil)
	s.objects[state.Object().Key()] = state
	result, err := Upgrade(s.objects, state.Object().Key(), Origin{}, second(0))
	assert.Same(s.t, "error", err, nil)
	s.objects.Keep(result)
}

func paidTwiceInFormat1(t *testing.T) *shop {
	s := newShop(t)
	for _, id := range []string{"a", "b"} {
		s.upgradeCharge(id, Paid, `,"order_ref":{"v":"o"}`, `,"order_ref":"o"`)
	}
	assert.Same(t, "surplus", len(s.order("o").Object().Surplus), 1)
	return s
}

func TestTheRepairAfterAnUpgradeLeavesOrdersSilent(t *testing.T) {
	s := paidTwiceInFormat1(t)
	s.history = []Past{s.event(pays("a", 1, "100", ref("p"))), s.event(pays("b", 2, "100", ref("q")))}
	for _, id := range []string{"a", "b"} {
		assert.Same(t, "facts", types(factsOf(s.rework(Key{Source: "shop", Kind: Charge, ID: id}, input.Reread{NoFulfill: true}))), "charge.updated")
	}
	assert.Same(t, "the order that it moved to", s.order("p").Object().Status, Paid)
	assert.Same(t, "facts of a later payment", types(s.deliver(pays("c", 3, "100", ref("p"))).Others[0].Facts), "order.updated review.opened")
}

func TestTurningOrdersOffQuietensThoseThatThereAre(t *testing.T) {
	s := paidTwiceInFormat1(t)
	s.deliver(pays("c", 1, "100", ref("p")), pays("d", 2, "100", ref("p")))
	s.settings.Orders = input.OrdersOff
	assert.Same(t, "facts of history's refund", types(factsOf(s.deliver(refunds("b", 3, "5")))), "charge.partially_refunded ledger.refund")
	assert.Same(t, "facts of a later one's", types(s.deliver(refunds("d", 3, "5")).Others[0].Facts), "order.updated review.resolved")
}

func TestAnExpectationOfFormat1FollowsItsCheckout(t *testing.T) {
	for name, tied := range map[string]bool{"tied before the upgrade": true, "tied after it": false} {
		s := newShop(t)
		s.upgradeCharge("cs", Pending, `,"expected":{"amount":"500","currency":"USD"}`, "")
		if tied {
			s.upgradeCharge("x", Pending, `,"aliases":["cs"]`, `,"aliases":["cs"]`)
		}
		s.deliver(hook(1, is(Paid, func(s *input.Snapshot) { s.Aliases = []string{"cs"} })))
		t.Run(name, func(*testing.T) {
			story{shows: shows{"charge x": "status=underpaid", "charge cs": "nothing"}, facts: facts{"x charge.fulfill": 0}}.check(s)
		})
	}
}

func TestRefundsAndWarningsUnderAnAliasReachTheCharge(t *testing.T) {
	underAlias := func(at int, s input.Snapshot) step {
		st := named("ch", hook(at, s))
		st.reading.Provisional = true
		return st
	}
	runStories(t, []story{{
		name: "in every order",
		events: steps{
			hook(1, is(Paid, func(s *input.Snapshot) { s.Aliases = []string{"ch"} })), underAlias(2, refund("a", "30", 2)),
			underAlias(4, failedRefund("b", "5", 3)), underAlias(5, input.Snapshot{FraudWarning: "w"}),
		},
		shows: shows{"charge x": "amount_refunded=30 fraud_warning=true reviews=refund_failed", "charge ch": "nothing"},
		facts: facts{"x charge.fraud_warning": 1},
	}})
}
