package main

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// finding says, for each thing that is amiss, where that was first seen.
type finding map[string]string

type findings struct {
	lost, doubled, wrong finding
	// setAside facts are in JOURNAL's half commits, and so rightly there twice.
	setAside int
	// held orders are paid, and say why they have not shipped.
	held int
}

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
		Origin  string `json:"origin"`
		Outcome string `json:"outcome"`
	}
	fact struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Object string `json:"object_id"`
		Entry  entry  `json:"entry"`
	}
	entry struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Object string `json:"object_id"`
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
	if err := awaitLookupsAndShop(ctx, one); err != nil {
		return err
	}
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
	c.generator.checked = len(c.generator.events)
	if len(stored) > 0 {
		c.lastSeq = stored[len(stored)-1].Seq
	}
	return nil
}

// awaitLookupsAndShop waits until polling has closed every charge and the shop has taken every fact.
func awaitLookupsAndShop(ctx context.Context, n *rig.Node) error {
	// A lookup that a fault has struck waits for its next turn, which can be as far off as the charge is old.
	return rig.Until(ctx, 3*recovery, func() error {
		if err := errors.Join(wait.Sleep(ctx, 200*time.Millisecond), n.Settle(ctx)); err != nil {
			return errors.Join(err, rig.ErrGiveUp) // Settle has waited already
		}
		open, err := rig.List[struct{ ID string }](ctx, n, "/v1/charges?status=pending")
		if len(open) > 0 || err != nil {
			return errors.Join(err, fmt.Errorf("%d charges are still pending", len(open)))
		}
		return awaitShop(ctx, n)
	})
}

// awaitShop fails while the shop has yet to take some fact.
func awaitShop(ctx context.Context, n *rig.Node) error {
	shop, err := rig.List[struct {
		Waiting, Retrying, Dead int
		Unknown                 string
	}](ctx, n, "/v1/destinations")
	if err == nil && (shop[0].Waiting+shop[0].Retrying+shop[0].Dead > 0 || shop[0].Unknown != "") {
		return fmt.Errorf("the shop's deliveries stand at %+v", shop[0])
	}
	return err
}

// paidOrder is an order whose status is paid.
type paidOrder struct {
	ID   string `json:"id"`
	Hold string `json:"hold"`
}

func (f *findings) checkShippedOrHeld(ctx context.Context, n *rig.Node) error {
	paid, paidErr := rig.List[paidOrder](ctx, n, "/v1/orders?status=paid")
	shipments, err := rig.List[fact](ctx, n, "/v1/facts?type=order.fulfill")
	if err = errors.Join(err, paidErr); err == nil {
		f.compareHolds(n.Name, paid, shipments)
	}
	return err
}

// compareHolds checks that a paid order is never silent: it has shipped once, or it has a hold and has not shipped.
func (f *findings) compareHolds(where string, paid []paidOrder, shipments []fact) {
	shipped := map[string]int64{}
	for _, s := range shipments {
		shipped[s.Object]++
	}
	f.held = 0
	for _, o := range paid {
		want := int64(1)
		if o.Hold != "" {
			want, f.held = 0, f.held+1
		}
		f.compare(where, o.ID, "order.fulfill", shipped[o.ID], want, want)
	}
}

// checkAll compares all that each node and JOURNAL hold, and has one node fold every event again.
func (c *checker) checkAll(ctx context.Context, s *site) error {
	type books struct {
		events                 []storedEvent
		ledger                 []entry
		shipped, ordersShipped []fact
	}
	all := make([]books, len(s.Nodes))
	var journal []fact
	group, ctx := errgroup.WithContext(ctx)
	for i, n := range s.Nodes {
		b := &all[i]
		group.Go(func() error {
			var errs [4]error
			b.events, errs[0] = rig.List[storedEvent](ctx, n, "/v1/events")
			b.ledger, errs[1] = rig.List[entry](ctx, n, "/v1/ledger")
			b.shipped, errs[2] = rig.List[fact](ctx, n, "/v1/facts?type=charge.fulfill")
			b.ordersShipped, errs[3] = rig.List[fact](ctx, n, "/v1/facts?type=order.fulfill")
			return errors.Join(errs[:]...)
		})
	}
	group.Go(func() (err error) {
		journal, c.setAside, err = readJournal(ctx, s)
		return err
	})
	group.Go(func() error {
		output, status, err := s.Nodes[0].Run(ctx, "verify")
		if err = errors.Join(err, ctx.Err()); err == nil && status != 0 {
			c.wrong.add("paystate verify", "%q", output[max(0, len(output)-500):])
		}
		return err
	})
	if err := errors.Join(c.checkShippedOrHeld(ctx, s.Nodes[0]), group.Wait()); err != nil {
		return err
	}
	c.checkFacts("JOURNAL", journal)
	if old := c.generator.oldOrders; c.held != old {
		c.wrong.add("held orders", "%d are held, and %d were paid before paystate began", c.held, old)
	}
	atShop, _ := s.outside.shipped()
	c.checkOrders("the shop", atShop)
	for i, b := range all {
		name, facts := s.Nodes[i].Name, slices.Concat(b.shipped, b.ordersShipped)
		for _, e := range b.ledger {
			facts = append(facts, fact{e.ID, "ledger." + e.Type, e.Object, e})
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
			if e.Origin == "webhook" {
				folded[e.ID]++
			}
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
	byCharge, byOrder, seen := map[string]booked{}, map[string]int64{}, map[string]bool{}
	for _, f := range facts {
		if seen[f.ID] {
			c.doubled.add(f.ID, "%s has this %s twice", where, f.Type)
		}
		seen[f.ID] = true
		if f.Type == "order.fulfill" {
			byOrder[f.Object]++
		}
		// An order that is paid twice has a review.
		if strings.HasPrefix(f.Object, "order_") && !strings.HasPrefix(f.Type, "ledger.") {
			continue
		}
		b := byCharge[f.Object]
		switch {
		case f.Type == "ledger.order_paid":
			b.paid += int64(f.Entry.Amount)
		case f.Type == "ledger.refund":
			b.refunded += int64(f.Entry.Amount)
		case f.Type == "charge.fulfill":
			b.shipped++
		case !strings.HasPrefix(f.Type, "charge."):
			c.wrong.add(f.ID, "%s has a %s for %s", where, f.Type, f.Object)
		}
		byCharge[f.Object] = b
	}
	for _, want := range c.generator.charges {
		b := byCharge[want.id]
		delete(byCharge, want.id)
		c.compare(where, want.id, "cents paid", b.paid, want.paid, want.paid)
		c.compare(where, want.id, "cents refunded", b.refunded, want.refunded, want.refunded)
		c.compare(where, want.id, "charge.fulfill", b.shipped, want.shipments().least, want.shipments().most)
	}
	c.checkOrders(where, byOrder)
	for id := range byCharge {
		c.wrong.add(id, "%s has this charge, which was never sent", where)
	}
}

func (c *checker) checkOrders(where string, shipped map[string]int64) {
	orders := c.generator.orders()
	for order, want := range orders {
		c.compare(where, order, "order.fulfill", shipped[order], want.least, want.most)
	}
	for order := range shipped {
		if _, known := orders[order]; !known {
			c.wrong.add(order, "%s has this order, which was never sent", where)
		}
	}
}
