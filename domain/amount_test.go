package domain_test

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	_ "github.com/paystate/paystate/internal/fixedseed"
)

var plainDecimal = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$`)

func exact(t assert.T, text string) *big.Rat {
	t.Helper()
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is not a number", text)
	}
	return r
}

func checkAmount(t assert.T, a Amount, want *big.Rat) {
	t.Helper()
	if text := a.String(); !plainDecimal.MatchString(text) || text == "-0" || exact(t, text).Cmp(want) != 0 {
		t.Fatalf("got %s, want %s written plainly", text, want)
	}
	var back Amount
	if err := json.Unmarshal([]byte(assert.JSON(a)), &back); err != nil || !back.Equal(a) {
		t.Fatalf("%s came back from JSON as %s, %v", a, back, err)
	}
	assert.Same(t, "IsZero", a.IsZero(), want.Sign() == 0)
}

func TestArithmeticIsExact(t *testing.T) {
	decimals := rapid.OneOf(rapid.StringMatching(`[0-9]{1,45}0{0,25}(\.[0-9]{1,45})?([eE][+-]?[0-9]{1,2})?`),
		rapid.StringMatching(`[0-9]{1,12}0{0,8}(\.[0-9]{1,8})?`))
	rapid.Check(t, func(t *rapid.T) {
		x, y, digits := decimals.Draw(t, "x"), decimals.Draw(t, "y"), rapid.Uint8Range(0, 18).Draw(t, "digits")
		a, b, p, q := *amount(x), *amount(y), exact(t, x), exact(t, y)
		checkAmount(t, a.Add(b), new(big.Rat).Add(p, q))
		checkAmount(t, a.Sub(b), new(big.Rat).Sub(p, q))
		checkAmount(t, a.Sub(b).Add(b).Sub(a), new(big.Rat))
		assert.Same(t, "Cmp", a.Cmp(b), p.Cmp(q))
		checkAmount(t, a, p) // the operands are untouched
		checkAmount(t, b, q)

		minor, err := ParseMinorUnits(x, digits)
		assert.Same(t, "read as minor units", err == nil, p.IsInt())
		if err == nil {
			checkAmount(t, minor, p.Quo(p, exact(t, "1"+strings.Repeat("0", int(digits)))))
		}
	})
}

func TestParseAmountRefuses(t *testing.T) {
	for _, text := range []string{"", "-1", "+1", "12,5", " 1", "1\n", ".5", "5.", ".", "1.2.3", "1..2", "NaN", "Infinity", "0x10", "1_000", "1e1000", "١"} {
		_, err := ParseAmount(text)
		assert.ErrorSays(t, err, "not a non-negative decimal")
	}
	for _, text := range []string{strings.Repeat("1", MaxText+1), "1e512", "1e-511"} {
		_, err := ParseAmount(text)
		assert.ErrorSays(t, err, "longer than 512 bytes")
	}
}

func FuzzParseAmount(f *testing.F) {
	for _, seed := range []string{"0", "0.00", "0e999", "49.90", "1e-7", "1E+511", "007", "18446744073709551616000", strings.Repeat("9", MaxText)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := ParseAmount(text); err == nil {
			want := exact(t, text)
			checkAmount(t, a, want)
			checkAmount(t, amount(a.String()).Add(a), want.Add(want, want))
		}
	})
}

func TestShareRoundsHalfUp(t *testing.T) {
	for _, c := range []struct {
		tax, part, whole string
		decimals         uint8
		want             string
	}{{"20", "30", "120", 2, "5"}, {"1", "1", "3", 2, "0.33"}, {"0.05", "1", "2", 2, "0.03"}, {"100", "2", "3", 0, "67"}, {"5", "1", "0", 2, "0"}} {
		assert.Same(t, "share", amount(c.tax).Share(*amount(c.part), *amount(c.whole), c.decimals).String(), c.want)
	}
}

func amount(text string) *Amount {
	a, err := ParseAmount(text)
	if err != nil {
		panic(err)
	}
	return &a
}
