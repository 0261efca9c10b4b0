package fold

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// order is what is known of one order. It books nothing: its charges do.
type order struct {
	common
	Members  []member           `json:"members,omitempty"` // best ranked first
	TooMany  bool               `json:"too_many,omitempty"`
	Expected *input.Expectation `json:"expected,omitempty"`
	// Honoured stands in for the expectation while the order is held to be paid although its members do not cover that.
	Honoured *honoured `json:"honoured,omitempty"`
	// Spent marks the charges that have helped to ship this order or another, and so ship no more. It is sorted.
	Spent []string `json:"spent,omitempty"`
}

type honoured struct {
	// Price is nil if any one payment will do.
	Price *input.Expectation `json:"price,omitempty"`
	// By marks the only members that can meet the price, if it is one that an expectation replaced.
	By []string `json:"by,omitempty"`
	// Accepted says that a person chose it, while the expectation was Against.
	Accepted bool               `json:"accepted,omitempty"`
	Against  *input.Expectation `json:"against,omitempty"`
}

func (o *order) clone() knowledge { return new(*o) }

func (*order) observe(*input.Event, []input.Snapshot, instant) news { return news{} }

// worth adds up the picked members in one currency, and reports whether any member was picked.
func (o *order) worth(currency string, picked func(member) bool) (sum domain.Amount, some bool) {
	for _, m := range o.Members {
		if picked(m) {
			some = true
			if m.Currency == currency {
				sum = sum.Add(m.Payment.Worth)
			}
		}
	}
	return sum, some
}

// meets reports whether the picked members cover the expectation.
func (o *order) meets(picked func(member) bool) bool {
	if o.Expected == nil {
		return slices.ContainsFunc(o.Members, func(m member) bool { return picked(m) && !m.Waits })
	}
	sum, some := o.worth(o.Expected.Currency, picked)
	return some && sum.Cmp(o.Expected.Amount) >= 0
}

// covers is meets, with what is honoured taken into account.
func (o *order) covers(picked func(member) bool) bool {
	h := o.Honoured
	if met := o.meets(picked); met || h == nil {
		return met
	}
	eligible := func(m member) bool { return picked(m) && (len(h.By) == 0 || slices.Contains(h.By, m.mark())) }
	if h.Price == nil {
		return slices.ContainsFunc(o.Members, eligible)
	}
	sum, _ := o.worth(h.Price.Currency, eligible)
	return sum.Cmp(h.Price.Amount) >= 0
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

// expect registers the order's price. It does not unpay an order that has been paid.
func (o *order) expect(e *input.Expectation) bool {
	if e != nil {
		e = &input.Expectation{Amount: e.Amount, Currency: e.Currency}
	}
	if e.Equal(o.Expected) {
		return false
	}
	was, before := o.status(), o.Expected
	o.Expected = e
	o.settleTerms()
	if now := o.status(); o.Honoured == nil && now != was && now != domain.Paid && (was == domain.Paid || was == domain.Revoked) {
		o.Honoured = &honoured{Price: before, By: o.payers()}
	}
	return true
}

// payers marks the members that have been paid.
func (o *order) payers() (marks []string) {
	for _, m := range o.Members {
		if m.wasPaid() {
			marks = append(marks, m.mark())
		}
	}
	return marks
}

// settleTerms stops honouring an earlier price once the expectation itself is met. What a person accepted stands.
func (o *order) settleTerms() {
	if o.Honoured != nil && !o.Honoured.Accepted && o.meets(member.counts) {
		o.Honoured = nil
	}
}

// stayPaid keeps a paid order paid for what it still has. A refund of that revokes it all the same.
func (o *order) stayPaid() {
	if o.status() != domain.Paid {
		o.Honoured = &honoured{Price: o.held()}
	}
}

// accept takes what the order has as its price.
func (o *order) accept() {
	o.Honoured = &honoured{Price: o.held(), Accepted: true, Against: o.Expected}
}

// held is the worth of the members that count, in the currency of the best ranked. It is nil if they are worth nothing,
// since a price of 0 could never be revoked, and 0 if there are none.
func (o *order) held() *input.Expectation {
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

func (o *order) unspent(m member) bool {
	return m.counts() && (len(o.Spent) == 0 || !hasMember(o.Spent, m.mark()))
}

func (o *order) canShip(m member) bool { return o.unspent(m) && m.Payment.Ready }

// ready reports whether the members that may ship cover the order. One that has only stayed paid is not covered.
func (o *order) ready() bool {
	if slices.ContainsFunc(o.Members, func(m member) bool { return m.wasPaid() && m.Payment.Early }) {
		return false
	}
	return o.meets(o.canShip) || o.Honoured != nil && o.Honoured.Accepted && o.covers(o.canShip)
}

// spendShippers notes which members the order has just shipped on.
func (o *order) spendShippers() {
	oneWillDo := o.Expected == nil && o.Honoured == nil
	for _, m := range o.Members {
		if o.canShip(m) && (!oneWillDo || !m.Waits) {
			o.spend(m.Member)
			if oneWillDo {
				return
			}
		}
	}
}

func (o *order) spend(m domain.Member) {
	o.Spent = withLeast(o.Spent, []string{memberMark(m)}, limits.Items)
}

// inputs is what the order has been told, apart from what depends on when it was told.
func (o *order) inputs() string {
	text := jsonText(o.Expected)
	if o.TooMany {
		return text
	}
	for _, m := range o.Members {
		if m.wasPaid() {
			m.Payment = new(*m.Payment)
			m.Payment.Early, m.Payment.Repaired = false, false
		}
		text += jsonText(m)
	}
	return text
}
