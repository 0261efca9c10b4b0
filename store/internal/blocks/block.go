// Package blocks checks and salvages a stopped NATS server's files.
//
// A server that meets a bad record cuts its block file there, and so destroys the sound records after it. It offers no
// way to prevent that, so this package reads the files first. The format is that of server/filestore.go, and the tests
// hold it against the real server.
package blocks

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/minio/highwayhash"

	"github.com/paystate/paystate/internal/limits"
)

// ServerVersion is the only version whose files this package may touch, since their format is private. Raise it with
// the dependency, once this package's tests pass against the new server.
const ServerVersion = "2.15.3"

// A record is its length (4 bytes), sequence (8), time (8) and subject's length (2), the subject, the headers' length (4)
// if it has headers, the headers, the body and a checksum (8). The checksum covers none of the three lengths.
const (
	sequenceAt      = 4
	timeAt          = 12
	subjectLengthAt = 20
	subjectAt       = 22
	checksumSize    = 8
	smallestRecord  = subjectAt + checksumSize

	hasHeadersBit = 1 << 31
	erasedBit     = 1 << 63
	tombstoneBit  = 1 << 62
	// maxSequence only saves hashing bytes that are no record.
	maxSequence = 1 << 48
)

var little = binary.LittleEndian

// block reads the records of one block file, whose name is part of their checksums' key.
type block struct{ digest hash.Hash64 }

func keyed(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	digest, _ := highwayhash.New64(key[:]) // fails only for a key of another size
	return digest
}

func newBlock(stream string, number int) block { return block{keyed(fmt.Sprint(stream, "-", number))} }

func hasHeaders(record []byte) bool { return little.Uint32(record)&hasHeadersBit != 0 }

func statedLength(record []byte) int { return int(little.Uint32(record) &^ hasHeadersBit) }

func sequence(record []byte) uint64 {
	return little.Uint64(record[sequenceAt:]) &^ (erasedBit | tombstoneBit)
}

func isTombstone(record []byte) bool { return little.Uint64(record[sequenceAt:])&tombstoneBit != 0 }

// bounds gives where a record's subject ends, and where its headers or else its body begin.
func bounds(record []byte) (subjectEnd, contentAt int) {
	subjectEnd = subjectAt + int(little.Uint16(record[subjectLengthAt:]))
	if hasHeaders(record) {
		return subjectEnd, subjectEnd + 4
	}
	return subjectEnd, subjectEnd
}

// framed gives the record with which data begins, or nil if its lengths do not fit.
func framed(data []byte) []byte {
	if len(data) < smallestRecord {
		return nil
	}
	length := statedLength(data)
	_, contentAt := bounds(data)
	if length > len(data) || contentAt+checksumSize > length {
		return nil
	}
	return data[:length]
}

func (b block) checksum(record []byte) uint64 {
	subjectEnd, contentAt := bounds(record)
	b.digest.Reset()
	b.digest.Write(record[sequenceAt:subjectLengthAt])
	b.digest.Write(record[subjectAt:subjectEnd])
	b.digest.Write(record[contentAt : len(record)-checksumSize])
	return b.digest.Sum64()
}

func (b block) seal(record []byte) {
	little.PutUint64(record[len(record)-checksumSize:], b.checksum(record))
}

// sound gives the record with which data begins, or nil if that is damaged.
func (b block) sound(data []byte) []byte {
	record := framed(data)
	if record == nil || sequence(record) >= maxSequence || b.checksum(record) != little.Uint64(record[len(record)-checksumSize:]) {
		return nil
	}
	return record
}

// untilSound counts the bytes before the next sound record.
func (b block) untilSound(data []byte) int {
	for at := 1; at < len(data); at++ {
		if b.sound(data[at:]) != nil {
			return at
		}
	}
	return len(data)
}

// flipBack looks among a record's first bytes for the one bit whose change makes it sound, and changes that. A wrong bit
// would pass the 64-bit checksum less than once in 10^13 searches.
func (b block) flipBack(record []byte, within int) bool {
	for bit := range 8 * min(within, len(record)) {
		record[bit/8] ^= 1 << (bit % 8)
		if len(b.sound(record)) == len(record) {
			return true
		}
		record[bit/8] ^= 1 << (bit % 8)
	}
	return false
}

// correctHeaderLength puts back a bit of the headers' length, with which the server would serve a wrong body as sound.
func correctHeaderLength(record []byte) bool {
	if !hasHeaders(record) {
		return false
	}
	lengthAt, contentAt := bounds(record)
	end := bytes.Index(record[contentAt:], []byte("\r\n\r\n"))
	length := uint32(end + 4)
	difference := little.Uint32(record[lengthAt:]) ^ length
	if end < 0 || difference == 0 || difference&(difference-1) != 0 {
		return false
	}
	little.PutUint32(record[lengthAt:], length)
	return true
}

// salvaged is what can be made of a block.
type salvaged struct {
	// records are the sound ones, in their order.
	records [][]byte
	// corrected are the sequences of those that had a flipped bit.
	corrected []uint64
	// rubble is the bytes that are no record.
	rubble []byte
	// endsInRubble says that the last of it had no record after it, and unfinished that the block ends in half a write.
	endsInRubble, unfinished bool
}

func (s salvaged) changed() bool { return len(s.corrected) > 0 || len(s.rubble) > 0 || s.unfinished }

// salvage corrects data in place. Only a stream's last block can end in half a write.
func (b block) salvage(data []byte, isLast bool) (s salvaged) {
	for len(data) > 0 {
		record, corrected := b.sound(data), false
		if record == nil {
			record, corrected = b.correct(data), true
		}
		if record != nil {
			if correctHeaderLength(record) || corrected {
				s.corrected = append(s.corrected, sequence(record))
			}
			s.records, s.endsInRubble, data = append(s.records, record), false, data[len(record):]
			continue
		}
		length := b.untilSound(data)
		if isLast && length == len(data) && isUnfinished(data) {
			s.unfinished = true
			break
		}
		s.rubble, s.endsInRubble, data = append(s.rubble, data[:length]...), true, data[length:]
	}
	return s
}

// correct gives the record with which data begins if one bit is all that is wrong with it, and otherwise nil.
func (b block) correct(data []byte) []byte {
	// The bit may be in a length, and then only the next record shows where this one ends.
	if record := data[:b.untilSound(data)]; b.flipBack(record, subjectAt) {
		return record
	}
	if record := framed(data); record != nil && len(record) <= limits.CorrectedRecord && b.flipBack(record, len(record)) {
		return record
	}
	return nil
}

// isUnfinished recognises the start of a record. It was never synced, and so never acknowledged.
func isUnfinished(tail []byte) bool {
	return len(tail) < smallestRecord || sequence(tail) < maxSequence && statedLength(tail) > len(tail) && statedLength(tail) < 32<<20
}

// placeholder is an erased record, which keeps a sequence from being given to another message.
func (b block) placeholder(seq uint64) []byte {
	record := make([]byte, smallestRecord)
	little.PutUint32(record, smallestRecord)
	little.PutUint64(record[sequenceAt:], seq|erasedBit)
	b.seal(record)
	return record
}

// lastSequence is 0 for a block that holds no message.
func (s salvaged) lastSequence() uint64 {
	for _, record := range slices.Backward(s.records) {
		if !isTombstone(record) {
			return sequence(record)
		}
	}
	return 0
}
