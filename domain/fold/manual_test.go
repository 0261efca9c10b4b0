package fold_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// example plays one table of docs/rules.md. Each row is a sentence of a small language, and happens a minute after the last.
type example struct {
	*shop
	now int
	// disputed remembers each charge's dispute, for the row that ends it.
	disputed map[string]string
}

// sentences give what happens for each form of sentence. The words are the pattern's groups.
var sentences = map[string]func(e *example, words []string) step{
	`The price of (\S+) is (\d+)`: func(_ *example, w []string) step { return orderCosts(w[0], w[1], "USD") },
	`(\w+) pays (\d+) for ([A-Z])(?:, with a subtotal of (\d+))?(?:, with a tax of (\d+))?`: func(e *example, w []string) step {
		return succeeded(pays(w[0], e.now, w[1], ref(w[2]), subtotal(w[3]), taxed(w[4])))
	},
	`(\w+) pays (\d+) with the loose reference u`: func(e *example, w []string) step { return buys(w[0], e.now-30, e.now, w[1]) },
	`(\w+) pays 100 for the subscription`:         func(e *example, w []string) step { return paysPeriod(w[0], e.now) },
	`(\d+) of (\w+) is refunded`:                  func(e *example, w []string) step { return refunds(w[1], e.now, w[0]) },
	`(\d+) of (\w+) is refunded, which paid (\d+) for (\w+) last year`: func(e *example, w []string) step {
		return pays(w[1], e.now, w[2], ref(w[3]), total(w[0]), paidAt(lastYear))
	},
	`(\d+) of (\w+) is charged back`: func(e *example, w []string) step {
		e.disputed[w[1]] = w[0]
		return named(w[1], hook(e.now, dispute("d", w[0], contested)))
	},
	`The dispute of (\w+) is won`: func(e *example, w []string) step {
		return named(w[0], hook(e.now, dispute("d", e.disputed[w[0]], won)))
	},
	`A person releases (\S+)`:              func(_ *example, w []string) step { return releases(w[0]) },
	`A person accepts the review of (\S+)`: func(_ *example, w []string) step { return decidesOrder(w[0], Accept, ReviewPaidTwice) },
	`u subscribes`:                         func(e *example, _ []string) step { return reports(e.now, Active) },
	`The subscription falls past due`:      func(e *example, _ []string) step { return reports(e.now, PastDue) },
}

var daysPass = regexp.MustCompile(`^(\d+) days pass$`)

func (e *example) play(sentence string) {
	e.now += 60
	if words := daysPass.FindStringSubmatch(sentence); words != nil {
		n, _ := strconv.Atoi(words[1]) // the pattern allows only digits
		e.now += n * days
		e.passTime(second(e.now))
		return
	}
	for pattern, happens := range sentences {
		if words := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(sentence); words != nil {
			st := happens(e, words[1:])
			st.storedAt = second(e.now)
			e.deliver(st)
			return
		}
	}
	e.t.Fatalf("no pattern fits %q", sentence)
}

// inWords writes a fact as the tables do, or gives "" for one that they leave out.
func inWords(f Fact, entries bool) string {
	o, whose := f.Data, ""
	if strings.Contains(o.ID, "~") {
		whose = " for " + o.ID
	}
	switch {
	case entries && f.Entry != nil:
		return fmt.Sprint(f.Entry.Type, " ", f.Entry.Amount)
	case entries || !o.Kind.SpansSources() || f.Type == o.Kind.UpdatedFact() || f.Type == ReviewResolved:
		return ""
	case f.Type == ReviewOpened && len(o.Surplus) > 0:
		return fmt.Sprint("review ", f.Review.Reason, whose, ", surplus ", o.Surplus[0].Amount)
	case f.Type == ReviewOpened:
		return fmt.Sprint("review ", f.Review.Reason, whose)
	case o.Hold != "":
		return fmt.Sprint(f.Type, whose, ", held as ", o.Hold)
	}
	return string(f.Type) + whose
}

func TestTheExamplesOnTheRulesPage(t *testing.T) {
	tables := strings.Split(strings.ReplaceAll(readFile(t, "../../docs/rules.md"), "`", ""), "\n| What happens | ")[1:]
	assert.Same(t, "tables", len(tables), 6)
	for _, table := range tables {
		table, _, _ = strings.Cut(table, "\n\n")
		e := &example{shop: newShop(t), disputed: map[string]string{}}
		e.settings = input.Settings{Started: second(0), Grace: input.DefaultGrace}
		for _, row := range strings.Split(table, "\n")[2:] {
			cells, before := strings.Split(row, "|"), len(e.facts)
			e.play(strings.TrimSpace(cells[1]))
			var given []string
			for _, f := range e.facts[before:] {
				if text := inWords(f, strings.HasPrefix(table, "Entries")); text != "" {
					given = append(given, text)
				}
			}
			assert.Same(t, cells[1], strings.Join(given, ", "), strings.TrimSpace(cells[2]))
		}
	}
}
