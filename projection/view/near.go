package view

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"

	"github.com/paystate/paystate/internal/limits"
)

// An order key is a reference's number, above a hash of its spelling. One index on it finds a reference as it is, in
// another case or punctuation, and by its number alone. References that count upwards also stay side by side in it.
const (
	spellingBits = 24
	spellingMask = 1<<spellingBits - 1
	// numberRange leaves the last 11 digits, which fit above the hash.
	numberRange = 100_000_000_000
	// Fewer digits than numberDigits at a reference's end are taken for a suffix, as in 1002-1.
	numberDigits = 3
)

func orderKey(ref string) int64 {
	return numberKey(numberOf(ref)) | int64(crc32.ChecksumIEEE([]byte(spelling(ref))))&spellingMask
}

func numberKey(digits string) (key int64) {
	for i := range len(digits) {
		key = (key*10 + int64(digits[i]-'0')) % numberRange
	}
	return key << spellingBits
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// spelling keeps the letters and digits, in lower case.
func spelling(text string) string {
	return strings.Map(func(r rune) rune {
		if isSeparator(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// numberOf gives the last run of at least numberDigits digits, or else the last run, or "".
func numberOf(text string) (number string) {
	for run := range strings.FieldsFuncSeq(text, isNotDigit) {
		if len(run) >= numberDigits || len(number) < numberDigits {
			number = run
		}
	}
	return number
}

// nearReferences gives first those spelt like the text or like one of its words, and then those whose number it names.
func (v *View) nearReferences(ctx context.Context, text string, words []string) (near []string, err error) {
	add := func(from, to int64, matches func(ref string) bool) {
		refs, queryErr := all(ctx, v, scanValue[string], `SELECT DISTINCT ref FROM (SELECT coalesce(order_ref, id) AS ref
			FROM objects INDEXED BY objects_by_order WHERE order_key >= ? AND order_key <= ? LIMIT ?)`, from, to, limits.SearchScan)
		slices.SortFunc(refs, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		for _, ref := range refs {
			if len(near) < limits.SearchHits && matches(ref) && !slices.Contains(near, ref) {
				near = append(near, ref)
			}
		}
		err = cmp.Or(err, queryErr)
	}
	for _, name := range slices.Compact(append([]string{text}, words...)) {
		if key, wanted := orderKey(name), spelling(name); wanted != "" {
			add(key, key, func(ref string) bool { return spelling(ref) == wanted })
		}
	}
	numbers := slices.DeleteFunc(strings.FieldsFunc(text, isSeparator), func(word string) bool {
		return strings.ContainsFunc(word, isNotDigit)
	})
	for _, number := range numbers[:min(len(numbers), limits.SearchWords)] {
		add(numberKey(number), numberKey(number)|spellingMask, func(ref string) bool {
			own := numberOf(ref)
			return own != "" && strings.TrimLeft(own, "0") == strings.TrimLeft(number, "0")
		})
	}
	return near, err
}
