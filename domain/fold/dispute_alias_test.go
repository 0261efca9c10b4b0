package fold_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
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
