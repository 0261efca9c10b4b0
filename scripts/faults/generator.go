package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	chargesPerBlock = 100
	// One event in repeatEvery is delivered more than once. The rest are never sent again after their 200.
	repeatEvery = 6
	// lateRepeats of each block are events from earlier stretches, which only the fold can know for duplicates.
	lateRepeats = 10
	// One charge in retryEvery is a further attempt at the order before it, and one in silentEvery has only its first webhook sent.
	retryEvery  = 5
	silentEvery = 40
	// One charge in oldEvery was paid before paystate began, and only its refund is sent.
	oldEvery = 50
)

// charge is what the provider knows to have happened, in cents.
type charge struct {
	id, order      string
	paid, refunded int64
	old            bool
}

// event is a charge as it stood at some second.
type event struct {
	charge, order    string
	second           int
	status           string
	amount, refunded int64
}

func (e event) id() string { return fmt.Sprintf("evt_%s_%d", e.charge, e.second) }

func (e event) body() []byte {
	body := rig.KrokoCharge(e.charge, e.second, e.status, e.amount, e.refunded)
	return bytes.Replace(body, []byte("order_"+e.charge), []byte(e.order), 1)
}

// generator makes up payments and keeps their totals in integers. It uses nothing of the engine.
type generator struct {
	random  *rand.Rand
	charges []charge
	// events are those that are sent, and latest each charge's last, sent or not.
	events, latest []event
	// checked events have been found in the books, so sending one again can hide no loss.
	checked   int
	oldOrders int
}

func newGenerator(seed uint64) *generator { return &generator{random: rand.New(rand.NewPCG(seed, 2))} }

// block gives the deliveries of some whole charges, repeated and shuffled.
func (g *generator) block() (deliveries []event) {
	first := len(g.events)
	for range chargesPerBlock {
		g.addCharge()
	}
	for _, e := range g.events[first:] {
		deliveries = append(deliveries, e)
		for g.random.IntN(repeatEvery) == 0 {
			deliveries = append(deliveries, e)
		}
	}
	for range lateRepeats {
		if at := g.random.Uint64(); g.checked > 0 {
			deliveries = append(deliveries, g.events[at%uint64(g.checked)])
		}
	}
	// A source of its own keeps the charges the same however the run's timing divides them into stretches.
	rand.New(rand.NewPCG(g.random.Uint64(), 3)).Shuffle(len(deliveries), func(i, j int) {
		deliveries[i], deliveries[j] = deliveries[j], deliveries[i]
	})
	return deliveries
}

func (g *generator) addCharge() {
	c, amount, second := charge{id: fmt.Sprintf("ch_%07d", len(g.charges)+1)}, 100+g.random.Int64N(100_000), 0
	c.order = "order_" + c.id
	if g.random.IntN(oldEvery) == 0 {
		c.paid, c.refunded, c.old = amount, amount/4, true
		refund := event{c.id, c.order, 9, "partially_refunded", amount, c.refunded}
		g.charges, g.events, g.latest, g.oldOrders = append(g.charges, c), append(g.events, refund), append(g.latest, refund), g.oldOrders+1
		return
	}
	if g.random.IntN(retryEvery) == 0 && len(g.charges) > 0 && !g.charges[len(g.charges)-1].old {
		c.order = g.charges[len(g.charges)-1].order
	}
	silent, last := g.random.IntN(silentEvery) == 0, event{}
	tell := func(status string) {
		second++
		last = event{c.id, c.order, second, status, amount, c.refunded}
		if second == 1 || !silent {
			g.events = append(g.events, last)
		}
	}
	tell("pending")
	if g.random.IntN(10) == 0 {
		tell("expired")
	} else {
		c.paid = amount
		tell("paid")
		for second < 5 && g.random.IntN(3) == 0 {
			c.refunded += 1 + g.random.Int64N(amount/4)
			tell("partially_refunded")
		}
		if g.random.IntN(20) == 0 {
			c.refunded = amount
			tell("refunded")
		}
	}
	g.charges, g.latest = append(g.charges, c), append(g.latest, last)
}

// isSilent reports whether a charge's first event is the only one that is sent.
func (g *generator) isSilent(first event) bool {
	return !slices.ContainsFunc(g.events, func(e event) bool { return e.charge == first.charge && e != first })
}

// shipments are the fewest and the most times that something may ship.
type shipments struct{ least, most int64 }

// shipments allows for a full refund that is heard before its payment, after which a charge rightly never ships.
func (c charge) shipments() shipments {
	if c.old {
		return shipments{}
	}
	return shipments{min(1, c.paid-c.refunded), min(1, c.paid)}
}

// orders gives one shipment to an order, however many of its charges were paid.
func (g *generator) orders() map[string]shipments {
	orders := map[string]shipments{}
	for _, c := range g.charges {
		order, own := orders[c.order], c.shipments()
		orders[c.order] = shipments{max(order.least, own.least), max(order.most, own.most)}
	}
	return orders
}

// balances are each account's debits less its credits.
func (g *generator) balances() map[string]int64 {
	var paid, refunded int64
	for _, c := range g.charges {
		paid, refunded = paid+c.paid, refunded+c.refunded
	}
	return map[string]int64{"provider": paid - refunded, "sales": -paid, "refunds": refunded}
}
