package view

import (
	_ "embed"
	"slices"

	"github.com/klauspost/compress/s2"
)

// usualText is what most states and facts have in common. Changing it takes a new format.
//
//go:embed dictionary.txt
var usualText []byte

var dictionary = s2.MakeDict(usualText, nil)

// packer compresses states and facts. A row is too small to repeat itself much, so it refers to the dictionary.
type packer struct{ spare []byte }

func (p *packer) pack(text []byte) []byte {
	if need := s2.MaxEncodedLen(len(text)); len(p.spare) < need {
		p.spare = make([]byte, max(need, 32<<10))
	}
	packed := dictionary.Encode(p.spare, text)
	p.spare = p.spare[len(packed):]
	return slices.Clip(packed)
}

func unpack(packed []byte) ([]byte, error) { return dictionary.Decode(nil, packed) }
