package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	chargesPerBlock = 100
	// One event in repeatEvery is delivered more than once. The rest are never sent again after their 200.
	repeatEvery = 6
	// lateRepeats of each block are events from earlier stretches, which only the fold can know for duplicates.
	lateRepeats = 10
)

// charge is what the provider knows to have happened, in cents.
type charge struct {
	id             string
	paid, refunded int64
}

// event is a charge as it stood at some second.
type event struct {
	charge           string
	second           int
	status           string
	amount, refunded int64
}

func (e event) id() string { return fmt.Sprintf("evt_%s_%d", e.charge, e.second) }

func (e event) body() []byte {
	return rig.KrokoCharge(e.charge, e.second, e.status, e.amount, e.refunded)
}

// generator makes up payments and keeps their totals in integers. It uses nothing of the engine.
type generator struct {
	random  *rand.Rand
	charges []charge
	events  []event
	// checked events have been found in the books, so sending one again can hide no loss.
	checked int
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
	tell := func(status string) {
		second++
		g.events = append(g.events, event{c.id, second, status, amount, c.refunded})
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
	g.charges = append(g.charges, c)
}

// balances are each account's debits less its credits.
func (g *generator) balances() map[string]int64 {
	var paid, refunded int64
	for _, c := range g.charges {
		paid, refunded = paid+c.paid, refunded+c.refunded
	}
	return map[string]int64{"provider": paid - refunded, "sales": -paid, "refunds": refunded}
}
