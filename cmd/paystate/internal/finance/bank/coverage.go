package bank

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/input"
)

// holidays is how many weekdays may lie between two statements that still count as following one another.
const holidays = 2

type span struct{ first, last day }

// coverage is the days that statements cover in each currency, as sorted spans that do not touch.
type coverage map[string][]span

func coverageOf(statements []input.StatementDays) coverage {
	c := coverage{}
	for _, s := range slices.SortedFunc(slices.Values(statements), func(a, b input.StatementDays) int { return cmp.Compare(a.First, b.First) }) {
		spans, next := c[s.Currency], span{dayOf(s.First), dayOf(s.Last)}
		if last := len(spans) - 1; last >= 0 && follows(spans[last].last, next.first) {
			spans[last].last = max(spans[last].last, next.last)
		} else {
			c[s.Currency] = append(spans, next)
		}
	}
	return c
}

// follows allows for the weekends and holidays on which a bank makes no daily statement.
func follows(end, start day) bool {
	weekdays := 0
	for d := end + 1; d < start && weekdays <= holidays; d++ {
		if weekday := d.time().Weekday(); weekday != time.Saturday && weekday != time.Sunday {
			weekdays++
		}
	}
	return weekdays <= holidays
}

func (c coverage) holds(currency string, first, last day) bool {
	return slices.ContainsFunc(c[currency], func(s span) bool { return s.first <= first && last <= s.last })
}

func (c coverage) touches(currency string, first, last day) bool {
	return slices.ContainsFunc(c[currency], func(s span) bool { return s.first <= last && first <= s.last })
}

// Days are some days that statements cover in one currency. Both ends are included.
type Days struct {
	Currency string `json:"currency"`
	First    string `json:"first"`
	Last     string `json:"last"`
}

func (c coverage) days() []Days {
	days := []Days{}
	for _, currency := range slices.Sorted(maps.Keys(c)) {
		for _, s := range c[currency] {
			days = append(days, Days{Currency: currency, First: s.first.String(), Last: s.last.String()})
		}
	}
	return days
}
