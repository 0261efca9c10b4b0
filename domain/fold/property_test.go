package fold_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	_ "github.com/paystate/paystate/internal/fixedseed"
)

func TestAnyOrderOfARealHistoryEndsAsTheProviderDid(t *testing.T) {
	for name, simulate := range map[string]func(*provider){
		"card": (*provider).card, "transfers": (*provider).transfers, "subscription": (*provider).subscription, "payout": (*provider).payout,
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			p := &provider{t: t}
			simulate(p)
			settings := input.Settings{FulfillOnSettled: rapid.Bool().Draw(t, "fulfill on settled")}
			written, shuffled := &run{t: t, settings: settings}, &run{t: t, settings: settings}
			written.deliver(p.sent...)
			repeats := rapid.SliceOfN(rapid.SampledFrom(p.sent), 0, 3).Draw(t, "repeats")
			shuffled.deliver(rapid.Permutation(slices.Concat(p.sent, repeats)).Draw(t, "order")...)

			assert.Same(t, "differences", strings.Join(shuffled.state.Differences(written.state), "; "), "")
			for _, r := range []*run{written, shuffled} {
				assert.Same(t, "status", r.state.Object().Status, p.status)
				assert.Same(t, "balances", r.balances(), p.balances())
				assert.Same(t, "renewals", r.count(SubscriptionRenewed), p.renewals)
				assert.Same(t, "order_paid entries", r.count(EntryOrderPaid.Fact()), min(p.sold, 1))
				mayShip := p.sold > 0 && (p.settled > 0 || !settings.FulfillOnSettled)
				if !mayShip {
					assert.Same(t, "fulfilments", r.count(ChargeFulfill), 0)
				} else if max(p.refunded, p.disputed) < p.received {
					assert.Same(t, "fulfilments", r.count(ChargeFulfill), 1)
				}
			}
		}))
	}
}

// Histories that no provider gives have no one right ending, but run's checks and a refold must still hold.
func TestAnyEventsAtAllKeepTheBooksSound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := play(t, rapid.SliceOfN(rapid.Custom(anyStep), 1, 20).Draw(t, "events")...)
		assert.Same(t, "facts of a refold", types(r.refold(r.history).Facts), "")

		kept := slices.DeleteFunc(slices.Clone(r.history), func(Past) bool { return rapid.Bool().Draw(t, "unreadable") })
		partial := &run{t: t}
		for _, p := range kept {
			partial.apply(func(before State) Result { return foldAlone(before, p.Event, p.Reading) })
		}
		partial.refold(r.history)
		assert.Same(t, "differences after a repair", strings.Join(partial.state.Differences(r.state), "; "), "")
		assert.Same(t, "ledger after a repair", partial.ledger(), r.ledger())
	})
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "choice") }

func anyStep(t *rapid.T) step {
	figure := func() string { return oneOf(t, "100", "40", "60", "0", "120.5") }
	currency, at, id := oneOf(t, "USD", "USD", "USD", "EUR"), oneOf(t, 0, 1, 2, 3), oneOf(t, "a", "\x00<\"ação\u2028\\🧾")
	s := is(oneOf(t, append(Charge.Statuses(), "")...), in(currency), priced(oneOf(t, "100", "", figure())))
	for range 2 {
		oneOf(t, declined(id), got(figure()), captured(figure()), total(figure()), released(figure(), id == "a"), returned, ref(id),
			settled(oneOf(t, SettlementPending, SettlementCompleted)))(&s)
	}
	return oneOf(t, hook(at, s), untimed(hook(at, s)), imported(hook(at, s)), lookup(s), early(lookup(s)), hook(at, is(s.Status, bare)),
		hook(at, refund(id, figure(), 1)), hook(at, failedRefund(id, figure(), 1)), hook(at, dispute(id, figure(), oneOf(t, warning, contested, lost, won))),
		expect(figure(), currency), decide(oneOf(t, Accept, Dismiss), oneOf(t, ReviewConflict, ReviewUnderpaid, ReviewOverpaid, ReviewMismatch)))
}

// provider lives one object's life forward, keeping its own totals in cents.
type provider struct {
	t    *rapid.T
	now  int
	sent []step

	status                                                Status
	received, sold, refunded, disputed, settled, renewals int
}

func cents(n int) string { return fmt.Sprintf("%d.%02d", n/100, n%100) }

func (p *provider) between(least, most int) int { return rapid.IntRange(least, most).Draw(p.t, "n") }

func (p *provider) maybe() bool { return rapid.Bool().Draw(p.t, "maybe") }

// send often stamps the same second as the event before. A lookup may find the same thing later in that second.
func (p *provider) send(kind Kind, s input.Snapshot) {
	p.now += p.between(0, 1)
	p.sent = append(p.sent, about(kind, p.now, s))
	if p.between(0, 3) == 0 {
		p.sent = append(p.sent, lookupAt(kind, second(p.now).Add(time.Duration(p.between(1, 999))*time.Millisecond), s))
	}
}

func (p *provider) balances() string {
	owed := p.received - p.sold
	repaid := min(owed, p.refunded)
	net := map[string]Amount{}
	for account, n := range map[Account]int{
		AccountProvider: p.received - p.refunded - p.disputed - p.settled, AccountSales: -p.sold, AccountOwedToPayers: repaid - owed,
		AccountRefunds: p.refunded - repaid, AccountChargebacks: p.disputed, AccountBank: p.settled,
	} {
		net[string(account)] = amount(cents(max(n, 0))).Sub(*amount(cents(max(-n, 0))))
	}
	return listed(net)
}

const price = 10000

// card is a payment with declines, a capture, refunds as items and totals, and disputes.
func (p *provider) card() {
	p.send(Charge, is(Pending, priced(cents(p.between(1, 2*price)))))
	for i := range p.between(0, 2) {
		p.send(Charge, is(Pending, declined(fmt.Sprint(i))))
	}
	p.send(Charge, is(Authorized, got("0")))
	p.status = oneOf(p.t, Paid, Paid, Paid, Canceled, Authorized)
	if p.status != Paid {
		p.send(Charge, is(p.status, got("0")))
		return
	}
	p.received = oneOf(p.t, price, 6000, 5000, 4000)
	p.sold = p.received
	release := oneOf(p.t, 0, price-p.received)
	charge := func(changes ...change) {
		p.send(Charge, is(Paid, append(changes, captured(cents(p.received)), total(cents(p.refunded+release)))...))
	}
	p.send(Charge, is(Paid, ref("order")))
	charge(released(cents(release), true))
	if release > 0 {
		p.send(Charge, refund("release", cents(release), p.now))
	}
	for i := range p.between(0, 3) {
		if left := p.received - p.refunded; left > 0 {
			id, size, created := fmt.Sprint(i), min(left, oneOf(p.t, 1, 4000, left)), p.now
			p.refunded += size
			p.send(Charge, refund(id, cents(size), created))
			charge()
			if p.maybe() {
				p.refunded -= size
				p.send(Charge, failedRefund(id, cents(size), created))
			}
		}
	}
	for i := range p.between(0, 2) {
		size, stages := oneOf(p.t, 3000, p.received), []disputeStage{warning, contested, lost, won}[:p.between(1, 4)]
		for _, stage := range stages {
			p.send(Charge, dispute(fmt.Sprint(i), cents(size), stage))
		}
		if stages[len(stages)-1].withheld {
			p.disputed += size
		}
	}
	if p.refunded == p.received {
		p.status = Refunded
	} else if p.refunded > 0 {
		p.status = PartiallyRefunded
	}
}

// transfers is an invoice paid in parts, then settled or sent back.
func (p *provider) transfers() {
	p.send(Charge, is(Pending))
	for range p.between(0, 3) {
		p.received += oneOf(p.t, 1, 5000, 7000, price)
		if p.received < price {
			p.send(Charge, is(PartiallyPaid, got(cents(p.received))))
		}
	}
	switch {
	case p.received == 0:
		p.status = Expired
		p.send(Charge, is(Expired))
		return
	case p.received < price:
		p.status = Underpaid
	default:
		p.status, p.sold = Paid, price
	}
	charge := func(c change) { p.send(Charge, is(p.status, got(cents(p.received)), c)) }
	for range p.between(1, 3) {
		charge(settled(oneOf(p.t, SettlementPending, SettlementBelowMinimum, SettlementFailed)))
	}
	if p.maybe() {
		p.settled = p.received
		charge(settled(SettlementCompleted))
	} else if p.maybe() {
		p.refunded = p.received
		charge(returned)
		if p.status == Paid {
			p.status = Refunded
		}
	}
}

func (p *provider) subscription() {
	for n := p.between(1, 8); n > 0 && p.status != Canceled; n-- {
		p.now++
		p.status = oneOf(p.t, Subscription.Statuses()...)
		p.send(Subscription, is(p.status, priced(cents(p.between(1, price)))))
		if p.maybe() {
			p.renewals++
			p.send(Subscription, is("", bare, renewal(fmt.Sprint(n))))
		}
	}
}

func (p *provider) payout() {
	for _, status := range []Status{Requested, Paid, oneOf(p.t, Failed, Canceled)} {
		if p.status == "" || p.maybe() {
			p.status = status
			p.send(Payout, is(status))
		}
	}
	if p.status == Paid {
		p.settled = price
	}
}
