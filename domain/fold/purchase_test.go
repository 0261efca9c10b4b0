package fold_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

const days = 24 * 3600

// buys is a checkout with the loose reference u.
func buys(id string, began, paid int, figure string) step {
	s := is(Paid, priced(figure), paidAt(paid))
	s.Loose = &input.LooseRef{Field: "client_reference_id", Value: "u", CheckoutAt: second(began)}
	return succeeded(named(id, hook(paid, s)))
}

func TestALooseReferenceNamesAnOrderOrAUser(t *testing.T) {
	first, nextMonth, otherTab := buys("a", 0, 60, "20"), buys("b", 30*days, 30*days+60, "20"), buys("b", 30, 90, "20")
	one := facts{"u order.fulfill": 1, "u~b order.fulfill": 0}
	two := facts{"u order.fulfill": 1, "u~b order.fulfill": 1}
	double := shows{"order u": "reviews=paid_twice"}
	asOrder, asUser := today, today
	asOrder.OrderKey, asUser.CustomerKey = "client_reference_id", "client_reference_id"
	runStories(t, []story{
		{name: "next month", settings: today, first: steps{first, nextMonth}, facts: two,
			shows: shows{"order u": "reviews= customer_ref=u", "order u~b": "order_ref=u~b customer_ref=u", "charge b": "order_ref=u~b"}},
		{name: "heard in the other order", settings: today, first: steps{nextMonth, first}, facts: facts{"u order.fulfill": 1, "u~a order.fulfill": 1}},
		{name: "another pack minutes later", settings: today, first: steps{first, buys("b", 120, 180, "90")}, facts: two},
		{name: "the same pack minutes later", settings: today, events: steps{first, buys("b", 120, 180, "20")}, shows: double, facts: one},
		{name: "another pack in another tab", settings: today, events: steps{first, buys("b", 30, 90, "90")},
			shows: shows{"order u": "reviews=paid_twice surplus="}, facts: one},
		{name: "accepted", settings: today, first: steps{first, otherTab, decidesOrder("u", Accept, ReviewPaidTwice)}, facts: two,
			shows: shows{"order u": "reviews= amount_paid=20", "order u~b": "reviews= amount_paid=20"}},
		{name: "another pack, and the first is refunded", settings: today, events: steps{buys("b", 30, 5*days, "90"), refunds("a", 99, "20")},
			first: steps{first}, last: steps{decidesOrder("u", Accept, ReviewPaidTwice)}, facts: two, shows: shows{"order u": "status=revoked reviews="}},
		{name: "parts around another purchase", settings: today, facts: facts{"u order.fulfill": 1, "u~b order.fulfill": 1, "u~c order.fulfill": 0},
			first: steps{half(buys("a", 0, 60, "50")), buys("b", days, days+9, "5"), half(buys("c", 2*days, 2*days+9, "50"))}},
		{name: "a user whose id is an order's", settings: asUser, first: steps{orderCosts("u", "15", "USD"), first},
			facts: facts{"u order.fulfill": 0, "u~a order.fulfill": 1}},
		{name: "order_key names the field", settings: asOrder, events: steps{first, nextMonth}, shows: shows{"order u": "reviews=paid_twice customer_ref="}},
		{name: "customer_key does", settings: asUser, first: steps{first, otherTab}, facts: two},
		{name: "it has a price", settings: today, first: steps{orderCosts("u", "20", "USD")}, events: steps{first, nextMonth}, shows: double, facts: one},
		{name: "another payment names it firmly", settings: today, first: steps{succeeded(pays("a", 1, "20", ref("u"))), nextMonth}, shows: double, facts: one},
		{name: "the metadata names the order", settings: today, first: steps{succeeded(pays("a", 60, "20")), first},
			shows: shows{"order o": "customer_ref=u", "order u": "nothing"}},
	})
}

func TestASourceThatUsedItForOrdersGoesOnDoingSo(t *testing.T) {
	s := newShop(t)
	earlier := buys("z", 0, 1, "5")
	earlier.reading.Snapshots[0].Loose.Value = "earlier"
	s.deliver(earlier)
	s.settings = today
	s.deliver(buys("a", 0, 60, "20"), buys("b", 30*days, 30*days+60, "20"))
	story{shows: shows{"order u": "reviews=paid_twice"}, facts: facts{"u~b order.fulfill": 0}}.check(s)
}

func TestAfterARestorePurchasesTakeTheirIDsOldestFirst(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.settings.CanLookUp = true
	s.deliver(restores(input.Restored, second(900)), buys("new", 30*days, 30*days+60, "20"), buys("lost", 0, 60, "20"))
	story{shows: shows{"order u": "hold=restored reviews=", "charge new": "hold=restored"}, facts: facts{"u order.fulfill": 0}}.check(s)
	s.deliver(restores(input.Backfilled, second(2000)), wakes(Charge, "lost", second(2001)), wakes(Charge, "new", second(2002)))
	story{
		shows: shows{"order u": "members=[{source:shop,id:lost}] reviews=", "order u~new": "reviews="},
		facts: facts{"u order.fulfill": 1, "u~new order.fulfill": 1},
	}.check(s)
}

func TestEveryPurchaseShipsOnceOrIsAskedAbout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sent []step
		at, distinct := 0, true
		for i := range oneOf(t, 2, 3, 5) {
			gap := oneOf(t, 30, 601, days)
			distinct = distinct && (i == 0 || gap > 600)
			at += gap + 10
			sent = append(sent, buys(fmt.Sprint("c", i), at-10, at, "20"))
		}
		s := newShop(t)
		s.settings = today
		s.deliver(rapid.Permutation(append(sent, sent[0])).Draw(t, "order")...)
		for key, state := range maps.Clone(s.objects) {
			if len(state.Reviews()) > 0 {
				assert.Same(t, "a question about purchases that are far apart", distinct, false)
				s.deliver(decidesOrder(key.ID, Accept, ReviewPaidTwice))
			}
		}
		shipped := slices.DeleteFunc(slices.Clone(s.facts), func(f Fact) bool { return f.Type != OrderFulfill })
		assert.Same(t, "shipments", len(shipped), len(sent))
	})
}

func half(s step) step {
	partOf("po", "100", true)(&s.reading.Snapshots[0])
	return s
}

func TestASettingAtOneSourceDoesNotMakeTheUserAnOrderAtAnother(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.settings.CustomerKey = "client_reference_id"
	s.deliver(buys("a", 0, 60, "20"))
	s.source, s.settings = "other", today
	s.deliver(buys("b", 30*days, 30*days+60, "20"))
	story{facts: facts{"u order.fulfill": 1, "u~b order.fulfill": 1}}.check(s)
}

func TestAPaymentAfterTheBackfillLeavesThePlainIDToALostPurchase(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.settings.CanLookUp = true
	s.deliver(restores(input.Restored, second(900)), buys("lost", 0, 60, "20"), restores(input.Backfilled, second(2000)))
	s.deliver(buys("new", days, days+60, "20"), wakes(Charge, "lost", second(2001)))
	story{shows: shows{"order u": "members=[{source:shop,id:lost}]"}, facts: facts{"u order.fulfill": 1, "u~new order.fulfill": 1}}.check(s)
}
