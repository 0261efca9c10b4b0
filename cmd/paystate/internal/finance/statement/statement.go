// Package statement reads the files in which banks list an account's movements: camt.053, MT940, OFX and CSV.
package statement

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bojanz/currency"
	"golang.org/x/net/html/charset"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// Options settle what a file leaves open. What the file itself says always wins over Currency.
type Options struct {
	Currency string
	// DateOrder is dmy, mdy or ymd.
	DateOrder string
	// DecimalMark is point or comma.
	DecimalMark string
}

// File is the booked part of one or more statements.
type File struct {
	// Format is camt, mt940, ofx or csv.
	Format string
	Lines  []Line
	// Spans are the days for which the file lists every booked line.
	Spans []Span
	// Warnings say what looks wrong in a file that could be read.
	Warnings []string
}

// Line is one booked movement of an account.
type Line struct {
	// Date is midnight in UTC of the day that the bank wrote.
	Date time.Time
	// Amount is negative when money leaves the account.
	Amount   domain.Amount
	Currency string
	Text     string
	// Account is the bank's name for it, if the file gives one.
	Account string
	// Parts are the payments in a batch that the bank booked as this one line.
	Parts []Line
}

// Span is some days of an account in one currency. Both ends are included.
type Span struct {
	Currency string
	// Account is as in a Line.
	Account     string
	First, Last time.Time
}

// ErrTooLarge is the answer to a file beyond the limit.
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB: export a shorter period", limits.StatementBytes>>20)

var (
	ofxStart   = regexp.MustCompile(`(?i)^OFXHEADER|<\??OFX[>\s]`)
	mt940Start = regexp.MustCompile(`(?m)(^|\{4:|\r)\s*:(20|25|60[FfMm]):`)
	notText    = [][2]string{
		{"%PDF", "a PDF"}, {"PK\x03\x04", "a workbook or a zip file"}, {"\xd0\xcf\x11\xe0", "an Excel workbook"}, {"\x1f\x8b", "compressed"},
	}
)

// Read finds the file's format and reads it. An error says what is wrong and where, in words for the person who sent it.
func Read(data []byte, o Options) (File, error) {
	if len(data) > limits.StatementBytes {
		return File{}, ErrTooLarge
	}
	if err := o.tidy(); err != nil {
		return File{}, err
	}
	for _, kind := range notText {
		if bytes.HasPrefix(data, []byte(kind[0])) {
			return File{}, fmt.Errorf("the file is %s: save the statement as CSV, camt.053, MT940 or OFX", kind[1])
		}
	}
	text, err := decode(data)
	if err != nil {
		return File{}, err
	}
	text = lineEnds.Replace(text)
	head := strings.TrimSpace(text)
	head = head[:min(len(head), 8<<10)]
	var f File
	read := f.readCSV
	switch {
	case head == "":
		return f, errors.New("the file is empty")
	case ofxStart.MatchString(head):
		f.Format, read = "ofx", f.readOFX
	case strings.HasPrefix(head, "<"):
		f.Format, read = "camt", f.readCamt
	case mt940Start.MatchString(head):
		f.Format, read = "mt940", f.readMT940
	default:
		f.Format = "csv"
	}
	if err := read(text, o); err != nil {
		return File{}, err
	}
	return f, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "")

// decode leaves the encoding to the library. That reads only a kilobyte and ignores its last character, so it is shown
// the text from the first accent on, and a line end.
func decode(data []byte) (string, error) {
	fromFirstAccent := bytes.TrimLeftFunc(data, func(r rune) bool { return r < utf8.RuneSelf })
	encoding, _, _ := charset.DetermineEncoding(append(slices.Clip(fromFirstAccent), '\n'), "")
	return encoding.NewDecoder().String(string(data))
}

func (o *Options) tidy() error {
	o.Currency = strings.ToUpper(strings.TrimSpace(o.Currency))
	o.DateOrder, o.DecimalMark = strings.ToLower(strings.TrimSpace(o.DateOrder)), strings.ToLower(strings.TrimSpace(o.DecimalMark))
	switch {
	case o.Currency != "" && !isCurrency(o.Currency):
		return fmt.Errorf("currency is %.40q, and must be a code such as EUR", o.Currency)
	case o.DateOrder != "" && o.DateOrder != "dmy" && o.DateOrder != "mdy" && o.DateOrder != "ymd":
		return fmt.Errorf("date_order is %.40q, and must be dmy, mdy or ymd", o.DateOrder)
	case o.DecimalMark != "" && o.DecimalMark != "point" && o.DecimalMark != "comma":
		return fmt.Errorf("decimal_mark is %.40q, and must be point or comma", o.DecimalMark)
	}
	return nil
}

func isCurrency(code string) bool { return code != "" && currency.IsValid(code) }

// Totals sums the lines in each currency.
func (f *File) Totals() map[string]domain.Amount {
	totals := map[string]domain.Amount{}
	for _, l := range f.Lines {
		totals[l.Currency] = totals[l.Currency].Add(l.Amount)
	}
	return totals
}

var (
	errTooManyLines = fmt.Errorf("the file has more than %d lines: export a shorter period", limits.StatementLines)
	errNoCurrency   = errors.New("no currency is named: give the option currency, such as currency=USD")
	currencyCode    = regexp.MustCompile(`^[A-Z]{3}$`)
)

func (f *File) add(l Line) error {
	switch {
	case len(f.Lines) == limits.StatementLines:
		return errTooManyLines
	case l.Currency == "":
		return errNoCurrency
	case !currencyCode.MatchString(l.Currency): // a code that has been withdrawn is still read
		return fmt.Errorf("the currency %.40q is not a code such as EUR", l.Currency)
	}
	l.Text = oneLine(l.Text)
	f.Lines = append(f.Lines, l)
	return nil
}

// oneLine makes the bank's text valid, short and free of line breaks.
func oneLine(text string) string {
	text = strings.ToValidUTF8(strings.Join(strings.Fields(text), " "), "\ufffd")
	return strings.ToValidUTF8(text[:min(len(text), limits.BankText)], "")
}

// cover records a statement's days, widened to hold its lines, for its own currency and for those of the lines.
func (f *File) cover(own Span, lines []Line) {
	currencies := map[string]bool{}
	add := func(code string) {
		if currencyCode.MatchString(code) && !currencies[code] && !own.First.IsZero() && !own.Last.Before(own.First) {
			currencies[code], f.Spans = true, append(f.Spans, Span{code, own.Account, own.First, own.Last})
		}
	}
	for _, l := range lines {
		if own.First.IsZero() || l.Date.Before(own.First) {
			own.First = l.Date
		}
		if l.Date.After(own.Last) {
			own.Last = l.Date
		}
	}
	add(own.Currency)
	for _, l := range lines {
		add(l.Currency)
	}
}

const maxWarnings = 20

func (f *File) warn(format string, args ...any) {
	if len(f.Warnings) < maxWarnings {
		f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
	}
}

// checkBalances warns of a statement whose lines do not lead from its opening balance to its closing one.
func (f *File) checkBalances(name, code string, opening, closing domain.Amount, lines []Line) {
	for _, l := range lines {
		if l.Currency == code {
			opening = opening.Add(l.Amount)
		}
	}
	if !opening.Equal(closing) {
		f.warn("The statement %.40q closes at %s %s, but its lines lead to %s. It may lack some.", name, closing, code, opening)
	}
}

// day gives a date, unless there is no such day.
func day(year, month, dayOfMonth int) (time.Time, bool) {
	t := time.Date(year, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC)
	return t, year >= 1970 && year <= 2199 && int(t.Month()) == month && t.Day() == dayOfMonth
}

// fullYear completes a year of two digits.
func fullYear(year int) int {
	if year < 70 {
		return 2000 + year
	}
	return 1900 + year
}

// plainAmount reads digits with an optional sign and one decimal mark of either kind, as the three standard formats have them.
func plainAmount(text string) (domain.Amount, error) {
	digits, negative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(text), "+"), "-")
	whole, fraction, _ := strings.Cut(strings.Replace(digits, ",", ".", 1), ".")
	a, err := domain.ParseAmount("0" + whole + "." + fraction + "0")
	if err != nil || whole+fraction == "" || strings.ContainsAny(fraction, "eE") {
		return a, fmt.Errorf("the amount %.40q is not a number", text)
	}
	return signed(a, negative), nil
}

func signed(a domain.Amount, negative bool) domain.Amount {
	if negative {
		return a.Neg()
	}
	return a
}
