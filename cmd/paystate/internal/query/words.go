package query

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// Figure groups the thousands, and pads to the currency's usual decimals. It never rounds.
func Figure(a domain.Amount, code string) string {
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

// Money writes an object's figure, which may be unknown.
func Money(a *domain.Amount, code *string) string {
	if a == nil || code == nil {
		return "—"
	}
	return Figure(*a, *code) + " " + *code
}

const unknownAmount = "an unknown amount"

// Sums writes amounts in several currencies, such as "40.00 EUR and 60.00 USD".
func Sums(sums []domain.Money) string {
	if len(sums) == 0 {
		return unknownAmount
	}
	parts := make([]string, len(sums))
	for i, m := range sums {
		parts[i] = Money(&m.Amount, &m.Currency)
	}
	return strings.Join(parts, " and ")
}

// SignedAmount reads a decimal that a person typed, with or without a minus sign. Empty text gives nil.
func SignedAmount(text string) (*domain.Amount, error) {
	if text == "" {
		return nil, nil
	}
	digits, negative := strings.CutPrefix(strings.Replace(text, "−", "-", 1), "-")
	amount, err := domain.ParseAmount(digits)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not an amount such as 49.90 or -5, with a point and without commas or a currency", text)
	}
	if negative {
		amount = amount.Neg()
	}
	return &amount, nil
}

// Time writes a time for a sentence.
func Time(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05") + " UTC" }

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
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
	bookings    = regexp.MustCompile(`Booked ([a-z_]+) ([0-9])`)
	joinedWords = regexp.MustCompile(`\b[a-z]+(_[a-z]+)+\b`)
	// bareExcess is a figure whose currency comes earlier in its sentence.
	bareExcess = regexp.MustCompile(`([A-Z]{3,}), which is ([0-9.]+) `)
	// foreignText is what the fold's sentences quote: a person's name and note, or an id. It stays as it was typed.
	foreignText = regexp.MustCompile(`(?s) by .*\)\.|For the [a-z_]+ .*?: |[Tt]he charge \S+ at \S+`)
)

var figures = regexp.MustCompile(`(?:([0-9.]+) of )?([0-9]+(?:\.[0-9]+)?) ([A-Z]{3,})\b`)

// Plain puts the fold's sentences into plain words, with formatted figures. It only rewords, and decides nothing.
func Plain(text string) string {
	var written strings.Builder
	done := 0
	for _, quote := range foreignText.FindAllStringIndex(text, -1) {
		written.WriteString(reword(text[done:quote[0]]) + strings.Replace(text[quote[0]:quote[1]], " ().", ".", 1))
		done = quote[1]
	}
	return written.String() + reword(text[done:])
}

func isOwnWord(word string) bool {
	return slices.Contains(domain.Reasons(), domain.Reason(word)) || slices.Contains(domain.Holds(), domain.Hold(word)) ||
		slices.ContainsFunc(domain.Kinds(), func(kind domain.Kind) bool { return slices.Contains(kind.Statuses(), domain.Status(word)) })
}

func reword(text string) string {
	text = bookings.ReplaceAllStringFunc(plainWords.Replace(text), func(booking string) string {
		m, article := bookings.FindStringSubmatch(booking), "a "
		if strings.ContainsAny(m[1][:1], "aeiou") {
			article = "an "
		}
		return "Booked " + article + strings.ReplaceAll(strings.Replace(m[1], "order_paid", "sale", 1), "_", " ") + " of " + m[2]
	})
	text = joinedWords.ReplaceAllStringFunc(text, func(word string) string {
		if !isOwnWord(word) {
			return word
		}
		return strings.ReplaceAll(word, "_", " ")
	})
	text = bareExcess.ReplaceAllString(text, "$1, which is $2 $1 ")
	return figures.ReplaceAllStringFunc(text, func(sum string) (written string) {
		m := figures.FindStringSubmatch(sum)
		part, partErr := domain.ParseAmount(m[1])
		whole, err := domain.ParseAmount(m[2])
		if err != nil || m[1] != "" && partErr != nil {
			return sum
		}
		if m[1] != "" {
			written = Figure(part, m[3]) + " of "
		}
		return written + Money(&whole, &m[3])
	})
}

// Explain says why an event did or did not change anything. Other outcomes quote the payload, and are left as they are.
func Explain(e view.Event) string {
	switch e.Outcome {
	case input.Unreadable:
		return "Stored, but nothing was booked: " + strings.TrimSuffix(e.Reason, ".") + "."
	case input.Applied:
		return Plain(e.Reason)
	default:
		return e.Reason
	}
}
