package statement

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
)

var (
	mt940Tag = regexp.MustCompile(`(?i)^(?:.*\{4:)?\s*:(13D?|2[01]|25P?|28C?|34F|6[02][FM]|6[145]|86|90[CD]|NS):`)
	// A balance is a mark, a date, a currency and an amount, as in C260301EUR1194,00.
	mt940Balance = regexp.MustCompile(`(?i)^([CD])(\d{6})([A-Z]{3})\s*([\d,.]+)`)
	// A movement is a value date, perhaps a booking date, a mark, perhaps a funds letter, an amount, a type and references.
	mt940Movement = regexp.MustCompile(`(?i)^(\d{6})(\d{4}| {4})?([RE]?[CD])[A-Z]?([\d,.]+)[A-Z].{0,3}(.*)`)
	// German banks cut the text into subfields, in the middle of words. Those from ?20 to ?29 and from ?60 to ?63 run on.
	mt940RunOn    = regexp.MustCompile(`\?(2[1-9]|33|6[0-3])`)
	mt940Subfield = regexp.MustCompile(`\?\d\d`)
)

// mt940Wrap is a little under the width at which banks break a line, in the middle of a word too.
const mt940Wrap = 60

// mt940Reader holds the statement that is being read. It is open from its opening balance to its closing one.
type mt940Reader struct {
	*File
	name, account string
	open          bool
	span          Span
	opening       domain.Amount
	first         int
	// described says that the last movement takes the next field 86.
	described bool
}

func (f *File) readMT940(text string, _ Options) error {
	r := mt940Reader{File: f}
	var tag string
	var value strings.Builder
	var at, number, lastWidth int
	flush := func() error {
		defer value.Reset()
		if err := r.field(tag, strings.TrimSpace(value.String())); err != nil {
			return fmt.Errorf("line %d: %w", at, err)
		}
		return nil
	}
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(line, " \t\n\x03")
		switch found := mt940Tag.FindStringSubmatch(line); {
		case found != nil || line == "-" || strings.HasPrefix(line, "-}"):
			if err := flush(); err != nil {
				return err
			}
			if tag, at = "", number; found != nil {
				tag = strings.ToUpper(found[1])
				value.WriteString(line[len(found[0]):])
			}
		case line == "":
			continue
		case tag == "86" && (lastWidth >= mt940Wrap || strings.Contains(line, "?")):
			value.WriteString(line)
		default:
			value.WriteString(" " + line)
		}
		lastWidth = len(line)
	}
	if err := flush(); err != nil {
		return err
	}
	if r.open || r.span.Currency == "" {
		return errors.New("the file is cut short: its last statement has no closing balance (field 62F)")
	}
	return nil
}

func (r *mt940Reader) field(tag, value string) error {
	described := r.described
	r.described = false
	switch tag {
	case "20":
		r.name = value
	case "25", "25P":
		r.account = value
	case "34F":
		return errors.New("this is an intraday report, MT942, whose lines are not final: export MT940")
	case "60F", "60M":
		if r.open {
			return errors.New("a statement begins before the one above has its closing balance (field 62F)")
		}
		date, currency, amount, err := readMT940Balance(value)
		// The opening balance is dated like the closing one of the statement before.
		r.open, r.opening, r.first, r.span = true, amount, len(r.Lines), Span{Currency: currency, First: date.AddDate(0, 0, 1)}
		return err
	case "61":
		return r.movement(value)
	case "86":
		if r.described = described; described {
			last := &r.Lines[len(r.Lines)-1]
			last.Text = oneLine(mt940Subfield.ReplaceAllString(mt940RunOn.ReplaceAllString(value, ""), " ") + " " + last.Text)
		}
	case "62F", "62M":
		date, _, closing, err := readMT940Balance(value)
		if err == nil && r.open {
			r.open, r.span.Last, r.span.Account = false, date, r.account
			r.cover(r.span, r.Lines[r.first:])
			r.checkBalances(r.name, r.span.Currency, r.opening, closing, r.Lines[r.first:])
		}
		return err
	}
	return nil
}

func readMT940Balance(value string) (date time.Time, currency string, amount domain.Amount, err error) {
	found := mt940Balance.FindStringSubmatch(value)
	if found == nil {
		return date, "", amount, fmt.Errorf("the balance %.40q is not like C261130EUR1194,00", value)
	}
	date, dateErr := mt940Day(found[2])
	amount, err = plainAmount(found[4])
	return date, code(found[3]), signed(amount, code(found[1]) == "D"), errors.Join(dateErr, err)
}

func (r *mt940Reader) movement(value string) error {
	found := mt940Movement.FindStringSubmatch(value)
	switch {
	case found == nil:
		return fmt.Errorf("the movement %.40q is not like 2611301130C49,90NTRFNONREF", value)
	case !r.open:
		return errors.New("a movement comes before the opening balance (field 60F)")
	}
	mark := code(found[3])
	if mark[0] == 'E' { // expected, and not booked
		return nil
	}
	date, dateErr := mt940Day(found[1])
	if monthAndDay := strings.TrimSpace(found[2]); monthAndDay != "" && dateErr == nil {
		date = nearestDay(date, monthAndDay)
	}
	amount, err := plainAmount(found[4])
	if err := errors.Join(dateErr, err); err != nil {
		return err
	}
	r.described = true
	references := strings.NewReplacer("NONREF", "", "//", " ").Replace(found[5])
	// RC reverses a credit, so it takes money out.
	return r.add(Line{Date: date, Amount: signed(amount, mark == "D" || mark == "RC"), Currency: r.span.Currency, Text: references, Account: r.account})
}

// mt940Day reads YYMMDD. Banks that count 30 days to each month write 30 February, which becomes the month's last day.
func mt940Day(digits string) (time.Time, error) {
	n, _ := strconv.Atoi(digits)
	year, month, dayOfMonth := fullYear(n/10000), n/100%100, n%100
	if month == 2 && dayOfMonth > 28 && dayOfMonth <= 30 {
		return time.Date(year, time.March, 0, 0, 0, 0, 0, time.UTC), nil
	}
	if t, ok := day(year, month, dayOfMonth); ok {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("the date %q is not a day in the form YYMMDD", digits)
}

// nearestDay gives a booking date, MMDD, the year that puts it nearest to the value date.
func nearestDay(value time.Time, monthAndDay string) time.Time {
	n, _ := strconv.Atoi(monthAndDay)
	for _, year := range []int{value.Year(), value.Year() - 1, value.Year() + 1} {
		if t, ok := day(year, n/100, n%100); ok && t.Sub(value).Abs() <= 183*24*time.Hour {
			return t
		}
	}
	return value
}
