package fold_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// scenario is a history and its right ending.
type scenario struct {
	name string
	// first and last are delivered as written. Between them, events come in every order, each order with a repeat.
	first, events, last []step
	onSettled           bool

	status  Status
	shows   string // fields of the object's JSON, as name=value
	ledger  string
	reviews string
	facts   counts
	// outcomes are those of first and last, for a scenario with nothing between them.
	outcomes string
}

type (
	steps  = []step
	counts = map[FactType]int
)

var once, never = counts{ChargeFulfill: 1}, counts{ChargeFulfill: 0}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			var firstEnd State
			for i, order := range permutations(len(s.events)) {
				r := &run{t: inOrder{t, order}, settings: input.Settings{FulfillOnSettled: s.onSettled}}
				r.deliver(s.first...)
				for _, n := range order {
					r.deliver(s.events[n])
				}
				if len(order) > 0 {
					assert.Same(r.t, "facts of a repeat", types(r.deliver(s.events[i%len(order)]).Facts), "")
				}
				r.deliver(s.last...)
				s.check(r)
				if i == 0 {
					firstEnd = r.state
				}
				assert.Same(r.t, "differences from the written order", strings.Join(r.state.Differences(firstEnd), "; "), "")
				assert.Same(r.t, "facts of a refold", types(r.refold(r.history).Facts), "")
			}
		})
	}
}

func (s scenario) check(r *run) {
	assert.Same(r.t, "status", r.state.Object().Status, s.status)
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(assert.JSON(r.state.Object())), &fields); err != nil {
		r.t.Fatalf("%v", err)
	}
	for field := range strings.FieldsSeq(s.shows) {
		name, want, _ := strings.Cut(field, "=")
		assert.Same(r.t, name, strings.Trim(string(fields[name]), `"`), want)
	}
	assert.Same(r.t, "ledger", r.ledger(), s.ledger)
	assert.Same(r.t, "order_paid entries", r.count(EntryOrderPaid.Fact()), strings.Count(s.ledger, "order_paid"))
	assert.Same(r.t, "open reviews", r.reviews(), s.reviews)
	for fact, want := range s.facts {
		assert.Same(r.t, string(fact)+" facts", r.count(fact), want)
	}
	if s.outcomes != "" {
		assert.Same(r.t, "outcomes", words(r.outcomes, func(o input.Outcome) input.Outcome { return o }), s.outcomes)
	}
}

// inOrder adds the order of delivery to a failure.
type inOrder struct {
	*testing.T
	order []int
}

func (o inOrder) Fatalf(format string, args ...any) {
	o.Helper()
	o.T.Fatalf("delivered as %v: %s", o.order, fmt.Sprintf(format, args...))
}

func permutations(n int) [][]int {
	if n == 0 {
		return [][]int{nil}
	}
	var all [][]int
	for _, shorter := range permutations(n - 1) {
		for i := n - 1; i >= 0; i-- {
			all = append(all, slices.Insert(slices.Clone(shorter), i, n-1))
		}
	}
	return all
}
