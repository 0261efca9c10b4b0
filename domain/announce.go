package domain

import (
	"slices"
	"strconv"
	"time"
)

// MaxFactsPerEvent bounds what one event adds to a commit: the marked facts, and those of status, ledger and reviews.
const MaxFactsPerEvent = maxMarkedFacts + 40

// maxMarkedFacts bounds the renewals or declines announced for one event. Further renewals follow with the next event.
const maxMarkedFacts = 60

// told is what has been announced and booked. It only grows by facts, so it is never worked out again.
type told struct {
	Object  Object    `json:"object"`
	Counts  []tally   `json:"counts,omitempty"`
	Booked  []booking `json:"booked,omitempty"`
	Reviews []Review  `json:"reviews,omitempty"`
	Marks   []string  `json:"marks,omitempty"` // of the renewals or declines announced, sorted
}

// tally is how many facts of one type have been given. A few in a slice copy and encode faster than a map.
type tally struct {
	Type FactType `json:"type"`
	N    int      `json:"n"`
}

// announcer collects the facts of one event.
type announcer struct {
	*told
	key   Key
	event Event
	next  Object
	facts []Fact
	// ownsCounts says that Counts is no longer shared with the earlier state.
	ownsCounts bool
}

// announce emits the difference between what the knowledge implies and what has been told.
func (s stored) announce(key Key, e Event, r Reading) Result {
	e.StoredAt = e.StoredAt.UTC()
	st, was := s.Known.standing(key), s.Told.Object
	a := announcer{told: &s.Told, key: key, event: e, next: st.object}
	a.next.Version, a.next.UpdatedAt = was.Version+1, e.StoredAt

	if was.Status != a.next.Status {
		a.counted(statusFact(key.Kind, a.next.Status))
	} else if was.Renewals = a.next.Renewals; !was.looksLike(a.next) { // a renewal has a fact of its own
		a.counted(updatedFact(key.Kind))
	}
	for _, mark := range s.Known.Renewals {
		a.marked(SubscriptionRenewed, mark)
	}
	for _, snapshot := range r.Snapshots {
		if snapshot.Declined != "" && key.Kind == Charge && !s.Known.hasOutcome() && len(a.Marks) < maxItems {
			a.marked(ChargeDeclined, markOf(snapshot.Declined))
		}
	}
	a.book(st.bookings, r.timeIn(e))
	a.review(st.causes, r.Command)
	if st.fulfill && !a.hasGiven(ChargeFulfill) {
		a.counted(ChargeFulfill)
	}

	if len(a.facts) == 0 {
		return Result{State: State{&s}, Outcome: Unchanged, Reason: "It says nothing new."}
	}
	a.Object = a.next
	return Result{State: State{&s}, Facts: a.facts, Outcome: Applied, Reason: summary(was.Status, a.facts)}
}

// timeIn is the time of what the event reports, or zero if there is none.
func (r Reading) timeIn(e Event) time.Time {
	if e.Origin == FromLookup {
		return e.StartedAt
	}
	return r.At
}

func (a *announcer) emit(t FactType, occurrence string) *Fact {
	if a.facts == nil {
		a.facts = make([]Fact, 0, 3)
	}
	a.facts = append(a.facts, Fact{
		ID: idOf("fact_", a.key, string(t), occurrence), Type: t, Timestamp: a.event.StoredAt,
		Source: a.key.Source, ObjectID: a.key.ID, EventID: a.event.ID, Data: a.next,
	})
	return &a.facts[len(a.facts)-1]
}

// counted emits the next fact of its type.
func (a *announcer) counted(t FactType) *Fact { return a.emit(t, a.nextOccurrence(t)) }

func (a *announcer) hasGiven(t FactType) bool {
	return slices.ContainsFunc(a.Counts, func(c tally) bool { return c.Type == t })
}

func (a *announcer) nextOccurrence(t FactType) string {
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

// marked emits a fact once for each mark.
func (a *announcer) marked(t FactType, mark string) {
	if _, done := slices.BinarySearch(a.Marks, mark); !done && len(a.facts) < maxMarkedFacts {
		a.Marks = withMember(a.Marks, mark)
		a.emit(t, mark)
	}
}

// book reverses what is no longer implied, then books what is newly implied.
func (a *announcer) book(implied []booking, occurredAt time.Time) {
	if occurredAt.IsZero() {
		occurredAt = a.event.StoredAt
	}
	post := func(b booking, suffix EntryType) {
		if b.Type == EntryOrderPaid && a.hasGiven(EntryOrderPaid.Fact()) {
			b.Type = EntryAdjustment
		}
		b.Type += suffix
		fact := a.counted(b.Type.Fact())
		debit, credit := b.Type.Accounts()
		fact.Entry = &Entry{
			ID: fact.ID, Type: b.Type, Source: a.key.Source, ObjectID: a.key.ID, Amount: b.Amount, Currency: b.Currency,
			Debit: debit, Credit: credit, OccurredAt: occurredAt.UTC(), BookedAt: a.event.StoredAt, EventID: a.event.ID,
		}
	}
	for _, b := range surplus(a.Booked, implied) {
		post(b, reversal)
	}
	for _, b := range surplus(implied, a.Booked) {
		post(b, "")
	}
	a.Booked = implied
}

// review closes the reviews whose cause is gone or decided, and opens one for each new cause.
func (a *announcer) review(causes []cause, command *Command) {
	for _, held := range a.Reviews {
		if slices.ContainsFunc(causes, func(c cause) bool { return c.reason == held.Reason }) {
			continue
		}
		held.Resolution = &Resolution{Action: Cleared, At: a.event.StoredAt}
		if command != nil && command.Decide != nil && command.Decide.Reason == held.Reason {
			held.Resolution = &Resolution{command.Decide.Action, command.By, command.Decide.Note, a.event.StoredAt}
		}
		a.emit(ReviewResolved, held.ID).Review = &held
	}
	var open []Review
	for _, c := range causes {
		review := Review{
			Reason: c.reason, Source: a.key.Source, Kind: a.key.Kind, ObjectID: a.key.ID,
			Detail: c.detail, Cause: c.mark, CanAccept: c.canAccept, OpenedAt: a.event.StoredAt,
		}
		if i := slices.IndexFunc(a.Reviews, func(held Review) bool { return held.Reason == c.reason }); i >= 0 {
			review.ID, review.OpenedAt = a.Reviews[i].ID, a.Reviews[i].OpenedAt
		} else {
			// Counted by reason, so that an id never comes to mean another review after a restore.
			review.ID = idOf("review_", a.key, string(c.reason), a.nextOccurrence(ReviewOpened+"."+FactType(c.reason)))
			a.emit(ReviewOpened, review.ID).Review = &review
		}
		open = append(open, review)
	}
	a.Reviews = open
}
