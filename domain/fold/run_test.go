package fold_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// run is one object's log. It checks after each event what must hold after any event.
type run struct {
	t        assert.T
	settings input.Settings
	state    State
	history  []Past
	facts    []Fact
	outcomes []input.Outcome
}

func play(t assert.T, steps ...step) *run {
	t.Helper()
	r := &run{t: t}
	r.deliver(steps...)
	return r
}

func (r *run) event(s step) Past {
	n := len(r.outcomes) + 1
	e := input.Event{Source: "shop", ID: fmt.Sprint("evt_", n), Origin: s.origin, Settings: r.settings, Imported: s.imported, StoredAt: second(1000 + n)}
	e.StoredAt = cmp.Or(s.storedAt, e.StoredAt)
	if s.origin == input.FromLookup {
		e.StartedAt = e.StoredAt.Add(-time.Millisecond)
		if s.early {
			e.StartedAt = second(999)
		}
		e.StartedAt = cmp.Or(s.startedAt, e.StartedAt)
	}
	if c := s.reading.Command; c != nil && c.Decide != nil && c.Decide.Cause == "" {
		answer, decision := *c, *c.Decide
		for _, review := range r.state.Reviews() {
			if review.Reason == decision.Reason {
				decision.Cause = review.Cause
			}
		}
		answer.Decide, s.reading.Command = &decision, &answer
	}
	return Past{Event: e, Reading: s.reading}
}

func (r *run) deliver(steps ...step) (last Result) {
	r.t.Helper()
	for _, s := range steps {
		p := r.event(s)
		if err := p.Reading.Check(); err != nil {
			r.t.Fatalf("reading: %v", err)
		}
		last = r.apply(func(before State) Result { return foldAlone(before, p.Event, p.Reading) })
		r.history = append(r.history, p)
	}
	return last
}

func (r *run) refold(history []Past) Result {
	r.t.Helper()
	p := r.event(command(input.Command{Reread: &input.Reread{}}))
	p.Reading.Kind = cmp.Or(r.state.Object().Kind, Charge)
	return r.apply(func(before State) Result {
		result, err := Rework(Objects{keyOf(p.Event, p.Reading): before}, p.Event, p.Reading, history)
		assert.Same(r.t, "error", err, nil)
		return result
	})
}

func (r *run) apply(fold func(State) Result) Result {
	r.t.Helper()
	stored := encode(r.t, r.state)
	result := fold(r.state)
	assert.Same(r.t, "the earlier state after folding", encode(r.t, r.state), stored)

	decoded, err := DecodeState([]byte(stored))
	if err != nil {
		r.t.Fatalf("decoding %s: %v", stored, err)
	}
	again := fold(decoded)
	assert.Same(r.t, "state from a decoded state", encode(r.t, again.State), encode(r.t, result.State))
	assert.Same(r.t, "result from a decoded state", assert.JSON(again), assert.JSON(result))

	r.checkFacts(result)
	r.state, r.outcomes = result.State, append(r.outcomes, result.Outcome)
	return result
}

var (
	idShape   = regexp.MustCompile(`^[A-Za-z0-9_]+$`)
	factTypes = FactTypes()
)

func (r *run) checkFacts(result Result) {
	r.t.Helper()
	version := r.state.Object().Version
	if len(result.Facts) > 0 {
		version++
	}
	assert.Same(r.t, "version", result.State.Object().Version, version)
	if result.Reason == "" || len(result.Facts) > MaxFactsPerEvent || len(result.Facts) > 0 && result.Outcome != input.Applied && result.Outcome != input.Conflict {
		r.t.Fatalf("%d facts from an event that is %s, with reason %q", len(result.Facts), result.Outcome, result.Reason)
	}
	for _, f := range result.Facts {
		if !idShape.MatchString(f.ID) || !slices.Contains(factTypes, f.Type) || slices.ContainsFunc(r.facts, func(g Fact) bool { return g.ID == f.ID }) {
			r.t.Fatalf("fact %s of type %s is malformed, unlisted or a repeat", f.ID, f.Type)
		}
		assert.Same(r.t, "a fact's object", assert.JSON(f.Data), assert.JSON(result.State.Object()))
		if e := f.Entry; e != nil && (e.Amount.Cmp(Amount{}) <= 0 || e.Debit == e.Credit || input.CheckCurrency(e.Currency) != nil) {
			r.t.Fatalf("bad entry %s", assert.JSON(e))
		}
		r.facts = append(r.facts, f)
	}
	if r.count(ChargeFulfill) > 1 || r.count(EntryOrderPaid.Fact()) > 1 {
		r.t.Fatalf("fulfilled or booked twice: %s", types(r.facts))
	}
	assert.Same(r.t, "reviews opened and not resolved", r.count(ReviewOpened)-r.count(ReviewResolved), len(result.State.Reviews()))
}

func (r *run) count(t FactType) (n int) {
	for _, f := range r.facts {
		if f.Type == t {
			n++
		}
	}
	return n
}

// ledger is the net figure of each type of entry, with adjustments under order_paid and USD left unsaid.
func (r *run) ledger() string {
	net := map[string]Amount{}
	for _, f := range r.facts {
		if f.Entry == nil {
			continue
		}
		name, reversed := strings.CutSuffix(string(f.Entry.Type), "_reversal")
		name = strings.TrimSuffix(strings.Replace(name, "adjustment", "order_paid", 1)+" "+f.Entry.Currency, " USD")
		if reversed {
			net[name] = net[name].Sub(f.Entry.Amount)
		} else {
			net[name] = net[name].Add(f.Entry.Amount)
		}
	}
	return listed(net)
}

// balances are debits less credits.
func (r *run) balances() string {
	net := map[string]Amount{}
	for _, f := range r.facts {
		if e := f.Entry; e != nil {
			net[string(e.Debit)] = net[string(e.Debit)].Add(e.Amount)
			net[string(e.Credit)] = net[string(e.Credit)].Sub(e.Amount)
		}
	}
	return listed(net)
}

func listed(figures map[string]Amount) string {
	var lines []string
	for name, figure := range figures {
		if !figure.IsZero() {
			lines = append(lines, name+" "+figure.String())
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func (r *run) reviews() string {
	return words(r.state.Reviews(), func(review Review) Reason { return review.Reason })
}

func types(facts []Fact) string {
	return words(facts, func(f Fact) FactType { return f.Type })
}

func words[T any, W ~string](items []T, word func(T) W) string {
	var all []string
	for _, item := range items {
		all = append(all, string(word(item)))
	}
	return strings.Join(all, " ")
}

func encode(t assert.T, s State) string {
	t.Helper()
	data, err := s.Encode(nil)
	if err != nil {
		t.Fatalf("encoding: %v", err)
	}
	return string(data)
}

func keyOf(e input.Event, r input.Reading) Key {
	return Key{Source: e.Source, Kind: r.Kind, ID: r.ObjectID}
}

// foldAlone folds an event into one object, and forgets what that tells others.
func foldAlone(before State, e input.Event, r input.Reading) Result {
	return Objects{keyOf(e, r): before}.Apply(e, r)
}
