package payload

import (
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// PeriodBetween is how often a subscription renews, for a provider that gives only one period's start and end.
// From 1 February to 1 March is one month. It is nil for less than a day, or more than ten years.
func PeriodBetween(start, end time.Time) *input.Period {
	const day, daysInYear, monthSlack = 24 * time.Hour, 365, 2
	days := int(end.Sub(start).Round(day) / day)
	if start.IsZero() || days < 1 || days > 10*daysInYear+monthSlack {
		return nil
	}
	months := (days*12 + daysInYear/2) / daysInYear
	off := days - months*daysInYear/12
	switch inMonths := months > 0 && -monthSlack <= off && off <= monthSlack; {
	case inMonths && months%12 == 0:
		return &input.Period{Interval: domain.Year, Count: months / 12}
	case inMonths:
		return &input.Period{Interval: domain.Month, Count: months}
	case days%7 == 0:
		return &input.Period{Interval: domain.Week, Count: days / 7}
	}
	return &input.Period{Interval: domain.Day, Count: days}
}
