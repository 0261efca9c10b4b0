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

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// figure groups the thousands, and pads to the currency's usual decimals. It never rounds.
func figure(a domain.Amount, code string) string {
	digits, negative := strings.CutPrefix(a.String(), "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	places, known := currency.GetDigits(code)
	if !known {
		places = 2
	}
	text := grouped(whole)
	if fraction += strings.Repeat("0", max(0, int(places)-len(fraction))); fraction != "" {
		text += "." + fraction
	}
	if negative {
		return "−" + text
	}
	return text
}

func grouped(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// money writes an object's figure, which may be unknown.
func money(a *domain.Amount, code *string) string {
	if a == nil || code == nil {
		return "—"
	}
	return figure(*a, *code) + " " + *code
}

// count writes an integer of any type.
func count(n any) string { return grouped(fmt.Sprint(n)) }

func plural(n any, one, many string) string {
	if count(n) == "1" {
		return "1 " + one
	}
	return count(n) + " " + many
}

func clock(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05") }

func ago(t time.Time) string {
	switch age := time.Since(t); {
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

// tone is a class in the stylesheet. Words always say the same as the colour.
type tone string

const (
	good    tone = "good"
	warning tone = "warning"
	bad     tone = "bad"
	waiting tone = "waiting"
	neutral tone = "neutral"
)

type badge struct {
	Text string
	Tone tone
}

var tones = map[string]tone{
	"Paid": good, "Active": good, "Completed": good, "Applied": good, "Delivered": good,
	"Pending": waiting, "Authorized": waiting, "Requested": waiting, "Trialing": waiting, "Incomplete": waiting, "Waiting": waiting,
	"Partially paid": warning, "Underpaid": warning, "Past due": warning, "Conflict": warning, "Retrying": warning, "Below minimum": warning,
	"Failed": bad, "Unpaid": bad, "Unreadable": bad, "Dead": bad,
}

func badgeOf(word any) badge { return badge{label(word), cmp.Or(tones[label(word)], neutral)} }

func originText(o domain.Origin) string {
	return map[domain.Origin]string{
		domain.FromWebhook: "Webhook", domain.FromBackfill: "Fetched from the provider", domain.FromLookup: "Provider’s answer", domain.FromOperator: "Command",
	}[o]
}

var plainWords = strings.NewReplacer(
	"Booked order_paid ", "Booked a sale of ", "Booked underpayment ", "Booked an underpayment of ", "Booked overpayment ", "Booked an overpayment of ",
	"Booked refund ", "Booked a refund of ", "Booked chargeback ", "Booked a chargeback of ", "Booked settlement ", "Booked a settlement of ",
	"_reversal ", " reversal of ", "partially_", "partially ", "past_due", "past due",
	"amount_missing", "missing amount", "refund_failed", "failed refund", "payout_failed", "failed payout",
)

var sums = regexp.MustCompile(`(?:([0-9.]+) of )?([0-9]+(?:\.[0-9]+)?) ([A-Z]{3,})\b`)

// plain puts the fold's sentences in the console's words and figures.
func plain(text string) string {
	return sums.ReplaceAllStringFunc(plainWords.Replace(text), func(sum string) (written string) {
		m := sums.FindStringSubmatch(sum)
		part, partErr := domain.ParseAmount(m[1])
		whole, err := domain.ParseAmount(m[2])
		if err != nil || m[1] != "" && partErr != nil {
			return sum
		}
		if m[1] != "" {
			written = figure(part, m[3]) + " of "
		}
		return written + money(&whole, &m[3])
	})
}

// explain says why an event did or did not change anything. Other outcomes quote the payload, and are left as they are.
func explain(e view.Event) string {
	switch e.Outcome {
	case domain.Unreadable:
		return "Stored, but nothing was booked: " + strings.TrimSuffix(e.Reason, ".") + "."
	case domain.Applied:
		// A person's name and note follow, and stay as they were typed.
		if ours, theirs, signed := strings.Cut(e.Reason, " by "); signed {
			return plain(ours) + " by " + theirs
		}
		return plain(e.Reason)
	default:
		return e.Reason
	}
}
