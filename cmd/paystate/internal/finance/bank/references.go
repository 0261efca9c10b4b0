package bank

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// shortestReference is the fewest letters and digits that can tell a payout.
	shortestReference = 4
	// distinctReference is the length from which a reference counts even inside a longer word.
	distinctReference = 8
)

// squeeze keeps the letters and digits in upper case, since banks wrap lines, drop hyphens and change the case.
// breaks[i] says that something was left out before the byte i.
func squeeze(text string) (squeezed string, breaks []bool) {
	var kept strings.Builder
	breaks = make([]bool, 1, len(text)+1)
	breaks[0] = true
	for _, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			breaks[kept.Len()] = true
			continue
		}
		kept.WriteRune(unicode.ToUpper(r))
		for len(breaks) <= kept.Len() {
			breaks = append(breaks, false)
		}
	}
	breaks[kept.Len()] = true
	return kept.String(), breaks
}

// references finds payouts' bank references in a text, in a time that does not grow with their number.
type references struct {
	known   map[string]bool
	lengths []int
}

// add gives the reference as heldBy will, or "" if it is too short to go by.
func (r *references) add(reference string) string {
	squeezed, _ := squeeze(reference)
	if len(squeezed) < shortestReference {
		return ""
	}
	if r.known == nil {
		r.known = map[string]bool{}
	}
	r.known[squeezed] = true
	if !slices.Contains(r.lengths, len(squeezed)) {
		r.lengths = append(r.lengths, len(squeezed))
	}
	return squeezed
}

// heldBy gives the references in a text, sorted. TRACE0001 is not in TRACE00012.
func (r *references) heldBy(text string) (held []string) {
	if len(r.known) == 0 {
		return nil
	}
	squeezed, breaks := squeeze(text)
	isDigit := func(i int) bool { return squeezed[i] >= '0' && squeezed[i] <= '9' }
	for _, length := range r.lengths {
		ends := func(i int) bool { return breaks[i] || length >= distinctReference && (!isDigit(i-1) || !isDigit(i)) }
		for at := 0; at+length <= len(squeezed); at++ {
			if ends(at) && ends(at+length) && r.known[squeezed[at:at+length]] {
				held = append(held, squeezed[at:at+length])
			}
		}
	}
	slices.Sort(held)
	held = slices.Compact(held)
	return slices.DeleteFunc(slices.Clone(held), func(short string) bool {
		return slices.ContainsFunc(held, func(long string) bool { return long != short && strings.Contains(long, short) })
	})
}
