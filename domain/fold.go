package domain

import (
	"cmp"
	"fmt"
	"strings"
)

// Result is what folding one event gave.
type Result struct {
	// State may differ from the one before even when there are no facts.
	State   State
	Facts   []Fact
	Outcome Outcome
	// Reason says in plain words why the event did or did not change anything.
	Reason string
}

// news is what an event meant to the knowledge, before anything is announced.
type news struct {
	learnt   bool   // something worth keeping, though it may not show yet
	behind   bool   // older or less advanced than what is held
	conflict string // the claim that contradicts what is held
	refusal  string // why a decision had no effect
}

// standing is what the knowledge implies.
type standing struct {
	object   Object
	bookings []booking
	causes   []cause
	fulfill  bool
}

// Fold applies an event to the state of the object that it is about. The reading has passed Check, is not ignored,
// and is not a reread. The caller has ruled out a duplicate.
func Fold(before State, e Event, r Reading) Result {
	if len(r.Snapshots) == 0 && (r.Command == nil || r.Command.Expect == nil && r.Command.Decide == nil) {
		return Result{State: before, Outcome: Unchanged, Reason: askReason(r)}
	}
	key, s := Key{e.Source, r.Kind, r.ObjectID}, before.content()
	news := s.Known.learn(key, e, r)
	if err := s.Known.checkLimits(); err != nil {
		return Result{State: before, Outcome: Unreadable, Reason: err.Error()}
	}
	if news.refusal != "" {
		return Result{State: before, Outcome: Unchanged, Reason: news.refusal}
	}
	result := s.announce(key, e, r)
	switch {
	case news.conflict != "":
		result.Outcome = Conflict
		result.Reason = fmt.Sprintf("It reports %s, which contradicts what was reported first. The first stands.", news.conflict)
	case len(result.Facts) > 0:
	case news.learnt:
		result.Outcome, result.Reason = Applied, "Remembered. It changes no status or booking now."
	case news.behind:
		result.Outcome, result.Reason = Stale, "Older than what is held, and moves nothing forward."
	}
	return result
}

// Past is an earlier event of an object, read by today's adapters.
type Past struct {
	Event   Event
	Reading Reading
}

// Refold works an object out again from its history, in log order, and books only the difference from what is booked.
func Refold(before State, e Event, r Reading, history []Past) Result {
	key, s := Key{e.Source, r.Kind, r.ObjectID}, before.content()
	var again State
	for _, p := range history {
		// Today's adapter may find that an event in the timeline is of no interest, or about another object.
		if p.Reading.Ignored == "" && key == (Key{p.Event.Source, p.Reading.Kind, p.Reading.ObjectID}) {
			again = Fold(again, p.Event, p.Reading).State
		}
	}
	if !before.Exists() && !again.Exists() {
		return Result{Outcome: Unchanged, Reason: "Read again: no event makes this object known."}
	}
	s.Known = again.content().Known
	r.At = s.Known.Newest.time()
	result := s.announce(key, e, r)
	result.Reason = fmt.Sprintf("Worked out again from %d of its events. %s", len(history), result.Reason)
	return result
}

func askReason(r Reading) string {
	if r.Command != nil {
		return r.Command.By + " asked for the provider to be consulted."
	}
	return "It holds no snapshot, so the provider is asked."
}

func (k *knowledge) learn(key Key, e Event, r Reading) (n news) {
	at := instantOf(r.timeIn(e))
	older := at < k.Newest && r.Command == nil
	switch {
	case r.Command != nil && r.Command.Expect != nil:
		n.learnt = k.expect(*r.Command.Expect)
	case r.Command != nil && r.Command.Decide != nil:
		n.refusal = k.decide(key, *r.Command.Decide, k.Newest)
	case key.Kind == Charge:
		n = k.observeCharge(e, r.Snapshots, at)
	case key.Kind == Subscription:
		n = k.observeSubscription(r.Snapshots, at)
	default:
		n = k.observePayout(r.Snapshots, at)
	}
	if key.Kind == Charge {
		k.finishCharge(e)
	}
	n.behind = n.behind || older
	return n
}

func (k *knowledge) standing(key Key) (st standing) {
	switch key.Kind {
	case Charge:
		st = k.chargeStanding(key)
	case Subscription:
		st = k.subscriptionStanding(key)
	case Payout:
		st = k.payoutStanding(key)
	}
	st.causes = k.undismissed(st.causes)
	return st
}

// summary puts an event's facts into words.
func summary(was Status, facts []Fact) string {
	sentences := make([]string, 0, len(facts))
	for _, f := range facts {
		var s string
		switch {
		case f.Entry != nil:
			s = "Booked " + string(f.Entry.Type) + " " + f.Entry.Amount.String() + " " + f.Entry.Currency + "."
		case f.Type == ReviewOpened:
			s = "Opened the " + string(f.Review.Reason) + " review."
		case f.Type == ReviewResolved:
			end := f.Review.Resolution
			s = fmt.Sprintf("Closed the %s review: %s.", f.Review.Reason, cmp.Or(end.byPerson(), "its cause is gone"))
		case f.Type == ChargeFulfill:
			s = "Ready to ship."
		case f.Type == ChargeDeclined:
			s = "An attempt was declined; the charge can still be paid."
		case f.Type == SubscriptionRenewed:
			s = "Renewed."
		case was == "":
			s = "First seen, as " + string(f.Data.Status) + "."
		case was != f.Data.Status:
			s = "Went from " + string(was) + " to " + string(f.Data.Status) + "."
		default:
			s = "Details changed."
		}
		sentences = append(sentences, s)
	}
	return strings.Join(sentences, " ")
}

func (r *Resolution) byPerson() string {
	if r.Action == Cleared {
		return ""
	}
	return fmt.Sprintf("%s by %s (%s)", r.Action, r.By, r.Note)
}
