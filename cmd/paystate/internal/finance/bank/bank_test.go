package bank

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/statement"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	_ "github.com/paystate/paystate/internal/fixedseed"
	"github.com/paystate/paystate/projection/view"
)

var now = time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)

// november gives a day of that month in 2026, or of a later one.
func november(d int) string { return (dayOf("2026-10-31") + day(d)).String() }

// paidOut reads payouts such as "a 10 50 TRACE0001": an id, a day, an amount in EUR and perhaps a reference.
func paidOut(payouts ...string) *Records {
	r := &Records{}
	for _, text := range payouts {
		p := view.Payout{Source: "shop", Status: domain.Paid, Currency: "EUR"}
		var d int
		var amount string
		_, _ = fmt.Sscan(text, &p.ID, &d, &amount, &p.BankReference)
		_ = p.Amount.UnmarshalText([]byte(amount))
		p.ArrivesOn = november(d)
		r.payouts = append(r.payouts, p)
	}
	return r
}

// csvOf reads lines such as "10 50 STRIPE": a day, an amount and a text.
func csvOf(lines ...string) []byte {
	text := []byte("Date,Amount,Currency,Text\n")
	for _, line := range lines {
		words := strings.SplitN(line+" ", " ", 3)
		var d int
		_, _ = fmt.Sscan(words[0], &d)
		text = fmt.Appendf(text, "%s,%s,EUR,%s\n", november(d), words[1], words[2])
	}
	return text
}

// keep does with steps what the fold and the view do.
func (r *Records) keep(steps ...Step) {
	for _, s := range steps {
		switch c := s.Bank; {
		case c.Days != nil:
			r.statements = append(r.statements, *c.Days)
		case c.Line != nil:
			r.lines = append(without(r.lines, func(l view.BankLine) bool { return l.ID == s.ObjectID }), view.BankLine{ID: s.ObjectID, BankLine: *c.Line})
		default:
			p, _ := r.payout(s.Source, s.ObjectID)
			if !c.Match.Undo || p.LineID == c.Match.LineID {
				p.LineID, p.ReceivedOn, p.Chosen = "", "", false
			}
			if c.Match.Undo {
				p.Rejected = append(p.Rejected, c.Match.LineID)
			} else {
				p.LineID, p.ReceivedOn, p.Chosen = c.Match.LineID, c.Match.Date, c.Match.Chosen
			}
		}
	}
}

// importLines gives how many steps the file took.
func (r *Records) importLines(t rapid.TB, lines ...string) int {
	f, err := statement.Read(csvOf(lines...), statement.Options{})
	if err != nil {
		t.Fatal(err)
	}
	_, stages := r.Import(f, now)
	steps := slices.Concat(stages[:]...)
	r.keep(steps...)
	return len(steps)
}

// String gives how each payout stands, as in "a:12 b:missing".
func (r *Records) String() string {
	var words []string
	for _, p := range r.asStored().payouts {
		word := [...]string{"not_due", "", "doubtful", "missing", "awaited"}[p.standing()]
		if word == "" {
			word = fmt.Sprint(int(dayOf(p.ReceivedOn) - dayOf("2026-10-31")))
		}
		words = append(words, p.ID+":"+word)
	}
	return strings.Join(words, " ")
}

func TestTheRulesOfMatching(t *testing.T) {
	const first, last = "1 -1", "30 -1"
	type list = []string
	for _, c := range []struct {
		name    string
		payouts list
		files   []list
		want    string
	}{
		{"from 2 days before to 7 after", list{"a 10 1", "b 10 2", "c 10 3", "d 10 4"}, []list{{first, "7 1", "8 2", "17 3", "18 4", last}},
			"a:missing b:8 c:17 d:missing"},
		{"a reference counts on any day", list{"a 2 5 TRACE0001"}, []list{{first, "3 5", "25 5 trace-00 01/x"}}, "a:25"},
		{"but only with the amount", list{"a 2 5 TRACE0001"}, []list{{first, "3 6 TRACE0001", "3 -5 TRACE0001", last}}, "a:missing"},
		{"a longer number is another", list{"a 2 5 TRACE0001", "b 2 5 TRACE00012"}, []list{{first, "3 5 TRACE00012", last}}, "a:missing b:3"},
		{"two lines for one payout", list{"a 10 5"}, []list{{first, "10 5", "11 5", last}}, "a:doubtful"},
		{"two payouts for one line", list{"a 10 5", "b 11 5"}, []list{{first, "12 5", last}}, "a:doubtful b:doubtful"},
		{"a reference clears the field", list{"a 10 5 TRACE0001", "b 10 5"}, []list{{"11 5", "12 5 TRACE0001"}}, "a:12 b:11"},
		{"a payout's second line is no other's", list{"a 1 5 TRACE0001", "b 20 5"}, []list{{"1 5 TRACE0001", "20 5 TRACE0001", last}}, "a:1 b:missing"},
		{"a shared reference goes by date", list{"a 2 5 ACMESHOP", "b 20 5 ACMESHOP"}, []list{{"3 5 ACMESHOP", "21 5 ACMESHOP"}}, "a:3 b:21"},
		{"a later reference beats a date", list{"a 10 5 TRACE0001"}, []list{{"9 5 a customer"}, {"12 5 TRACE0001"}}, "a:12"},
		{"a debit of the bank", list{"a 10 -5"}, []list{{"10 5", "11 -5"}}, "a:11"},
		{"its days are not all covered", list{"a 24 5", "b 23 5", "c 1 5"}, []list{{"2 -1", last}}, "a:awaited b:missing c:awaited"},
		{"statements join over a weekend", list{"a 5 5"}, []list{{first, "6 -1"}, {"9 -1", last}}, "a:missing"},
		{"but not over a week", list{"a 5 5"}, []list{{first, "6 -1"}, {"13 -1", last}}, "a:awaited"},
		{"an overlap in other words is the same line", list{"a 10 5", "b 16 5"}, []list{{"10 5 one"}, {"10 5 two", last}}, "a:10 b:missing"},
		{"unless the references differ", list{"a 10 5 TRACE0001", "b 10 5 TRACE0002"}, []list{{"10 5 TRACE0001"}, {"10 5 TRACE0002"}}, "a:10 b:10"},
		{"a fuller text settles a doubt", list{"a 10 5 TRACE0001"}, []list{{"10 5", "11 5"}, {"11 5 TRACE0001"}}, "a:11"},
	} {
		r := paidOut(c.payouts...)
		for _, file := range c.files {
			r.importLines(t, file...)
		}
		if got := r.String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// importAccount imports an account's statement for some days, and gives how many payouts that reports as missing.
func (r *Records) importAccount(t *testing.T, account string, first, last int, lines ...string) int {
	f, err := statement.Read(csvOf(append(lines, fmt.Sprint(first, " -1"), fmt.Sprint(last, " -1"))...), statement.Options{})
	assert.NoError(t, err)
	f.Spans[0].Account = account
	for i := range f.Lines {
		f.Lines[i].Account = account
	}
	result, stages := r.Import(f, now)
	r.keep(slices.Concat(stages[:]...)...)
	return len(result.Missing)
}

func TestOnlyAStatementOfItsOwnAccountMakesAPayoutMissing(t *testing.T) {
	r := paidOut("a 5 1", "b 40 2", "c 45 3")
	r.importAccount(t, "main", 1, 30, "5 1")
	assert.Same(t, "missing from the savings account", r.importAccount(t, "savings", 1, 60), 0)
	assert.Same(t, "after the savings account", r.String(), "a:5 b:awaited c:awaited")
	assert.Same(t, "missing from the main account", r.importAccount(t, "main", 31, 60, "40 2"), 1)
	assert.Same(t, "after the main account", r.String(), "a:5 b:40 c:missing")

	r = paidOut("a 5 1", "b 40 2", "c 45 3")
	r.importAccount(t, "old", 1, 30, "5 1")
	r.importAccount(t, "new", 31, 60, "45 3")
	assert.Same(t, "after a change of banks", r.String(), "a:5 b:missing c:45")

	r = paidOut("a 5 1", "b 40 2")
	r.importAccount(t, "main", 1, 30, "5 1")
	r.importAccount(t, "", 31, 60)
	assert.Same(t, "after a file that names no account", r.String(), "a:5 b:missing")

	r = paidOut("a 5 1", "b 10 2", "c 40 3")
	r.payouts[1].Source, r.payouts[2].Source = "other", "other"
	r.importAccount(t, "second", 1, 30, "10 2")
	r.importAccount(t, "main", 1, 60, "5 1")
	assert.Same(t, "with an account for each source", r.String(), "a:5 b:10 c:awaited")
}

func TestAPersonChoosesAndUndoes(t *testing.T) {
	r, file := paidOut("a 10 5", "b 10 5", "c 10 7"), []string{"1 -1", "11 5", "12 5", "30 -1"}
	r.importLines(t, file...)
	do := func(want string) func([]Step, error) {
		return func(steps []Step, err error) {
			t.Helper()
			r.keep(steps...)
			r.keep(r.NewMatches()...)
			r.importLines(t, file...)
			if got := fmt.Sprint(r, " ", err); !strings.Contains(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
	do("a:12 b:11 c:missing")(r.Match("shop", "a", "2026-11-12_EUR_5_1"))
	do("already the payout b")(r.Match("shop", "a", "2026-11-11_EUR_5_1"))
	do("the line is for 5 EUR")(r.Match("shop", "c", "2026-11-11_EUR_5_1"))
	do("a:12 b:missing")(r.Unmatch("shop", "b", ""))
	do("a:12 b:11")(r.Match("shop", "b", "2026-11-11_EUR_5_1"))
	do("c:20")(r.Match("shop", "c", "2026-11-20"))
	do("c:missing")(r.Unmatch("shop", "c", ""))
	do("no payout")(r.Match("shop", "d", "2026-11-20"))
}

func TestAnyPartOfAFileAgainChangesNothingAndNoLineIsTwoPayouts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprint(rapid.IntRange(1, 25).Draw(t, "day"), " ", rapid.IntRange(1, 2).Draw(t, "amount"), " ",
				rapid.SampledFrom([]string{"", "", "TRACE0001", "TRACE0002", "TRACE0003"}).Draw(t, "reference"))
		})
		payouts, lines := rapid.SliceOfN(item, 1, 6).Draw(t, "payouts"), rapid.SliceOfN(item, 1, 8).Draw(t, "lines")
		for i := range payouts {
			payouts[i] = fmt.Sprint("p", i, " ", payouts[i])
		}
		r, shuffled := paidOut(payouts...), paidOut(payouts...)
		r.importLines(t, lines...)
		r.keep(r.NewMatches()...)
		lines = rapid.Permutation(lines).Draw(t, "another order")
		shuffled.importLines(t, lines...)
		if before := r.String(); shuffled.String() != before {
			t.Fatalf("one order gave %s, and another %s", before, shuffled)
		} else if steps := r.importLines(t, lines[rapid.IntRange(0, len(lines)-1).Draw(t, "from"):]...); steps > 0 {
			t.Fatalf("a second import took %d steps, from %s to %s", steps, before, r)
		}
		taken := map[string]bool{}
		for _, p := range r.payouts {
			if p.LineID != "" && taken[p.LineID] {
				t.Fatalf("%s is matched twice: %s", p.LineID, r)
			}
			taken[p.LineID] = true
		}
	})
}

// BenchmarkImport reads and matches a CSV in which every tenth line is a payout. In the crowded ones all have one amount.
func BenchmarkImport(b *testing.B) {
	for _, c := range []struct {
		lines   int
		crowded bool
	}{{100_000, false}, {100_000, true}, {1_000_000, false}} {
		b.Run(fmt.Sprintf("lines=%d/crowded=%v", c.lines, c.crowded), func(b *testing.B) {
			var payouts, lines []string
			for i := range c.lines {
				d, amount := i*365/c.lines, map[bool]int{true: 5, false: 1 + i}[c.crowded]
				lines = append(lines, fmt.Sprintf("%d %d.50 A TRANSFER WITH THE REFERENCE T%09d", d, amount, i))
				if i%10 == 0 {
					payouts = append(payouts, fmt.Sprintf("p%d %d %d.5 T%09d", i, d, amount, i))
				}
			}
			r, data := paidOut(payouts...), csvOf(lines...)
			for b.Loop() {
				f, err := statement.Read(data, statement.Options{})
				if result, _ := r.Import(f, now); err != nil || len(result.Matched) != len(payouts) {
					b.Fatalf("%d matched, %v", len(result.Matched), err)
				}
			}
		})
	}
}

func TestARivalLineInTheNextFileIsPointedOut(t *testing.T) {
	r := paidOut("a 10 5")
	r.importLines(t, "1 -1", "10 5 a customer")
	next, err := statement.Read(csvOf("11 5 the provider", "30 -1"), statement.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if result, _ := r.Import(next, now); len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "fits it too") {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}

func TestTheLastOfTwoPayoutsWithOneReferenceGetsTheLastLine(t *testing.T) {
	r := paidOut("a 1 2 TRACE0001", "b 4 2 TRACE0001")
	if r.importLines(t, "1 2 TRACE0001", "12 2 TRACE0001"); r.String() != "a:1 b:12" {
		t.Errorf("the payouts stand as %s", r)
	}
}
