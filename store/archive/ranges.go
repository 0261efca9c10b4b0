package archive

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Range is the sequences from First to Last, both included.
type Range struct{ First, Last uint64 }

// Ranges is a set of sequences, in order. As text it reads 1-40,45.
type Ranges []Range

// Add takes a sequence above all that the set holds.
func (r Ranges) Add(seq uint64) Ranges {
	if len(r) > 0 && r[len(r)-1].Last+1 == seq {
		r[len(r)-1].Last = seq
		return r
	}
	return append(r, Range{seq, seq})
}

// Count is how many sequences there are.
func (r Ranges) Count() (n uint64) {
	for _, each := range r {
		n += each.Last - each.First + 1
	}
	return n
}

// All gives each sequence.
func (r Ranges) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, each := range r {
			for seq := each.First; seq <= each.Last; seq++ {
				if !yield(seq) {
					return
				}
			}
		}
	}
}

func (r Ranges) String() string {
	parts := make([]string, len(r))
	for i, each := range r {
		parts[i] = strconv.FormatUint(each.First, 10)
		if each.Last > each.First {
			parts[i] += "-" + strconv.FormatUint(each.Last, 10)
		}
	}
	return strings.Join(parts, ",")
}

// ParseRanges reads what String wrote.
func ParseRanges(text string) (r Ranges, err error) {
	var previous uint64
	for part := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		from, to, _ := strings.Cut(part, "-")
		first, firstErr := strconv.ParseUint(from, 10, 63)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 63)
		if firstErr != nil || lastErr != nil || first <= previous || last < first {
			return nil, fmt.Errorf("%.40q is not a range of sequences after %d", part, previous)
		}
		r, previous = append(r, Range{first, last}), last
	}
	return r, nil
}

// Has reports whether the set holds a sequence.
func (r Ranges) Has(seq uint64) bool {
	i, _ := slices.BinarySearchFunc(r, seq, func(each Range, seq uint64) int { return cmp.Compare(each.Last, seq) })
	return i < len(r) && r[i].First <= seq
}

// Gaps gives the sequences from 1 to last that no range holds. The ranges may overlap, and be in any order.
func Gaps(held []Range, last uint64) (gaps Ranges) {
	next := uint64(1)
	for _, r := range slices.SortedFunc(slices.Values(held), func(a, b Range) int { return cmp.Compare(a.First, b.First) }) {
		if r.First > next && next <= last {
			gaps = append(gaps, Range{next, min(r.First-1, last)})
		}
		next = max(next, r.Last+1)
	}
	if next <= last {
		gaps = append(gaps, Range{next, last})
	}
	return gaps
}
