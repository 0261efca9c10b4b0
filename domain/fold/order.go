package fold

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// order is all the charges with one reference. It books nothing: its charges do.
type order struct {
	common
	Members []member `json:"members,omitempty"` // best ranked first
	TooMany bool     `json:"too_many,omitempty"`
	// Expected is the price that the merchant has registered.
	Expected *input.Expectation `json:"expected,omitempty"`
	// Totals are those of the providers' own orders with this reference, newest first.
	Totals []total `json:"totals,omitempty"`
	// PaidAtPrice is the price that applied when the order was paid. Raising the price later does not make the order unpaid.
	PaidAtPrice *paidAtPrice `json:"honoured,omitempty"`
	// Used marks the payments that have helped to ship this order or another, and so can ship no more. It is sorted.
	Used []string `json:"spent,omitempty"`
}

type paidAtPrice struct {
	// Price is nil if any one payment will do.
	Price *input.Expectation `json:"price,omitempty"`
	// By marks the only payments that can meet it. An order was paid at 80, its price rose to 100, and the payment was
	// refunded. A new payment of 80 does not pay it. It now needs 100.
	By []string `json:"by,omitempty"`
	// Accepted says that a person chose this price, while the registered one was Against.
	Accepted bool               `json:"accepted,omitempty"`
	Against  *input.Expectation `json:"against,omitempty"`
}

func (o *order) clone() knowledge { return new(*o) }

// price is the registered one, or else the total of the provider's own order, or else nil.
func (o *order) price() *input.Expectation {
	if o.Expected != nil {
		return o.Expected
	}
	if t := o.providerTotal(); t != nil {
		return &input.Expectation{Amount: t.Price.Amount, Currency: t.Price.Currency}
	}
	return nil
}

// worth adds up the picked payments in one currency, and reports whether any was picked. A payment of 90 with a coupon
// of 10 is worth 100.
func (o *order) worth(currency string, picked func(member) bool) (sum domain.Amount, some bool) {
	for _, m := range o.Members {
		if picked(m) {
			some = true
			if m.Currency == currency {
				sum = sum.Add(m.Payment.Worth).Add(m.Payment.discount())
			}
		}
	}
	return sum, some
}

// meets reports whether the picked payments reach the order's price. With no price, any one whole payment does.
func (o *order) meets(picked func(member) bool) bool {
	price := o.price()
	eligible := func(m member) bool { return picked(m) && (o.Expected != nil || !m.Waits) }
	if price == nil {
		return slices.ContainsFunc(o.Members, func(m member) bool { return eligible(m) && (m.PartOf == nil || !m.PartOf.Partial) })
	}
	sum, some := o.worth(price.Currency, eligible)
	return some && sum.Cmp(price.Amount) >= 0
}

// covers reports whether the picked payments reach the order's price, or the price at which it was paid.
func (o *order) covers(picked func(member) bool) bool {
	at := o.PaidAtPrice
	if met := o.meets(picked); met || at == nil {
		return met
	}
	eligible := func(m member) bool { return picked(m) && (len(at.By) == 0 || slices.Contains(at.By, m.mark())) }
	if at.Price == nil {
		return slices.ContainsFunc(o.Members, eligible)
	}
	sum, _ := o.worth(at.Price.Currency, eligible)
	return sum.Cmp(at.Price.Amount) >= 0
}

// reallyCovers is what shipping needs. An earlier price keeps an order paid, but ships it only if a person accepted it.
func (o *order) reallyCovers(picked func(member) bool) bool {
	return o.meets(picked) || o.PaidAtPrice != nil && o.PaidAtPrice.Accepted && o.covers(picked)
}

func (o *order) status() domain.Status {
	switch {
	case o.covers(member.counts):
		return domain.Paid
	case o.covers(member.wasPaid):
		return domain.Revoked
	case slices.ContainsFunc(o.Members, member.counts):
		return domain.PartiallyPaid
	}
	return domain.Pending
}

func (o *order) standing(in *situation) standing {
	key := in.key
	shown := domain.Object{Status: o.status(), OrderRef: &key.ID, Test: key.Source == domain.TestOrders}
	if shown.Status == domain.Pending && len(o.Members) == 0 && o.Expected == nil && in.announced.Object.Version == 0 {
		shown.Status = "" // its only charge has turned out to be another order's
		return standing{object: shown}
	}
	var currency string
	if price := o.price(); price != nil {
		currency, shown.Amount = price.Currency, &price.Amount
	} else if kept := o.keptPayment(); kept != nil {
		currency = kept.Currency
	}
	shown.Members = make([]domain.Member, len(o.Members))
	for i, m := range o.Members {
		currency, shown.Members[i] = cmp.Or(currency, m.Currency), m.Member
		if m.wasPaid() == o.Members[0].wasPaid() { // an abandoned attempt may have been for something else
			shown.CustomerRef, shown.Metadata = cmp.Or(shown.CustomerRef, m.CustomerRef), withMissingKeys(shown.Metadata, m.Metadata)
		}
	}
	slices.SortFunc(shown.Members, compareNames)
	surplus := o.surplus()
	shown.Currency, shown.AmountPaid, shown.Surplus = orNull(currency), new(o.net(currency)), surplus.refundable(o)

	st := standing{object: shown, shipping: shipping{fact: domain.OrderFulfill, paid: shown.Status == domain.Paid}}
	if !in.announced.hasGiven(domain.OrderFulfill) && !in.announced.Lifted {
		st.shipping.holds = o.holds(in)
	}
	st.causes = slices.Concat(o.surplusCauses(surplus), o.underpaidCauses(shown.Status, &in.clock),
		o.mismatchCauses(shown.Status, st.shipping.holds))
	return st
}

// withMissingKeys gives metadata with those keys of more that it lacks.
func withMissingKeys(metadata, more map[string]string) map[string]string {
	if len(metadata) == 0 {
		return more
	}
	all := map[string]string{}
	maps.Copy(all, more)
	maps.Copy(all, metadata)
	return all
}

func (o *order) net(currency string) (sum domain.Amount) {
	for _, m := range o.Members {
		if m.counts() && m.Currency == currency {
			sum = sum.Add(m.Payment.Net)
		}
	}
	return sum
}

func (o *order) obey(s *step, d *draft) news {
	if s.command.Release != nil {
		return s.release(d)
	}
	s.notePrices()
	learnt := o.expect(s.command.Expect)
	if learnt && d.announced.Reasons.has(domain.HoldRestored) && o.PaidAtPrice != nil && !o.PaidAtPrice.Accepted {
		o.PaidAtPrice = nil // it looked paid only because this price had been lost
	}
	return news{learnt: learnt}
}

// expect registers the order's price. It does not unpay an order that has been paid.
func (o *order) expect(e *input.Expectation) bool {
	if e != nil {
		e = &input.Expectation{Amount: e.Amount, Currency: e.Currency}
	}
	if e.Equal(o.Expected) {
		return false
	}
	was, before := o.status(), o.price()
	o.Expected = e
	o.dropEarlierPrice()
	if now := o.status(); o.PaidAtPrice == nil && now != was && now != domain.Paid && (was == domain.Paid || was == domain.Revoked) {
		o.PaidAtPrice = &paidAtPrice{Price: before, By: o.marks(member.wasPaid)}
	}
	return true
}

// keepNotes keeps everything but the registered price, which is all that an order's own events say.
func (o *order) keepNotes(_ string, replaced knowledge) {
	registered := o.Expected
	*o = *replaced.(*order)
	o.expect(registered)
}

func (o *order) marks(picked func(member) bool) (marks []string) {
	for _, m := range o.Members {
		if picked(m) {
			marks = append(marks, m.mark())
		}
	}
	return marks
}

// keepingPaid makes a change to the order's members or totals. Only money that goes back can unpay a paid order.
func (o *order) keepingPaid(change func()) {
	was := o.status()
	change()
	o.dropEarlierPrice()
	if was == domain.Paid && o.status() != domain.Revoked {
		o.stayPaid()
	}
}

// dropEarlierPrice forgets an earlier price once the present one is met. What a person accepted stands.
func (o *order) dropEarlierPrice() {
	if o.PaidAtPrice != nil && !o.PaidAtPrice.Accepted && o.meets(member.counts) {
		o.PaidAtPrice = nil
	}
}

// stayPaid keeps a paid order paid for what it still has. A refund of that revokes it all the same.
func (o *order) stayPaid() {
	if o.status() != domain.Paid {
		o.PaidAtPrice = &paidAtPrice{Price: o.paidSoFar()}
	}
}

func (o *order) accept(s *step, _ *draft, reason domain.Reason) {
	if reason == domain.ReviewPaidTwice {
		s.splitPurchases(o)
		return
	}
	o.PaidAtPrice = &paidAtPrice{Price: o.paidSoFar(), Accepted: true, Against: o.Expected}
}

// paidSoFar is the worth of the payments, in the currency of the best ranked. It is nil if they are worth nothing, since
// a price of 0 could never be revoked, and 0 if there are none.
func (o *order) paidSoFar() *input.Expectation {
	if len(o.Members) == 0 || !o.Members[0].counts() {
		return &input.Expectation{}
	}
	currency := o.Members[0].Currency
	sum, _ := o.worth(currency, member.counts)
	if sum.IsZero() {
		return nil
	}
	return &input.Expectation{Amount: sum, Currency: currency}
}

// unused reports whether a payment counts, and has not helped to ship an order yet.
func (o *order) unused(m member) bool {
	return m.counts() && (len(o.Used) == 0 || !hasMember(o.Used, m.mark()))
}

func (o *order) markUsed(m domain.Member) {
	o.Used = withLeast(o.Used, []string{memberMark(m)}, limits.Items)
}

func (o *order) leaveNotes(_ *step, _ *draft, st *standing) { o.markUsedForShipment(&st.object) }

// markUsedForShipment marks the payments that a shipped order rests on, so that none of them ships a second order if its
// reference changes. That includes a payment that took the place of a refunded one.
func (o *order) markUsedForShipment(shown *domain.Object) {
	used := func(m member) bool { return m.counts() && !o.unused(m) }
	if shown.Released == nil || !*shown.Released || shown.Status != domain.Paid || len(o.Used) > 0 && o.reallyCovers(used) {
		return
	}
	// Payments that are free to ship come first, since those are what the order shipped on.
	for _, picked := range []func(member) bool{o.canShip, o.unused} {
		for _, m := range o.Members {
			if picked(m) && (o.Expected != nil || o.PaidAtPrice != nil || !m.Waits) && !o.mayBeAnotherPurchase(m) {
				if o.markUsed(m.Member); o.reallyCovers(used) {
					return
				}
			}
		}
	}
}

// paymentsByTime gives the payments that count, oldest first.
func (o *order) paymentsByTime() []member {
	payments := without(o.Members, func(m member) bool { return !m.counts() })
	slices.SortFunc(payments, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.Payment.PaidAt, b.Payment.PaidAt), compareNames(a.Member, b.Member))
	})
	return payments
}

func (o *order) checkLimits() error {
	if len(o.Members) > 1 && slices.ContainsFunc(o.Members, func(m member) bool { return len(m.Metadata) > 0 }) {
		return checkSize(o)
	}
	return nil
}
