// Package fold holds the rules. It turns what providers reported into state, ledger entries and facts.
// It does no I/O, reads no clock and knows no provider. docs/rules.md says the same in words.
package fold

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// States gives a step the objects that it changes.
type States interface {
	// State gives the zero State for an object that is not known. It does not resolve aliases.
	State(domain.Key) (State, error)
	// Owners gives the ids of a source's charges that have the alias. It may name some that no longer do.
	Owners(source, alias string) ([]string, error)
}

// Result is what folding one event gave.
type Result struct {
	// State may differ from the one before even when there are no facts.
	State   State
	Facts   []domain.Fact
	Outcome input.Outcome
	// Reason says why the event did or did not change anything. InWords makes sentences of it.
	Reason string
	// Key names the object that the event was about, with an alias resolved. State and Facts are that object's.
	Key domain.Key
	// Others are the further objects that the event changed.
	Others []Change
	// Asks are what the provider should be asked about.
	Asks []input.Ref
}

// Change is what a step did to an object beside the event's own.
type Change struct {
	State State
	Facts []domain.Fact
	// Named says that the event itself spoke of the object, which therefore needs it to be worked out again.
	Named bool
}

// Step is Stepper.Step for a single event.
func Step(states States, e input.Event, r input.Reading) (Result, error) {
	return new(Stepper).Step(states, e, r)
}

// Stepper folds one event after another in the same working memory, since fresh memory is much of the cost of an event.
type Stepper struct{ step step }

// Step folds an event into the objects that it is about, and their notes into the objects that those concern. The
// reading has passed Check, is not ignored, and is not a reread. The caller has ruled out a duplicate. An error comes
// only from states. The next step overwrites the result's lists of facts.
func (s *Stepper) Step(states States, e input.Event, r input.Reading) (Result, error) {
	return s.step.begin(states, e, r).fold(r)
}

// step is one event on its way through the objects. Each object first learns, and is then announced once.
type step struct {
	states  States
	event   input.Event
	command *input.Command
	// reportedAt is the time of what the event reports, or zero if there is none.
	reportedAt time.Time
	// at is reportedAt as the provider would write it, so that it can be compared with the provider's own times.
	at instant
	// succeeded says that the event is the provider's own for a payment's success, and test that its objects are test ones.
	succeeded, test bool
	// upgrading says that the step has no event, and gives no facts.
	upgrading bool
	// restated says that an object has given its first fact since a restore.
	restated bool
	// storeRead saves looking the store up each time.
	storeRead *store

	// drafts has those of earlier steps beyond its length, to be used again.
	drafts []*draft
	asks   []input.Ref
	notes  int
	err    error
}

// draft is one object during a step.
type draft struct {
	key       domain.Key
	before    State
	known     knowledge
	announced announced
	news      news
	snapshots []input.Snapshot
	facts     []domain.Fact
	// situation and standing are working memory for step.standing.
	situation situation
	standing  standing
	// named says that the event spoke of the object, and changed that its state is to be announced and stored.
	named, changed bool
	// reworked says that known was worked out again from the object's events.
	reworked bool
	// merged says that it has handed all that it knew over to the charge of which it is an alias.
	merged bool
	// silent is set while an order or a customer is worked out from history. It then opens no review, and gives no facts
	// unless it has given some before.
	silent bool
}

func (d *draft) givesNoFacts(s *step) bool {
	return s.upgrading || d.silent && d.announced.Object.Version == 0
}

func (s *step) begin(states States, e input.Event, r input.Reading) *step {
	e.StoredAt = e.StoredAt.UTC()
	*s = step{
		states: states, event: e, command: r.Command, reportedAt: r.At, at: instantOf(r.At),
		succeeded: r.Succeeded, test: e.Settings.Test || r.Test, drafts: s.drafts[:0],
	}
	if e.Origin == input.FromLookup {
		s.reportedAt = cmp.Or(e.ProviderAt, e.StartedAt)
		s.at = instantOf(s.reportedAt.Truncate(r.Resolution))
	}
	return s
}

func (s *step) draftOf(key domain.Key) *draft {
	if i := slices.IndexFunc(s.drafts, func(d *draft) bool { return d.key == key }); i >= 0 {
		return s.drafts[i]
	}
	return nil
}

// open gives the object's draft.
func (s *step) open(key domain.Key) *draft {
	if d := s.draftOf(key); d != nil {
		return d
	}
	before, err := s.states.State(key)
	s.err = cmp.Or(s.err, err)
	d := s.addDraft()
	d.key, d.before, d.silent = key, before, s.upgrading
	if key.Kind == domain.Store {
		s.storeRead = nil // the draft takes its place
	}
	if before.Exists() {
		d.known, d.announced = before.held.known.clone(), before.held.announced
	} else {
		d.known, d.announced.Object = emptyKnowledge(key.Kind), domain.Object{Source: key.Source, Kind: key.Kind, ID: key.ID}
	}
	return d
}

func (s *step) addDraft() *draft {
	last := len(s.drafts)
	s.drafts = slices.Grow(s.drafts, 1)[:last+1]
	if used := s.drafts[last]; used != nil {
		*used = draft{facts: used.facts[:0]}
	} else {
		s.drafts[last] = &draft{}
	}
	return s.drafts[last]
}

// note is open for an object that another has something to tell.
func (s *step) note(key domain.Key) *draft {
	if s.draftOf(key) == nil {
		s.notes++
	}
	return s.open(key)
}

// peek gives what is known of another object, which the caller must not change.
func peek[K knowledge](s *step, key domain.Key) (K, bool) {
	if d := s.draftOf(key); d != nil {
		known, is := d.known.(K)
		return known, is
	}
	state, err := s.states.State(key)
	s.err = cmp.Or(s.err, err)
	return knownAs[K](state)
}

func (s *step) ask(key domain.Key) {
	ref := input.Ref{Type: string(key.Kind), ID: key.ID}
	if s.event.Settings.CanLookUp && !slices.Contains(s.asks, ref) {
		s.asks = append(s.asks, ref)
	}
}

func (s *step) fold(r input.Reading) (Result, error) {
	if r.Kind == "" {
		return Result{Outcome: input.Unchanged, Reason: askReason(r), Asks: []input.Ref{r.Ask}}, nil
	}
	own := s.learn(r)
	switch {
	case s.command != nil && s.command.Refresh:
		s.asks = append(s.asks, input.Ref{Type: string(own.key.Kind), ID: own.key.ID})
	case r.Ask != input.Ref{}:
		s.asks = append(s.asks, r.Ask)
	}
	if own.news.refusal != "" {
		return own.untouched(input.Unchanged, own.news.refusal), s.err
	}
	for _, other := range r.Also {
		s.learn(input.Reading{Kind: other.Kind, ObjectID: other.ObjectID, Snapshots: other.Snapshots, Succeeded: other.Succeeded})
	}
	if !slices.ContainsFunc(s.drafts, func(d *draft) bool { return d.changed }) {
		result := own.untouched(input.Unchanged, askReason(r))
		result.Asks = s.asks
		return result, s.err
	}
	s.passNotes()
	return s.result(own)
}

func askReason(r input.Reading) string {
	if r.Command != nil {
		return because(refreshAsked, r.Command.By)
	}
	return because(noSnapshot)
}

// learn takes in what the event says of one object.
func (s *step) learn(r input.Reading) *draft {
	key := domain.Key{Source: s.event.Source, Kind: r.Kind, ID: r.ObjectID}
	if r.Kind == domain.Charge && (r.Provisional || r.Command != nil) {
		key = s.resolve(key)
	}
	d := s.open(key)
	c, isCharge := d.known.(*charge)
	seenLive := isCharge && r.Command == nil && !d.announced.SeenLive && s.showsPaymentLive(&r) && (r.Succeeded || r.ObjectID == key.ID)
	if len(r.Snapshots) == 0 && !seenLive && (r.Command == nil || r.Command.Refresh) {
		return d
	}
	d.named, d.changed = true, true
	k := d.known.shared()
	if !k.heard() && !r.Kind.SpansSources() && !s.onlyAddresses() {
		k.Test = s.test
	}
	if r.Command != nil {
		d.news = s.obey(d)
		return d
	}
	older := s.at < k.Newest
	if isCharge {
		d.news = c.observeUnder(r, key.ID, &s.event, s.at)
		d.announced.SeenLive = d.announced.SeenLive || seenLive
	} else {
		d.news = d.known.observe(&s.event, r.Snapshots, s.at)
	}
	s.takeLoose(d, r.Snapshots)
	d.news.behind, d.snapshots = d.news.behind || older, r.Snapshots
	if d.news.unsure {
		s.ask(key)
	}
	return d
}

// onlyAddresses reports a command that says nothing about its object's source, so the event's settings do not apply.
func (s *step) onlyAddresses() bool {
	c := s.command
	return c != nil && (c.Wake || c.Release != nil || c.Link != nil || c.Bank != nil)
}

func (s *step) obey(d *draft) news {
	switch {
	case s.command.Decide != nil:
		return news{refusal: s.decide(d, *s.command.Decide)}
	case s.command.Wake && !d.before.Exists():
		return news{refusal: because(noSuchObject)}
	case s.command.Wake:
		return news{}
	}
	return d.known.obey(s, d)
}

// passNotes first lets charges gather what aliases, invoices and balance transactions say about them. It then announces
// each changed object, which leaves its notes for the kinds that follow.
func (s *step) passNotes() {
	each(s, s.mergeAliases)
	each(s, s.tellPayments)
	each(s, func(d *draft, c *charge) {
		if d.named && !d.reworked && !d.merged && !s.onlyAddresses() {
			c.finish(&s.event, d)
		}
	})
	each(s, s.tellCharge)
	s.announceAll()
}

// each visits the changed drafts of one kind, including those that the visits add.
func each[K knowledge](s *step, visit func(*draft, K)) {
	for i := 0; i < len(s.drafts); i++ {
		if known, is := s.drafts[i].known.(K); is && s.drafts[i].changed {
			visit(s.drafts[i], known)
		}
	}
}

func (s *step) announceAll() {
	for _, row := range kinds {
		for i := 0; i < len(s.drafts); i++ {
			if d := s.drafts[i]; d.key.Kind == row.kind && (d.changed || s.mustRestate(&d.announced.Object)) {
				d.changed, s.restated = true, s.restated || s.mustRestate(&d.announced.Object)
				d.known.prepare(s, d)
				st := s.standing(d)
				s.announce(d, st)
				d.known.leaveNotes(s, d, st)
			}
		}
	}
}

// standing works out how an object stands at the time of the step's event, and sets its timer.
func (s *step) standing(d *draft) *standing {
	a, k, in, st := &d.announced, d.known.shared(), &d.situation, &d.standing
	*in = situation{key: d.key, announced: a, clock: s.clockFor(a), store: s.store(), customerRef: s.customerRef(d)}
	*st = d.known.standing(in)
	st.object.Source, st.object.Kind, st.object.ID = d.key.Source, d.key.Kind, d.key.ID
	if s.event.Origin == input.FromTimer && in.clock.lookUpAt > a.Passed && d.key.Source == s.event.Source {
		s.ask(d.key)
	}
	a.Passed, a.WakeAt = in.clock.passed, in.clock.next
	if d.silent {
		k.dismiss(st.causes...)
	}
	s.keepDismissals(d, st.causes)
	st.causes = k.undismissed(st.causes)
	return st
}

func (d *draft) untouched(outcome input.Outcome, reason string) Result {
	return Result{Key: d.key, State: d.before, Outcome: outcome, Reason: reason}
}

func (d *draft) state() State {
	if !d.changed {
		return d.before
	}
	return State{&content{d.known, d.announced}}
}

// result ends the step. One that goes beyond a limit changes nothing.
func (s *step) result(own *draft) (Result, error) {
	if s.err != nil {
		return Result{}, s.err
	}
	if err := s.checkLimits(); err != nil {
		return own.untouched(input.Unreadable, err.Error()), nil
	}
	result := Result{Key: own.key, State: own.state(), Facts: own.facts, Asks: s.asks}
	for _, d := range s.drafts {
		if d != own && d.changed {
			result.Others = append(result.Others, Change{d.state(), d.facts, d.named})
		}
	}
	result.Outcome, result.Reason = s.outcome(own)
	return result, nil
}

func (s *step) checkLimits() error {
	facts := 0
	for _, d := range s.drafts {
		if !d.changed {
			continue
		}
		if err := d.known.checkLimits(); err != nil {
			return err
		}
		facts += len(d.facts)
	}
	if facts > limits.StepFacts || s.notes > limits.Notes {
		return fmt.Errorf("the event would give more than %d facts, or %d notes between objects", limits.StepFacts, limits.Notes)
	}
	return nil
}
