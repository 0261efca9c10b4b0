package main

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/scripts/internal/rig"
)

// finding says, for each thing that is amiss, where that was first seen.
type finding map[string]string

type findings struct{ lost, doubled, wrong finding }

func (f *findings) any() bool { return len(f.lost)+len(f.doubled)+len(f.wrong) > 0 }

func (f *finding) add(what, format string, args ...any) {
	if *f == nil {
		*f = finding{}
	}
	if _, known := (*f)[what]; !known {
		(*f)[what] = fmt.Sprintf(format, args...)
	}
}

// compare notes a figure that is below least as lost, and one above most as doubled.
func (f *findings) compare(where, id, what string, got, least, most int64) {
	if got < least {
		f.lost.add(id+" "+what, "%s has %d, not %d", where, got, least)
	} else if got > most {
		f.doubled.add(id+" "+what, "%s has %d, not %d", where, got, most)
	}
}

// The checker reads the API's JSON into types of its own.
type (
	storedEvent struct {
		Seq     uint64 `json:"seq"`
		ID      string `json:"id"`
		Outcome string `json:"outcome"`
	}
	fact struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Charge string `json:"object_id"`
		Entry  entry  `json:"entry"`
	}
	entry struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Charge string `json:"object_id"`
		Amount cents  `json:"amount"`
	}
	balance struct {
		Account string `json:"account"`
		Balance cents  `json:"balance"`
	}
	cents int64
)

func (c *cents) UnmarshalText(text []byte) error {
	amount, isNumber := new(big.Rat).SetString(string(text))
	if !isNumber || !amount.Mul(amount, big.NewRat(100, 1)).IsInt() {
		return fmt.Errorf("%q is no whole number of cents", text)
	}
	*c = cents(amount.Num().Int64())
	return nil
}

// checker compares the books with the generator's totals. It runs only while every delivery has had its 200.
type checker struct {
	*findings
	generator *generator
	// lastSeq is the last event of the stretch before.
	lastSeq uint64
}

func newChecker(g *generator, f *findings) *checker { return &checker{findings: f, generator: g} }

// checkStretch looks for the stretch's events on one node, before any can be sent again, and at every node's balances.
func (c *checker) checkStretch(ctx context.Context, nodes []*rig.Node, one *rig.Node) error {
	for _, n := range nodes {
		if err := n.Settle(ctx); err != nil {
			return err
		}
		balances, err := rig.List[balance](ctx, n, "/v1/balances")
		if err != nil {
			return err
		}
		c.checkBalances(n.Name, balances)
	}
	stored, err := rig.List[storedEvent](ctx, one, fmt.Sprint("/v1/events?cursor=", c.lastSeq))
	if err != nil {
		return err
	}
	c.checkEvents(one.Name, c.generator.events[c.generator.checked:], stored)
	if c.generator.checked = len(c.generator.events); len(stored) > 0 {
		c.lastSeq = stored[len(stored)-1].Seq
	}
	return nil
}

// checkAll compares all that each node and JOURNAL hold, and has one node fold every event again.
func (c *checker) checkAll(ctx context.Context, s *site) error {
	type books struct {
		events  []storedEvent
		ledger  []entry
		shipped []fact
	}
	all := make([]books, len(s.Nodes))
	var journal []fact
	group, ctx := errgroup.WithContext(ctx)
	for i, n := range s.Nodes {
		b := &all[i]
		group.Go(func() error {
			var errs [3]error
			b.events, errs[0] = rig.List[storedEvent](ctx, n, "/v1/events")
			b.ledger, errs[1] = rig.List[entry](ctx, n, "/v1/ledger")
			b.shipped, errs[2] = rig.List[fact](ctx, n, "/v1/facts?type=charge.fulfill")
			return errors.Join(errs[:]...)
		})
	}
	group.Go(func() (err error) {
		journal, err = readJournal(ctx, s.journalURL())
		return err
	})
	group.Go(func() error {
		output, status, err := s.Nodes[0].Run(ctx, "verify")
		if err = errors.Join(err, ctx.Err()); err == nil && status != 0 {
			c.wrong.add("paystate verify", "%q", output[max(0, len(output)-500):])
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	c.checkFacts("JOURNAL", journal)
	for i, b := range all {
		name, facts := s.Nodes[i].Name, b.shipped
		for _, e := range b.ledger {
			facts = append(facts, fact{e.ID, "ledger." + e.Type, e.Charge, e})
		}
		c.checkEvents(name, c.generator.events, b.events)
		c.checkFacts(name, facts)
	}
	return nil
}

func (c *checker) checkBalances(where string, balances []balance) {
	differences := c.generator.balances()
	for _, b := range balances {
		differences[b.Account] -= int64(b.Balance)
	}
	for account, difference := range differences {
		if difference != 0 {
			c.wrong.add("balance of "+account, "%s is off by %+d cents", where, -difference)
		}
	}
}

func (c *checker) checkEvents(where string, sent []event, stored []storedEvent) {
	folded := map[string]int64{}
	for _, e := range stored {
		switch e.Outcome {
		case "applied", "unchanged", "stale":
			folded[e.ID]++
		case "duplicate":
		default:
			c.wrong.add(e.ID, "%s has it as %s", where, e.Outcome)
		}
	}
	for _, e := range sent {
		id := e.id()
		c.compare(where, id, "times folded", folded[id], 1, 1)
		delete(folded, id)
	}
	for id := range folded {
		c.doubled.add(id+" times folded", "%s has it, and it was not among the new events", where)
	}
}

func (c *checker) checkFacts(where string, facts []fact) {
	type booked struct{ paid, refunded, shipped int64 }
	byCharge, seen := map[string]booked{}, map[string]bool{}
	for _, f := range facts {
		if seen[f.ID] {
			c.doubled.add(f.ID, "%s has this %s twice", where, f.Type)
		}
		seen[f.ID] = true
		b := byCharge[f.Charge]
		switch {
		case f.Type == "ledger.order_paid":
			b.paid += int64(f.Entry.Amount)
		case f.Type == "ledger.refund":
			b.refunded += int64(f.Entry.Amount)
		case f.Type == "charge.fulfill":
			b.shipped++
		case !strings.HasPrefix(f.Type, "charge."):
			c.wrong.add(f.ID, "%s has a %s for %s", where, f.Type, f.Charge)
		}
		byCharge[f.Charge] = b
	}
	for _, want := range c.generator.charges {
		b := byCharge[want.id]
		delete(byCharge, want.id)
		c.compare(where, want.id, "cents paid", b.paid, want.paid, want.paid)
		c.compare(where, want.id, "cents refunded", b.refunded, want.refunded, want.refunded)
		// A charge whose full refund is heard before its payment rightly never ships.
		c.compare(where, want.id, "charge.fulfill", b.shipped, min(1, want.paid-want.refunded), min(1, want.paid))
	}
	for id := range byCharge {
		c.wrong.add(id, "%s has this charge, which was never sent", where)
	}
}
