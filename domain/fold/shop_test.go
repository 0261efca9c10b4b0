package fold_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// shop is the log of a source with many objects. It checks after each event what must hold after any event.
type shop struct {
	t        assert.T
	settings input.Settings
	// source is that of the next events.
	source  string
	objects Objects
	history []Past
	facts   []Fact
}

func newShop(t assert.T) *shop { return &shop{t: t, source: "shop", objects: Objects{}} }

func (s *shop) event(st step) Past {
	key := Key{Source: s.source, Kind: st.reading.Kind, ID: st.reading.ObjectID}
	if key.Kind.SpansSources() {
		key.Source = LiveOrders
	}
	p := (&run{settings: s.settings, state: s.objects[key], outcomes: make([]input.Outcome, len(s.history))}).event(st)
	p.Event.Source = key.Source
	if n := len(s.history); n > 0 && st.storedAt.IsZero() && s.history[n-1].Event.StoredAt.After(p.Event.StoredAt) {
		p.Event.StoredAt = s.history[n-1].Event.StoredAt
	}
	return p
}

func (s *shop) deliver(steps ...step) (last Result) {
	s.t.Helper()
	for _, st := range steps {
		p := s.event(st)
		if err := p.Reading.Check(); err != nil {
			s.t.Fatalf("reading: %v", err)
		}
		last = s.apply(func(states States) (Result, error) { return Step(states, p.Event, p.Reading) })
		s.history = append(s.history, p)
	}
	return last
}

// rework reads one object again from the whole log.
func (s *shop) rework(key Key, how input.Reread) Result {
	s.t.Helper()
	p := s.event(commandTo(key.Kind, key.ID, input.Command{Reread: &how}))
	return s.apply(func(states States) (Result, error) { return Rework(states, p.Event, p.Reading, s.history) })
}

func (s *shop) apply(fold func(States) (Result, error)) Result {
	s.t.Helper()
	stored := map[Key]string{}
	for key, state := range s.objects {
		stored[key] = encode(s.t, state)
	}
	result, err := fold(s.objects)
	assert.Same(s.t, "error", err, nil)
	for key, state := range s.objects {
		assert.Same(s.t, "an earlier state after folding", encode(s.t, state), stored[key])
	}
	for _, change := range append([]Change{{State: result.State, Facts: result.Facts}}, result.Others...) {
		if !change.State.Exists() {
			continue
		}
		key := change.State.Object().Key()
		if version := change.State.Object().Version; s.objects[StoreKey()].Restore().At.IsZero() {
			assert.Same(s.t, "version", version, s.objects[key].Object().Version+min(len(change.Facts), 1))
		}
		s.checkNeverSilent(change.State)
		s.objects[key], err = DecodeState([]byte(encode(s.t, change.State)))
		assert.Same(s.t, "error", err, nil)
	}
	for _, f := range factsOf(result) {
		if !slices.Contains(factTypes, f.Type) || slices.ContainsFunc(s.facts, func(g Fact) bool { return g.ID == f.ID }) {
			s.t.Fatalf("fact %s of type %s is unlisted or a repeat", f.ID, f.Type)
		}
		s.facts = append(s.facts, f)
	}
	return result
}

// checkNeverSilent holds after any event: a paid order has shipped or says why not.
func (s *shop) checkNeverSilent(state State) {
	if o := state.Object(); o.Kind == Order && o.Status == Paid {
		assert.Same(s.t, "released", *o.Released, state.Shipped())
		assert.Same(s.t, "a hold on "+o.ID, o.Hold != "", !state.Shipped())
	}
}

// passTime does what a node's timers do until a time.
func (s *shop) passTime(until time.Time) (asks []input.Ref) {
	for range 100 {
		var due Key
		var at time.Time
		for key, state := range s.objects {
			judged, wake := state.Timer()
			if judged.After(until.Add(time.Minute)) {
				wake = until
			}
			if !wake.IsZero() && !wake.After(until) && (at.IsZero() || wake.Before(at)) {
				due, at = key, wake
			}
		}
		if at.IsZero() {
			return asks
		}
		if !due.Kind.SpansSources() {
			s.source = due.Source
		}
		asks = append(asks, s.deliver(wakes(due.Kind, due.ID, at)).Asks...)
	}
	s.t.Fatalf("the timers never end")
	return nil
}

func wakes(kind Kind, id string, at time.Time) step {
	st := commandTo(kind, id, input.Command{Wake: true})
	st.origin, st.storedAt = input.FromTimer, at
	return st
}

func factsOf(result Result) []Fact {
	facts := slices.Clone(result.Facts)
	for _, other := range result.Others {
		facts = append(facts, other.Facts...)
	}
	return facts
}

func (s *shop) order(ref string) State { return s.objects[OrderKey(ref, false)] }

func (s *shop) count(id string, t FactType) (n int) {
	for _, f := range s.facts {
		if f.Type == t && f.ObjectID == id {
			n++
		}
	}
	return n
}

// differences names what verify would find between two shops.
func (s *shop) differences(want *shop) string {
	all := maps.Clone(s.objects)
	maps.Copy(all, want.objects)
	var found []string
	for key := range all {
		for _, difference := range s.objects[key].Differences(want.objects[key]) {
			found = append(found, fmt.Sprint(key.Kind, " ", key.ID, ": ", difference))
		}
	}
	return strings.Join(found, "; ")
}

// named has a step be about another object than x.
func named(id string, s step) step {
	s.reading.ObjectID = id
	return s
}

func commandTo(kind Kind, id string, c input.Command) step {
	c.Kind, c.ObjectID, c.By = kind, id, "ops"
	return step{reading: input.Reading{Kind: kind, ObjectID: id, Command: &c}, origin: input.FromOperator}
}

func orderCosts(ref, figure, currency string) step {
	return commandTo(Order, ref, input.Command{Expect: &input.Expectation{Amount: *amount(figure), Currency: currency}})
}

func moved(cause Cause, gross, fee string) input.Snapshot {
	size, negative := strings.CutPrefix(gross, "-")
	m := &input.Movement{Cause: cause, Amount: *amount(size), Fee: *amount(fee), At: second(-50)}
	if negative {
		m.Amount = m.Amount.Neg()
	}
	return input.Snapshot{Currency: "USD", Movement: m}
}

// story is a scenario for several objects.
type story struct {
	name string
	// first and last are delivered as written. Between them, events come in every order, each order with a repeat.
	first, events, last []step
	settings            input.Settings
	// shows has, by "kind id", fields of the object's JSON as name=value, or "nothing" if it is not shown.
	// The field reviews lists the open ones, with commas.
	shows map[string]string
	// facts has counts by "id type".
	facts    map[string]int
	balances string
	// contested says that it ends in a conflict, which remembers when it arose.
	contested bool
}

func runStories(t *testing.T, stories []story) {
	for _, st := range stories {
		t.Run(st.name, func(t *testing.T) {
			var written *shop
			for i, order := range permutations(len(st.events)) {
				s := newShop(inOrder{t, order})
				s.settings = st.settings
				s.deliver(st.first...)
				for _, n := range order {
					s.deliver(st.events[n])
				}
				if len(order) > 0 {
					assert.Same(s.t, "facts of a repeat", types(factsOf(s.deliver(st.events[i%len(order)]))), "")
				}
				s.deliver(st.last...)
				st.check(s)
				if written == nil || st.contested {
					written = s
				}
				assert.Same(s.t, "differences from the written order", s.differences(written), "")
				for key := range maps.Clone(s.objects) {
					assert.Same(s.t, fmt.Sprint("facts of reworking ", key), types(factsOf(s.rework(key, input.Reread{}))), "")
				}
			}
		})
	}
}

func (st story) check(s *shop) {
	for name, shows := range st.shows {
		kind, id, _ := strings.Cut(name, " ")
		state := s.objects[Key{Source: "shop", Kind: Kind(kind), ID: id}]
		if Kind(kind).SpansSources() {
			state = s.objects[SpanningKey(Kind(kind), id, false)]
		}
		assert.Same(s.t, name+" is shown", state.Shown(), shows != "nothing")
		fields := map[string]json.RawMessage{"reviews": []byte(strings.ReplaceAll((&run{state: state}).reviews(), " ", ","))}
		assert.Same(s.t, "error", json.Unmarshal([]byte(assert.JSON(state.Object())), &fields), nil)
		for field := range strings.FieldsSeq(shows) {
			if field, want, is := strings.Cut(field, "="); is {
				assert.Same(s.t, name+": "+field, strings.ReplaceAll(string(fields[field]), `"`, ""), want)
			}
		}
	}
	for name, want := range st.facts {
		id, factType, _ := strings.Cut(name, " ")
		assert.Same(s.t, name+" facts", s.count(id, FactType(factType)), want)
	}
	if st.balances != "" {
		assert.Same(s.t, "balances", (&run{facts: s.facts}).balances(), st.balances)
	}
}
