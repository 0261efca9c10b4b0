package fold_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func TestDisputesToldInTwoWays(t *testing.T) {
	hundred, _ := ParseAmount("100")
	about := func(id string, second int64, s input.Snapshot) input.Reading {
		return input.Reading{
			Kind: Charge, ObjectID: id, Provisional: id != "p", At: time.Unix(1e9+second, 0), Snapshots: []input.Snapshot{s},
		}
	}
	in := func(currency string, d input.Dispute, aliases ...string) input.Snapshot {
		d.Amount = hundred
		return input.Snapshot{Currency: currency, Dispute: &d, Aliases: aliases}
	}
	payment := about("p", 0, input.Snapshot{Status: Paid, Currency: "EUR", Amount: &hundred})
	opened := about("p", 1, in("EUR", input.Dispute{ID: "d"}, "d"))
	taken := about("p", 1, in("EUR", input.Dispute{ID: "d", Withheld: true}, "d"))
	reversal := about("p", 1, in("EUR", input.Dispute{ID: "r", Withheld: true, Closed: true, Reversal: true}))
	for name, c := range map[string]struct {
		first, second input.Reading
		want          string
	}{
		"lost under an alias":   {opened, about("d", 2, in("EUR", input.Dispute{ID: "d", Withheld: true, Closed: true})), "100 []"},
		"won under an alias":    {taken, about("d", 2, in("EUR", input.Dispute{ID: "d", Closed: true})), "0 []"},
		"older under an alias":  {taken, about("d", 0, in("EUR", input.Dispute{ID: "d"})), "100 []"},
		"in a second currency":  {opened, about("d", 2, in("USD", input.Dispute{ID: "d", Withheld: true})), "0 [conflict]"},
		"a reversal won back":   {reversal, about("p", 2, in("EUR", input.Dispute{ID: "d", Closed: true, Movements: 2})), "0 []"},
		"a win that moved none": {reversal, about("p", 2, in("EUR", input.Dispute{ID: "d", Closed: true})), "100 []"},
	} {
		readings := []input.Reading{payment, c.first, c.second}
		for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			objects := fold.Objects{}
			for n, i := range order {
				e := input.Event{Source: "shop", ID: fmt.Sprint(i), Origin: input.FromWebhook, StoredAt: time.Unix(2e9+int64(n), 0)}
				objects.Apply(e, readings[i])
			}
			state := objects[Key{Source: "shop", Kind: Charge, ID: "p"}]
			var reasons []Reason
			for _, review := range state.Reviews() {
				reasons = append(reasons, review.Reason)
			}
			if got := fmt.Sprintf("%s %s", state.Object().AmountDisputed, reasons); got != c.want {
				t.Errorf("%s, in the order %v: got %s, want %s", name, order, got, c.want)
			}
		}
	}
}

func TestUnnamedReportsOfSeveralDisputesOutlastStoring(t *testing.T) {
	hundred, _ := ParseAmount("100")
	key, objects := Key{Source: "shop", Kind: Charge, ID: "p"}, fold.Objects{}
	dispute := func(amount string, d input.Dispute) input.Snapshot {
		d.Amount, _ = ParseAmount(amount)
		return input.Snapshot{Currency: "EUR", Dispute: &d}
	}
	won := input.Dispute{ID: "p", Closed: true, Unnamed: true}
	for i, step := range []struct {
		snapshot input.Snapshot
		withheld string
	}{
		{input.Snapshot{Status: Paid, Currency: "EUR", Amount: &hundred}, "0"},
		{dispute("40", input.Dispute{ID: "a", Withheld: true}), "40"},
		{dispute("10", input.Dispute{ID: "b", Withheld: true}), "50"},
		{dispute("5", input.Dispute{ID: "c", Withheld: true}), "55"},
		{dispute("40", won), "15"},
		{dispute("10", won), "5"},
		{dispute("5", won), "0"},
	} {
		at := time.Unix(1e9+int64(i), 0)
		objects.Apply(input.Event{Source: "shop", ID: fmt.Sprint(i), Origin: input.FromWebhook, StoredAt: at},
			input.Reading{Kind: Charge, ObjectID: "p", At: at, Snapshots: []input.Snapshot{step.snapshot}})
		stored, err := objects[key].Encode(nil)
		assert.NoError(t, err)
		objects[key], err = fold.DecodeState(stored)
		assert.NoError(t, err)
		assert.Equal(t, fmt.Sprint("withheld after event ", i), objects[key].Object().AmountDisputed.String(), step.withheld)
	}
}
