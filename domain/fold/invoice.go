package fold

import (
	"cmp"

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
	Subtotal     *price         `json:"subtotal,omitempty"`
	Tax          *price         `json:"tax,omitempty"`
	PaidUntil    instant        `json:"paid_until,omitempty"`
	Credits      credits        `json:"credits,omitempty"`
}

// link is an invoice's note to a charge that pays it.
type link struct {
	Invoice string `json:"invoice"`
	// Payment is the id or the alias by which the invoice names the charge.
	Payment      string `json:"payment"`
	Subscription string `json:"subscription,omitempty"`
	CustomerID   string `json:"customer,omitempty"`
	OrderRef     string `json:"order_ref,omitempty"`
	Recurring    bool   `json:"recurring,omitempty"`

	Loose       *looseRef         `json:"loose,omitempty"`
	CustomerRef string            `json:"customer_ref,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	// Total, Subtotal and Tax are the whole invoice's, of which the charge may pay only a part.
	Total     *price  `json:"total,omitempty"`
	Subtotal  *price  `json:"subtotal,omitempty"`
	Tax       *price  `json:"tax,omitempty"`
	PaidUntil instant `json:"paid_until,omitempty"`
	Credits   credits `json:"credits,omitempty"`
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
		v.Subtotal, v.Tax = v.Subtotal.orGiven(s.Subtotal, s.Currency, 0, at), v.Tax.orGiven(s.Tax, s.Currency, 0, at)
		v.PaidUntil, v.Credits = max(v.PaidUntil, instantOf(s.PaidUntil)), v.Credits.with(s.Credit)
	}
	return news{learnt: jsonText(v.link("", "")) != jsonText(before.link("", "")) || len(v.Payments) != len(before.Payments)}
}

func (v *invoice) link(id, payment string) link {
	l := link{
		Invoice: id, Payment: payment, Subscription: v.Subscription.value(), CustomerID: v.CustomerID.value(), Recurring: v.Recurring,
		OrderRef: cmp.Or(v.OrderRef.value(), v.FallbackRef.value()), Loose: v.Loose, CustomerRef: v.CustomerRef.value(), Metadata: v.metadata(),
		Subtotal: v.Subtotal.undated(), Tax: v.Tax.undated(), PaidUntil: v.PaidUntil,
	}
	if l.Subtotal != nil || l.Tax != nil {
		l.Total = v.Price.undated()
	}
	// One credit note opens one review, on the first of the invoice's payments.
	if len(v.Payments) == 0 || payment == v.Payments[0] || payment == "" {
		l.Credits = v.Credits
	}
	return l
}

// tellPayments leaves the invoice's links with each of its charges, and takes them from one that it no longer names.
func (s *step) tellPayments(d *draft, v *invoice) {
	tell := func(payment string, change func(*charge)) {
		paying := s.note(s.resolve(domain.Key{Source: d.key.Source, Kind: domain.Charge, ID: payment}))
		c := paying.known.(*charge)
		held := c.Link
		change(c)
		paying.changed = paying.changed || jsonText(held) != jsonText(c.Link)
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

func (c *charge) keepNotes(id string, replaced knowledge) { c.keepLink(id, replaced.(*charge).Link) }

// keepLink carries a link over a repair, unless it came by an alias that the charge no longer has.
func (c *charge) keepLink(id string, held *link) {
	c.Link = held
	if held != nil && held.Payment != id && !hasMember(c.Aliases, held.Payment) {
		c.Link = nil
	}
}
