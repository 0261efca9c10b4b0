package console

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// maxByMinute is the most events that are read one by one. The view keeps sums only by the hour.
const maxByMinute = 10_000

// span is a choice of how far back the charts look.
type span struct {
	key, name string
	axis
}

var spans = []span{
	{"1h", "Hour", axis{step: 2 * time.Minute, slots: 30, layout: "15:04"}},
	{"24h", "Day", axis{step: time.Hour, slots: 24, layout: "Mon 15:04"}},
	{"7d", "Week", axis{step: 6 * time.Hour, slots: 28, layout: "2 Jan 15:04"}},
	{"30d", "Month", axis{step: 24 * time.Hour, slots: 30, layout: "2 Jan"}},
}

// trends are the overview's charts.
type trends struct {
	Spans    []tab
	Webhooks *chart
	Money    []*chart

	axis       axis
	currencies map[chartKey]*chart
	entries    map[*chart]int64
}

// chartKey keeps test money apart from live money.
type chartKey struct {
	currency string
	test     bool
}

// newTrends looks at the last hour if that holds all that there is, and otherwise at the last day.
func newTrends(v *visit, allEvents uint64) (*trends, error) {
	now, offered, chosen := v.now(), spans, spans[1]
	recent, err := v.view.HourlyActivity(v.ctx, now.Add(-time.Hour))
	if err != nil {
		return nil, err
	}
	var events int64
	for _, a := range recent {
		events += a.Events
	}
	if events > maxByMinute {
		offered = spans[1:]
	} else if uint64(events) >= allEvents {
		chosen = spans[0]
	}
	if i := slices.IndexFunc(offered, func(s span) bool { return s.key == v.params.Get("span") }); i >= 0 {
		chosen = offered[i]
	}
	t := &trends{axis: chosen.axis, currencies: map[chartKey]*chart{}, entries: map[*chart]int64{}}
	t.axis.start = now.Truncate(chosen.step).Add(-time.Duration(chosen.slots-1) * chosen.step)
	for _, s := range offered {
		t.Spans = append(t.Spans, tab{Name: s.name, Address: link("/", "span", s.key), Current: s.key == chosen.key})
	}
	t.Webhooks = newChart(t.axis, "", &series{Name: "Applied", Class: "first"},
		&series{Name: "Nothing new", Class: "second"}, &series{Name: "Conflict or unreadable", Class: "third"})
	if chosen.step < time.Hour {
		err = t.readEach(v)
	} else {
		err = t.readSums(v)
	}
	t.Money = slices.SortedFunc(maps.Values(t.currencies), func(a, b *chart) int {
		if a.Test != b.Test {
			return map[bool]int{true: 1, false: -1}[a.Test]
		}
		return cmp.Or(cmp.Compare(t.entries[b], t.entries[a]), cmp.Compare(a.Currency, b.Currency))
	})
	return t, err
}

func (t *trends) readSums(v *visit) error {
	activity, activityErr := v.view.HourlyActivity(v.ctx, t.axis.start)
	for _, a := range activity {
		t.addEvents(a.Hour, a.Origin, a.Outcome, a.Events)
	}
	totals, totalsErr := v.view.HourlyTotals(v.ctx, t.axis.start)
	for _, total := range totals {
		t.addMoney(total)
	}
	return errors.Join(activityErr, totalsErr)
}

func (t *trends) readEach(v *visit) error {
	for w := (view.Window{Limit: view.MaxLimit, NewestFirst: true}); ; {
		page, err := v.view.Events(v.ctx, view.EventFilter{}, w)
		if err != nil {
			return err
		}
		for _, e := range page.Items {
			t.addEvents(e.ReceivedAt, e.Origin, e.Outcome, 1)
		}
		w.After = page.Next
		if w.After == 0 || page.Items[len(page.Items)-1].ReceivedAt.Before(t.axis.start) {
			break
		}
	}
	return v.view.EachEntry(v.ctx, view.Range{From: t.axis.start}, func(f domain.Fact) error {
		e := f.Entry
		t.addMoney(view.Total{
			Hour: e.BookedAt, Source: e.Source, Currency: e.Currency, Debit: e.Debit, Credit: e.Credit, Test: e.Test, Amount: e.Amount, Entries: 1,
		})
		return nil
	})
}

func (t *trends) addEvents(at time.Time, origin input.Origin, outcome input.Outcome, events int64) {
	if origin != input.FromWebhook {
		return
	}
	s := t.Webhooks.Series[1]
	switch outcome {
	case input.Applied:
		s = t.Webhooks.Series[0]
	case input.Conflict, input.Unreadable:
		s = t.Webhooks.Series[2]
	default:
	}
	amount, _ := domain.ParseAmount(strconv.FormatInt(events, 10)) // a count is never negative
	t.Webhooks.add(s, at, amount)
}

// addMoney counts credits up and debits down, so a reversal takes back what it reverses.
func (t *trends) addMoney(total view.Total) {
	key := chartKey{total.Currency, total.Test}
	post := func(account domain.Account, amount domain.Amount) {
		i, charted := map[domain.Account]int{domain.AccountSales: 0, domain.AccountRefunds: 1, domain.AccountChargebacks: 1}[account]
		if !charted {
			return
		}
		c := t.currencies[key]
		if c == nil {
			c = newChart(t.axis, total.Currency, &series{Name: "Sales", Class: "sales"}, &series{Name: "Refunds and chargebacks", Class: "third"})
			c.Test, t.currencies[key] = key.test, c
		}
		c.add(c.Series[i], total.Hour, amount)
		t.entries[c] += total.Entries
	}
	post(total.Credit, total.Amount)
	post(total.Debit, total.Amount.Neg())
}
