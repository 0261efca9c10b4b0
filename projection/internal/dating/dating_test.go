package dating

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	_ "github.com/paystate/paystate/internal/fixedseed"
)

// moves reads a list such as "refund 30 20, refund_reversal 30 21": a type, an amount and a day, of which 0 is not known.
func moves(list string) (all []fold.Movement) {
	for text := range strings.SplitSeq(list, ",") {
		var m fold.Movement
		var amount string
		var day int
		if n, _ := fmt.Sscan(text, &m.Type, &amount, &day); n == 3 {
			_ = m.Amount.UnmarshalText([]byte(amount))
			if day > 0 {
				m.At = time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)
			}
			all = append(all, m)
		}
	}
	return all
}

func TestEachEntryTakesTheTimesOfItsOwnMoney(t *testing.T) {
	for _, c := range [][3]string{
		{"refund 30 20", "refund 10 1, refund 20 5", "[10@1 20@5]"},
		{"refund 30 20", "refund 10 1, refund 20 0", "[10@1 20@20]"},
		{"refund 20 20, refund 10 21", "refund 10 1, refund 20 5", "[20@5] [10@1]"},
		{"order_paid 100 30, chargeback 100 30", "order_paid 100 1, chargeback 100 30", "[100@1] [100@30]"},
		{"order_paid 60 9, adjustment 40 9", "order_paid 60 1, order_paid 40 2", "[60@1] [40@2]"},
		{"refund 30 2, refund_reversal 30 9, refund 30 20", "refund 30 10", "[30@2] [30@9] [30@10]"},
		{"chargeback 50 2, chargeback_reversal 50 9", "", "[50@2] [50@9]"},
		{"fee_reversal 3 9", "fee -3 4", "[3@4]"},
		{"manual 3 9", "manual 3 4", "[3@9]"},
	} {
		var got []string
		for _, parts := range Parts(moves(c[0]), moves(c[1])) {
			var words []string
			for _, p := range parts {
				words = append(words, fmt.Sprint(p.Amount, "@", p.At.Day()))
			}
			got = append(got, fmt.Sprint(words))
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s beside %s gave %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestPartsAddUpToTheirEntry(t *testing.T) {
	list := rapid.StringMatching(`((refund|refund_reversal|fee) [1-9] [1-4],){0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		entries := moves(list.Draw(t, "entries"))
		for i, parts := range Parts(entries, moves(list.Draw(t, "movements"))) {
			var sum domain.Amount
			for _, p := range parts {
				if sum = sum.Add(p.Amount); p.Amount.Sign() <= 0 || p.At.IsZero() {
					t.Fatalf("a part is %v", p)
				}
			}
			if !sum.Equal(entries[i].Amount) {
				t.Fatalf("%v has the parts %v", entries[i], parts)
			}
		}
	})
}
