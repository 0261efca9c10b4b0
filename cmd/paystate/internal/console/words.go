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
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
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
	fraction += strings.Repeat("0", max(0, int(places)-len(fraction)))
	if fraction != "" {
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

// due says how far off a deadline is.
func due(t time.Time) badge {
	switch left := time.Until(t); {
	case left < 0:
		return badge{"Overdue", bad}
	case left < time.Hour:
		return badge{fmt.Sprintf("In %d min", left/time.Minute), bad}
	case left < 72*time.Hour:
		return badge{fmt.Sprintf("In %d h", left/time.Hour), warning}
	default:
		return badge{fmt.Sprintf("In %d days", left/(24*time.Hour)), neutral}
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
	"Paid": good, "Active": good, "Completed": good, "Applied": good, "Delivered": good, "Working": good, "Won": good,
	"Pending": waiting, "Authorized": waiting, "Requested": waiting, "Trialing": waiting, "Incomplete": waiting, "Waiting": waiting,
	"Partially paid": warning, "Underpaid": warning, "Past due": warning, "Conflict": warning, "Retrying": warning, "Below minimum": warning,
	"Open": warning, "Inquiry": warning,
	"Failed": bad, "Unpaid": bad, "Unreadable": bad, "Dead": bad, "Failing": bad, "Revoked": bad, "Lost": bad,
}

func badgeOf(word any) badge { return badge{label(word), cmp.Or(tones[label(word)], neutral)} }

func originText(o input.Origin) string {
	return map[input.Origin]string{
		input.FromWebhook: "Webhook", input.FromBackfill: "Fetched from the provider",
		input.FromLookup: "Provider’s answer", input.FromOperator: "Command",
	}[o]
}

var plainWords = strings.NewReplacer(
	"Booked order_paid ", "Booked a sale of ", "Booked tax_withheld ", "Booked withheld tax of ",
	"Booked manual ", "Booked a manual entry of ",
	"Booked conversion_out ", "Booked a conversion from ", "Booked conversion_in ", "Booked a conversion into ",
	"Booked other_in ", "Booked a credit of ", "Booked other_out ", "Booked a debit of ",
	"amount_missing", "missing amount", "refund_failed", "failed refund", "payout_failed", "failed payout",
	"review: accept", "review: accepted", "review: dismiss", "review: dismissed", "`orders: off`", "“orders: off”",
)

var (
	bookings = regexp.MustCompile(`Booked ([a-z_]+) ([0-9])`)
	ownWords = regexp.MustCompile(`\b(partially_paid|partially_refunded|past_due|paid_twice)\b`)
	// foreignText is what the fold's sentences quote: a person's name and note, or an id. It stays as it was typed.
	foreignText = regexp.MustCompile(`(?s) by .*\)\.|For the [a-z]+ .*?: |the charge \S+ at \S+`)
)

var sums = regexp.MustCompile(`(?:([0-9.]+) of )?([0-9]+(?:\.[0-9]+)?) ([A-Z]{3,})\b`)

// plain puts the fold's sentences in the console's words and figures.
func plain(text string) string {
	var written strings.Builder
	done := 0
	for _, quote := range foreignText.FindAllStringIndex(text, -1) {
		written.WriteString(reword(text[done:quote[0]]) + strings.Replace(text[quote[0]:quote[1]], " ().", ".", 1))
		done = quote[1]
	}
	return written.String() + reword(text[done:])
}

func reword(text string) string {
	text = bookings.ReplaceAllStringFunc(plainWords.Replace(text), func(booking string) string {
		m, article := bookings.FindStringSubmatch(booking), "a "
		if strings.ContainsAny(m[1][:1], "aeiou") {
			article = "an "
		}
		return "Booked " + article + strings.ReplaceAll(strings.Replace(m[1], "order_paid", "sale", 1), "_", " ") + " of " + m[2]
	})
	text = ownWords.ReplaceAllStringFunc(text, func(word string) string { return strings.ReplaceAll(word, "_", " ") })
	return sums.ReplaceAllStringFunc(text, func(sum string) (written string) {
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
	case input.Unreadable:
		return "Stored, but nothing was booked: " + strings.TrimSuffix(e.Reason, ".") + "."
	case input.Applied:
		return plain(e.Reason)
	default:
		return e.Reason
	}
}
