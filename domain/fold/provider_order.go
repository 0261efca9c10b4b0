package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// At some providers one order can be paid in parts, such as a gift card of 5 and a card payment of 95. The total of the
// provider's own order is then the price, unless the merchant has registered one.

// partOf is the provider's own order that a charge pays.
type partOf struct {
	ID    string `json:"id,omitempty"`
	Total *price `json:"total,omitempty"`
	// Partial says that the payment may be only a part, so its order waits for the total.
	Partial      bool    `json:"partial,omitempty"`
	PartialUntil instant `json:"partial_until,omitempty"`
}

func (p *partOf) with(seen *input.PartOf, currency string, at instant) *partOf {
	if seen == nil {
		return p
	}
	return p.merged(&partOf{seen.ID, (*price)(nil).orGiven(seen.Total, currency, 0, at), seen.Partial, instantOf(seen.PartialUntil)})
}

func (p *partOf) merged(q *partOf) *partOf {
	if p == nil || q == nil {
		return cmp.Or(p, q)
	}
	return &partOf{max(p.ID, q.ID), p.Total.orUnranked(q.Total), p.Partial || q.Partial, max(p.PartialUntil, q.PartialUntil)}
}

// forOrder marks the payment as a part for as long as its total may be on the way.
func (p *partOf) forOrder(in *situation) *partOf {
	switch {
	case p == nil || p.Total != nil:
	case p.Partial || in.announced.AwaitsClosing:
		return &partOf{ID: p.ID, Partial: true}
	case in.stillWaits(p.PartialUntil):
		return &partOf{ID: p.ID, Partial: true, PartialUntil: p.PartialUntil}
	}
	return p
}

// waitsBriefly reports a payment that will pay its order by itself if no total comes, so nobody needs to be asked.
func (m member) waitsBriefly() bool {
	return m.counts() && m.PartOf != nil && m.PartOf.Partial && m.PartOf.PartialUntil != 0
}

// noteClosings learns that a source tells when an order is paid in full. From then on, its new payments wait to be told.
func (s *step) noteClosings(d *draft) {
	for i := range d.snapshots {
		p := d.snapshots[i].PartOf
		if p == nil || !p.Closes && !p.AwaitsClosing || s.event.Settings.BeforeFormat3() {
			continue
		}
		before, known := knownAs[*charge](d.before)
		switch closes := hasMember(s.store().ClosesOrders, d.key.Source); {
		case p.Closes && !closes:
			k := s.changeStore()
			k.ClosesOrders = withMember(k.ClosesOrders, d.key.Source)
		case p.AwaitsClosing && closes && (!known || !before.StaysPaid):
			d.announced.AwaitsClosing = true
		}
	}
}

// providerOrder is for a provider that gives the total in events of its own, and not with a payment.
type providerOrder struct{ common }

// total is a provider order's note to the order with its reference.
type total struct {
	domain.Member
	Price price `json:"price"`
}

func (p *providerOrder) clone() knowledge { return new(*p) }

func (p *providerOrder) observe(_ *input.Event, snapshots []input.Snapshot, at instant) news {
	for i := range snapshots {
		p.describe(&snapshots[i], 0, at)
	}
	return news{learnt: true}
}

func (p *providerOrder) leaveNotes(s *step, d *draft, _ *standing) {
	me := memberOf(d.key)
	tell := func(name orderName, price *price) {
		noted := s.noteOrder(name, d)
		o := noted.known.(*order)
		totals := without(o.Totals, func(t total) bool { return t.Member == me })
		if price != nil {
			totals = append(totals, total{me, *price})
		}
		slices.SortFunc(totals, func(a, b total) int {
			return cmp.Or(cmp.Compare(b.Price.At, a.Price.At), compareNames(a.Member, b.Member))
		})
		o.keepingPaid(func() { o.Totals = totals[:min(len(totals), fewItems)] })
		noted.changed = true
	}
	name := orderName{p.orderRef(), p.Test}
	if old := d.announced.Order; old != nil && (*old != name || p.Price == nil) {
		tell(*old, nil)
		d.announced.Order = nil
	}
	if name.Ref != "" && p.Price != nil && s.event.Settings.Orders != input.OrdersOff {
		tell(name, p.Price)
		d.announced.Order = &name
	}
}

// providerTotal gives the total of the provider's order that the best ranked payment with one is a part of, or nil.
func (o *order) providerTotal() *total {
	for _, m := range o.Members {
		if !m.wasPaid() {
			break
		}
		if t := o.totalFor(m); t != nil {
			return t
		}
	}
	return nil
}

func (o *order) totalFor(m member) *total {
	if p := m.PartOf; p != nil {
		for _, part := range o.Members {
			if q := part.PartOf; q != nil && q.Total != nil && (part.Member == m.Member || m.samePartOf(part)) {
				return &total{domain.Member{Source: m.Source, ID: p.ID}, *q.Total}
			}
		}
	}
	// A payment that names no provider order belongs to its source's newest.
	if i := slices.IndexFunc(o.Totals, m.mayBePartOf); i >= 0 {
		return &o.Totals[i]
	}
	return nil
}

func (m member) providerOrder() string { return cmp.Or(m.PartOf, &partOf{}).ID }

func (m member) samePartOf(n member) bool {
	return m.Source == n.Source && m.providerOrder() != "" && m.providerOrder() == n.providerOrder()
}

func (m member) mayBePartOf(t total) bool {
	return m.Source == t.Source && (m.providerOrder() == "" || m.providerOrder() == t.ID)
}
