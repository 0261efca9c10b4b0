package fold_test

import (
	"strings"
	"testing"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func TestACheckoutWaitsForItsPayment(t *testing.T) {
	checkout := buys("a", 0, 999, "20")
	checkout.reading.Snapshots[0].Received, checkout.reading.Snapshots[0].Loose.WaitsUntil = nil, second(1029)
	payment := func(order string) step {
		return succeeded(pays("a", 999, "20", ref(order), func(s *input.Snapshot) { s.Received = s.Amount }))
	}
	asOrder := today
	asOrder.OrderKey = "client_reference_id"
	ships := facts{"u order.fulfill": 1}
	runStories(t, []story{
		{name: "the payment names the order", settings: today, events: steps{checkout, payment("o")},
			shows: shows{"order o": "hold= reviews=", "order u": "nothing"}, facts: facts{"o order.fulfill": 1, "u order.fulfill": 0}},
		{name: "it names none", settings: today, events: steps{checkout, payment("")}, facts: ships},
		{name: "order_key names the field", settings: asOrder, first: steps{checkout}, facts: ships},
		{name: "the reference has a price", settings: today, first: steps{orderCosts("u", "20", "USD"), checkout}, facts: ships},
	})

	s := newShop(t)
	s.settings = today
	s.settings.CanLookUp = true
	assert.Same(t, "lookups", len(s.deliver(checkout).Asks), 1)
	s.passTime(second(1030)) // it was stored two seconds after it was sent
	assert.Same(t, "shipments while it waits", s.count("u", OrderFulfill), 0)
	s.passTime(second(1031))
	assert.Same(t, "shipments with no news", s.count("u", OrderFulfill), 1)
}

func paysPart(id, order string, part input.PartOf) step {
	return succeeded(pays(id, 999, "20", ref(order), func(s *input.Snapshot) { s.PartOf = &part }))
}

func TestAPaymentIsWholeIfNoTotalComes(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.deliver(paysPart("a", "o", input.PartOf{PartialUntil: second(1059)}))
	s.passTime(second(1060))
	assert.Same(t, "shipments while it waits", s.count("o", OrderFulfill), 0)
	s.passTime(second(1061))
	assert.Same(t, "shipments", s.count("o", OrderFulfill), 1)
	assert.Same(t, "reviews", s.count("o", ReviewOpened), 0)
}

func TestAWaitBeginsWhenItsEventArrives(t *testing.T) {
	const late = 999 + 3600
	part := paysPart("a", "o", input.PartOf{PartialUntil: second(1059)})
	part.storedAt = second(late)
	s := newShop(t)
	s.settings = today
	s.deliver(part)
	s.passTime(second(late + 59))
	part.storedAt = second(late + 59)
	s.deliver(part)
	assert.Same(t, "shipments while it waits", s.count("o", OrderFulfill), 0)
	s.passTime(second(late + 60))
	assert.Same(t, "shipments", s.count("o", OrderFulfill), 1)
	assert.Same(t, "reviews", s.count("o", ReviewOpened), 0)

	checkout := buys("a", 0, 999, "20")
	checkout.reading.Snapshots[0].Received, checkout.reading.Snapshots[0].Loose.WaitsUntil = nil, second(1029)
	checkout.storedAt = second(late)
	s = newShop(t)
	s.settings = today
	s.settings.CanLookUp = true
	assert.Same(t, "lookups", len(s.deliver(checkout).Asks), 1)
	s.deliver(succeeded(pays("a", 999, "20", ref("o"), func(s *input.Snapshot) { s.Received = s.Amount })))
	assert.Equal(t, "shipments", []int{s.count("u", OrderFulfill), s.count("o", OrderFulfill)}, []int{0, 1})
}

func TestAPaymentWaitsForItsClosingOnlyAtASourceThatSendsThem(t *testing.T) {
	awaits := func(id, order string) step { return paysPart(id, order, input.PartOf{ID: order, AwaitsClosing: true}) }
	closes := func(id, order string) step {
		return paysPart(id, order, input.PartOf{ID: order, Total: amount("20"), Closes: true})
	}
	runStories(t, []story{
		{name: "it sends none", settings: today, first: steps{awaits("a", "o")}, facts: facts{"o order.fulfill": 1}},
		{name: "a part", settings: today, first: steps{closes("z", "p"), awaits("a", "o")},
			shows: shows{"order o": "status=partially_paid"}, facts: facts{"o order.fulfill": 0}},
		{name: "a whole payment", settings: today, first: steps{closes("z", "p")}, events: steps{awaits("a", "o"), closes("a", "o")},
			facts: facts{"o order.fulfill": 1}},
		{name: "an earlier payment stays paid", settings: today, first: steps{awaits("a", "o"), closes("z", "p"), awaits("a", "o")},
			shows: shows{"order o": "status=paid reviews="}},
	})
}

func TestALostClosingOpensAReviewThatShipsTheOrder(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.deliver(paysPart("z", "p", input.PartOf{ID: "p", Total: amount("20"), Closes: true}))
	s.deliver(paysPart("a", "o", input.PartOf{ID: "o", AwaitsClosing: true}))
	s.passTime(second(999 + 600))
	reviews := s.order("o").Reviews()
	assert.Same(t, "a review that names the cause", len(reviews) == 1 && strings.Contains(reviews[0].Detail, "a webhook was lost"), true)
	s.deliver(decidesOrder("o", Accept, ReviewUnderpaid))
	assert.Same(t, "shipments", s.count("o", OrderFulfill), 1)
}

func TestAWaitingCheckoutKeepsItsOrderFromTheNextPurchase(t *testing.T) {
	asUser := today
	asUser.CustomerKey = "client_reference_id"
	for _, settings := range []input.Settings{today, asUser} {
		s := newShop(t)
		s.settings = settings
		first, next := buys("a", 0, 990, "20"), buys("b", 995, 999, "30")
		for _, checkout := range []step{first, next} {
			checkout.reading.Snapshots[0].Received, checkout.reading.Snapshots[0].Loose.WaitsUntil = nil, second(1029)
			s.deliver(checkout)
		}
		s.passTime(second(1029))
		assert.Equal(t, "shipments", []int{s.count("u", OrderFulfill), s.count("u~b", OrderFulfill)}, []int{1, 1})
	}
}
