package retention

import (
	"encoding/hex"
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// maxNesting is how deep JSON may lie inside JSON's strings and still be searched.
const maxNesting = 3

// containing matches a body that has the text in any letter case, however its strings are escaped. It parses nothing,
// so that a body which is cut short or is no JSON at all is searched like any other.
func containing(text string) func(body []byte) bool {
	text = foldCase(text)
	has := func(s string) bool { return strings.Contains(foldCase(s), text) }
	return func(body []byte) bool {
		if strings.Contains(text, `\`) && has(string(body)) {
			return true
		}
		return anyLayer(body, func(s string) bool {
			return has(s) ||
				strings.Contains(s, "%") && has(unescapePercent(s)) ||
				strings.Contains(s, "+") && has(unescapePercent(strings.ReplaceAll(s, "+", " "))) ||
				strings.Contains(s, "&") && has(html.UnescapeString(s))
		})
	}
}

// naming matches a body that has one of the ids as a whole string.
func naming(ids ...string) func(body []byte) bool {
	var quoted []string
	for _, id := range ids {
		quoted = append(quoted, `"`+id+`"`)
	}
	return func(body []byte) bool {
		return len(quoted) > 0 && anyLayer(body, func(s string) bool {
			return slices.ContainsFunc(quoted, func(id string) bool { return strings.Contains(s, id) })
		})
	}
}

// anyLayer tries the body with its JSON escapes undone once, then twice, and so on.
func anyLayer(body []byte, try func(string) bool) bool {
	s := string(body)
	for range maxNesting {
		s = unescapeJSON(s)
		if try(s) {
			return true
		}
		if !strings.Contains(s, `\`) {
			break
		}
	}
	return false
}

// foldCase takes each byte that is not UTF-8 for Windows-1252.
func foldCase(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(s)
	}
	var valid strings.Builder
	for i, r := range s {
		if r == utf8.RuneError {
			r = charmap.Windows1252.DecodeByte(s[i])
		}
		valid.WriteRune(r)
	}
	// Turkish pairs İ with i and I with ı, which Unicode's folding does not.
	return dotless.Replace(norm.NFC.String(cases.Fold().String(valid.String())))
}

var dotless = strings.NewReplacer("ı", "i", "i\u0307", "i")

// unescapeJSON leaves a malformed escape as it is.
func unescapeJSON(s string) string {
	return unescape(s, `\`, func(rest string) (string, int) {
		if first, ok := codeUnit(rest); ok {
			if second, ok := codeUnit(strings.TrimPrefix(rest[5:], `\`)); ok && rest[5] == '\\' && utf16.IsSurrogate(first) {
				return string(utf16.DecodeRune(first, second)), 11
			}
			return string(first), 5
		}
		if i := strings.IndexByte(`"\/bfnrt`, rest[0]); i >= 0 {
			return "\"\\/\b\f\n\r\t"[i : i+1], 1
		}
		return `\`, 0
	})
}

// codeUnit reads u and four hexadecimal digits.
func codeUnit(s string) (rune, bool) {
	if len(s) < 5 || s[0] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[1:5], 16, 16)
	return rune(unit), err == nil
}

// unescapePercent leaves a malformed escape as it is, where net/url would give up on the whole text.
func unescapePercent(s string) string {
	return unescape(s, "%", func(rest string) (string, int) {
		if b, err := hex.DecodeString(rest[:min(2, len(rest))]); err == nil {
			return string(b), 2
		}
		return "%", 0
	})
}

// unescape calls decode with the text after each mark, which is never empty. It gives the meaning, and the bytes used.
func unescape(s, mark string, decode func(rest string) (string, int)) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(s, mark)
		if rest == "" {
			return out.String() + s
		}
		meaning, used := decode(rest)
		out.WriteString(before)
		out.WriteString(meaning)
		s = rest[used:]
	}
}
