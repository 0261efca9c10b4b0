package fold

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// conflict is what contradicts a charge's outcome or currency.
type conflict struct {
	// Claims are the contradicting outcomes and currencies, sorted.
	Claims []string `json:"claims"`
	// Since is when the last new claim was stored: only a lookup begun later can settle it.
	Since instant `json:"since"`
	// Answered says that such a lookup did not settle it, so it waits for a person.
	Answered bool `json:"answered,omitempty"`
	// Rivals are the newest snapshots that say paid. They count only if that proves true.
	Rivals []heldSnapshot `json:"rivals,omitempty"`
	// Returns are the newest refunds and disputes in a second currency, while no payment says which currency is right.
	Returns []heldSnapshot `json:"returns,omitempty"`
}

type heldSnapshot struct {
	Snapshot input.Snapshot `json:"snapshot"`
	At       instant        `json:"at"`
}

func withHeld(held []heldSnapshot, s input.Snapshot, at instant) []heldSnapshot {
	s.Aliases = s.Aliases[:min(len(s.Aliases), limits.Aliases)]
	kept := held[max(0, len(held)-limits.HeldSnapshots+1):]
	return withItem(kept, len(kept), false, heldSnapshot{s, at})
}

func moneyIn(currency string) string { return "money in " + currency }

func (c *charge) inOtherCurrency(s *input.Snapshot) bool {
	return reportsMoney(s) && s.Currency != "" && c.ReceivedIn != "" && s.Currency != c.ReceivedIn
}

func (c *charge) heardOfPayment() bool {
	return c.Status.value() == domain.Paid || !orZero(c.Received).IsZero()
}

// contradiction names what the snapshot claims against what is held, or "" if nothing.
func (c *charge) contradiction(s *input.Snapshot) string {
	switch {
	case c.inOtherCurrency(s):
		return moneyIn(s.Currency)
	case c.hasOutcome() && chargeRank(s) >= rankOutcome && progress(s) != c.Status.Value:
		return string(progress(s))
	}
	return ""
}

func (c *charge) observe(e *input.Event, snapshots []input.Snapshot, at instant) (news news) {
	fromAPI, storedAt, confirmed := e.Origin == input.FromLookup, instantOf(e.StoredAt), false
	for i := range snapshots {
		s := &snapshots[i]
		if s.SentOnce && s.Status == domain.Paid && c.Status.value() == domain.Authorized {
			continue
		}
		if c.inOtherCurrency(s) && reportsPayment(s) && !c.heardOfPayment() {
			c.changeCurrency(s.Currency, storedAt)
			fromAPI = false // it cannot settle the conflict that it has just revealed
		}
		if e.Origin == input.FromLookup && progress(s) == domain.Paid && c.hasOutcome() && c.Status.Value != domain.Paid && !c.inOtherCurrency(s) {
			c.overrule(at)
			news.learnt = true
		}
		if claim := c.contradiction(s); claim != "" {
			c.contest(claim, storedAt)
			c.setAside(claim, s, at)
			news.conflict = claim
			continue
		}
		news.behind = news.behind || s.Status != "" && c.Status != nil && chargeRank(s) < c.Status.Rank
		news.learnt = c.merge(s, at) || news.learnt
		confirmed = confirmed || s.Status != "" && progress(s) == c.Status.value()
	}
	if !fromAPI || c.Conflict == nil || instantOf(e.StartedAt) <= c.Conflict.Since {
		return news
	}
	if !c.Conflict.Answered {
		c.Conflict, news.learnt = new(*c.Conflict), true
		c.Conflict.Answered = true
	}
	if confirmed && news.conflict == "" {
		c.Conflict = nil
	}
	return news
}

// contest adds a claim, and leaves the charge with a conflict that it may write to.
func (c *charge) contest(claim string, storedAt instant) {
	next := *cmp.Or(c.Conflict, &conflict{})
	if claims := withMember(next.Claims, claim); len(claims) > len(next.Claims) && len(claims) <= limits.Contradictions {
		next.Claims, next.Since, next.Answered = claims, storedAt, false
	}
	c.Conflict = &next
}

// setAside keeps of a contested snapshot what may count later.
func (c *charge) setAside(claim string, s *input.Snapshot, at instant) {
	switch {
	case claim == string(domain.Paid):
		c.Conflict.Rivals = withHeld(c.Conflict.Rivals, *s, at)
	case s.Status == "" && !reportsPayment(s):
		// Had it come before the payment, its ids would have been taken.
		c.describeCharge(&input.Snapshot{OrderRef: s.OrderRef, CustomerID: s.CustomerID, Aliases: s.Aliases}, 0, at)
		if !c.heardOfPayment() {
			c.Conflict.Returns = withHeld(c.Conflict.Returns, *s, at)
		}
	}
}

// changeCurrency lets the first payment decide the currency. Refunds and disputes heard in another become the conflict.
func (c *charge) changeCurrency(currency string, storedAt instant) {
	c.contest(moneyIn(c.ReceivedIn), storedAt)
	waiting := c.Conflict.Returns
	c.Conflict.Claims = without(c.Conflict.Claims, func(claim string) bool { return claim == moneyIn(currency) })
	c.Conflict.Returns, c.ReceivedIn, c.Refunds, c.Disputes = nil, currency, nil, nil
	c.mergeHeld(waiting)
}

func (c *charge) mergeHeld(held []heldSnapshot) {
	for i := range held {
		if !c.inOtherCurrency(&held[i].Snapshot) {
			c.merge(&held[i].Snapshot, held[i].At)
		}
	}
}

// overrule makes the charge paid against its first outcome, on the word of the provider's API or of a person.
func (c *charge) overrule(at instant) {
	c.Status = &claim[domain.Status]{domain.Paid, rankPaid, at}
	c.Counted = false // that figure belonged to the outcome that fell
	if c.Conflict != nil {
		c.mergeHeld(c.Conflict.Rivals)
	}
	c.Conflict = nil
}

func (c *charge) conflictCauses(paid bool) []cause {
	if c.Conflict == nil {
		return nil
	}
	claims := strings.Join(c.Conflict.Claims, ", ")
	held := strings.TrimSpace(string(cmp.Or(c.Status.value(), domain.Pending)) + " " + c.ReceivedIn)
	detail := fmt.Sprintf("The provider first reported %s, then %s.", held, claims)
	if c.Conflict.Answered {
		detail += " Its API did not confirm the first report."
	}
	return []cause{{domain.ReviewConflict, claims, detail, !paid && len(c.Conflict.Rivals) > 0}}
}
