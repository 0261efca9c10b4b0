package archive_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paystate/paystate/store/archive"
)

func TestGapsAreExactlyWhatNoRangeHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		held, last := make([]archive.Range, random.IntN(6)), random.Uint64N(25)
		for i := range held {
			first := 1 + random.Uint64N(28)
			held[i] = archive.Range{First: first, Last: first + random.Uint64N(6)}
		}
		gaps := archive.Gaps(held, last)
		for seq := uint64(1); seq < 40; seq++ {
			isHeld := slices.ContainsFunc(held, func(r archive.Range) bool { return r.First <= seq && seq <= r.Last })
			if gaps.Has(seq) != (seq <= last && !isHeld) {
				t.Fatalf("the gaps of %v up to %d are not %s", held, last, gaps)
			}
		}
	}
}
