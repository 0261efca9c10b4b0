package main

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestARunPassesUnlessAFaultIsPlanted(t *testing.T) {
	binaries, err := rig.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Run(loseDisk, func(t *testing.T) {
		t.Parallel()
		o, err := parse([]string{"-faults=2", "-only=" + loseDisk})
		if err != nil {
			t.Fatal(err)
		}
		if r, err := run(t.Context(), o, binaries, t.TempDir(), io.Discard); err != nil || r.shipped == 0 {
			t.Errorf("the run ended with %v, %d shipments and %+v", err, r.shipped, r.findings)
		}
	})
	for plant, want := range map[string]struct{ lost, doubled int }{"": {}, plantLoss: {lost: 1}, plantDouble: {doubled: 2}} {
		t.Run("plant "+plant, func(t *testing.T) {
			t.Parallel()
			o, err := parse([]string{"-embedded", "-faults=1", "-only=kill-node", "-deliveries=300", "-plant=" + plant})
			if err != nil {
				t.Fatal(err)
			}
			r, err := run(t.Context(), o, binaries, t.TempDir(), io.Discard)
			if plant == "" && err != nil || plant != "" && !errors.Is(err, errWrongBooks) {
				t.Errorf("the run ended with %v", err)
			}
			if len(r.findings.lost) != want.lost || len(r.findings.doubled) != want.doubled {
				t.Errorf("found %+v, want %+v", r.findings, want)
			}
		})
	}
}

func TestEachWrongFactIsFound(t *testing.T) {
	g := &generator{charges: []charge{{"sold", "order_1", 500, 100, false}, {"returned", "order_1", 300, 300, false}, {"expired", "order_2", 0, 0, false}}}
	shipOrder := func(id, order string) fact { return fact{ID: id, Type: "order.fulfill", Object: order} }
	ship := func(id, charge string) fact { return fact{ID: id, Type: "charge.fulfill", Object: charge} }
	book := func(id, charge, entryType string, amount cents) fact {
		return fact{id, "ledger." + entryType, charge, entry{Amount: amount}}
	}
	right := []fact{
		ship("1", "sold"), shipOrder("0", "order_1"), book("2", "sold", "order_paid", 500), book("3", "sold", "refund", 100),
		book("4", "returned", "order_paid", 300), book("5", "returned", "refund", 300),
	}
	with := func(f fact) []fact { return append(slices.Clone(right), f) }
	for name, c := range map[string]struct {
		facts []fact
		want  string // lost, doubled and wrong
	}{
		"right":                     {right, "||"},
		"shipped before the refund": {with(ship("6", "returned")), "||"},
		"not shipped":               {right[1:], "sold charge.fulfill||"},
		"refund not booked":         {right[:5], "returned cents refunded||"},
		"the same fact twice":       {with(right[0]), "|1,sold charge.fulfill|"},
		"shipped twice":             {with(ship("6", "sold")), "|sold charge.fulfill|"},
		"shipped unpaid":            {with(ship("6", "expired")), "|expired charge.fulfill|"},
		"an order not shipped":      {slices.Delete(slices.Clone(right), 1, 2), "order_1 order.fulfill||"},
		"an order shipped twice":    {with(shipOrder("6", "order_1")), "|order_1 order.fulfill|"},
		"an unpaid order shipped":   {with(shipOrder("6", "order_2")), "|order_2 order.fulfill|"},
		"sold twice":                {with(book("6", "sold", "order_paid", 500)), "|sold cents paid|"},
		"an entry from nowhere":     {with(book("6", "sold", "chargeback", 1)), "||6"},
		"a charge from nowhere":     {with(ship("6", "other")), "||other"},
	} {
		var f findings
		newChecker(g, &f).checkFacts("here", c.facts)
		if got := namesIn(f); got != c.want {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
	}
}

func TestAPaidOrderMustHaveShippedOnceOrHaveAHold(t *testing.T) {
	var f findings
	f.compareHolds("here", []paidOrder{{"shipped", ""}, {"held", "imported"}, {"silent", ""}, {"twice", ""}, {"both", "imported"}},
		[]fact{{Object: "shipped"}, {Object: "twice"}, {Object: "twice"}, {Object: "both"}})
	if got := namesIn(f); got != "silent order.fulfill|both order.fulfill,twice order.fulfill|" {
		t.Errorf("found %q", got)
	}
}

func TestEachWrongRowOfTheShopIsFound(t *testing.T) {
	s, shipped := newShop(), row{Status: "paid", Released: true, shipped: true}
	s.rows = map[string]row{"right": shipped, "short": shipped, "refunded": shipped, "stray": shipped, "sub": {Status: "active"}}
	f := s.compare(map[string]cents{"right": 100, "short": 100, "refunded": 100, "missed": 0, "unpaid": 100},
		[]trueCharge{{"right", 100, 30, 0}, {"short", 40, 0, 0}, {"refunded", 100, 30, 70}, {"missed", 5, 0, 0}},
		[]trueSubscription{{"sub", "canceled"}})
	if got := namesIn(f); got != "missed|short,stray|refunded,sub" {
		t.Errorf("found %q", got)
	}
}

// namesIn lists what is lost, doubled and wrong.
func namesIn(f findings) string {
	var names []string
	for _, found := range []finding{f.lost, f.doubled, f.wrong} {
		names = append(names, strings.Join(slices.Sorted(maps.Keys(found)), ","))
	}
	return strings.Join(names, "|")
}

func TestARunSaysWhichKindsItSkipped(t *testing.T) {
	r := &report{options: options{embedded: true}}
	kinds, err := r.possibleKinds(rig.ErrNoMounts)
	var out strings.Builder
	r.print(&out)
	if err != nil || len(kinds) != len(embeddedKinds)-2 || !strings.Contains(out.String(), "power-cut, fill-disk: loop mounts are not possible") {
		t.Errorf("%d kinds, %v, and the report:\n%s", len(kinds), err, &out)
	}
	r.only = "power-cut"
	if _, err := r.possibleKinds(rig.ErrNoMounts); err == nil {
		t.Error("a run of nothing but power cuts goes on without them")
	}
}

func TestASeedDecidesThePaymentsAndTheFaults(t *testing.T) {
	if !slices.Equal(newGenerator(7).block(), newGenerator(7).block()) || slices.Equal(newGenerator(7).block(), newGenerator(8).block()) {
		t.Error("the deliveries do not follow from the seed")
	}
	names := func(seed uint64) (all []string) {
		for _, k := range schedule(clusterKinds, 50, rand.New(rand.NewPCG(seed, 1))) {
			all = append(all, k.name)
		}
		return all
	}
	if !slices.Equal(names(7), names(7)) || slices.Equal(names(7), names(8)) {
		t.Error("the faults do not follow from the seed")
	}
	if first := slices.Compact(slices.Sorted(slices.Values(names(7)[:len(clusterKinds)]))); len(first) != len(clusterKinds) {
		t.Errorf("a run begins with only %s", first)
	}
}
