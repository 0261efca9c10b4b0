package view

import (
	"errors"
	"fmt"
	"hash/crc32"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/paystate/paystate/domain/fold"
)

// classify marks the SQLite errors that trying again will not mend.
func classify(err error) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && !errors.Is(err, ErrDamaged) {
		switch cause.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_ERROR:
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return err
}

func checksum(state []byte) int64 { return int64(crc32.ChecksumIEEE(state)) }

// decodeState refuses a state that is not the one written, since the fold would book from it.
func decodeState(number, sum int64, packed []byte) (s Stored, err error) {
	if checksum(packed) != sum {
		return s, fmt.Errorf("%w: the state of object %d fails its checksum", ErrDamaged, number)
	}
	encoded, err := unpack(packed)
	if err != nil {
		return s, errors.Join(ErrDamaged, err)
	}
	state, err := fold.DecodeState(encoded)
	return Stored{number, state, len(encoded)}, err
}
