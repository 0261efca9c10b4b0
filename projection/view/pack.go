package view

import (
	"bytes"
	_ "embed"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
)

// usualText is what most states and facts have in common. Changing it takes a new format.
//
//go:embed dictionary.txt
var usualText []byte

var dictionary = s2.MakeDict(usualText, nil)

// A fact's id is random, so it does not compress. It is stored as its 16 bytes, after a mark that JSON never holds.
const (
	idPrefix = `{"id":"fact_`
	idMark   = "\x00"
	idBytes  = 16
)

// packer compresses states, facts and reasons. A row is too small to repeat itself much, so it refers to the dictionary.
type packer struct{ spare, short []byte }

// packFacts is pack for facts, one to a line.
func (p *packer) packFacts(text []byte) []byte {
	p.short = shortenIDs(p.short[:0], text)
	return p.pack(p.short)
}

func (p *packer) pack(text []byte) []byte {
	if need := s2.MaxEncodedLen(len(text)); len(p.spare) < need {
		p.spare = make([]byte, max(need, 32<<10))
	}
	packed := dictionary.Encode(p.spare, text)
	p.spare = p.spare[len(packed):]
	return slices.Clip(packed)
}

func shortenIDs(to, text []byte) []byte {
	for line := range bytes.Lines(text) {
		rest, isFact := bytes.CutPrefix(line, []byte(idPrefix))
		id := rest[:min(len(rest), 2*idBytes)]
		short, err := hex.AppendDecode(append(to, idMark...), id)
		if isFact && err == nil && len(id) == 2*idBytes && !bytes.ContainsAny(id, "ABCDEF") {
			to, line = short, rest[len(id):]
		}
		to = append(to, line...)
	}
	return to
}

func unpack(packed []byte) ([]byte, error) { return dictionary.Decode(nil, packed) }

func unpackFacts(packed []byte) ([]byte, error) {
	short, err := unpack(packed)
	if err != nil {
		return nil, err
	}
	for text := make([]byte, 0, len(short)+256); ; {
		before, after, found := bytes.Cut(short, []byte(idMark))
		if text = append(text, before...); !found {
			return text, nil
		}
		if len(after) < idBytes {
			return nil, errors.New("a fact's id is cut short")
		}
		text, short = hex.AppendEncode(append(text, idPrefix...), after[:idBytes]), after[idBytes:]
	}
}
