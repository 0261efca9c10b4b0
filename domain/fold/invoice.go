package fold

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// invoice ties charges to the subscription that they pay for. Its links come in several events, in any order.
type invoice struct {
	common
	Subscription *claim[string] `json:"subscription,omitempty"`
	Recurring    bool           `json:"recurring,omitempty"`
	Payments     []string       `json:"payments,omitempty"` // sorted
}

// link is an invoice's note to a charge that pays it.
type link struct {
	Invoice string `json:"invoice"`
	// Payment is the id or the alias by which the invoice names the charge.
	Payment      string `json:"payment"`
	Subscription string `json:"subscription,omitempty"`
	Customer     string `json:"customer,omitempty"`
	OrderRef     string `json:"order_ref,omitempty"`
	Recurring    bool   `json:"recurring,omitempty"`
}

func (v *invoice) clone() knowledge { return new(*v) }

func (v *invoice) observe(_ *input.Event, snapshots []input.Snapshot, at instant) news {
	before := *v
	for i := range snapshots {
		s := &snapshots[i]
		v.describe(s, 0, at)
		v.Subscription = stronger(v.Subscription, claim[string]{s.SubscriptionID, 0, at})
		v.Recurring = v.Recurring || s.Recurring
		v.Payments = withLeast(v.Payments, s.Payments, limits.InvoicePayments)
	}
	return news{learnt: v.link("", "") != before.link("", "") || len(v.Payments) != len(before.Payments)}
}

func (v *invoice) standing(domain.Key, *announced) standing { return standing{} }

func (v *invoice) link(id, payment string) link {
	return link{id, payment, v.Subscription.value(), v.Customer.value(), v.orderRef(), v.Recurring}
}

// tellPayments leaves the invoice's links with each of its charges, and takes them from one that it no longer names.
func (s *step) tellPayments(d *draft, v *invoice) {
	tell := func(payment string, change func(*charge)) {
		paying := s.note(s.resolve(domain.Key{Source: d.key.Source, Kind: domain.Charge, ID: payment}))
		c := paying.known.(*charge)
		held := c.Link
		change(c)
		paying.changed = paying.changed || !sameValue(held, c.Link)
	}
	if was, existed := knownAs[*invoice](d.before); existed {
		for _, payment := range without(was.Payments, func(id string) bool { return hasMember(v.Payments, id) }) {
			tell(payment, func(c *charge) {
				if c.Link != nil && c.Link.Invoice == d.key.ID {
					c.Link = nil
				}
			})
		}
	}
	for _, payment := range v.Payments {
		tell(payment, func(c *charge) { c.takeLink(v.link(d.key.ID, payment)) })
	}
}

// takeLink prefers the invoice with the lesser id, so that a charge that pays two ends the same in any order.
func (c *charge) takeLink(offered link) {
	if c.Link == nil || offered.Invoice <= c.Link.Invoice {
		c.Link = &offered
	}
}

// keepLink carries a link over a repair, unless it came by an alias that the charge no longer has.
func (c *charge) keepLink(id string, held *link) {
	c.Link = held
	if held != nil && held.Payment != id && !hasMember(c.Aliases, held.Payment) {
		c.Link = nil
	}
}
