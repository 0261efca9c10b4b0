package domain

import (
	"fmt"
	"regexp"

	"github.com/cockroachdb/apd/v3"

	"github.com/paystate/paystate/internal/limits"
)

// Amount is an exact decimal in major units. The zero value is 0.
type Amount struct {
	decimal apd.Decimal // never written after construction, so copies may share it
}

// MaxText is the most bytes in an id, a reference or an amount.
const MaxText = limits.Text

var decimalText = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?$`)

// ParseAmount reads a non-negative decimal from outside, such as "49.90" or the JSON number 1e-7.
func ParseAmount(text string) (Amount, error) {
	if a, ok := parseShort(text); ok {
		return a, nil
	}
	if len(text) > MaxText {
		return Amount{}, fmt.Errorf("amount is longer than %d bytes", MaxText)
	}
	if !decimalText.MatchString(text) {
		return Amount{}, fmt.Errorf("amount %.40q is not a non-negative decimal such as 49.90", text)
	}
	var a Amount
	if err := a.UnmarshalText([]byte(text)); err != nil {
		return Amount{}, err
	}
	if len(a.String()) > MaxText {
		return Amount{}, fmt.Errorf("amount is longer than %d bytes when written in full", MaxText)
	}
	return a, nil
}

// ParseMinorUnits reads a whole number of minor units, of which 10^digits make a major one.
func ParseMinorUnits(text string, digits uint8) (Amount, error) {
	a, err := ParseAmount(text)
	if err != nil {
		return Amount{}, err
	}
	if a.decimal.Exponent < 0 {
		return Amount{}, fmt.Errorf("amount %.40q is not a whole number of minor units", text)
	}
	a.decimal.Exponent -= int32(digits)
	return reduced(&a.decimal), nil
}

// Add returns a + b.
func (a Amount) Add(b Amount) Amount {
	if b.IsZero() {
		return a
	}
	var sum apd.Decimal
	// BaseContext has no precision limit, and ParseAmount keeps exponents far inside apd's range.
	if _, err := apd.BaseContext.Add(&sum, &a.decimal, &b.decimal); err != nil {
		panic(fmt.Sprintf("inexact arithmetic on %s and %s: %v", a, b, err))
	}
	return reduced(&sum)
}

// Sub returns a - b, which may be negative.
func (a Amount) Sub(b Amount) Amount { return a.Add(b.Neg()) }

// Neg returns -a.
func (a Amount) Neg() Amount {
	a.decimal.Negative = !a.decimal.Negative && !a.IsZero()
	return a
}

// Abs returns a without its sign.
func (a Amount) Abs() Amount {
	if a.Sign() < 0 {
		return a.Neg()
	}
	return a
}

// Share returns a × part ÷ whole, rounded half up to a number of decimals. It is the only operation that rounds.
// The share of a whole of 0 is 0.
func (a Amount) Share(part, whole Amount, decimals uint8) Amount {
	if whole.IsZero() {
		return Amount{}
	}
	// Amounts have at most MaxText digits, so this precision loses nothing before the last step.
	context := apd.BaseContext.WithPrecision(4 * MaxText)
	context.Rounding = apd.RoundHalfUp
	var share apd.Decimal
	steps := apd.MakeErrDecimal(context)
	steps.Quantize(&share, steps.Quo(&share, steps.Mul(&share, &a.decimal, &part.decimal), &whole.decimal), -int32(decimals))
	if err := steps.Err(); err != nil {
		panic(fmt.Sprintf("%s × %s ÷ %s: %v", a, part, whole, err))
	}
	return reduced(&share)
}

// Sign returns -1, 0 or 1 as a is below, at or above 0.
func (a Amount) Sign() int { return a.decimal.Sign() }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Cmp(b Amount) int { return a.decimal.Cmp(&b.decimal) }

// Equal reports whether a and b are the same number.
func (a Amount) Equal(b Amount) bool { return a.Cmp(b) == 0 }

// IsZero reports whether a is 0.
func (a Amount) IsZero() bool { return a.decimal.IsZero() }

// String has no exponent and no trailing zeros.
func (a Amount) String() string { return a.decimal.Text('f') }

// MarshalText writes String, so an amount is a string in JSON.
func (a Amount) MarshalText() ([]byte, error) { return a.decimal.Append(make([]byte, 0, 16), 'f'), nil }

// UnmarshalText reads what MarshalText wrote, negative balances included. Outside input goes through ParseAmount.
func (a *Amount) UnmarshalText(text []byte) error {
	if short, ok := parseShort(text); ok {
		*a = short
		return nil
	}
	var d apd.Decimal
	if _, _, err := d.SetString(string(text)); err != nil || d.Form != apd.Finite {
		return fmt.Errorf("amount %.40q is not a decimal", text)
	}
	*a = reduced(&d)
	return nil
}

// maxShort is how many digits always fit an int64.
const maxShort = 18

// parseShort reads an amount such as 49.90, as nearly all are, without the general parser's allocations.
func parseShort[T string | []byte](text T) (a Amount, ok bool) {
	if len(text) == 0 || len(text) > maxShort {
		return Amount{}, false
	}
	var digits int64
	var exponent int32
	for i := range len(text) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			digits = 10*digits + int64(c-'0')
		case c == '.' && exponent == 0 && 0 < i && i < len(text)-1:
			exponent = int32(i + 1 - len(text))
		default:
			return Amount{}, false
		}
	}
	return reduced(a.decimal.SetFinite(digits, exponent)), true
}

func reduced(d *apd.Decimal) Amount {
	var a Amount
	if !d.IsZero() {
		a.decimal.Reduce(d)
	}
	return a
}

// Money is an amount with its currency.
type Money struct {
	Amount   Amount `json:"amount"`
	Currency string `json:"currency"`
}
