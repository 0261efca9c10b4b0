package payload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Reader gives values their meaning and remembers the first problem, so an adapter checks once, at the end.
// Each method takes the field's name for the error, and gives the zero value for a field that is absent, null or bad.
type Reader struct {
	err      error
	optional bool
}

// Optional reads a field that decides no amount or status, such as a due date: Optional().Time("due", v). A bad value
// gives the zero value, and the event stays readable. So does a time of 0, which some providers write for none.
func Optional() *Reader { return &Reader{optional: true} }

// Err is the first problem, or nil.
func (r *Reader) Err() error { return r.err }

// Fail notes a problem with a field.
func (r *Reader) Fail(field, cause string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %s", field, cause)
	}
}

// Refuse notes that a field is not what was wanted, such as "a known status".
func (r *Reader) Refuse(field string, v Value, wanted string) {
	switch {
	case !v.Given():
		r.Fail(field, "missing")
	case v == `""`:
		r.Fail(field, "an empty string is not "+wanted)
	case v[0] == '{' || v[0] == '[':
		r.Fail(field, "an object or a list is not "+wanted)
	default:
		r.Fail(field, Quote(cmp.Or(v.Text(), string(v)))+" is not "+wanted)
	}
}

// Quote shows the start of a provider's text in a reason.
func Quote(text string) string { return fmt.Sprintf("%.40q", text) }

// ID reads an id that must be there.
func (r *Reader) ID(field string, v Value) string {
	id := r.OptionalID(field, v)
	if id == "" {
		r.Fail(field, "missing")
	}
	return id
}

// halfPair finds the escapes that decode to U+FFFD when they stand alone.
var halfPair = regexp.MustCompile(`(?i)\\ud[89a-f]`)

// OptionalID reads a string or a number as opaque text.
func (r *Reader) OptionalID(field string, v Value) string {
	switch id := v.Text(); {
	case id == "" && v.Given() && v != `""`:
		r.Refuse(field, v, "a string or a number")
	case len(id) > domain.MaxText:
		r.Fail(field, fmt.Sprintf("longer than %d bytes", domain.MaxText))
	case strings.Contains(id, "\uFFFD") && halfPair.MatchString(string(v)):
		r.Fail(field, "holds half of a surrogate pair, so it is not Unicode text")
	default:
		return id
	}
	return ""
}

// Flag reads true or false.
func (r *Reader) Flag(field string, v Value) bool {
	if v.Given() && v != "true" && v != "false" {
		r.Refuse(field, v, "true or false")
	}
	return v == "true"
}

// Time reads an RFC 3339 time, or Unix seconds as a number or a string.
func (r *Reader) Time(field string, v Value) time.Time {
	t := r.parseTime(field, v)
	if r.optional && (t.Unix() <= 0 || t.Year() > 9999) {
		return time.Time{}
	}
	return t
}

func (r *Reader) parseTime(field string, v Value) time.Time {
	if !v.Given() {
		return time.Time{}
	}
	text := v.Text()
	// 38 bits reach beyond the year 6000, and leave out milliseconds given by mistake.
	if seconds, err := strconv.ParseInt(text, 10, 38); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	// RFC 3339 allows lower case, and a space for the T. Some libraries write the offset with no colon.
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05-0700"} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return t.UTC()
		}
	}
	if seconds, err := domain.ParseAmount(text); err == nil {
		if sinceEpoch, err := time.ParseDuration(seconds.String() + "s"); err == nil {
			return time.Unix(0, 0).Add(sinceEpoch).UTC()
		}
	}
	r.Refuse(field, v, "an RFC 3339 time or Unix seconds")
	return time.Time{}
}

// Decimal reads an amount in major units from a string or a number.
func (r *Reader) Decimal(field string, v Value) *domain.Amount {
	return r.amount(field, v, domain.ParseAmount)
}

// MinorUnits reads a whole number, of which 10^digits make a major unit.
func (r *Reader) MinorUnits(field string, v Value, digits uint8) *domain.Amount {
	return r.minorUnits(field, v, func(text string) (domain.Amount, error) { return domain.ParseMinorUnits(text, digits) })
}

func (r *Reader) minorUnits(field string, v Value, parse func(string) (domain.Amount, error)) *domain.Amount {
	// A number may be 2500.0 because its writer has only floats. A string such as "25.00" is in major units.
	if strings.HasPrefix(string(v), `"`) && strings.Contains(v.Text(), ".") {
		r.Refuse(field, v, "a whole number of minor units")
		return nil
	}
	return r.amount(field, v, parse)
}

func (r *Reader) amount(field string, v Value, parse func(string) (domain.Amount, error)) *domain.Amount {
	if !v.Given() {
		return nil
	}
	text := v.Text()
	if text == "" {
		r.Refuse(field, v, "an amount")
		return nil
	}
	amount, err := parse(text)
	if err != nil {
		r.Fail(field, err.Error())
		return nil
	}
	return &amount
}

// Currency reads the code for the given amounts, in upper case. The source's currency stands in only beside an
// amount: in a snapshot with none, it could contradict the currency that another event names.
func (r *Reader) Currency(v Value, settings input.Settings, amounts ...Value) string {
	if v.Given() && v != `""` {
		code := strings.ToUpper(strings.TrimSpace(v.Text()))
		if input.CheckCurrency(code) != nil {
			r.Refuse("currency", v, "a currency code")
			return ""
		}
		return code
	}
	if !slices.ContainsFunc(amounts, Value.Given) {
		return ""
	}
	if settings.Currency == "" {
		r.Fail("currency", "missing beside an amount: set the source's currency")
	}
	return strings.ToUpper(settings.Currency)
}

// LookupType is the event type shown for an answer from a provider's API, which has no name of its own.
const LookupType = "lookup"
