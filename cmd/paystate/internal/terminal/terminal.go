// Package terminal prints for people. Text from providers and operators stays text: it cannot move the cursor or forge a line.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
)

// Text spells out whatever is not printable.
func Text(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escape(text string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(spell(r))
		}
	}
	return safe.String()
}

// Line prints one line, made safe by Text.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Text(fmt.Sprintf(format, args...)))
}

// Table prints rows in aligned columns, each cell made safe by Text.
func Table(w io.Writer, rows [][]string) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Text(cell)
		}
		fmt.Fprintln(columns, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	columns.Flush()
}

// JSON prints a value on one line. It also escapes the control characters that JSON allows and terminals obey.
func JSON[T any](w io.Writer, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, escape(string(text), func(r rune) (spelt string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			spelt += fmt.Sprintf(`\u%04x`, unit)
		}
		return spelt
	}))
	return err
}

// Time prints to the second, in UTC.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Ago says how long ago something was, or "never".
func Ago(t *time.Time) string {
	if t == nil {
		return "never"
	}
	return max(0, time.Since(*t)).Round(time.Second).String() + " ago"
}

// Duration prints 24 hours as 24h, which is how the configuration has it.
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Known prints a value that may be unknown.
func Known[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

// YesNo prints a flag.
func YesNo(flag bool) string {
	if flag {
		return "yes"
	}
	return "no"
}

// Count prints a number with its noun, whose plural ends in s.
func Count[N int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
