package statement

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var monthNames = func() map[string]int {
	months := map[string]int{}
	for i, names := range []string{
		"january jan januar jänner jän janvier janv januari enero ene gennaio gen janeiro",
		"february feb februar février févr fév februari febrero febbraio fevereiro",
		"march mar märz mär mrz mars maart mrt marzo março", "april apr avril avr abril abr aprile",
		"may mai mei mayo maggio mag maio maj", "june jun juni juin junio giugno giu junho",
		"july jul juli juillet juil julio luglio lug julho", "august aug août augustus agosto ago augusti",
		"september sep sept septembre septiembre settembre set setembro", "october oct oktober okt octobre octubre ottobre ott outubro out",
		"november nov novembre noviembre novembro", "december dec dezember dez décembre diciembre dic dicembre dezembro des",
	} {
		for name := range strings.FieldsSeq(names) {
			months[simple(name)] = i + 1
		}
	}
	return months
}()

var (
	timeOfDay  = regexp.MustCompile(`(?i)[T\s,]+\d{1,2}:\d\d.*$`)
	dateTokens = regexp.MustCompile(`\d+|[\pL\pM]+`)
)

// writtenDate is a date as a cell has it: the day itself, or three numbers whose order is still open.
type writtenDate struct {
	day     time.Time
	numbers [3]int
	// dotted says that it is like 03.11.2026, which is only written with the day first. short says that no number has four digits.
	dotted, short bool
}

// readDate takes the usual spellings, such as 2026-11-03, 3.11.26, "Nov 3rd, 2026", "3 de noviembre de 2026" and 20261103.
func readDate(cell string) (d writtenDate, ok bool) {
	if len(cell) > 64 {
		return d, false
	}
	if d.day, ok = isoDay(cell); ok {
		return d, true
	}
	cell = timeOfDay.ReplaceAllString(cell, "")
	var digits []string
	var n []int
	month := 0
	for _, token := range dateTokens.FindAllString(cell, -1) {
		if number, err := strconv.Atoi(token); err == nil {
			digits, n = append(digits, token), append(n, number)
		} else if named := monthNames[simple(token)]; named > 0 {
			month = named // the last counts, since mar is also a Tuesday
		} else if len(n) == 0 && summaryWords.has(token) {
			return d, false
		}
	}
	switch {
	case month > 0 && len(n) == 2 && len(digits[0]) == 4:
		d.day, ok = day(n[0], month, n[1])
	case month > 0 && len(n) == 2:
		d.day, ok = day(yearOf(n[1]), month, n[0])
	case len(n) == 3 && len(digits[0]) == 4:
		d.day, ok = day(n[0], n[1], n[2])
	case len(n) == 3 && len(digits[2]) != 3:
		d.numbers, d.dotted, d.short, ok = [3]int(n), strings.Count(cell, ".") >= 2, len(digits[2]) <= 2, true
	case len(n) == 1 && len(cell) == 8 && digits[0] == cell:
		if d.day, ok = day(n[0]/10000, n[0]/100%100, n[0]%100); !ok {
			d.numbers, ok = [3]int{n[0] / 1000000, n[0] / 10000 % 100, n[0] % 10000}, true
		}
	case len(n) == 1 && digits[0] == cell && n[0] >= 36526 && n[0] < 73051: // a spreadsheet's count of days, for 2000 to 2099
		d.day, ok = time.Date(1899, 12, 30+n[0], 0, 0, 0, 0, time.UTC), true
	}
	if !ok {
		return writtenDate{}, false
	}
	if d.numbers != [3]int{} {
		d.day = time.Time{}
	}
	return d, true
}

func yearOf(number int) int {
	if number < 100 {
		return fullYear(number)
	}
	return number
}

// in gives the day when the numbers are in an order such as dmy.
func (d writtenDate) in(order string) (time.Time, bool) {
	n := d.numbers
	switch {
	case !d.day.IsZero():
		return d.day, true
	case order == "mdy":
		return day(yearOf(n[2]), n[0], n[1])
	case order == "ymd":
		return day(yearOf(n[0]), n[1], n[2])
	}
	return day(yearOf(n[2]), n[1], n[0])
}

// dateOrder finds the one order that fits every row's date.
func dateOrder(rows []csvRow) (string, error) {
	var notDayFirst, notMonthFirst, differs *csvRow
	dotted, firstNumbers, years := true, map[int]bool{}, map[int]bool{}
	for i := range rows {
		r := &rows[i]
		if !r.date.day.IsZero() {
			continue
		}
		dayFirst, isDayFirst := r.date.in("dmy")
		monthFirst, isMonthFirst := r.date.in("mdy")
		switch {
		case !isDayFirst && !isMonthFirst:
			return "", fmt.Errorf("line %d: the date %.40q is no day of the calendar; if its year comes first, give date_order=ymd", r.line, r.dateText)
		case !isDayFirst && notDayFirst == nil:
			notDayFirst = r
		case !isMonthFirst && notMonthFirst == nil:
			notMonthFirst = r
		case isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst) && differs == nil:
			differs = r
		}
		if dotted = dotted && r.date.dotted; r.date.short {
			firstNumbers[r.date.numbers[0]], years[r.date.numbers[2]] = true, true
		}
	}
	switch {
	case notDayFirst != nil && notMonthFirst != nil:
		return "", fmt.Errorf("the dates are in two orders: %.40q in line %d, and %.40q in line %d",
			notMonthFirst.dateText, notMonthFirst.line, notDayFirst.dateText, notDayFirst.line)
	case len(years) > len(firstNumbers) && len(years) > 1: // a statement has more days than years
		return "", fmt.Errorf("line %d: the date %.40q may begin or end with its year: give date_order as dmy, mdy or ymd",
			rows[0].line, rows[0].dateText)
	case notDayFirst != nil:
		return "mdy", nil
	case notMonthFirst != nil || differs == nil || dotted:
		return "dmy", nil
	}
	return "", fmt.Errorf("line %d: the date %.40q could have its day or its month first: give date_order as dmy or mdy",
		differs.line, differs.dateText)
}
