package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Shops put an order's id or a user's id into a loose reference such as Stripe's client_reference_id. If it is a user's,
// that user's second purchase must ship, and not be taken for a double payment. This file gives each such payment its order.

// meaning is what the source's settings say that a loose reference names.
type meaning string

const (
	meansEither meaning = ""
	meansOrder  meaning = "order"
	meansUser   meaning = "user"
	// meantOrder is a reference from before format 3, when it always named an order. It names the customer too.
	meantOrder meaning = "former"
)

type looseRef struct {
	claim[string]
	Means      meaning `json:"means,omitempty"`
	CheckoutAt instant `json:"checkout_at,omitempty"`
	WaitsUntil instant `json:"waits_until,omitempty"`
}

func meaningOf(seen *input.LooseRef, settings *input.Settings) meaning {
	switch {
	case input.SameKey(seen.Field, settings.OrderKey):
		return meansOrder
	case input.SameKey(seen.Field, settings.CustomerKey):
		return meansUser
	case settings.BeforeFormat3():
		return meantOrder
	}
	return meansEither
}

// or keeps the stronger reference, and the earliest time at which its checkout is said to have begun.
func (l *looseRef) or(offered *looseRef) *looseRef {
	if l == nil || offered == nil {
		return cmp.Or(l, offered)
	}
	kept := *l
	if stronger(&l.claim, offered.claim) != &l.claim {
		kept = *offered
	}
	if l.Value == offered.Value {
		kept.CheckoutAt = min(cmp.Or(l.CheckoutAt, offered.CheckoutAt), cmp.Or(offered.CheckoutAt, l.CheckoutAt))
		kept.Means, kept.WaitsUntil = max(l.Means, offered.Means), max(l.WaitsUntil, offered.WaitsUntil)
	}
	return &kept
}

func (l *looseRef) value() string {
	if l == nil {
		return ""
	}
	return l.Value
}

func (l *looseRef) meansUser() bool { return l != nil && l.Means == meansUser }

// user is the reference as a customer's, unless order_key says that it is not.
func (l *looseRef) user() string {
	if l == nil || l.Means == meansOrder {
		return ""
	}
	return l.Value
}

// takeLoose takes in the loose references of an event's snapshots. They need the event's settings, so describe cannot.
func (s *step) takeLoose(d *draft, snapshots []input.Snapshot) {
	k, settings := d.known.shared(), &s.event.Settings
	for i := range snapshots {
		seen := snapshots[i].Loose
		if seen == nil || seen.Value == "" {
			continue
		}
		offered := claim[string]{Value: seen.Value, At: s.at}
		k.Loose = k.Loose.or(&looseRef{offered, meaningOf(seen, settings), instantOf(seen.CheckoutAt), instantOf(seen.WaitsUntil)})
		if k.Loose.Means == meantOrder && k.OrderRef == nil && settings.Orders != input.OrdersOff {
			s.noteLooseOrders(d.key.Source)
		}
	}
}

// purchase is the order that a payment with a loose reference has been given. Shipments are never withdrawn, so it stays.
type purchase struct {
	Ref string `json:"ref"`
	// OrderID is empty while the payment waits for the end of a restore.
	OrderID string `json:"order_id,omitempty"`
	// InDoubt says that nothing has settled whether the reference names an order or a user.
	InDoubt bool `json:"in_doubt,omitempty"`
	// Guessed says that the payment was taken for a new purchase by its time and amount.
	Guessed bool `json:"guessed,omitempty"`
	// Apart keeps a waiting payment out of the order with the plain id, which is an earlier purchase's.
	Apart bool `json:"apart,omitempty"`
}

// reference keeps the last few payments with one loose reference, oldest first.
type reference struct {
	common
	Payments []referencePayment `json:"payments,omitempty"`
}

type referencePayment struct {
	domain.Member
	OrderID    string       `json:"order_id"`
	Paid       domain.Money `json:"paid"`
	PaidAt     instant      `json:"paid_at,omitempty"`
	CheckoutAt instant      `json:"checkout_at,omitempty"`
	PartOf     string       `json:"part_of,omitempty"`
}

func (r *reference) clone() knowledge { return new(*r) }

// doublePaymentWithin is how soon after a payment a checkout for the same amount may be an impatient second try.
const doublePaymentWithin = 10 * minute

// followsAsNewPurchase reports whether the payer clearly meant to buy again.
func (p referencePayment) followsAsNewPurchase(earlier referencePayment) bool {
	began := cmp.Or(p.CheckoutAt, p.PaidAt)
	sameAmount := p.Paid.Currency == earlier.Paid.Currency && p.Paid.Amount.Equal(earlier.Paid.Amount)
	return began > earlier.PaidAt && (!sameAmount || began-earlier.PaidAt > doublePaymentWithin)
}

func (r *reference) position(p referencePayment) int {
	i, _ := slices.BinarySearchFunc(r.Payments, p, func(a, b referencePayment) int {
		return cmp.Or(cmp.Compare(a.PaidAt, b.PaidAt), compareNames(a.Member, b.Member))
	})
	return i
}

// sharedOrder gives the order of a payment that this one is a part with, or of a neighbour that it may repeat, or "".
func (r *reference) sharedOrder(p referencePayment, mayRepeat bool) string {
	for _, part := range r.Payments {
		if p.PartOf != "" && p.PartOf == part.PartOf && p.Source == part.Source {
			return part.OrderID
		}
	}
	switch i := r.position(p); {
	case !mayRepeat:
	case i > 0 && !p.followsAsNewPurchase(r.Payments[i-1]):
		return r.Payments[i-1].OrderID
	case i < len(r.Payments) && !r.Payments[i].followsAsNewPurchase(p):
		return r.Payments[i].OrderID
	}
	return ""
}

// looseOrderRef is the loose reference that decides the charge's order, or nil if something firmer does.
func (c *charge) looseOrderRef() *looseRef {
	link := cmp.Or(c.Link, &link{})
	switch {
	case c.OrderRef != nil:
		return nil
	case c.Loose != nil && (c.Loose.Means != meansUser || c.FallbackRef == nil):
		return c.Loose
	case c.FallbackRef != nil || link.OrderRef != "":
		return nil
	}
	return link.Loose
}

// awaitsFirmRef reports a paid checkout that was heard of before its payment, whose metadata may name another order.
func (c *charge) awaitsFirmRef(in *situation) bool {
	a, loose := in.announced, c.looseOrderRef()
	if a.Order != nil || a.Purchase == nil || loose == nil || c.Received != nil {
		return false
	}
	return (a.Purchase.InDoubt || loose.meansUser()) && in.stillWaits(loose.WaitsUntil)
}

// placePurchase gives a payment with a loose reference its order. Until it is paid, a charge goes by the plain reference.
func (s *step) placePurchase(d *draft, c *charge) {
	a, loose := &d.announced, c.looseOrderRef()
	if !c.joinsOrders() || !c.StaysPaid {
		loose = nil
	}
	if a.Purchase != nil && a.Purchase.Ref != loose.value() {
		s.recordPurchase(d, c, a.Purchase.Ref, "")
		a.Purchase = nil
	}
	if loose == nil {
		return
	}
	if pinned := s.reread().Purchase; pinned != "" && d.reworked && (a.Purchase == nil || a.Purchase.OrderID != pinned) {
		a.Purchase = &purchase{Ref: loose.Value, OrderID: pinned, InDoubt: a.Purchase != nil && a.Purchase.InDoubt}
	}
	if a.Purchase == nil || a.Purchase.OrderID == "" {
		a.Purchase = s.choosePurchase(d, c, loose)
	}
	if a.Purchase.InDoubt || loose.meansUser() && (c.PartOf != nil || loose.WaitsUntil != 0) {
		s.recordPurchase(d, c, loose.Value, a.Purchase.OrderID)
	}
}

func (s *step) choosePurchase(d *draft, c *charge, loose *looseRef) *purchase {
	me, plain := memberOf(d.key), domain.OrderKey(loose.Value, c.Test)
	o, exists := peek[*order](s, plain)
	if !exists {
		o = &order{}
	}
	other := func(m member) bool { return m.Member != me && m.wasPaid() && !m.Payment.Holds.has(domain.HoldRestored) }
	namedFirmly := slices.ContainsFunc(o.Members, func(m member) bool { return other(m) && !m.Loose && !m.OfUser })
	namesOrder := loose.Means == meansOrder || loose.Means == meantOrder ||
		loose.Means == meansEither && (o.Expected != nil || namedFirmly || hasMember(s.store().LooseOrders, d.key.Source))
	// A payment that was already in the plain order, before its reference was read as a loose one, stays there.
	wasThere := d.announced.Purchase == nil && slices.ContainsFunc(o.Members, func(m member) bool { return m.Member == me && m.wasPaid() })
	if namesOrder || wasThere {
		return &purchase{Ref: loose.Value, OrderID: loose.Value}
	}

	// An older payment that a restore still holds keeps its claim on the plain id. An order with a price is no user's.
	older := func(m member) bool {
		return m.Member != me && waitsForRestore(m) && m.Payment.PaidAt < c.PaidAt.value()
	}
	taken := slices.ContainsFunc(o.Members, other) || len(o.Used) > 0 || o.Expected != nil
	if s.store().holdsPurchases(s.event.Settings.CanLookUp) && !d.announced.Lifted {
		return &purchase{Ref: loose.Value, Apart: taken}
	}
	chosen := &purchase{Ref: loose.Value, OrderID: loose.Value, InDoubt: loose.Means == meansEither}
	if r, known := peek[*reference](s, domain.SpanningKey(domain.Reference, loose.Value, c.Test)); known {
		if repeated := r.sharedOrder(c.asReferencePayment(me, ""), chosen.InDoubt); repeated != "" {
			chosen.OrderID = repeated
			return chosen
		}
		// A checkout that waits for its payment has chosen its order, and not joined it yet.
		taken = taken || slices.ContainsFunc(r.Payments, func(p referencePayment) bool { return p.Member != me && p.OrderID == loose.Value })
	}
	if taken || slices.ContainsFunc(o.Members, older) {
		chosen.OrderID, chosen.Guessed = joinedID(loose.Value, d.key.ID), chosen.InDoubt
	}
	return chosen
}

func (c *charge) asReferencePayment(name domain.Member, orderID string) referencePayment {
	f := c.figures()
	p := referencePayment{Member: name, OrderID: orderID, PaidAt: c.PaidAt.value(), PartOf: cmp.Or(c.PartOf, &partOf{}).ID}
	p.Paid = domain.Money{Amount: orZero(f.amount), Currency: f.currency}
	if loose := c.looseOrderRef(); loose != nil {
		p.CheckoutAt = loose.CheckoutAt
	}
	return p
}

// recordPurchase tells the reference which order a payment has. With no order, the reference forgets the payment.
func (s *step) recordPurchase(d *draft, c *charge, ref, orderID string) {
	noted, me := s.note(domain.SpanningKey(domain.Reference, ref, c.Test)), memberOf(d.key)
	r := noted.known.(*reference)
	before := jsonText(r.Payments)
	r.Payments = without(r.Payments, func(p referencePayment) bool { return p.Member == me })
	if orderID != "" {
		p := c.asReferencePayment(me, orderID)
		r.Payments = withItem(r.Payments, r.position(p), false, p)
		r.Payments = r.Payments[max(0, len(r.Payments)-limits.ReferencePayments):]
	}
	noted.changed = noted.changed || jsonText(r.Payments) != before
}

// splitPurchases makes each further payment of a doubtful order a purchase of its own, as a person has decided.
func (s *step) splitPurchases(o *order) {
	for _, m := range o.furtherPayments() {
		d := s.note(m.key())
		if held := d.announced.Purchase; held != nil {
			d.announced.Purchase, d.changed = &purchase{Ref: held.Ref, OrderID: joinedID(held.Ref, m.ID), InDoubt: true}, true
		}
	}
}

// Purchase is the id of the order that a payment with a loose reference has been given, or "".
func (s State) Purchase() string {
	if !s.Exists() || s.held.announced.Purchase == nil {
		return ""
	}
	return s.held.announced.Purchase.OrderID
}

// GuessedPurchase reports a payment that was taken for a new purchase although no setting says what its reference names.
func (s State) GuessedPurchase() bool { return s.Purchase() != "" && s.held.announced.Purchase.Guessed }
