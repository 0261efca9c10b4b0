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
	// Reason says in plain words why the event did or did not change anything.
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

// Step folds an event into the objects that it is about, and their notes into the objects that those concern. The
// reading has passed Check, is not ignored, and is not a reread. The caller has ruled out a duplicate. An error comes
// only from states.
func Step(states States, e input.Event, r input.Reading) (Result, error) {
	return newStep(states, e, r).fold(r)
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
	// alone keeps the step to the event's own object, and upgrading says that it has no event.
	alone, upgrading bool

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
	// named says that the event spoke of the object, and changed that its state is to be announced and stored.
	named, changed bool
	// reworked says that known was worked out again from the object's events.
	reworked bool
	// merged says that it has handed all that it knew over to the charge of which it is an alias.
	merged bool
	// muted says that an order's change is no news: it opens no review, and is never the order's first fact.
	muted bool
}

func newStep(states States, e input.Event, r input.Reading) *step {
	e.StoredAt = e.StoredAt.UTC()
	s := &step{states: states, event: e, command: r.Command, reportedAt: r.At, at: instantOf(r.At)}
	if e.Origin == input.FromLookup {
		s.reportedAt, s.at = e.StartedAt, instantOf(e.StartedAt.Truncate(r.Resolution))
	}
	return s
}

// open gives the object's draft.
func (s *step) open(key domain.Key) *draft {
	if i := slices.IndexFunc(s.drafts, func(d *draft) bool { return d.key == key }); i >= 0 {
		return s.drafts[i]
	}
	before, err := s.states.State(key)
	s.err = cmp.Or(s.err, err)
	d := &draft{key: key, before: before}
	if before.Exists() {
		d.known, d.announced = before.held.known.clone(), before.held.announced
	} else {
		d.known, d.announced.Object = emptyKnowledge(key.Kind), domain.Object{Source: key.Source, Kind: key.Kind, ID: key.ID}
	}
	s.drafts = append(s.drafts, d)
	return d
}

// note is open for an object that another has something to tell.
func (s *step) note(key domain.Key) *draft {
	s.notes++
	return s.open(key)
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
		if !s.alone {
			s.learn(input.Reading{Kind: other.Kind, ObjectID: other.ObjectID, Snapshots: other.Snapshots})
		}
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
		return r.Command.By + " asked for the provider to be consulted."
	}
	return "It holds no snapshot, so the provider is asked."
}

// learn takes in what the event says of one object.
func (s *step) learn(r input.Reading) *draft {
	key := domain.Key{Source: s.event.Source, Kind: r.Kind, ID: r.ObjectID}
	if r.Kind == domain.Charge && (r.Provisional || r.Command != nil) {
		key = s.resolve(key)
	}
	d := s.open(key)
	if len(r.Snapshots) == 0 && (r.Command == nil || r.Command.Refresh) {
		return d
	}
	d.named, d.changed = true, true
	k := d.known.shared()
	if !k.heard() && r.Kind != domain.Order {
		k.Test = s.event.Settings.Test
	}
	if r.Command != nil {
		d.obey(r.Command, instantOf(s.event.StoredAt))
		return d
	}
	older := s.at < k.Newest
	if c, is := d.known.(*charge); is {
		d.news = c.observeUnder(r, key.ID, &s.event, s.at)
	} else {
		d.news = d.known.observe(&s.event, r.Snapshots, s.at)
	}
	d.news.behind, d.snapshots = d.news.behind || older, r.Snapshots
	if d.news.unsure {
		s.ask(key)
	}
	return d
}

func (d *draft) obey(c *input.Command, storedAt instant) {
	if c.Decide != nil {
		d.news.refusal = d.decide(*c.Decide)
		return
	}
	switch k := d.known.(type) {
	case *charge:
		d.news.learnt = k.expect(*c.Expect)
	case *order:
		d.news.learnt = k.expect(c.Expect)
	case *transaction:
		d.news.refusal = k.enter(*c.Enter, c.By, storedAt)
	}
}

// passNotes lets notes flow one way, so that the step ends: from aliases, invoices and transactions to charges, and
// from charges to orders.
func (s *step) passNotes() {
	if !s.alone {
		each(s, s.mergeAliases)
		each(s, s.tellPayments)
	}
	each(s, func(d *draft, c *charge) {
		if d.named && !d.reworked && !d.merged {
			c.finish(&s.event)
		}
	})
	if !s.alone {
		each(s, s.tellCharge)
	}
	s.announceAll(domain.Charge, domain.Subscription, domain.Payout, domain.Transaction, domain.Order)
}

// each visits the changed drafts of one kind, including those that the visits add.
func each[K knowledge](s *step, visit func(*draft, K)) {
	for i := 0; i < len(s.drafts); i++ {
		if known, is := s.drafts[i].known.(K); is && s.drafts[i].changed {
			visit(s.drafts[i], known)
		}
	}
}

func (s *step) announceAll(kinds ...domain.Kind) {
	for _, kind := range kinds {
		for i := 0; i < len(s.drafts); i++ {
			d := s.drafts[i]
			if !d.changed || d.key.Kind != kind {
				continue
			}
			st := d.standing()
			s.announce(d, &st)
			if kind == domain.Charge && !s.alone {
				s.tellOrder(d, &st)
			}
		}
	}
}

func (d *draft) standing() standing {
	st := d.known.standing(d.key, &d.announced)
	if d.muted {
		d.known.shared().dismiss(st.causes...)
	}
	st.causes = d.known.shared().undismissed(st.causes)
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
	if facts > limits.CommitFacts || s.notes > limits.Notes {
		return fmt.Errorf("the event would give more than %d facts, or %d notes between objects", limits.CommitFacts, limits.Notes)
	}
	return nil
}
