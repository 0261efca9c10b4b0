package domain

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	maxClaims = 8
	maxRivals = 16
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
	Rivals []rival `json:"rivals,omitempty"`
}

type rival struct {
	Snapshot Snapshot `json:"snapshot"`
	At       instant  `json:"at"`
}

func (k *knowledge) inOtherCurrency(s Snapshot) bool {
	return s.reportsMoney() && s.Currency != "" && k.ReceivedIn != "" && s.Currency != k.ReceivedIn
}

// contradiction names what the snapshot claims against what is held, or "" if nothing.
func (k *knowledge) contradiction(s Snapshot) string {
	switch {
	case k.inOtherCurrency(s):
		return "money in " + s.Currency
	case k.hasOutcome() && chargeRank(s.Status) >= rankOutcome && s.progress() != k.Status.Value:
		return string(s.progress())
	}
	return ""
}

// observeCharge takes in one event's snapshots.
func (k *knowledge) observeCharge(e Event, snapshots []Snapshot, at instant) (news news) {
	fromAPI, confirmed := e.Origin == FromLookup, false
	for _, s := range snapshots {
		if fromAPI && s.progress() == Paid && k.hasOutcome() && k.Status.Value != Paid && !k.inOtherCurrency(s) {
			k.overrule(at)
			news.learnt = true
		}
		if claim := k.contradiction(s); claim != "" {
			k.contest(claim, s, at, instantOf(e.StoredAt))
			news.conflict = claim
			continue
		}
		news.behind = news.behind || s.Status != "" && k.Status != nil && chargeRank(s.Status) < k.Status.Rank
		news.learnt = k.mergeCharge(s, at) || news.learnt
		confirmed = confirmed || s.Status != "" && s.progress() == k.Status.value()
	}
	if c := k.Conflict; fromAPI && c != nil && at > c.Since && !c.Answered {
		k.Conflict = &conflict{Claims: c.Claims, Since: c.Since, Rivals: c.Rivals, Answered: true}
		news.learnt = true
	}
	if c := k.Conflict; fromAPI && c != nil && at > c.Since && confirmed && news.conflict == "" {
		k.Conflict = nil
	}
	return news
}

func (k *knowledge) contest(claim string, s Snapshot, at, storedAt instant) {
	c := *cmp.Or(k.Conflict, &conflict{})
	if claims := withMember(c.Claims, claim); len(claims) > len(c.Claims) && len(claims) <= maxClaims {
		c.Claims, c.Since, c.Answered = claims, storedAt, false
	}
	if claim == string(Paid) {
		s.Aliases = s.Aliases[:min(len(s.Aliases), maxAliases)]
		kept := c.Rivals[max(0, len(c.Rivals)-maxRivals+1):]
		c.Rivals = withItem(kept, len(kept), false, rival{s, at})
	}
	k.Conflict = &c
}

// overrule makes the charge paid against its first outcome, on the word of the provider's API or of a person.
func (k *knowledge) overrule(at instant) {
	k.Status = &claim[Status]{Paid, rankPaid, at}
	k.Counted = false // that figure belonged to the outcome that fell
	if k.Conflict != nil {
		for _, r := range k.Conflict.Rivals {
			if !k.inOtherCurrency(r.Snapshot) {
				k.mergeCharge(r.Snapshot, r.At)
			}
		}
	}
	k.Conflict = nil
}

func (k *knowledge) conflictCauses(paid bool) []cause {
	if k.Conflict == nil {
		return nil
	}
	claims := strings.Join(k.Conflict.Claims, ", ")
	held := strings.TrimSpace(string(cmp.Or(k.Status.value(), Pending)) + " " + k.ReceivedIn)
	detail := fmt.Sprintf("The provider first reported %s, then %s.", held, claims)
	if k.Conflict.Answered {
		detail += " Its API did not confirm the first report."
	}
	return []cause{{ReviewConflict, claims, detail, !paid && len(k.Conflict.Rivals) > 0}}
}
