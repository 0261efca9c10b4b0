package fold_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

type (
	shows = map[string]string
	facts = map[string]int
)

// pays is a payment for the order o.
func pays(id string, at int, figure string, changes ...change) step {
	return named(id, hook(at, is(Paid, append([]change{priced(figure), ref("o")}, changes...)...)))
}

func refunds(id string, at int, figure string) step {
	return named(id, hook(at, refund("re", figure, at)))
}

func acceptOrder(ref string) step {
	return commandTo(Order, ref, input.Command{Decide: &input.Decision{Reason: ReviewUnderpaid, Action: Accept, Note: "checked"}})
}

var ships, shipsNot = facts{"o order.fulfill": 1}, facts{"o order.fulfill": 0}

func TestAnOrderFollowsItsMembers(t *testing.T) {
	costs := steps{orderCosts("o", "100", "USD")}
	runStories(t, []story{
		{name: "it says nothing while it is pending", first: costs, events: steps{named("a", hook(1, is(Pending, ref("o"))))},
			shows: shows{"order o": "status=pending version=0 amount=100 members=[{source:shop,id:a}]"}},
		{name: "an abandoned attempt and a good one", events: steps{named("a", hook(9, is(Expired, ref("o")))), pays("b", 5, "100")},
			shows: shows{"order o": "status=paid amount=null amount_paid=100 surplus= reviews="}, facts: ships},
		{name: "paid twice", events: steps{pays("b", 1, "100"), pays("a", 2, "100")}, facts: ships,
			shows: shows{"order o": "amount_paid=200 surplus=[{source:shop,id:a,amount:100,currency:USD}] reviews=paid_twice"}},
		{name: "of two currencies the earliest is kept", events: steps{pays("a", 1, "40"), pays("b", 2, "100", in("EUR"))},
			shows: shows{"order o": "currency=USD amount_paid=40 surplus=[{source:shop,id:b,amount:100,currency:EUR}]"}},
		{name: "the surplus is refunded", events: steps{pays("a", 1, "100"), pays("b", 2, "100"), refunds("b", 3, "100")},
			shows: shows{"order o": "status=paid amount_paid=100 reviews="}, facts: ships},
		{name: "in two parts", first: costs, events: steps{pays("a", 1, "60"), pays("b", 2, "40")},
			shows: shows{"order o": "status=paid amount_paid=100 reviews="}, facts: facts{"o order.fulfill": 1, "o order.partially_paid": 1}},
		{name: "only one part", first: costs, events: steps{pays("a", 1, "60")},
			shows: shows{"order o": "status=partially_paid reviews=underpaid"}, facts: shipsNot},
		{name: "parts that come to too much", first: costs, events: steps{pays("a", 1, "70"), pays("b", 2, "20"), pays("c", 3, "50")},
			shows: shows{"order o": "surplus=[{source:shop,id:c,amount:20,currency:USD},{source:shop,id:b,amount:20,currency:USD}]"}},
		{name: "another currency is surplus once it is covered", first: costs, events: steps{pays("a", 1, "500", in("BRL")), pays("b", 2, "100")},
			shows: shows{"order o": "amount_paid=100 surplus=[{source:shop,id:a,amount:500,currency:BRL}]"}, facts: ships},
		{name: "a goodwill refund", first: costs, events: steps{pays("a", 1, "100"), refunds("a", 2, "30")},
			shows: shows{"order o": "status=paid amount_paid=70 reviews="}, facts: ships},
		{name: "a partial capture counts in full", first: costs, events: steps{pays("a", 1, "100", captured("60"))},
			shows: shows{"order o": "status=paid amount_paid=60"}, facts: ships},
		{name: "an overpayment is the charge's affair", first: costs, events: steps{pays("a", 1, "100", got("120"))},
			shows: shows{"order o": "amount_paid=100 reviews=", "charge a": "reviews=overpaid"}},
		{name: "an underpaid charge does not count", events: steps{pays("a", 1, "100", got("1"))},
			shows: shows{"order o": "status=pending"}, facts: shipsNot},
		{name: "one of two parts goes back", first: costs, events: steps{pays("a", 1, "60"), pays("b", 2, "40"), refunds("b", 3, "40")},
			shows: shows{"order o": "status=revoked amount_paid=60 reviews="}},
		{name: "a dispute revokes it, and winning resumes it",
			first: steps{pays("a", 1, "100"), named("a", hook(2, dispute("d", "100", contested))), named("a", hook(3, dispute("d", "100", won)))},
			facts: facts{"o order.fulfill": 1, "o order.revoked": 1, "o order.paid": 2}},
		{name: "it waits for settlement", settings: input.Settings{FulfillOnSettled: true}, events: steps{pays("a", 1, "100")},
			shows: shows{"order o": "status=paid"}, facts: shipsNot},
		{name: "it waits for its expectation", settings: input.Settings{Orders: input.OrdersExpected}, events: steps{pays("a", 1, "60"), pays("b", 2, "40")},
			shows: shows{"order o": "status=partially_paid surplus= reviews=underpaid"}, facts: shipsNot},
		{name: "which may come at any time", settings: input.Settings{Orders: input.OrdersExpected}, events: steps{pays("a", 1, "60"), pays("b", 2, "40"), costs[0]},
			shows: shows{"order o": "status=paid reviews="}, facts: ships},
		{name: "orders are off", settings: input.Settings{Orders: input.OrdersOff}, events: steps{pays("a", 1, "100")},
			shows: shows{"order o": "nothing"}, facts: facts{"a charge.fulfill": 1}},
		{name: "test money pays no live order", settings: input.Settings{Test: true}, first: costs, events: steps{pays("a", 1, "100")},
			shows: shows{"order o": "status=pending members="}},
		{name: "imported history bars it for good", first: steps{imported(pays("a", 1, "100")), refunds("a", 2, "100"), pays("b", 3, "100")},
			shows: shows{"order o": "status=paid"}, facts: shipsNot},
	})
}

func TestAPaidOrderStaysPaid(t *testing.T) {
	short := steps{orderCosts("o", "100", "USD"), pays("a", 1, "60"), acceptOrder("o")}
	late := steps{pays("a", 1, "60"), orderCosts("o", "100", "USD")}
	repriced := steps{pays("a", 1, "60"), refunds("a", 2, "60"), orderCosts("o", "100", "USD")}
	moves := steps{pays("a", 1, "100"), pays("a", 2, "100", ref("p"))}
	runStories(t, []story{
		{name: "accepted", first: short, shows: shows{"order o": "status=paid amount_paid=60 reviews="}, facts: ships},
		{name: "accepted and refunded", first: short, last: steps{refunds("a", 2, "60")}, shows: shows{"order o": "status=revoked"}},
		{name: "accepted, and the rest is paid and given back", first: short, last: steps{pays("b", 2, "40"), refunds("b", 3, "40")},
			shows: shows{"order o": "status=paid reviews="}, facts: facts{"o order.revoked": 0}},
		{name: "accepted, and then priced as it was paid", first: short, last: steps{orderCosts("o", "60", "USD")},
			shows: shows{"order o": "status=paid reviews="}},
		{name: "accepted, and then priced anew", first: short, last: steps{orderCosts("o", "200", "USD")},
			shows: shows{"order o": "status=paid reviews=mismatch"}},
		{name: "a late expectation", first: late, shows: shows{"order o": "status=paid reviews=mismatch"}, facts: ships},
		{name: "which a top-up meets", first: late, last: steps{pays("b", 2, "40")}, shows: shows{"order o": "status=paid reviews="}, facts: ships},
		{name: "or a refund revokes", first: late, last: steps{refunds("a", 2, "60")}, shows: shows{"order o": "status=revoked reviews="}},
		{name: "and a won dispute resumes", first: late, facts: facts{"o order.revoked": 1, "o order.paid": 2},
			last: steps{named("a", hook(2, dispute("d", "60", contested))), named("a", hook(3, dispute("d", "60", won)))}},
		{name: "whenever another payment is heard of", first: late, shows: shows{"order o": "status=paid reviews=mismatch"}, events: steps{
			named("a", hook(2, dispute("d", "60", contested))), pays("b", 3, "10"), named("a", hook(4, dispute("d", "60", won))),
		}},
		{name: "a token payment neither keeps it paid nor pays it again", first: late, events: steps{pays("b", 2, "1"), refunds("a", 3, "60")},
			shows: shows{"order o": "status=revoked"}, facts: facts{"o order.paid": 1, "o order.revoked": 1}},
		{name: "revoked and then priced", first: repriced, shows: shows{"order o": "status=revoked"}},
		{name: "is not paid by a token", first: repriced, last: steps{pays("b", 3, "1")},
			shows: shows{"order o": "status=revoked amount_paid=1"}, facts: facts{"o order.paid": 1}},
		{name: "nor by its old price", first: slices.Concat(steps{orderCosts("o", "60", "USD")}, repriced), last: steps{pays("b", 3, "60")},
			shows: shows{"order o": "status=revoked"}, facts: facts{"o order.paid": 1}},
		{name: "but by its new one", first: repriced, last: steps{pays("b", 3, "100")}, shows: shows{"order o": "status=paid reviews="}},
		{name: "a charge that shipped one order ships no other", first: moves,
			shows: shows{"order o": "status=paid members= reviews=mismatch", "order p": "status=paid reviews=mismatch"},
			facts: facts{"o order.fulfill": 1, "p order.fulfill": 0}},
		{name: "nor a third", first: moves, last: steps{pays("a", 3, "100", ref("q"))}, facts: facts{"q order.fulfill": 0}},
		{name: "but that order's own payment does", first: moves, last: steps{pays("b", 3, "100", ref("p"))}, facts: facts{"p order.fulfill": 1}},
		{name: "a charge that did not help is free to", first: steps{pays("b", 0, "100"), moves[0], moves[1]},
			shows: shows{"order o": "reviews=", "order p": "reviews="}, facts: facts{"o order.fulfill": 1, "p order.fulfill": 1}},
		{name: "a reference that changes before payment leaves nothing", events: steps{named("a", hook(0, is(Pending, ref("p")))), pays("a", 1, "100")},
			shows: shows{"order p": "nothing"}, facts: ships},
	})
}

func TestAnOrderKeepsALimitedNumberOfMembers(t *testing.T) {
	objects, s := Objects{}, newShop(t)
	apply := func(st step) Result { p := s.event(st); return objects.Apply(p.Event, p.Reading) }
	for i := range limits.Members + 5 {
		apply(named(fmt.Sprint("declined", i), hook(i, is(Failed, ref("o")))))
	}
	assert.Same(t, "others changed by one more failure", len(apply(named("z", hook(1, is(Failed, ref("o"))))).Others), 0)
	assert.Same(t, "facts of a payment", types(apply(pays("zz", 1, "100")).Others[0].Facts), "order.paid order.fulfill")
	order := objects[OrderKey("o", false)]
	assert.Same(t, "members", len(order.Object().Members), limits.Members)
	for i := range limits.Members {
		apply(pays(fmt.Sprint("paid", i), 2, "100"))
	}
	assert.Same(t, "reviews once payments no longer fit", (&run{state: objects[OrderKey("o", false)]}).reviews(), "paid_twice mismatch")
}

func TestARepairCanBeToldToShipNothing(t *testing.T) {
	for _, how := range []input.Reread{{NoFulfill: true}, {Shipped: true}} {
		s := newShop(t)
		s.history = []Past{s.event(pays("a", 1, "100"))}
		found := s.rework(Key{Source: "shop", Kind: Charge, ID: "a"}, how)
		assert.Same(t, "facts of the repair", types(factsOf(found)), "charge.paid ledger.order_paid order.paid")
		assert.Same(t, "facts of a later refund", types(factsOf(s.deliver(refunds("a", 2, "1")))), "charge.partially_refunded ledger.refund order.updated")
	}
}

func TestARepairBarsOnlyTheOrdersThatItFindsCovered(t *testing.T) {
	costs, noFulfill, refiled := steps{orderCosts("o", "100", "USD")}, input.Reread{NoFulfill: true}, input.Reread{Shipped: true}
	part, rest := pays("a", 1, "60"), pays("b", 2, "40")
	for name, c := range map[string]struct {
		how                  input.Reread
		before, found, after steps
		reviews              string
		shipments            int
	}{
		"the rest comes later":  {how: noFulfill, before: costs, found: steps{part}, after: steps{rest}, shipments: 1},
		"the part is accepted":  {how: noFulfill, before: costs, found: steps{part}, after: steps{acceptOrder("o")}, shipments: 1},
		"the rest came earlier": {how: noFulfill, before: steps{costs[0], rest}, found: steps{part}, after: steps{refunds("b", 3, "1")}},
		"it finds both parts":   {how: noFulfill, before: costs, found: steps{part, rest}, after: steps{refunds("b", 3, "1")}},
		"the reference comes later": {
			how: noFulfill, found: steps{pays("a", 1, "100", ref(""))}, after: steps{pays("a", 2, "100")},
		},
		"the price is lowered to the part": {how: noFulfill, before: costs, found: steps{part}, after: steps{orderCosts("o", "60", "USD")}},

		"a refiled part, and the rest later":   {how: refiled, before: costs, found: steps{part}, after: steps{rest}, reviews: "mismatch"},
		"a refiled part, and the rest earlier": {how: refiled, before: steps{costs[0], rest}, found: steps{part}, reviews: "mismatch"},
		"two refiled parts":                    {how: refiled, before: costs, found: steps{part, rest}},
		"a refiled part, and a whole payment": {
			how: refiled, before: costs, found: steps{part}, after: steps{pays("b", 2, "100")}, reviews: "paid_twice", shipments: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.deliver(c.before...)
			for _, st := range c.found {
				s.history = append(s.history, s.event(st))
				s.rework(Key{Source: "shop", Kind: Charge, ID: st.reading.ObjectID}, c.how)
			}
			s.deliver(c.after...)
			story{
				shows: shows{"order o": "status=paid reviews=" + c.reviews}, facts: facts{"o order.fulfill": c.shipments, "a charge.fulfill": 0},
			}.check(s)

			sound := newShop(t)
			sound.deliver(slices.Concat(c.before, c.found, c.after)...)
			assert.Same(t, "differences from a log that needed no repair", s.differences(sound), "")
		})
	}
}

// attempt is one charge's events, and how it ends.
type attempt struct {
	sent            []step
	ref             string
	worth, net      int
	paid, takenBack bool
}

// anyAttempt may learn its reference late, and may have had another while it was pending.
func anyAttempt(t *rapid.T, id string) attempt {
	a := attempt{ref: oneOf(t, "o", "o", "p"), worth: oneOf(t, 40, 60, 100), paid: oneOf(t, true, true, false)}
	figure, at := fmt.Sprint(a.worth), oneOf(t, 1, 2, 3)
	send := func(at int, s input.Snapshot) { a.sent = append(a.sent, named(id, hook(at, s))) }
	outcome := is(map[bool]Status{true: Paid, false: Expired}[a.paid], priced(figure))
	switch oneOf(t, "at once", "late", "changed") {
	case "late":
		send(at+1, input.Snapshot{FallbackRef: a.ref})
	case "changed":
		send(0, is(Pending, priced(figure), ref("elsewhere")))
		fallthrough
	default:
		outcome.OrderRef = a.ref
	}
	send(at, outcome)
	if !a.paid {
		return a
	}
	back := oneOf(t, 0, 0, 10, a.worth)
	a.net, a.takenBack = a.worth-back, back == a.worth
	if back > 0 {
		send(9, oneOf(t, refund("re", fmt.Sprint(back), 9), dispute("du", fmt.Sprint(back), lost)))
	}
	return a
}

func TestAnyOrderOfSeveralChargesEventsEndsInTheSameOrders(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var attempts []attempt
		var sent []step
		for i := range oneOf(t, 1, 2, 3, 4) {
			attempts = append(attempts, anyAttempt(t, fmt.Sprint("c", i)))
			sent = append(sent, attempts[i].sent...)
		}
		cost := oneOf(t, 1, 100) // 1 stands for no expectation, since any payment then covers the order
		written, shuffled := newShop(t), newShop(t)
		if cost > 1 {
			written.deliver(orderCosts("o", "100", "USD"), orderCosts("p", "100", "USD"))
			shuffled.deliver(orderCosts("o", "100", "USD"), orderCosts("p", "100", "USD"))
		}
		written.deliver(sent...)
		shuffled.deliver(rapid.Permutation(slices.Concat(sent, rapid.SliceOfN(rapid.SampledFrom(sent), 0, 3).Draw(t, "repeats"))).Draw(t, "order")...)
		assert.Same(t, "differences", shuffled.differences(written), "")
		for _, s := range []*shop{written, shuffled} {
			assert.Same(t, "shipments elsewhere", s.count("elsewhere", OrderFulfill), 0)
			for _, ref := range []string{"o", "p"} {
				checkOrder(s, ref, cost, attempts)
			}
		}
	})
}

func checkOrder(s *shop, ref string, cost int, attempts []attempt) {
	var counted, ever, net int
	for _, a := range attempts {
		if a.ref == ref && a.paid {
			ever, net = ever+a.worth, net+a.net
			if !a.takenBack {
				counted += a.worth
			}
		}
	}
	o, shipments := s.order(ref).Object(), s.count(ref, OrderFulfill)
	switch {
	case counted >= cost:
		assert.Same(s.t, "status and shipments", fmt.Sprint(o.Status, shipments), "paid1")
	case ever >= cost:
		assert.Same(s.t, "status", o.Status, Revoked)
		assert.Same(s.t, "at most one shipment", shipments <= 1, true)
	case counted > 0:
		assert.Same(s.t, "status and shipments", fmt.Sprint(o.Status, shipments), "partially_paid0")
	default:
		assert.Same(s.t, "shipments", shipments, 0)
		return
	}
	assert.Same(s.t, "amount_paid", o.AmountPaid.String(), fmt.Sprint(net))
}
