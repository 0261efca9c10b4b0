package fold

import (
	"slices"
	"strconv"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// MaxFactsPerEvent bounds the facts that one event gives about one object.
const MaxFactsPerEvent = limits.ObjectFacts

// announced is what subscribers and the ledger have been told of an object. Facts cannot be taken back, so a repair
// keeps this part of a state and replaces only the knowledge.
type announced struct {
	Object  domain.Object   `json:"object"`
	Counts  []tally         `json:"counts,omitempty"`
	Booked  []booking       `json:"booked,omitempty"`
	Reviews []domain.Review `json:"reviews,omitempty"`
	// Marks stand for the declines, renewals and the like that have had their fact. They are sorted.
	Marks []string `json:"marks,omitempty"`
	hold
	// Order is the last one that a charge or a provider's order told, and Subscription the last that a charge did.
	Order        *orderName `json:"order,omitempty"`
	Subscription string     `json:"subscription,omitempty"`
	// Holder is the object that was last told of the access that a subscription or a charge gives.
	Holder   *domain.Key `json:"holder,omitempty"`
	Purchase *purchase   `json:"purchase,omitempty"`
	// AwaitsClosing says that a charge was paid when its source was known to tell of orders that are paid in full.
	AwaitsClosing bool `json:"awaits_closing,omitempty"`
	// LateBy is how late the event arrived that had a charge wait for its order's name or total.
	LateBy instant `json:"late_by,omitempty"`
	// MetadataKeys are those that a charge with no order reference does have.
	MetadataKeys []string `json:"metadata_keys,omitempty"`
	// Passed and WakeAt are the times between which Object is right.
	Passed instant `json:"passed,omitempty"`
	WakeAt instant `json:"wake_at,omitempty"`

	// FromFormat1 and FromFormat2 say that the last fact came before objects had some of today's fields. Filling those in
	// is no news.
	FromFormat1 bool `json:"from_format_1,omitempty"`
	FromFormat2 bool `json:"from_format_2,omitempty"`
	// Untaxed marks a sale that was booked before tax was. Only a repair adds its tax.
	Untaxed bool `json:"untaxed,omitempty"`
}

// tally is how many facts of one type have been given. A few in a slice copy and encode faster than a map.
type tally struct {
	Type domain.FactType `json:"type"`
	N    int             `json:"n"`
}

func (a *announced) hasGiven(t domain.FactType) bool {
	return slices.ContainsFunc(a.Counts, func(c tally) bool { return c.Type == t })
}

// announcer collects the facts of one event about one object.
type announcer struct {
	*announced
	step  *step
	key   domain.Key
	next  *domain.Object
	facts []domain.Fact
	// ownsCounts says that Counts is no longer shared with the earlier state.
	ownsCounts bool
}

// announce gives the facts that make up the difference between an object's standing and what has been announced.
func (s *step) announce(d *draft, st *standing) {
	a := announcer{announced: &d.announced, step: s, key: d.key, next: &st.object, facts: d.facts[:0]}
	was := &d.announced.Object
	a.next.Version, a.next.UpdatedAt = was.Version+1, s.event.StoredAt
	if a.next.Version < s.store().LeastVersion {
		a.next.Version = s.store().LeastVersion
	}
	ships := s.mayShip(d, st)
	silent := d.givesNoFacts(s)
	if silent && (was.UpdatedAt.After(a.next.UpdatedAt) || (s.repairing() || was.Version > 0) && !was.UpdatedAt.IsZero()) {
		a.next.UpdatedAt = was.UpdatedAt
	}
	if silent || a.nothingToSayYet() {
		a.Object, a.Object.Version = *a.next, was.Version
		return
	}

	a.status(ships)
	d.known.announceMarks(&a, d)
	a.book(st.bookings, d)
	a.review(st.causes)
	if ships {
		a.counted(st.shipping.fact)
	}

	d.facts = a.facts
	if len(a.facts) == 0 {
		a.next.Version, a.next.UpdatedAt = was.Version, was.UpdatedAt
	}
	a.Object = *a.next
	a.FromFormat1 = a.FromFormat1 && len(a.facts) == 0 && !d.reworked
	a.FromFormat2 = a.FromFormat2 && (len(a.facts) == 0 || s.repairing())
}

// nothingToSayYet is true of an object that is not shown, and of an order until it first leaves pending.
func (a *announcer) nothingToSayYet() bool {
	waits := func(s domain.Status) bool { return s == "" || s == domain.Pending }
	return a.next.Status == "" || a.key.Kind == domain.Order && a.Object.Version == 0 && waits(a.Object.Status) && waits(a.next.Status)
}

// status gives the one fact, if any, that says how the object itself has changed.
func (a *announcer) status(ships bool) {
	was, next, kind := &a.Object, a.next, a.key.Kind
	switch {
	case next.MergedInto != "":
		a.once(domain.ChargeMerged)
	case was.Status != next.Status && (kind != domain.Order || next.Status != domain.Pending):
		a.changed(kind.StatusFact(next.Status))
	case a.step.mustRestate(was) && kind == domain.Order && next.Status != domain.Pending:
		a.changed(kind.StatusFact(next.Status)) // a shop may listen only for order.paid and order.revoked
	case a.step.mustRestate(was):
		a.changed(kind.UpdatedFact())
	case !sameFigures(was, next, a.FromFormat2):
		a.changed(kind.UpdatedFact())
	case a.FromFormat1 && kind != domain.Subscription: // a shop needs a subscription's terms, to grant access
	case !sameDetails(was, next), !a.FromFormat2 && !samePurchase(was, next):
		a.changed(kind.UpdatedFact())
	case was.Hold != next.Hold && !ships && (!a.FromFormat2 || !a.step.repairing()): // the fact to ship on says that a hold has ended
		a.changed(kind.UpdatedFact())
	}
}

// changed emits a fact about the object's state. A restore takes the counts back, so the restore is part of the id.
// Otherwise a subscriber would drop the new fact as a repeat of one that was lost.
func (a *announcer) changed(t domain.FactType) {
	occurrence := a.nextOccurrence(t)
	if least := a.step.store().LeastVersion; least != 0 {
		occurrence += " after " + strconv.Itoa(least)
	}
	a.emit(t, occurrence)
}

func (a *announcer) emit(t domain.FactType, occurrence string) *domain.Fact {
	a.facts = append(a.facts, domain.Fact{
		ID: idOf("fact_", a.key, string(t), occurrence), Type: t, Timestamp: a.step.event.StoredAt,
		Source: a.key.Source, ObjectID: a.key.ID, EventID: a.step.event.ID, Data: *a.next,
	})
	return &a.facts[len(a.facts)-1]
}

// counted emits the next fact of its type.
func (a *announcer) counted(t domain.FactType) *domain.Fact { return a.emit(t, a.nextOccurrence(t)) }

func (a *announcer) once(t domain.FactType) {
	if !a.hasGiven(t) {
		a.counted(t)
	}
}

func (a *announcer) nextOccurrence(t domain.FactType) string {
	if !a.ownsCounts {
		a.Counts, a.ownsCounts = append(make([]tally, 0, len(a.Counts)+3), a.Counts...), true
	}
	i := slices.IndexFunc(a.Counts, func(c tally) bool { return c.Type == t })
	if i < 0 {
		i, a.Counts = len(a.Counts), append(a.Counts, tally{Type: t})
	}
	a.Counts[i].N++
	return strconv.Itoa(a.Counts[i].N)
}

// mark reports whether a mark's fact is due, and notes it as given. Past the limit it waits for the next event.
func (a *announcer) mark(mark string) bool {
	if hasMember(a.Marks, mark) || len(a.facts) >= limits.MarkedFacts {
		return false
	}
	a.Marks = withMember(a.Marks, mark)
	return true
}
