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
	// Barred keeps an order from ever shipping. On a charge it bars the charge and, once that is paid, its order.
	Barred bool `json:"barred,omitempty"`
	// Skipped says that a repair was told not to ship the charge, and Refiled that it took the charge's events from one that
	// had shipped or was barred. Either bars the charge, but its order only if such charges cover that by themselves.
	Skipped bool `json:"skipped,omitempty"`
	Refiled bool `json:"refiled,omitempty"`
	// Order is the last one that a charge was a member of.
	Order *orderName `json:"order,omitempty"`
	// FromFormat1 says that the last fact came before objects had details, so filling them in is no news.
	FromFormat1 bool `json:"from_format_1,omitempty"`
	// FreeAtUpgrade is set on a charge for 0 that format 1 left open: the time of its last news then.
	FreeAtUpgrade instant `json:"free_at_upgrade,omitempty"`
}

// tally is how many facts of one type have been given. A few in a slice copy and encode faster than a map.
type tally struct {
	Type domain.FactType `json:"type"`
	N    int             `json:"n"`
}

func (a *announced) hasGiven(t domain.FactType) bool {
	return slices.ContainsFunc(a.Counts, func(c tally) bool { return c.Type == t })
}

func (a *announced) neverShips() bool { return a.Barred || a.Skipped || a.Refiled }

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
	a := announcer{announced: &d.announced, step: s, key: d.key, next: &st.object}
	was := &d.announced.Object
	a.next.Version, a.next.UpdatedAt = was.Version+1, s.event.StoredAt
	a.Barred = a.Barred || st.barred
	silent := d.muted && was.Version == 0
	if silent {
		a.Barred = a.Barred || st.fulfill != ""
		if was.UpdatedAt.After(a.next.UpdatedAt) || s.repairing() && !was.UpdatedAt.IsZero() {
			a.next.UpdatedAt = was.UpdatedAt
		}
	}
	if silent || a.nothingToSayYet() {
		a.Object, a.Object.Version = *a.next, was.Version
		return
	}

	a.status()
	switch k := d.known.(type) {
	case *charge:
		k.announceMarks(&a, d.snapshots)
	case *subscription:
		k.announceMarks(&a)
	}
	a.book(st.bookings, d)
	a.review(st.causes)
	if st.fulfill != "" && !a.neverShips() && !a.hasGiven(st.fulfill) {
		a.fulfill(st.fulfill, d)
	}

	d.facts = a.facts
	if len(a.facts) == 0 {
		a.next.Version, a.next.UpdatedAt = was.Version, was.UpdatedAt
	}
	a.Object = *a.next
	a.FromFormat1 = a.FromFormat1 && len(a.facts) == 0 && !d.reworked
}

// nothingToSayYet is true of an object that is not shown, and of an order until it first leaves pending.
func (a *announcer) nothingToSayYet() bool {
	waits := func(s domain.Status) bool { return s == "" || s == domain.Pending }
	return a.next.Status == "" || a.key.Kind == domain.Order && a.Object.Version == 0 && waits(a.Object.Status) && waits(a.next.Status)
}

// status gives the one fact, if any, that says how the object itself has changed.
func (a *announcer) status() {
	was, next := &a.Object, a.next
	switch {
	case next.MergedInto != "":
		a.once(domain.ChargeMerged)
	case was.Status != next.Status && (a.key.Kind != domain.Order || next.Status != domain.Pending):
		a.counted(a.key.Kind.StatusFact(next.Status))
	case !sameFigures(was, next):
		a.counted(a.key.Kind.UpdatedFact())
	case a.FromFormat1 && a.key.Kind != domain.Subscription: // a shop needs a subscription's terms, to grant access
	case !sameDetails(was, next):
		a.counted(a.key.Kind.UpdatedFact())
	}
}

func (a *announcer) fulfill(t domain.FactType, d *draft) {
	o, isOrder := d.known.(*order)
	switch noFulfill := a.step.reread().NoFulfill; {
	case noFulfill && isOrder:
		a.Barred = true
	case noFulfill:
		a.Skipped = true
	case isOrder:
		a.counted(t)
		o.spendShippers()
	default:
		a.counted(t)
	}
}

func (a *announcer) emit(t domain.FactType, occurrence string) *domain.Fact {
	if a.facts == nil {
		a.facts = make([]domain.Fact, 0, 3)
	}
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
