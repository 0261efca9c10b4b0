package console

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

func grouped(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count writes an integer of any type, or one behind a pointer.
func count(n any) string { return grouped(fmt.Sprint(reflect.Indirect(reflect.ValueOf(n)))) }

func plural(n any, one, many string) string {
	if count(n) == "1" {
		return "1 " + one
	}
	return count(n) + " " + many
}

func clock(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05") }

// date writes a day such as 2026-11-03 as the console does.
func date(day string) string {
	at, err := time.Parse(time.DateOnly, day)
	if err != nil {
		return day
	}
	return at.Format("2 Jan 2006")
}

func parseDay(text string) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, refusal.New(refusal.Invalid, "%.40q is not a date such as 2026-11-30", text)
	}
	return day, nil
}

var timestamps = regexp.MustCompile(`\b[0-9-]{10}T[0-9:.]+(Z|[+-][0-9:]{5})`)

// plainTimes writes the times in one of the status's sentences as the console does.
func plainTimes(text string) string {
	return timestamps.ReplaceAllStringFunc(text, func(stamp string) string {
		at, err := time.Parse(time.RFC3339, stamp)
		if err != nil {
			return stamp
		}
		return clock(at) + " UTC"
	})
}

func ago(age time.Duration) string {
	switch {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", age/(24*time.Hour))
	}
}

// due says how far off a deadline is.
func due(left time.Duration) badge {
	switch {
	case left < time.Hour:
		return badge{fmt.Sprintf("In %d min", max(left, 0)/time.Minute), query.Bad}
	case left < 72*time.Hour:
		return badge{fmt.Sprintf("In %d h", left/time.Hour), query.Warning}
	default:
		return badge{fmt.Sprintf("In %d days", left/(24*time.Hour)), query.Neutral}
	}
}

// attempts counts an order's members. A full order may have more attempts than that.
func attempts(order domain.Object) string {
	if len(order.Members) == limits.Members {
		return count(limits.Members) + "+"
	}
	return count(len(order.Members))
}

// place names a source. Orders have none of their own.
func place(source string) string {
	return cmp.Or(map[string]string{domain.LiveOrders: "Live orders", domain.TestOrders: "Test orders"}[source], source)
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence makes one of an error's text.
func sentence(text string) string { return strings.TrimSuffix(capital(text), ".") + "." }

// label writes a status, an outcome or any other of our own words. Templates also pass pointers to them.
func label(word any) string {
	return capital(strings.ReplaceAll(reflect.Indirect(reflect.ValueOf(word)).String(), "_", " "))
}

// badge is a word on a colour. The word always says what the colour does.
type badge struct {
	Text string
	Tone query.Tone
}

// tones gives the colour of a status or an outcome. Any other is neutral.
var tones = map[string]query.Tone{
	"Paid": query.Good, "Active": query.Good, "Completed": query.Good, "Applied": query.Good, "Working": query.Good, "Won": query.Good,

	"Pending": query.Waiting, "Authorized": query.Waiting, "Requested": query.Waiting, "Trialing": query.Waiting,
	"Incomplete": query.Waiting, "Waiting": query.Waiting,

	"Partially paid": query.Warning, "Underpaid": query.Warning, "Past due": query.Warning, "Conflict": query.Warning,
	"Below minimum": query.Warning, "Open": query.Warning, "Unapplied": query.Warning, "Inquiry": query.Warning,

	"Failed": query.Bad, "Unpaid": query.Bad, "Unreadable": query.Bad, "Failing": query.Bad, "Revoked": query.Bad, "Lost": query.Bad,
}

func badgeOf(word any) badge { return badge{label(word), cmp.Or(tones[label(word)], query.Neutral)} }

func originText(o input.Origin) string {
	return map[input.Origin]string{
		input.FromWebhook: "Webhook", input.FromBackfill: "Fetched from the provider",
		input.FromLookup: "Provider’s answer", input.FromOperator: "Command",
	}[o]
}
