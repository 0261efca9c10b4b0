package blocks

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"
)

// A compressed block is this mark, its plain length as a varint, an S2 stream, and its last record's checksum.
// No plain block begins so, since that would be a record of 24 MB.
const compressedMark = "cmp\x01"

// undecodable stands for the part of a compressed block that cannot be read. Salvage finds it to be damage.
const undecodable = "the rest of this compressed block could not be read"

// read gives a block's plain bytes. A block that Salvage rewrites is left uncompressed, which the server reads as well.
func (s Stream) read(number int) ([]byte, error) {
	data, err := os.ReadFile(s.blockFile(number))
	packed, isCompressed := bytes.CutPrefix(data, []byte(compressedMark))
	if err != nil || !isCompressed {
		return data, err
	}
	length, n := binary.Uvarint(packed)
	if n <= 0 || len(packed) < n+checksumSize {
		return []byte(undecodable), nil
	}
	stream, checksum := packed[n:len(packed)-checksumSize], packed[len(packed)-checksumSize:]
	plain, damage := io.ReadAll(s2.NewReader(bytes.NewReader(stream)))
	if plain = append(plain, checksum...); damage != nil || uint64(len(plain)) != length {
		plain = append(plain, undecodable...)
	}
	return plain, nil
}

// unpackLast leaves the newest block that holds anything uncompressed. A crash can lose the block after a compressed
// one, and the server would then append plain records to the compressed bytes.
func (s Stream) unpackLast(numbers []int) error {
	for _, number := range slices.Backward(numbers) {
		data, err := os.ReadFile(s.blockFile(number))
		if err != nil || len(data) > 0 && !bytes.HasPrefix(data, []byte(compressedMark)) {
			return err
		}
		if len(data) > 0 {
			plain, err := s.read(number)
			if err != nil {
				return err
			}
			return replaceFile(s.blockFile(number), plain)
		}
	}
	return nil
}
