package payload

import (
	"strings"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Exponent is the number of decimals that ISO 4217 gives a currency. An empty code, which has no amount beside it or
// has been refused already, gives 0.
func (r *Reader) Exponent(code string) uint8 {
	digits, known := currency.GetDigits(code)
	if !known && code != "" {
		r.Fail("currency", Quote(code)+" is not in ISO 4217, so its minor unit is unknown")
	}
	return digits
}

// SignedDecimal is Decimal for an amount that may be negative.
func (r *Reader) SignedDecimal(field string, v Value) *domain.Amount {
	return r.amount(field, v, signed(domain.ParseAmount))
}

// SignedMinorUnits is MinorUnits for an amount that may be negative.
func (r *Reader) SignedMinorUnits(field string, v Value, digits uint8) *domain.Amount {
	return r.minorUnits(field, v, signed(func(text string) (domain.Amount, error) { return domain.ParseMinorUnits(text, digits) }))
}

func signed(parse func(string) (domain.Amount, error)) func(string) (domain.Amount, error) {
	return func(text string) (domain.Amount, error) {
		size, negative := strings.CutPrefix(text, "-")
		amount, err := parse(size)
		if negative {
			amount = amount.Neg()
		}
		return amount, err
	}
}

// Required is an amount that must be there, as one of the methods that read amounts gave it.
func (r *Reader) Required(field string, amount *domain.Amount) domain.Amount {
	if amount == nil {
		r.Fail(field, "missing")
		return domain.Amount{}
	}
	return *amount
}

// Transaction is the reading of one movement of the provider's balance, for a reading's Also.
func Transaction(id, currencyCode string, m input.Movement) input.Reading {
	return input.Reading{Kind: domain.Transaction, ObjectID: id, Snapshots: []input.Snapshot{{Currency: currencyCode, Movement: &m}}}
}
