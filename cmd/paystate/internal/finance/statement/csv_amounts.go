package statement

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
)

// writtenAmount is an amount as a cell has it, before its decimal mark is known.
type writtenAmount struct {
	// digits keeps the points and commas. It is empty for an empty cell.
	digits   string
	negative bool
	currency string
}

var (
	amountParts = regexp.MustCompile(`^(\D*?)([.,]?\d(?:[\d.,'’\s\pZ]*\d)?[.,]?)(\D*)$`)
	// Digits are grouped in threes, or in India in twos before the last three.
	groupedDigits = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(_\d{2,3})*_\d{3})$`)
	affixTokens   = regexp.MustCompile(`\pL*\pSc|\pL+|\S`)
	// vagueSigns may stand beside an amount, though they name no one currency.
	vagueSigns = []string{"$", "¥", "KR", "FR", "SFR", "."}
)

// readAmount takes the usual spellings, such as -1.234,56, "1 234,56 €", ($1,234.56), 1'234.56- and "1234.56 DR".
func readAmount(cell string) (a writtenAmount, ok bool) {
	if strings.Trim(cell, "-–— ") == "" {
		return a, true
	}
	found := amountParts.FindStringSubmatch(strings.ReplaceAll(cell, "Fr.", "Fr "))
	if found == nil || len(cell) > 64 {
		return a, false
	}
	a.digits = strings.Map(func(r rune) rune {
		if r == '\'' || r == '’' || unicode.IsSpace(r) {
			return '_'
		}
		return r
	}, found[2])
	for _, token := range affixTokens.FindAllString(strings.Join(strings.Fields(found[1]+" "+found[3]), " "), -1) {
		switch token = code(token); {
		case slices.Contains([]string{"-", "−", "–", "(", "DR", "D", "DB", "S"}, token):
			a.negative = true
		case currencyOf(token) != "":
			a.currency = currencyOf(token)
		case !slices.Contains([]string{"+", ")", "CR", "C", "H"}, token) && !slices.Contains(vagueSigns, token):
			return a, false
		}
	}
	return a, true
}

// mark gives the decimal mark that the amount shows by itself, or "" for one like 1.234 or 1234.
func (a writtenAmount) mark() string {
	at := strings.LastIndexAny(a.digits, ".,")
	if at < 0 {
		return ""
	}
	last, before := a.digits[at:at+1], a.digits[:at]
	switch {
	case strings.Contains(before, last):
		return otherMark(last)
	case len(a.digits)-at != 4 || len(before) > 3 || before == "" || before[0] == '0':
		return last
	}
	return ""
}

func otherMark(mark string) string {
	if mark == "." {
		return ","
	}
	return "."
}

// value reads the amount. The file's mark, which may be "", decides for one like 1.234.
func (a writtenAmount) value(fileMark, currencyCode string) (domain.Amount, error) {
	if a.digits == "" {
		return domain.Amount{}, nil
	}
	mark := cmp.Or(a.mark(), fileMark)
	if at := strings.IndexAny(a.digits, ".,"); mark == "" && at >= 0 {
		if decimals, _ := currency.GetDigits(currencyCode); decimals > 0 {
			return domain.Amount{}, fmt.Errorf("the mark in %q could set off decimals or thousands: give decimal_mark as point or comma", a.digits)
		}
		mark = otherMark(a.digits[at : at+1])
	}
	mark = cmp.Or(mark, ".")
	whole, fraction, _ := strings.Cut(strings.ReplaceAll(a.digits, otherMark(mark), "_"), mark)
	amount, err := plainAmount(strings.ReplaceAll(whole, "_", "") + "." + fraction)
	if err != nil || !groupedDigits.MatchString(whole) {
		return amount, fmt.Errorf("the amount %q is not a number", strings.ReplaceAll(a.digits, "_", " "))
	}
	return signed(amount, a.negative), nil
}

// decimalMark is the one that the rows' figures show, or "" if they show none or both.
func decimalMark(rows []csvRow) string {
	shown := map[string]bool{}
	for i := range rows {
		for _, a := range rows[i].figures {
			shown[a.mark()] = true
		}
	}
	switch {
	case shown["."] == shown[","]:
		return ""
	case shown["."]:
		return "."
	}
	return ","
}
