package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// member is a charge's note to its order. It says how the charge stands, not what changed, so a repeat is harmless.
type member struct {
	domain.Member
	Currency string `json:"currency,omitempty"`
	// Waits says that the charge's source has `orders: expected`.
	Waits   bool     `json:"waits,omitempty"`
	Payment *payment `json:"payment,omitempty"` // nil until the charge is paid
}

type payment struct {
	// Worth is what it counts for against the expectation.
	Worth domain.Amount `json:"worth"`
	// Kept is the sale less withheld funds, and Net is that less refunds.
	Kept   domain.Amount `json:"kept"`
	Net    domain.Amount `json:"net"`
	PaidAt instant       `json:"paid_at,omitempty"`
	// Returned says that it is fully refunded or withheld.
	Returned bool `json:"returned,omitempty"`
	// Ready says that it may ship by the charge's own rule, unless it is history.
	Ready bool `json:"ready,omitempty"`
	// Early says that it was paid before its source's fulfill_from, as far as the time is known yet.
	Early bool `json:"early,omitempty"`
	// Repaired says that a repair kept the charge from shipping.
	Repaired bool `json:"repaired,omitempty"`
}

func (m member) counts() bool { return m.Payment != nil && !m.Payment.Returned }

func (m member) wasPaid() bool { return m.Payment != nil }

func (m member) repaired() bool { return m.counts() && m.Payment.Repaired }

func (m member) equal(n member) bool {
	p, q := m.Payment, n.Payment
	if m.Currency != n.Currency || m.Waits != n.Waits || p == nil || q == nil {
		return m == n
	}
	return p.Worth.Equal(q.Worth) && p.Kept.Equal(q.Kept) && p.Net.Equal(q.Net) && p.PaidAt == q.PaidAt &&
		p.Returned == q.Returned && p.Ready == q.Ready && p.Early == q.Early && p.Repaired == q.Repaired
}

func memberMark(m domain.Member) string { return markOf(m.Source + " " + m.ID) }

func (m member) mark() string { return memberMark(m.Member) }

func compareNames(a, b domain.Member) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
}

// compareRanks puts first the member to keep: one that counts, with the greatest sale less withheld funds, paid earliest.
func compareRanks(a, b member) int {
	p, q := cmp.Or(a.Payment, &payment{}), cmp.Or(b.Payment, &payment{})
	return cmp.Or(compareFlags(b.counts(), a.counts()), compareFlags(b.wasPaid(), a.wasPaid()),
		q.Kept.Cmp(p.Kept), cmp.Compare(p.PaidAt, q.PaidAt), compareNames(a.Member, b.Member))
}

// orderName is an order's key, as a charge stores it.
type orderName struct {
	Ref  string `json:"ref"`
	Test bool   `json:"test,omitempty"`
}

func (n orderName) key() domain.Key { return domain.OrderKey(n.Ref, n.Test) }

// tellOrder leaves a charge's standing with its order. If that is another one than before, the note goes by way of the
// old one, which alone knows whether the charge helped it to ship.
func (s *step) tellOrder(d *draft, st *standing) {
	c, ref := d.known.(*charge), st.object.OrderRef
	var name *orderName
	recurring := c.Recurring || c.Link != nil && c.Link.Recurring
	if ref != nil && st.member.ID != "" && c.Orders != input.OrdersOff && !recurring {
		name = &orderName{*ref, c.Test}
	}
	me, spent := domain.Member{Source: d.key.Source, ID: d.key.ID}, false
	if old := d.announced.Order; old != nil && !sameValue(old, name) {
		left := s.noteOrder(*old, d)
		o := left.known.(*order)
		left.changed = o.remove(me) || left.changed
		spent = hasMember(o.Spent, memberMark(me))
	}
	if name == nil {
		return
	}
	d.announced.Order = name
	if p := st.member.Payment; p != nil {
		p.Repaired = d.announced.Skipped || d.announced.Refiled
		// It may have shipped an order under its earlier id, or still count for this one under that id.
		spent = spent || d.announced.Refiled
	}
	joined := s.noteOrder(*name, d)
	o := joined.known.(*order)
	joined.changed = o.put(st.member) || joined.changed
	if spent && !hasMember(o.Spent, memberMark(me)) {
		o.spend(me)
		joined.changed = true
	}
	// An import that only meets a payment again does not make history of it.
	imported := c.Imported && !d.announced.hasGiven(domain.ChargeFulfill)
	if st.member.wasPaid() && (imported || d.announced.Barred) && !joined.announced.Barred {
		joined.announced.Barred, joined.changed = true, true
	}
}

// noteOrder opens the order for a note from a charge. History stays silent through the upgrade and the repair that
// completes it. So does a charge that became a member before its source had `orders: off`.
func (s *step) noteOrder(name orderName, from *draft) *draft {
	d := s.note(name.key())
	was := &d.announced.Object
	before, known := knownAs[*charge](from.before)
	history := was.Status != "" && was.Status != domain.Pending || known && before.StaysPaid || from.announced.FreeAtUpgrade != 0
	d.muted = d.muted || s.upgrading || s.event.Settings.Orders == input.OrdersOff || s.reread().NoFulfill && was.Version == 0 && history
	return d
}

// put adds or replaces a member, and reports whether that changed the order. A full order keeps the best ranked.
func (o *order) put(m member) bool {
	members := o.Members
	if i := slices.IndexFunc(members, func(held member) bool { return held.Member == m.Member }); i >= 0 {
		if members[i].equal(m) {
			return false
		}
		members = slices.Concat(members[:i], members[i+1:])
	}
	i, _ := slices.BinarySearchFunc(members, m, compareRanks)
	if i == limits.Members && o.TooMany {
		return false
	}
	was := o.status()
	members = withItem(members, i, false, m)
	o.Members, o.TooMany = members[:min(len(members), limits.Members)], o.TooMany || len(members) > limits.Members
	o.settleTerms()
	if was == domain.Paid && o.status() != domain.Revoked {
		o.stayPaid()
	}
	return true
}

// remove reports whether the charge was a member.
func (o *order) remove(name domain.Member) bool {
	members := without(o.Members, func(m member) bool { return m.Member == name })
	if len(members) == len(o.Members) {
		return false
	}
	was := o.status()
	o.Members = members
	if was == domain.Paid {
		o.stayPaid()
	}
	return true
}
