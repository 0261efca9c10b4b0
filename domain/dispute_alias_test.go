package domain_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
)

func TestDisputesToldInTwoWays(t *testing.T) {
	hundred, _ := domain.ParseAmount("100")
	about := func(id string, second int64, s domain.Snapshot) domain.Reading {
		return domain.Reading{
			Kind: domain.Charge, ObjectID: id, Provisional: id != "p", At: time.Unix(1e9+second, 0), Snapshots: []domain.Snapshot{s},
		}
	}
	in := func(currency string, d domain.Dispute, aliases ...string) domain.Snapshot {
		d.Amount = hundred
		return domain.Snapshot{Currency: currency, Dispute: &d, Aliases: aliases}
	}
	payment := about("p", 0, domain.Snapshot{Status: domain.Paid, Currency: "EUR", Amount: &hundred})
	opened := about("p", 1, in("EUR", domain.Dispute{ID: "d"}, "d"))
	taken := about("p", 1, in("EUR", domain.Dispute{ID: "d", Withheld: true}, "d"))
	reversal := about("p", 1, in("EUR", domain.Dispute{ID: "r", Withheld: true, Closed: true, Reversal: true}))
	for name, c := range map[string]struct {
		first, second domain.Reading
		want          string
	}{
		"lost under an alias":   {opened, about("d", 2, in("EUR", domain.Dispute{ID: "d", Withheld: true, Closed: true})), "100 []"},
		"won under an alias":    {taken, about("d", 2, in("EUR", domain.Dispute{ID: "d", Closed: true})), "0 []"},
		"older under an alias":  {taken, about("d", 0, in("EUR", domain.Dispute{ID: "d"})), "100 []"},
		"in a second currency":  {opened, about("d", 2, in("USD", domain.Dispute{ID: "d", Withheld: true})), "0 [conflict]"},
		"a reversal won back":   {reversal, about("p", 2, in("EUR", domain.Dispute{ID: "d", Closed: true, Movements: 2})), "0 []"},
		"a win that moved none": {reversal, about("p", 2, in("EUR", domain.Dispute{ID: "d", Closed: true})), "100 []"},
	} {
		readings := []domain.Reading{payment, c.first, c.second}
		for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			objects := domain.Objects{}
			for n, i := range order {
				e := domain.Event{Source: "shop", ID: fmt.Sprint(i), Origin: domain.FromWebhook, StoredAt: time.Unix(2e9+int64(n), 0)}
				objects.Apply(e, readings[i])
			}
			state := objects[domain.Key{Source: "shop", Kind: domain.Charge, ID: "p"}]
			var reasons []domain.Reason
			for _, review := range state.Reviews() {
				reasons = append(reasons, review.Reason)
			}
			if got := fmt.Sprintf("%s %s", state.Object().AmountDisputed, reasons); got != c.want {
				t.Errorf("%s, in the order %v: got %s, want %s", name, order, got, c.want)
			}
		}
	}
}
