package payload

import (
	"slices"
	"strconv"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Period is a subscription's period, such as 3 of "month". It is nil if the unit or the count is not understood.
func Period(unit string, count int64) *input.Period {
	interval := domain.Interval(unit)
	if !slices.Contains([]domain.Interval{domain.Day, domain.Week, domain.Month, domain.Year}, interval) || count < 1 || count > limits.Items {
		return nil
	}
	return &input.Period{Interval: interval, Count: int(count)}
}

// Times is the price of several units, rounded to the currency's decimals. The quantity is not negative.
func Times(price domain.Amount, quantity int64, decimals uint8) *domain.Amount {
	units, _ := domain.ParseAmount(strconv.FormatInt(quantity, 10))
	one, _ := domain.ParseAmount("1")
	return new(price.Share(units, one, decimals))
}
