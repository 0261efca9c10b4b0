package sandbox

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// unit is a currency with the decimal places that a provider gives it.
type unit struct {
	currency string
	digits   uint8
}

// unit is the currency with that code, or the account's own for "".
func (a *account) unit(code string) (unit, error) {
	currency := strings.ToUpper(cmp.Or(code, a.Currency))
	digits, known := a.provider.digits(currency)
	if !known || input.CheckCurrency(currency) != nil {
		return unit{}, fmt.Errorf("%s has no currency %.40q", a.Provider, currency)
	}
	return unit{currency, digits}, nil
}

// scale is how many minor units make a major one.
func (u unit) scale() int64 {
	scale := int64(1)
	for range u.digits {
		scale *= 10
	}
	return scale
}

func (u unit) minor(amount domain.Amount) (int64, error) {
	scaled, err := domain.ParseAmount(amount.String() + "e" + strconv.Itoa(int(u.digits)))
	if err != nil {
		return 0, fmt.Errorf("amount %.40s is negative or too long", amount)
	}
	units, err := strconv.ParseInt(scaled.String(), 10, 64)
	if err != nil || units > maxUnits {
		return 0, fmt.Errorf("amount %.40s %s must have at most %d decimal places and %d digits before them",
			amount, u.currency, u.digits, 18-u.digits)
	}
	return units, nil
}

func (u unit) major(units int64) domain.Amount {
	if units < 0 {
		return u.major(-units).Neg()
	}
	amount, _ := domain.ParseMinorUnits(strconv.FormatInt(units, 10), u.digits) // digits always parse
	return amount
}

// share is units × part ÷ whole, rounded half up.
func (u unit) share(units, part, whole int64) int64 {
	share, _ := u.minor(u.major(units).Share(u.major(part), u.major(whole), u.digits)) // it is no more than units
	return share
}
