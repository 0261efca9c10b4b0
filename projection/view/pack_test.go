package view

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"
)

func TestPackedRowsUnpackAndNeverChangeWithinAFormat(t *testing.T) {
	t.Parallel()
	random, sum := rand.New(rand.NewPCG(1, 2)), crc32.NewIEEE()
	var p packer
	var texts, rows [][]byte
	for range 300 {
		var text []byte
		for range random.IntN(1 << random.IntN(10)) {
			from := random.IntN(len(usualText) - 200)
			text = append(append(text, usualText[from:from+random.IntN(200)]...), byte(1+random.IntN(255)))
			id := fmt.Sprintf([]string{"%032x", "%032X", "%x", "%032xff", "z%x"}[random.IntN(5)], random.Uint64())
			text = append(text, "\n"+idPrefix+id...)
		}
		texts, rows = append(texts, text), append(rows, p.packFacts(text))
	}
	for i, row := range rows {
		text, err := unpackFacts(row)
		if err != nil || !bytes.Equal(text, texts[i]) {
			t.Fatalf("row %d of %d bytes came back with %d: %v", i, len(texts[i]), len(text), err)
		}
		sum.Write(row)
	}
	// Verify compares a view with a fresh copy byte for byte.
	if got := sum.Sum32(); got != 1825850252 {
		t.Fatalf("rows are packed otherwise now (%d): raise the view's format", got)
	}
}
