package fold

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// member is a charge's note to its order. It says how the charge stands, not what changed, so a repeat is harmless.
type member struct {
	domain.Member
	Currency string `json:"currency,omitempty"`
	// Waits says that the charge's source has `orders: expected`, so the order needs a registered price.
	Waits bool `json:"waits,omitempty"`
	// Loose says that the charge has only a loose reference, which may be a user's.
	Loose bool `json:"loose,omitempty"`
	// OfUser says that a setting calls that reference a user's.
	OfUser bool `json:"of_user,omitempty"`
	// Subscription and Invoice tell a subscription's first payment from its later ones, where the provider does not.
	Subscription string            `json:"subscription,omitempty"`
	Invoice      string            `json:"invoice,omitempty"`
	PartOf       *partOf           `json:"part_of,omitempty"`
	CustomerRef  string            `json:"customer_ref,omitempty"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	Payment      *payment          `json:"payment,omitempty"` // nil until the charge is paid
}

// payment is what a paid charge is worth to its order.
type payment struct {
	// Worth is what it counts for against the price.
	Worth domain.Amount `json:"worth"`
	// Kept is the sale less withheld funds, and Net is that less refunds.
	Kept domain.Amount `json:"kept"`
	Net  domain.Amount `json:"net"`
	// Added is how far the checkout raised the subtotal, as with tax. If it is negative, a discount lowered it.
	Added  *domain.Amount `json:"added,omitempty"`
	PaidAt instant        `json:"paid_at,omitempty"`
	// Returned says that refunds and withheld funds together have taken all of it.
	Returned bool `json:"returned,omitempty"`
	// Disputed says that it has an open dispute or inquiry, so nobody may be told to refund it.
	Disputed      bool    `json:"disputed,omitempty"`
	Holds         reasons `json:"holds,omitempty"`
	BeforeUpgrade bool    `json:"before_upgrade,omitempty"`
}

func (m member) same(n member) bool {
	return m.Member == n.Member && m.Currency == n.Currency && m.Waits == n.Waits && m.Loose == n.Loose && m.OfUser == n.OfUser &&
		m.Subscription == n.Subscription && m.Invoice == n.Invoice && m.CustomerRef == n.CustomerRef && maps.Equal(m.Metadata, n.Metadata) &&
		m.Payment.same(n.Payment) && (m.PartOf == n.PartOf || jsonText(m.PartOf) == jsonText(n.PartOf))
}

func (p *payment) same(q *payment) bool {
	return p == q || p != nil && q != nil && p.Worth.Equal(q.Worth) && p.Kept.Equal(q.Kept) && p.Net.Equal(q.Net) &&
		sameAmount(p.Added, q.Added) && p.PaidAt == q.PaidAt && p.Returned == q.Returned && p.Disputed == q.Disputed &&
		slices.Equal(p.Holds, q.Holds) && p.BeforeUpgrade == q.BeforeUpgrade
}

func (p *payment) discount() domain.Amount { return excess(domain.Amount{}, orZero(p.Added)) }

func (p *payment) surcharge() domain.Amount { return greater(orZero(p.Added), domain.Amount{}) }

// counts reports whether the charge is paid, and its money has not gone back.
func (m member) counts() bool { return m.Payment != nil && !m.Payment.Returned }

func (m member) wasPaid() bool { return m.Payment != nil }

func (m member) foundByRepair() bool {
	return m.counts() && (m.Payment.Holds.has(holdRepaired) || m.Payment.Holds.has(holdRefiled))
}

// renews reports whether the payment is for a later period of the subscription that another began, as the first period
// after a deposit is. Such a payment joins no order.
func (m member) renews(first member) bool {
	return m.Subscription != "" && m.Subscription == first.Subscription && m.Source == first.Source && m.wasPaid() && first.wasPaid() &&
		(m.Invoice == "" || m.Invoice != first.Invoice) && cmp.Or(cmp.Compare(m.Payment.PaidAt, first.Payment.PaidAt), cmp.Compare(m.ID, first.ID)) > 0
}

func (m member) key() domain.Key { return domain.Key{Source: m.Source, Kind: domain.Charge, ID: m.ID} }

func (m member) mark() string { return memberMark(m.Member) }

func memberOf(key domain.Key) domain.Member { return domain.Member{Source: key.Source, ID: key.ID} }

func memberMark(m domain.Member) string { return markOf(m.Source + " " + m.ID) }

func compareNames(a, b domain.Member) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
}

// compareRanks puts first the member to keep: one that counts, with the greatest sale less withheld funds, paid earliest.
func compareRanks(a, b member) int {
	p, q := cmp.Or(a.Payment, &payment{}), cmp.Or(b.Payment, &payment{})
	return cmp.Or(compareFlags(b.counts(), a.counts()), compareFlags(b.wasPaid(), a.wasPaid()),
		q.Kept.Cmp(p.Kept), cmp.Compare(p.PaidAt, q.PaidAt), compareNames(a.Member, b.Member))
}

// orderName is an order's key, as another object stores it.
type orderName struct {
	Ref  string `json:"ref"`
	Test bool   `json:"test,omitempty"`
}

func (n orderName) key() domain.Key { return domain.OrderKey(n.Ref, n.Test) }

// joinsOrders is false for a renewal, for a platform's fee, and at a source with `orders: off`.
func (c *charge) joinsOrders() bool { return c.Orders != input.OrdersOff && !c.NoGoods && !c.recurs() }

func (c *charge) recurs() bool { return c.Recurring || c.Link != nil && c.Link.Recurring }

// tellOrder leaves a charge's standing with its order. If the charge has changed orders, it first leaves the old one,
// which alone knows whether the charge helped it to ship.
func (s *step) tellOrder(d *draft, c *charge, st *standing) {
	if st.joinsLater {
		if s.event.Origin == input.FromWebhook {
			s.ask(d.key) // the payment's own webhook may be lost, or not subscribed to
		}
		return
	}
	a, me := &d.announced, memberOf(d.key)
	var name *orderName
	if ref := st.object.OrderRef; ref != nil && st.member.ID != "" && c.joinsOrders() && (a.Purchase == nil || !a.Purchase.Apart) {
		name = &orderName{*ref, c.Test}
	}
	// A refiled charge may have shipped an order under its earlier id, or still count for this one under that id.
	used := a.Reasons.has(holdRefiled)
	if old := a.Order; old != nil && !sameValue(old, name) {
		left := s.noteOrder(*old, d)
		o := left.known.(*order)
		// A repair that was told not to ship may have held only the order, since the charge had given its own fact.
		heldThere := left.announced.Reasons.has(domain.HoldImported) && slices.ContainsFunc(o.Members, func(m member) bool {
			return m.Member == me && m.wasPaid() && len(o.paymentsByTime()) == 1
		})
		a.Reasons = a.Reasons.with(holdRepaired, heldThere && a.hasGiven(domain.ChargeFulfill) && len(a.Reasons.lasting()) == 0)
		left.changed = o.remove(me) || left.changed
		used = used || hasMember(o.Used, memberMark(me))
	}
	if name == nil {
		return
	}
	if p := st.member.Payment; p != nil {
		p.Holds, p.BeforeUpgrade = a.Reasons, a.BeforeUpgrade
	}
	a.Order = name
	joined := s.noteOrder(*name, d)
	o := joined.known.(*order)
	joined.changed = o.put(st.member) || joined.changed
	if used && !hasMember(o.Used, memberMark(me)) {
		o.markUsed(me)
		joined.changed = true
	}
}

// noteOrder opens the order for a note from a charge. The orders of history stay silent through an upgrade and the repair
// that completes it. So does an order whose charge joined it before its source had `orders: off`.
func (s *step) noteOrder(name orderName, from *draft) *draft {
	d := s.note(name.key())
	was := &d.announced.Object
	before, known := knownAs[*charge](from.before)
	history := was.Status != "" && was.Status != domain.Pending || known && before.StaysPaid || from.announced.FreeAtUpgrade != 0
	ordersOff := s.event.Settings.Orders == input.OrdersOff
	d.silent = d.silent || ordersOff || s.reread().NoFulfill && was.Version == 0 && history
	return d
}

// put adds or replaces a member, and reports whether that changed the order. A full order keeps the best ranked.
func (o *order) put(m member) bool {
	members := o.Members
	if i := slices.IndexFunc(members, func(held member) bool { return held.Member == m.Member }); i >= 0 {
		if members[i].same(m) {
			return false
		}
		members = slices.Concat(members[:i], members[i+1:])
	}
	if slices.ContainsFunc(members, m.renews) {
		return o.remove(m.Member)
	}
	members = without(members, func(held member) bool { return held.renews(m) })
	i, _ := slices.BinarySearchFunc(members, m, compareRanks)
	if i == limits.Members && o.TooMany {
		return false
	}
	members = withItem(members, i, false, m)
	o.keepingPaid(func() {
		o.Members, o.TooMany = members[:min(len(members), limits.Members)], o.TooMany || len(members) > limits.Members
	})
	return true
}

// remove reports whether the charge was a member.
func (o *order) remove(name domain.Member) bool {
	i := slices.IndexFunc(o.Members, func(m member) bool { return m.Member == name })
	if i < 0 {
		return false
	}
	// A payment that only waited here, for the end of a restore or for a person's decision, leaves nothing behind.
	waited := waitsForRestore(o.Members[i]) || o.mayBeAnotherPurchase(o.Members[i])
	was := o.status()
	o.Members = slices.Concat(o.Members[:i], o.Members[i+1:])
	if was == domain.Paid && !waited {
		o.stayPaid()
	}
	return true
}
