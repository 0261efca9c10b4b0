package adyen

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// notation is how a file writes its numbers and dates, which a spreadsheet changes to those of its language.
type notation struct {
	decimalComma bool
	// dayFirst and monthFirst say that some date can be read only in that way.
	dayFirst, monthFirst bool
}

var (
	// A mark is surely the decimal one unless it could set off thousands, as in 1,234.
	pointIsDecimal = regexp.MustCompile(`(^-?0?\.\d+|\.(\d{1,2}|\d{4,})|(,\d{3}|\d{4})\.\d+)$`)
	commaIsDecimal = regexp.MustCompile(`(^-?0?,\d+|,(\d{1,2}|\d{4,})|(\.\d{3}|\d{4}),\d+)$`)
	number         = regexp.MustCompile(`^-?(\d*|\d{1,3}([,' \x{a0}\x{202f}’]\d{3})+)(\.\d+)?$`)
	swapMarks      = strings.NewReplacer(".", ",", ",", ".")
	notInNumber    = regexp.MustCompile(`[^\d.]`)

	dateTime = regexp.MustCompile(`(?i)^(\d{1,4})([-/.])(\d{1,2})[-/.](\d{1,4})(?:[ T,]+(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?([ap]m)?)?$`)
)

// notationOf goes by the cells that leave no doubt. If there are none, semicolons come with decimal commas.
func notationOf(records []record, separator rune) notation {
	n, decided := notation{decimalComma: separator == ';'}, false
	for i := range records {
		for _, cell := range records[i].amounts() {
			if !decided && cell != "" && (commaIsDecimal.MatchString(cell) || pointIsDecimal.MatchString(cell)) {
				n.decimalComma, decided = commaIsDecimal.MatchString(cell), true
			}
		}
		if parts := dateTime.FindStringSubmatch(records[i].cells[creationDate]); parts != nil && len(parts[1]) <= 2 {
			n.dayFirst = n.dayFirst || digits(parts[1]) > 12 || parts[2] == "."
			n.monthFirst = n.monthFirst || digits(parts[3]) > 12
		}
	}
	return n
}

// digits is 0 for a group that did not match.
func digits(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// amount reads a cell such as 7.5, .11 or -1,234.56. An empty one is 0.
func (n notation) amount(cell string) (domain.Amount, error) {
	if n.decimalComma {
		cell = swapMarks.Replace(cell)
	}
	switch {
	case cell == "":
		return domain.Amount{}, nil
	case cell == "-" || !number.MatchString(cell):
		return domain.Amount{}, errors.New("not a number")
	}
	amount, err := domain.ParseAmount(cleanNumber(cell))
	if cell[0] == '-' {
		amount = amount.Neg()
	}
	return amount, err
}

func cleanNumber(cell string) string {
	whole, fraction, _ := strings.Cut(notInNumber.ReplaceAllString(cell, ""), ".")
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	return strings.TrimSuffix(whole+"."+fraction, ".")
}

// zoneOffsets are the minutes east of UTC for the report's abbreviations. Any other is read as UTC, which can move an
// entry by some hours and changes no amount.
var zoneOffsets = map[string]int{
	"BST": 60, "WEST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180, "GST": 240, "IST": 330, "SGT": 480, "HKT": 480, "MYT": 480,
	"AWST": 480, "JST": 540, "KST": 540, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780, "BRT": -180, "EDT": -240, "EST": -300,
	"CDT": -300, "CST": -360, "MDT": -360, "MST": -420, "PDT": -420, "PST": -480,
}

func (n notation) time(cell, zone string) (time.Time, error) {
	unreadable := fmt.Errorf("%s: %s is not a date such as 2026-06-03 11:26:49", headings[creationDate], payload.Quote(cell))
	parts := dateTime.FindStringSubmatch(cell)
	if parts == nil {
		return time.Time{}, unreadable
	}
	year, month, day := digits(parts[1]), digits(parts[3]), digits(parts[4])
	switch {
	case len(parts[1]) == 4:
	case n.dayFirst == n.monthFirst && year != month:
		return time.Time{}, fmt.Errorf("%s: in %s either the day or the month may come first: save the dates as 2026-06-03 11:26:49",
			headings[creationDate], payload.Quote(cell))
	case n.dayFirst:
		year, day = day, year
	default:
		year, month, day = day, year, month
	}
	if year < 100 {
		year += 2000
	}
	hour := digits(parts[5])
	if half := strings.ToLower(parts[8]); half != "" {
		hour = hour%12 + 12*strings.Count(half, "p")
	}
	at := time.Date(year, time.Month(month), day, hour, digits(parts[6]), digits(parts[7]), 0, time.UTC)
	if at.Day() != day || int(at.Month()) != month || year < 2000 || year > 2999 {
		return time.Time{}, unreadable
	}
	return at.Add(-time.Duration(zoneOffsets[strings.ToUpper(zone)]) * time.Minute), nil
}
