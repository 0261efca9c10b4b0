package blocks

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"

	"github.com/klauspost/compress/s2"
)

// A compressed block is this mark, its plain length as a varint, an S2 stream, and its last record's checksum.
// No plain block begins so, since that would be a record of 24 MB.
const compressedMark = "cmp\x01"

// undecodable stands for the part of a compressed block that cannot be read. Salvage finds it to be damage.
const undecodable = "the rest of this compressed block could not be read"

// read gives a block's plain bytes. A block that Salvage rewrites is left uncompressed, which the server reads as well.
func (s Stream) read(number int) ([]byte, error) {
	file, err := os.ReadFile(s.blockFile(number))
	plain, _ := unpack(file)
	return plain, err
}

func unpack(file []byte) (plain []byte, wasCompressed bool) {
	packed, isCompressed := bytes.CutPrefix(file, []byte(compressedMark))
	if !isCompressed {
		return file, false
	}
	length, n := binary.Uvarint(packed)
	if n <= 0 || len(packed) < n+checksumSize {
		return []byte(undecodable), true
	}
	stream, checksum := packed[n:len(packed)-checksumSize], packed[len(packed)-checksumSize:]
	plain, damage := io.ReadAll(s2.NewReader(bytes.NewReader(stream)))
	if plain = append(plain, checksum...); damage != nil || uint64(len(plain)) != length {
		plain = append(plain, undecodable...)
	}
	return plain, true
}
