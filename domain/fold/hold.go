package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// This file decides whether an order or a charge ships. To learn why one has not, start at mayShip.

// Two reasons are stored apart from the ones that they show as, because they bear on an order differently.
const (
	// holdRepaired is a payment that a repair found and was told not to ship. It shows as imported.
	holdRepaired domain.Hold = "repaired"
	// holdRefiled is a payment whose events a repair took from a charge that had shipped or was held. It shows as
	// already_shipped.
	holdRefiled domain.Hold = "refiled"
)

// reasons is a sorted set of holds. Its methods return a new set.
type reasons []domain.Hold

func (r reasons) has(hold domain.Hold) bool { return slices.Contains(r, hold) }

// with adds the hold if its cause is there, and never takes it away.
func (r reasons) with(hold domain.Hold, cause bool) reasons {
	i, found := slices.BinarySearch(r, hold)
	if found || !cause {
		return r
	}
	return withItem(r, i, false, hold)
}

func (r reasons) withAll(more reasons) reasons {
	for _, hold := range more {
		r = r.with(hold, true)
	}
	return r
}

// only keeps those of the reasons that are named.
func (r reasons) only(kept ...domain.Hold) (left reasons) {
	for _, hold := range kept {
		left = left.with(hold, r.has(hold))
	}
	return left
}

// lasting keeps the reasons whose cause never ends, so that only a person can lift them.
func (r reasons) lasting() reasons { return r.only(domain.HoldImported, holdRepaired, holdRefiled) }

// shown gives the reasons as users see them, the most important first.
func (r reasons) shown() []domain.Hold {
	if len(r) == 0 {
		return nil
	}
	r = r.with(domain.HoldImported, r.has(holdRepaired)).with(domain.HoldAlreadyShipped, r.has(holdRefiled))
	return slices.DeleteFunc(domain.Holds(), func(hold domain.Hold) bool { return !r.has(hold) })
}

// hold is stored with what has been announced, so neither a repair nor a changed setting can lift it.
type hold struct {
	Reasons reasons `json:"hold,omitempty"`
	// Lifted says that a person has released it. Nothing holds it again.
	Lifted bool `json:"lifted,omitempty"`

	// FulfillFrom and Started are a charge's source's, as they were when it was paid. At most one was set then.
	FulfillFrom instant `json:"fulfill_from,omitempty"`
	Started     instant `json:"started,omitempty"`
	// SeenLive says that paystate saw the payment happen, so no other system was in charge of it.
	SeenLive bool `json:"seen_live,omitempty"`
	// HeardEarly says that the payment was heard of before FulfillFrom, which decides if the provider gives no time.
	HeardEarly bool `json:"heard_early,omitempty"`
	// BeforeUpgrade marks a payment that the store had before format 3. The upgrade ships nothing, then or later.
	BeforeUpgrade bool `json:"before_upgrade,omitempty"`
	// FreeAtUpgrade is set on a charge for 0 that format 1 left open. It is the time of its last news then.
	FreeAtUpgrade instant `json:"free_at_upgrade,omitempty"`
}

// shipping is the part of a standing that mayShip decides on.
type shipping struct {
	// fact is the one to ship on. It is empty for an object that never ships.
	fact domain.FactType
	// paid says that the money is there, and has not gone back.
	paid  bool
	holds reasons
}

// mayShip reports whether an object gives its fact to ship on now. It also stores the hold, and shows it on the object.
// So whatever is paid has shipped, ships now, or has a reason that a person can read and lift.
func (s *step) mayShip(d *draft, st *standing) bool {
	a, now := &d.announced, st.shipping
	if now.fact == "" {
		return false
	}
	shipped := a.hasGiven(now.fact)
	waiting := now.paid && !shipped
	switch {
	case a.Lifted:
		now.holds = nil
	case waiting && len(now.holds) == 0:
		now.holds = s.holdsOfThisStep(d)
	}
	a.Reasons = now.holds
	ships := waiting && len(now.holds) == 0
	if waiting && !ships {
		st.object.Hold = now.holds.shown()[0]
	}
	if d.key.Kind == domain.Order {
		st.object.Released = new(shipped || ships)
	}
	return ships
}

// holdsOfThisStep holds what is ready to ship only because a repair or an upgrade has looked at history again.
func (s *step) holdsOfThisStep(d *draft) reasons {
	o, isOrder := d.known.(*order)
	switch {
	case !isOrder && s.reread().NoFulfill:
		return reasons{holdRepaired}
	case isOrder && (s.reread().NoFulfill || d.givesNoFacts(s) || s.paidByNewRule(d, o)):
		return reasons{domain.HoldImported}
	}
	return nil
}

// paidByNewRule reports an order that becomes paid out of payments from before the upgrade, although nothing has happened
// that would have made it paid before: the merchant has done nothing, and no webhook of a success has come.
func (s *step) paidByNewRule(d *draft, o *order) bool {
	byMerchant := s.command != nil && !s.repairing()
	if d.announced.Object.Status == domain.Paid || byMerchant || s.succeeded && s.event.Origin == input.FromWebhook {
		return false
	}
	return !slices.ContainsFunc(o.Members, func(m member) bool { return m.counts() && !m.Payment.BeforeUpgrade })
}

// holds gives the reasons that hold a paid charge now.
func (c *charge) holds(a *announced, sale domain.Amount) reasons {
	settled := c.Settlement.value() == domain.SettlementCompleted
	return a.Reasons.lasting().
		with(domain.HoldBeforeStart, c.paidBeforeStart(&a.hold)).
		with(domain.HoldImported, c.wasFreeAtUpgrade(&a.hold, sale)).
		with(domain.HoldAwaitingSettlement, !settled && (c.NeedsSettling || a.Reasons.has(domain.HoldAwaitingSettlement))).
		with(domain.HoldRiskReview, c.Risk == input.RiskPending || c.Risk == input.RiskRejected).
		with(domain.HoldRestored, a.Purchase != nil && a.Purchase.OrderID == "")
}

// paidBeforeStart reports whether another system may have shipped the payment. A shop that installs paystate on Monday
// and refunds last year's order on Tuesday must not ship that order again.
func (c *charge) paidBeforeStart(h *hold) bool {
	paidAt := cmp.Or(c.PaidAt, &claim[instant]{})
	switch {
	case h.FulfillFrom == 0:
	case c.PaidAt == nil && h.HeardEarly, c.PaidAt != nil && (paidAt.Value < h.FulfillFrom || paidAt.Rank == paidAtRefund):
		return true
	}
	// The time of an event that merely shows the charge as paid may be years after the payment.
	return h.Started != 0 && !h.SeenLive && (paidAt.Rank < paidAtGuessed || paidAt.Value < h.Started)
}

// wasFreeAtUpgrade is for format 1, which left a free checkout pending when it completed. Only an exact, later time shows
// that this one had not completed by then.
func (c *charge) wasFreeAtUpgrade(h *hold, sale domain.Amount) bool {
	return h.FreeAtUpgrade != 0 && sale.IsZero() && (c.PaidAt == nil || c.PaidAt.Rank != paidAtExact || c.PaidAt.Value <= h.FreeAtUpgrade)
}

// showsPaymentLive reports whether a reading proves that paystate was there for the payment. That is the provider's own
// event of its success, or a sight of the charge while it was still open.
func (s *step) showsPaymentLive(r *input.Reading) bool {
	if s.event.Origin == input.FromBackfill {
		return r.Succeeded && s.at >= instantOf(s.event.Settings.Started)
	}
	if r.Succeeded {
		return true
	}
	furthest := 0
	for i := range r.Snapshots {
		furthest = max(furthest, chargeRank(&r.Snapshots[i]))
	}
	return furthest == rankPending || furthest == rankStarted
}

// recordTerms keeps the source's settings that decide whether a charge is history, as they are when it is paid.
func (c *charge) recordTerms(e *input.Event, a *announced, wasPaid bool) {
	from := instantOf(e.Settings.FulfillFrom)
	if wasPaid || a.Reasons.has(domain.HoldBeforeStart) {
		// Taking the setting out of the file must not ship old orders at their next refund.
		a.FulfillFrom = max(a.FulfillFrom, from)
	} else {
		a.FulfillFrom, a.Started, a.HeardEarly = from, 0, c.StaysPaid && instantOf(e.StoredAt) < from
		if from == 0 && c.StaysPaid && !a.SeenLive {
			a.Started = instantOf(e.Settings.Started)
		}
	}
	// The other system will have shipped on a report of payment, even one that is contested here. An import that only
	// meets a shipped payment again does not make history of it.
	reportedPaid := c.StaysPaid || c.Conflict != nil && len(c.Conflict.Rivals) > 0
	imported := e.Imported && reportedPaid && !c.awaitsSettlement() && !a.hasGiven(domain.ChargeFulfill)
	a.Reasons = a.Reasons.with(domain.HoldImported, imported)
}

// addFrom takes in the hold that a repair has worked out from the charge's events. It lifts nothing but by their evidence.
func (h *hold) addFrom(again *hold, wasPaid, shipped bool) {
	h.FulfillFrom, h.SeenLive = max(h.FulfillFrom, again.FulfillFrom), h.SeenLive || again.SeenLive
	h.HeardEarly = h.HeardEarly || again.HeardEarly
	if !wasPaid {
		h.Started = max(h.Started, again.Started)
	}
	h.Reasons = h.Reasons.with(domain.HoldImported, again.Reasons.has(domain.HoldImported) && !shipped)
}

// holds gives the reasons that hold an order now.
func (o *order) holds(in *situation) reasons {
	held := in.announced.Reasons.lasting()
	for _, m := range o.Members {
		// Another system may have shipped the order on such a payment, whatever has been paid since.
		if m.wasPaid() {
			held = held.withAll(m.Payment.Holds.only(domain.HoldBeforeStart, domain.HoldImported))
		}
	}
	// A payment that a repair found does that only if such payments cover the order by themselves.
	if o.meets(member.foundByRepair) {
		refiled := slices.ContainsFunc(o.Members, func(m member) bool { return m.counts() && m.Payment.Holds.has(holdRefiled) })
		held = held.with(holdRefiled, refiled).with(domain.HoldImported, !refiled)
	}
	// Any other held payment holds the order too, unless the order's other payments cover it.
	if !o.reallyCovers(o.canShip) {
		for _, m := range o.Members {
			if m.counts() {
				held = held.withAll(m.Payment.Holds.only(domain.HoldAwaitingSettlement, domain.HoldRiskReview, domain.HoldRestored))
				held = held.with(domain.HoldAlreadyShipped, !o.unused(m))
			}
		}
		held = held.with(domain.HoldShortOfPrice, !o.reallyCovers(member.counts) || len(held) == 0)
	}
	return held.with(domain.HoldRestored, o.Expected == nil && in.store.holdsPrices())
}

// canShip reports whether a payment can help to ship the order.
func (o *order) canShip(m member) bool {
	return o.unused(m) && len(m.Payment.Holds.only(domain.HoldAwaitingSettlement, domain.HoldRiskReview, domain.HoldRestored)) == 0
}

// release lifts a charge's or an order's hold. Releasing an order releases its payments.
func (s *step) release(d *draft) news {
	if d.announced.Object.Hold == "" {
		return news{refusal: because(noHold)}
	}
	d.announced.Lifted = true
	if o, isOrder := d.known.(*order); isOrder {
		for _, m := range o.paymentsByTime() {
			if len(m.Payment.Holds) > 0 {
				paid := s.note(m.key())
				paid.announced.Lifted, paid.changed = true, true
			}
		}
	}
	return news{learnt: true}
}

// Holds lists every reason for which a paid order or charge has not shipped.
func (s State) Holds() []domain.Hold {
	if s.Object().Hold == "" {
		return nil
	}
	return s.held.announced.Reasons.shown()
}

// Shipped reports whether the charge or the order has given its fact to ship on.
func (s State) Shipped() bool {
	return s.Exists() && (s.held.announced.hasGiven(domain.ChargeFulfill) || s.held.announced.hasGiven(domain.OrderFulfill))
}

// HeldAsHistory reports whether the charge or the order is kept from shipping because another system may have shipped it.
func (s State) HeldAsHistory() bool {
	return s.Exists() && (len(s.held.announced.Reasons.lasting()) > 0 || s.held.announced.Reasons.has(domain.HoldBeforeStart))
}
