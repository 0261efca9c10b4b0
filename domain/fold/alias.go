package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// placeholder reports whether all that is known of the charge may belong to another, of which its id is an alias.
func (c *charge) placeholder() bool {
	return (c.Provisional || !c.heard() && c.ReceivedIn == "") && !c.StaysPaid
}

// observeUnder is observe for a reading that may have named the charge by an alias, which says nothing of its status.
func (c *charge) observeUnder(r input.Reading, id string, e *input.Event, at instant) news {
	if r.ObjectID == id {
		if len(r.Snapshots) > 0 {
			c.Provisional = r.Provisional && c.placeholder()
		}
		return c.observe(e, r.Snapshots, at)
	}
	var parts []input.Snapshot
	for i := range r.Snapshots {
		s := &r.Snapshots[i]
		c.describeCharge(s, 0, at)
		if s.Dispute != nil || s.Refund != nil || s.FraudWarning != "" {
			parts = append(parts, input.Snapshot{Currency: s.Currency, Dispute: s.Dispute, Refund: s.Refund, FraudWarning: s.FraudWarning})
		}
	}
	if parts == nil {
		return news{}
	}
	return c.observe(e, parts, at)
}

// resolve gives the charge that an id names: its own, unless that is a placeholder and another has the id as an alias.
func (s *step) resolve(key domain.Key) domain.Key {
	if !s.open(key).known.(*charge).placeholder() {
		return key
	}
	ids, err := s.states.Owners(key.Source, key.ID)
	s.err = cmp.Or(s.err, err)
	for _, d := range s.drafts {
		if d.changed && d.key.Kind == domain.Charge {
			ids = append(ids, d.key.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		if owner := s.open(domain.Key{Source: key.Source, Kind: domain.Charge, ID: id}); id != key.ID && hasMember(owner.known.shared().Aliases, key.ID) {
			return owner.key
		}
	}
	return key
}

// mergeAliases has each placeholder under one of the charge's new aliases hand over what it knows.
func (s *step) mergeAliases(d *draft, c *charge) {
	if d.reworked && c.placeholder() && !c.unheardOf() {
		if owner := s.resolve(d.key); owner != d.key {
			s.handOver(d, s.note(owner))
			return
		}
	}
	// Format 1 tied aliases to a charge and left their placeholders standing.
	merged := !d.reworked && !d.announced.FromFormat1
	for _, alias := range c.Aliases {
		if alias == d.key.ID || merged && hasMember(d.announced.Object.Aliases, alias) {
			continue
		}
		other := s.open(domain.Key{Source: d.key.Source, Kind: domain.Charge, ID: alias})
		p := other.known.(*charge)
		holdsSomething := !p.unheardOf() || p.Link != nil ||
			(other.announced.SeenLive || len(other.announced.Reasons) > 0) && other.announced.Object.MergedInto == ""
		if holdsSomething && p.placeholder() {
			s.handOver(other, d)
		}
	}
}

func (s *step) handOver(from, to *draft) {
	p, c := from.known.(*charge), to.known.(*charge)
	if to.reworked {
		c.keepLink(to.key.ID, cmp.Or(c.Link, p.Link)) // the placeholder's events were in the history
	} else {
		c.takeOver(p)
		c.takeReturns(p, instantOf(s.event.StoredAt))
	}
	to.announced.SeenLive = to.announced.SeenLive || from.announced.SeenLive
	if !c.StaysPaid {
		to.announced.Reasons = to.announced.Reasons.withAll(from.announced.Reasons.lasting())
	}
	from.known, from.announced.Object.MergedInto = &charge{}, to.key.ID
	from.changed, from.merged, to.changed = true, true, true
}

// takeReturns takes in a placeholder's refunds and disputes. Those in a second currency are a conflict, as under the
// charge's own id.
func (c *charge) takeReturns(p *charge, storedAt instant) {
	items := cmp.Or(p.Refunds, &refunds{}).Items
	if len(p.Disputes)+len(items) == 0 {
		return
	}
	c.ReceivedIn = cmp.Or(c.ReceivedIn, p.ReceivedIn)
	if c.ReceivedIn != p.ReceivedIn {
		c.contest(moneyIn(p.ReceivedIn), storedAt)
		return
	}
	for _, d := range p.Disputes {
		c.keepDispute(d)
	}
	for _, item := range items {
		refund := input.Refund{ID: item.ID, Amount: item.Amount, CreatedAt: item.CreatedAt.time(), Failed: item.FailedAt != nil}
		refund.Reversed, refund.Tax = item.Reversed, item.Tax
		c.mergeRefunds(&input.Snapshot{Refund: &refund}, *cmp.Or(item.FailedAt, &item.CreatedAt))
	}
}

// takeOver takes in a placeholder's knowledge. An expectation registered under the charge's own id stands.
func (c *charge) takeOver(p *charge) {
	c.Newest = max(c.Newest, p.Newest)
	c.Price, c.Subtotal, c.Tax = c.Price.orUnranked(p.Price), c.Subtotal.orUnranked(p.Subtotal), c.Tax.orUnranked(p.Tax)
	c.Currency = stronger(c.Currency, p.Currency.unranked())
	c.OrderRef = stronger(c.OrderRef, p.OrderRef.unranked())
	c.FallbackRef = stronger(c.FallbackRef, p.FallbackRef.unranked())
	c.CustomerID = stronger(c.CustomerID, p.CustomerID.unranked())
	c.CustomerRef = stronger(c.CustomerRef, p.CustomerRef.unranked())
	for key, value := range p.Metadata {
		c.takeMetadata(key, value.unranked())
	}
	c.Loose = c.Loose.or(p.Loose)
	c.PartOf, c.Risk, c.Credits = c.PartOf.merged(p.PartOf), max(c.Risk, p.Risk), c.Credits.withAll(p.Credits)
	c.Unbooked = c.Unbooked || p.Unbooked
	c.Invoice = stronger(c.Invoice, p.Invoice.unranked())
	c.Subscription = stronger(c.Subscription, p.Subscription.unranked())
	c.Recurring, c.FraudWarning = c.Recurring || p.Recurring, c.FraudWarning || p.FraudWarning
	if p.Link != nil {
		c.takeLink(*p.Link)
	}
	if p.Expected != nil && c.Expected == nil && c.ExpectedLate == nil {
		c.expect(*p.Expected)
	}
}
